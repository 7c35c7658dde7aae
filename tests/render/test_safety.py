"""Text stays text, URLs meet the policy, and secrets stay put."""

import pytest

from a2ui_htmx.protocol.limits import Limits
from a2ui_htmx.render.urls import MediaHosts

from ..support.a2ui import (
    bind,
    button,
    call,
    check,
    component,
    components,
    data,
    field,
    screen,
    template,
    text,
)
from ..support.local import Local

HOSTILE = "\"'><img src=x onerror=alert(1)><!--slot 0--></textarea></hx-morph>{{7*7}}"


def test_text_stays_text_in_every_place():
    bad = HOSTILE
    common = {"accessibility": {"label": bad, "description": bad}}
    checks = [{"condition": False, "message": bad}]
    options = [{"label": bad, "value": bad}]
    children = [
        text(bad, bad, variant=bad, **common),
        component("i", "Image", url=f"https://x.example/{bad}", description=bad, **common),
        component("n", "Icon", name={"svgPath": bad}),
        component("a", "AudioPlayer", url="https://x.example", description=bad),
        component("tabs", "Tabs", tabs=[{"title": bad, "child": bad}]),
        component("f", "TextField", label=bad, value=bind(bad), variant="longText", checks=checks),
        component("g", "TextField", label=bad, value=bad),
        component("c", "ChoicePicker", label=bad, options=options, value=[bad]),
        button("b", {bad: bind(bad)}, name=bad, checks=checks),
    ]
    theme = {"agentDisplayName": bad, "iconUrl": bad}
    local = Local(screen(*children, surface=bad, theme=theme))
    local.type(bad)
    local.press("b")
    page = local.page
    assert page.all("img, [onerror]") == []
    assert page.errors == [bad, bad]
    assert page.one("textarea").text() == bad


def with_url_everywhere(url, **session):
    opens = {"functionCall": call("openUrl", url=bind("/u"))}
    children = [
        *(component(kind, kind, url=bind("/u")) for kind in ("Image", "Video", "AudioPlayer")),
        button("b", action=opens),
        text("t", template("[label](<${/u}>)")),
    ]
    return Local(screen(*children, model={"u": url}, theme={"iconUrl": url}), **session)


@pytest.mark.parametrize(
    "url",
    [
        "javascript:alert(1)",
        " JaVa\tScript:alert(1)",
        "vbscript:x",
        "file:///etc/passwd",
        "data:text/html,x",
        "data:image/svg+xml;base64,AAAA",
        "blob:https://x.example/1",
        "https://user:hunter2@x.example/",
        "//x.example/a",
        "/api/sessions",
        "a.png",
    ],
)
def test_an_unsafe_url_is_left_out_everywhere_and_reported(url):
    local = with_url_everywhere(url, media_hosts=("*", "x.example"))
    assert local.page.all("[src], [href]") == []
    refused = [w for w in local.report.warnings if w["error"]["code"] == "URL_REFUSED"]
    assert len(refused) == 6
    assert "hunter2" not in str(refused)


def test_a_granted_url_is_used_everywhere_with_no_referrer():
    page = with_url_everywhere("https://CDN.example/a b", media_hosts=("cdn.example",)).page
    urls = [n.attributes.get("src") or n.attributes["href"] for n in page.all("[src], [href]")]
    assert urls == ["https://cdn.example/a%20b"] * 6
    assert {link.attributes["rel"] for link in page.all("a")} == {"noreferrer"}


def test_media_from_another_host_is_a_link_that_names_it():
    local = with_url_everywhere("https://other.example/a.png")
    assert local.page.all("[src]") == []
    assert [link.text() for link in local.page.all("a.a2-unloaded")] == ["other.example"] * 3
    assert "mediaHosts" in local.report.warnings[0]["error"]["message"]


