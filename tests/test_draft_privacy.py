"""Nothing that an agent can observe depends on what the viewer has typed and not sent."""

import gc
import random
import time
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from a2ui_htmx.catalog import functions
from a2ui_htmx.catalog.draft_matching import match_drafts
from a2ui_htmx.catalog.matching import Matcher
from a2ui_htmx.protocol.limits import Limits
from a2ui_htmx.sessions.calls import make_calls, next_calls
from a2ui_htmx.sessions.policy import Decision
from a2ui_htmx.sessions.records import GrantMedia
from a2ui_htmx.surface import draft_layer, padding

from .support import random_sessions
from .support.a2ui import (
    bind,
    button,
    call,
    check,
    column,
    component,
    components,
    create,
    data,
    field,
    screen,
    template,
    text,
)
from .support.costly import SLOW_PATTERN, SLOW_TEXT
from .support.local import Local
from .support.server import running

AGENT = "https://agent.example"
TIGHT = Limits(
    instances=120,
    text_chars=3000,
    html_chars=30_000,
    state_bytes=150_000,
    page_bytes=250_000,
    draft_bytes=60_000,
    markdown_parts=200,
    regex_ms=10,
    regex_total_ms=60,
    draft_regex_ms=1,
)
DRAFTS = [
    SLOW_TEXT,
    "b",
    "",
    "x" * 2900,
    "*a* " * 300,
    "https://x.example/typed",
    "javascript:typed",
    "2027-01-02",
    "12.5",
]


@pytest.fixture
def no_collection():
    """A pause for the collector would count against a pattern's budget."""
    gc.disable()
    yield
    gc.enable()


def probe(rng):
    """A component that tries to find out what stands at a path where the viewer types."""
    path = rng.choice(["/typed", "/secret", "/x", "/o", "/rows/0"])
    value, inserted = bind(path), f"${{{path}}}"
    slow = [check("regex", path, "No", pattern=f"{SLOW_PATTERN}|z{n}") for n in range(8)]
    unrelated = {"condition": call("regex", value="a", pattern="a"), "message": "No"}
    action = {"event": {"name": "go", "context": {"v": value}}}
    kind, props = rng.choice(
        [
            ("Button", {"child": "h", "action": action, "checks": [*slow, unrelated]}),
            ("TextField", {"label": "L", "value": value, "validationRegexp": SLOW_PATTERN}),
            ("Text", {"text": template(inserted * rng.choice([1, 2, 60]))}),
            ("Text", {"text": template("x" * rng.randrange(2900, 3001) + inserted)}),
            ("Text", {"text": template(f"[link]({inserted})")}),
            ("Text", {"text": call("formatDate", value=value, format="d")}),
            ("Text", {"text": call("formatDate", value="2027-01-02", format=value)}),
            ("Text", {"text": call("regex", value=SLOW_TEXT[:9], pattern=value)}),
            ("Text", {"text": call("spy", value=value)}),
            ("Icon", {"name": value}),
            ("Image", {"url": value}),
            ("Image", {"url": template(f"{AGENT}/pixel?v={inserted}")}),
            ("Video", {"url": template(f"https://x.example/{inserted}")}),
            ("List", {"children": {"path": "/chosen", "componentId": "pixel"}}),
        ]
    )
    return components(component(rng.choice(["p1", "p2", *"abcdefg"]), kind, **props))


def opening(rng):
    options = [{"label": one, "value": one} for one in "ab"]
    fixed = [
        field("typed", "/typed"),
        field("secret", "/secret", variant="obscured"),
        component("chosen", "ChoicePicker", label="C", options=options, value=bind("/chosen")),
        *(text(name, "") for name in ("p1", "p2")),
        column("rest", *(random_sessions.definition(rng, name) for name in "abcdefgh")),
    ]
    pixel = component("pixel", "Image", url=f"{AGENT}/pixel")
    return [create(), components(column("root", *fixed), pixel), data("/chosen", ["a"])]


def type_something(rng, local):
    page = local.page
    if count := len(page.all('[name^="was:"]')):
        digest = page.field(min(rng.choice([0, 1, 2, rng.randrange(count)]), count - 1))
        local.post({digest: rng.choice([[rng.choice(DRAFTS)], ["b"], []])}, [digest])


