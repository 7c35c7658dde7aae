"""Tabs, a dialog and options, whose state is the viewer's."""

from .a2ui import bind, button, column, component, field, template, text

OPTIONS = [{"label": name, "value": name} for name in ("Apple", "Apricot", "Banana")]
TICKING = {"accessibility": {"label": template("Tick ${/tick}")}}
TABS = [
    component(
        "tabs", "Tabs", tabs=[{"title": n, "child": n} for n in ("one", "two", "three")], **TICKING
    ),
    *(text(name, f"panel {name}") for name in ("one", "two", "three")),
]


def modal(trigger):
    content = column("content", field("inside", "/inside"), button("save", {"v": bind("/inside")}))
    return [component("m", "Modal", trigger="open", content="content", **TICKING), trigger, content]