@pytest.mark.parametrize(
    ("grant", "loads", "stays_out"),
    [
        (
            "cdn.example",
            "https://cdn.example/a http://cdn.example:81/",
            "https://cdn.example.evil.example https://a.cdn.example https://e.example\\.cdn.example",
        ),
        ("*.cdn.example", "https://a.b.cdn.example", "https://cdn.example https://acdn.example"),
        ("https://cdn.example:443", "https://cdn.example", "http://cdn.example:443"),
        ("Bücher.example", "https://xn--bcher-kva.example", "https://bucher.example"),
        (
            "*",
            "https://any.example data:image/png;base64,AAAA",
            "http://any.example https://localhost https://a.localhost. https://0x7f.1 "
            "https://10.0.0.1 https://[::1] https://[::ffff:7f00:1] https://nas https://db.internal",
        ),
    ],
)
def test_which_hosts_a_grant_covers(grant, loads, stays_out):
    def is_loaded(url):
        return bool(
            Local(screen(component("i", "Image", url=url)), media_hosts=(grant,)).page.all("img")
        )

    assert [url for url in f"{loads} {stays_out}".split() if is_loaded(url)] == loads.split()


@pytest.mark.parametrize("grant", ["", "a b", "x; script-src *", "ftp://x", "x.example/path", "*."])
def test_a_grant_that_is_not_a_host_is_refused(grant):
    with pytest.raises(ValueError, match="not a media host"):
        MediaHosts([grant])


@pytest.mark.parametrize(("grant", "loads"), [("*", False), ("x.example", True)])
def test_a_url_built_from_typing_needs_its_host_named(grant, loads):
    built = component("built", "Image", url=template("https://x.example/${/q}"))
    captioned = component("captioned", "Image", url="https://x.example/", description=bind("/q"))
    local = Local(screen(field("f", "/q"), built, captioned), media_hosts=(grant,))
    assert len(local.page.all("img")) == 2
    local.type("private")
    assert len(local.page.all("img:not([hidden])")) == 1 + loads
    assert ("private" in str([one.attributes["src"] for one in local.page.all("img")])) == loads


def test_typing_never_reaches_the_agent_through_a_fault():
    local = Local(screen(field("f", "/q"), model={}))
    local.type("private")
    url, date = template("https://${/q}.example"), call("formatDate", value=bind("/q"), format="d")
    report = local.send(components(component("f", "Image", url=url, description=date)))
    assert "private" not in str([report, local.events])


def password_form():
    return screen(
        text("before", template("${/login/password} ${/login}")),
        field("password", "/login/password", variant="obscured"),
        field("twin", "/login/password"),
        button(
            "go",
            {"login": bind("/login")},
            checks=[check("length", "/login/password", "Short", min=9)],
        ),
        model={"login": {"password": "seeded-secret"}},
    )


def test_a_password_is_checked_and_sent_but_never_drawn():
    local = Local(password_form())
    assert "secret" not in local.page.html.replace("data-secret", "")
    local.type("tiny")
    assert local.press("go").notice == "checks_failed"
    local.type("typed-hunter2")
    assert "hunter2" not in local.page.html + local.patch_since(0)
    local.press("go")
    assert local.context == {"login": {"password": "typed-hunter2"}}


def test_a_typed_password_stays_hidden_after_its_field_is_gone():
    local = Local(password_form())
    local.type("typed-hunter2")
    local.send(components(text("password", bind("/login/password"))))
    assert all("hunter2" not in page.html for page in (local.page, *local.fresh_renders()))
    local.send(data("/login/password", "now plain"))
    assert "now plain" in local.page.text


@pytest.mark.parametrize("limit", ["text_chars", "html_chars"])
def test_whether_a_message_passes_a_limit_never_depends_on_a_password(limit):
    probe = text("probe", template("${/pad}${regex(value: /password, pattern: '^c')}"))

    def answers(password):
        surface = screen(field("f", "/password", variant="obscured"), text("probe", ""))
        local = Local(surface, limits=Limits(**{limit: 1000}))
        local.type(password)
        local.send(components(probe))
        return [local.send(data("/pad", "x" * size)) for size in range(400, 1010)]

    assert answers("cab") == answers("dab")


def test_links_cannot_far_outgrow_their_text():
    source = f"[a]: https://x.example/{'x' * 8000}\n\n" + "[a] " * 2000
    assert len(Local(screen(text("t", source))).page.html) < 12 * len(source)