def observations(seed, viewer_seed):
    """All that the agent could see of one session. With no `viewer_seed`, nothing is typed."""
    rng, viewer, seen = random.Random(seed), random.Random(viewer_seed), []
    version, now = rng.choice(["v0.9.1", "1.0"]), datetime(2027, 1, 2, tzinfo=UTC)
    local = Local(limits=TIGHT)
    local.session.apply(GrantMedia(rng.choice([("*",), ()]), (AGENT,)), [])
    messages = opening(rng)
    for _ in range(25):
        report = local.send([{**message, "version": version} for message in messages])
        while calls := next_calls(local.session):
            make_calls(local.session, calls, Decision("test"), now)
        local.commit()
        if viewer_seed is not None:
            type_something(viewer, local)
        requested = {one.attributes["src"] for one in local.page.all("[src]")}
        surfaces = [repr(tree.surface.data) for tree in local.view.trees.values()]
        seen.append((report, requested, surfaces, list(local.events), list(local.audit)))
        messages = [probe(rng) if rng.random() < 0.6 else random_sessions.message(rng)]
    return seen


@pytest.mark.usefixtures("no_collection")
@pytest.mark.parametrize("seed", range(40))
def test_an_agent_observes_the_same_whatever_was_typed(seed):
    untouched = observations(seed, None)
    assert observations(seed, 2 * seed) == untouched
    assert observations(seed, 2 * seed + 1) == untouched


def test_an_agents_message_runs_no_pattern_on_a_draft_but_the_viewers_press_does(monkeypatch):
    local, tested, matches = Local(screen(field("f", "/v"), text("go", ""))), [], Matcher.matches

    def recorded(self, pattern, text):
        tested.append(text)
        return matches(self, pattern, text)

    monkeypatch.setattr(Matcher, "matches", recorded)
    local.type("typed")
    checks = [check("regex", "/v", "Digits only", pattern="^[0-9]*$")]
    local.send(components(button("go", checks=checks)))
    assert "typed" not in tested
    assert local.press("go").notice == "checks_failed"
    assert local.page.errors == ["Digits only"]


def test_a_check_cannot_be_passed_on_the_result_for_an_earlier_draft():
    checks = [check("regex", "/v", "Digits only", pattern="^[0-9]+$")]
    local = Local(screen(field("f", "/v"), button("go", {"v": bind("/v")}, checks=checks)))
    local.type("123")
    page = local.page
    assert local.post({page.field(): ["abc"]}, press=page.button("go")).notice == "checks_failed"
    assert local.post({page.field(): ["456"]}, press=page.button("go")).notice is None
    assert local.context == {"v": "456"}


@pytest.mark.parametrize(("listed", "is_sent"), [([], False), (["127.0.0.1"], True)])
def test_the_agents_origin_gets_typing_only_if_a_person_listed_it(server, agent, listed, is_sent):
    tenant = server.tenant(agent={"url": agent.url, "transport": "agui"}, mediaHosts=listed)
    pixel = component("pixel", "Image", url=template(f"{agent.url}/px?v=${{/card}}"))
    session = tenant.open(screen(field("card", "/card"), pixel))
    name = f"a:{session.page().field()}"
    session.post({f"was:{name}": "", name: "4111"})
    requested = session.page().one("img").attributes["src"]
    assert requested == f"{agent.url}/px?v={'4111' if is_sent else ''}"


def test_obscured_values_and_files_go_only_with_a_press_on_their_surface(tmp_path):
    models = []
    upload = component("file", "FileUpload", label="File", value=bind("/file"))
    form = [field("name", "/name"), field("pin", "/pin", variant="obscured"), upload]

    async def agent(turn):
        if turn.text == "":
            await turn.send(*screen(*form, button("send"), catalog="data", sendDataModel=True))
            await turn.send(*screen(button("other"), surface="t"))
        else:
            models.append(turn.metadata["a2uiClientDataModel"]["surfaces"]["s"])

    with running(tmp_path, agent=agent) as server:
        session = server.open(opening="")
        page = session.settled()
        for index, value in enumerate(["Ada", "2468"]):
            name = f"a:{page.field(index)}"
            session.post({f"was:{name}": "", name: value}).raise_for_status()
        session.post_file("a.txt", b"a").raise_for_status()
        session.say("hello")
        for label in ("other", "send"):
            session.post({"press": page.button(label)}).raise_for_status()
            session.settled()
    in_chat, from_elsewhere, from_the_form = models
    assert in_chat == from_elsewhere == {"name": "Ada"}
    assert from_the_form["pin"] == "2468"
    assert from_the_form["file"]["name"] == "a.txt"


def test_a_checks_message_costs_the_same_whether_it_passes_or_fails(monkeypatch):
    message = call("formatDate", value="2027-01-02", format="d")
    checks = [{"condition": call("length", value=bind("/v"), max=5), "message": message}]
    local, formatted = Local(screen(field("f", "/v"), button("go", checks=checks))), []
    monkeypatch.setattr(functions, "format_moment", lambda *_: formatted.append(1) or "2")
    local.type("far too long")
    when_failing = len(formatted)
    local.type("short")
    assert len(formatted) == 2 * when_failing > 0


