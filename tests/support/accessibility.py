"""Checks a page in a browser against WCAG 2.2 AA, with axe."""

from importlib.resources import files

AXE = (files("axe_playwright_python") / "axe.min.js").read_text("utf-8")
RUN_AXE = """async () => {
    const tags = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"];
    const { violations } = await axe.run({ runOnly: tags, preload: false });
    return violations.flatMap((v) => v.nodes.map((node) => `${v.id}: ${node.html}`));
}"""
SCROLLS_SIDEWAYS = "document.documentElement.scrollWidth > innerWidth"


def violations(page):
    page.evaluate(AXE)
    found = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        found += page.evaluate(RUN_AXE)
    return found