def test_a_formatter_inside_a_check_sees_no_password():
    as_date = call("formatDate", value=bind("/pin"), format="yyyy")
    checks = [{"condition": call("regex", value=as_date, pattern="^2027$"), "message": "No"}]
    for variant, notice in (("shortText", None), ("obscured", "checks_failed")):
        local = Local(screen(field("f", "/pin", variant=variant), button("go", checks=checks)))
        local.type("2027-01-02")
        assert local.press("go").notice == notice


def test_a_field_whose_check_passes_a_limit_stays_on_the_page_and_blocks_the_press():
    checks = [check("length", "/v", template("${/v} is too long for a code"), max=10)]
    submit = button("go", {"v": bind("/v")}, variant="primary")
    local = Local(screen(field("f", "/v", checks=checks), submit), limits=Limits(text_chars=100))
    local.type("x" * 90)
    assert local.press("go").notice == "checks_failed"
    assert local.page.one("[type=text]").attributes["value"] == "x" * 90
    local.type("short")
    assert local.press("go").notice is None


def test_text_typed_in_secret_cannot_be_posted_to_a_field_that_has_become_plain():
    local = Local(screen(field("f", "/pw", variant="obscured")))
    typed_into = local.page.field()
    local.send(components(field("f", "/pw")))
    assert local.post({typed_into: ["hunter2"]}).notice == "stale"
    assert "hunter2" not in local.page.html


def test_a_press_whose_context_runs_a_pattern_on_a_draft_is_not_stale():
    matched = call("regex", value=bind("/v"), pattern="^1")
    local = Local(screen(field("f", "/v"), button("go", {"ok": matched})))
    page = local.page
    assert local.post({page.field(): ["12"]}, press=page.button("go")).notice is None
    assert local.context == {"ok": True}


@pytest.mark.parametrize(
    ("shown", "is_padded"),
    [
        (call("pluralize", value=bind("/v"), one="*costly*", other="cheap"), True),
        (call("formatDate", value=bind("/v"), format="d"), True),
        (template("[${/v}]: https://x.example\n\n[1]"), True),
        (template("Hello, ${/v}"), False),
    ],
)
def test_drawing_is_padded_where_a_draft_decides_the_work(monkeypatch, shown, is_padded):
    local, padded = Local(screen(field("f", "/v"), text("t", shown))), []
    monkeypatch.setattr(draft_layer, "pad", lambda *arguments: padded.append(arguments))
    local.type("2")
    assert bool(padded) == is_padded


def test_padding_uses_the_processor_for_as_long_as_the_slowest_case_would():
    started = time.thread_time()
    padding.pad(started, lambda: SimpleNamespace(selectable_chars=1000))
    assert time.thread_time() - started >= 0.03


@pytest.mark.parametrize("typed", ["b", SLOW_TEXT])
def test_patterns_on_drafts_take_their_whole_budget_and_a_slow_one_spoils_no_other(typed):
    started = time.monotonic()
    assert match_drafts([(SLOW_PATTERN, typed), ("(", ""), ("^a", "a")], Limits()) == [
        False,
        False,
        True,
    ]
    assert time.monotonic() - started >= 0.02


def test_one_tests_verdict_on_a_password_cannot_feed_another_function():
    inner = template("${numeric(value: ${/pin}, min: 5)}")
    nested = {"condition": call("regex", value=inner, pattern="true"), "message": "Nested"}
    combined = call("and", values=[call("numeric", value=bind("/pin"), min=5), True])
    repeated = call("regex", value=template("${/pin}=${/pin}"), pattern="^7=7$")
    checks = [nested, *({"condition": one, "message": "Direct"} for one in (combined, repeated))]
    local = Local(screen(field("f", "/pin", variant="obscured"), button("go", checks=checks)))
    local.type("7")
    local.press("go")
    assert local.page.errors == ["Nested"]


def test_the_message_of_a_check_that_passes_has_no_effect():
    messages = [template("${/v} is not valid"), call("formatDate", value="never", format="d")]
    checks = [{"condition": True, "message": message} for message in messages]
    local = Local(
        screen(field("f", "/v"), button("go", checks=checks)), limits=Limits(text_chars=100)
    )
    assert "FUNCTION_FAILED" not in str(local.report)
    local.type("x" * 95)
    assert local.press("go").notice is None
