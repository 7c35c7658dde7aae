"""Nothing that an agent can observe depends on what the viewer has typed and not sent."""

import gc
import random
import time
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from a2ui_htmx.catalog import functions
from a2ui_htmx.catalog.i18n.numbers import number_format
from a2ui_htmx.catalog.regex_matching import Matcher, match_drafts
from a2ui_htmx.protocol.limits import Limits
from a2ui_htmx.render.unlisted_media import defer_unlisted
from a2ui_htmx.sessions import edits
from a2ui_htmx.sessions.function_calls import make_calls, next_calls
from a2ui_htmx.sessions.policy import Decision
from a2ui_htmx.sessions.records import GrantMedia
from a2ui_htmx.surface import draft_layer, timing_padding

from ..support import random_sessions
from ..support.a2ui import (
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
    rows,
    screen,
    template,
    text,
)
from ..support.costly import SLOW_PATTERN, SLOW_TEXT
from ..support.local import Local, Page
from ..support.server import running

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


@pytest.fixture
def padded_chars(monkeypatch):
    """For each instance that is padded, the characters that its time allows for."""
    counts = []

    def record(started, draw_without_drafts, option_chars):
        counts.append(timing_padding._chars(draw_without_drafts(), option_chars))

    monkeypatch.setattr(draft_layer, "pad", record)
    return counts


LONG = "a:" * 500


@pytest.mark.parametrize(
    ("shown", "chars"),
    [
        (call("pluralize", value=bind("/v"), one=f"*{LONG}", other="cheap"), len(LONG)),
        (call("pluralize", value=bind("/v"), one=LONG, other="cheap"), len(LONG) / 10),
        (template("${pluralize(value: ${/v}, one: '*', other: 'x')}" + LONG), len(LONG)),
        (call("formatDate", value=bind("/v"), format="d MMM"), 5),
        (call("formatNumber", value=bind("/v")), 2),
        (template("[${/v}]: https://x.example\n\n[1]"), 8),
    ],
)
def test_drawing_is_padded_for_all_the_text_that_a_draft_could_select(padded_chars, shown, chars):
    Local(screen(field("f", "/v"), text("t", shown))).type("2")
    assert chars <= max(padded_chars) < chars + 20


def test_a_long_text_that_only_shows_a_draft_is_not_padded_by_its_length(padded_chars):
    Local(screen(field("f", "/v"), text("t", template("${/v}" + LONG)))).type("2")
    assert set(padded_chars) == {0}


@pytest.mark.parametrize("chosen", [["a"], [LONG], ["a"] * 50])
def test_a_chosen_option_is_padded_like_the_longest(padded_chars, chosen):
    options = [{"label": "L", "value": value} for value in ("a", LONG)]
    picker = component("c", "ChoicePicker", label="C", options=options, value=bind("/c"))
    Local(screen(picker | {"variant": "multipleSelection"}, text("t", bind("/c")))).type(chosen)
    assert max(padded_chars) == len(LONG)


def test_padding_uses_the_processor_for_as_long_as_the_slowest_case_would():
    plain = SimpleNamespace(selectable_chars=1000, selectable_texts=[])
    started = time.thread_time()
    timing_padding.pad(started, lambda: plain, 0)
    assert time.thread_time() - started >= 0.03


@pytest.mark.parametrize(
    ("before", "shown"),
    [
        (bind("/v"), "1234"),
        (call("numeric", value=bind("/v"), max=9999), call("numeric", value=bind("/v"), max=5000)),
    ],
)
def test_the_patch_that_follows_a_guess_has_the_same_parts_whether_it_is_right(before, shown):
    def parts(typed):
        tabs = component("tabs", "Tabs", tabs=[{"title": before, "child": "t"}])
        local = Local(screen(field("f", "/v"), tabs), components(text("t", "inside")))
        local.type(typed)
        local.send(components(tabs | {"tabs": [{"title": shown, "child": "t"}]}))
        return [one.id for one in Page(local.patch).all("[id]")]

    assert parts("1234") == parts("9876") != []


def test_a_draft_past_a_limit_takes_nothing_large_off_the_page():
    title = template("x" * 95 + "${/v}")
    tabs = component("tabs", "Tabs", tabs=[{"title": title, "child": "t"}])
    local = Local(
        screen(field("f", "/v"), tabs),
        components(text("t", "inside")),
        limits=Limits(text_chars=100),
    )
    local.type("too long")
    assert "inside" in local.page.text


def test_rows_that_match_the_same_draft_share_one_run_but_equal_texts_do_not(monkeypatch):
    runs, match = [], edits.match_drafts
    monkeypatch.setattr(
        edits, "match_drafts", lambda *given: runs.extend(given[0]) or match(*given)
    )
    shared = button("b", checks=[check("regex", "/v", "No", pattern="a")])
    own = button("c", checks=[check("regex", "v", "No", pattern="b")])
    form = [field("f", "/v"), rows("l", "/rows", shared, field("g", "v"), own)]
    local = Local(screen(*form, model={"rows": [{}] * 3}))
    local.post({local.page.field(index): ["same"] for index in range(4)})
    assert sorted(runs) == [("a", "same"), *[("b", "same")] * 3]


def test_a_patch_says_when_the_page_shows_a_draft_that_no_press_has_sent():
    tick = component("agree", "CheckBox", label="Agree", value=bind("/agree"))
    form = [field("f", "/v"), field("g", "/w"), tick, text("t", template("${/v} ${/agree}"))]
    back = button("back", {"w": bind("/w"), "filled": call("required", value=bind("/v"))})
    go = button("go", {"v": bind("/v")}, checks=[{"condition": bind("/agree"), "message": "Tick"}])
    local = Local(screen(*form, back, go), media_hosts=("*",))
    local.type("only in its field", index=1)
    assert not local.view.shows_unsent
    local.type("shown")
    local.type("on", index=2)
    local.press("back")
    assert "<hx-unsent>" in local.patch
    local.press("go")
    assert "<hx-unsent>" not in local.patch
    assert not any(fresh.view.shows_unsent for fresh in local.fresh_copies())
    local.type("edited")
    assert "<hx-unsent>" in local.patch


def test_what_send_data_model_carries_counts_as_sent_and_nothing_else_does():
    unbound = component("u", "TextField", label="U", validationRegexp="a")
    form = screen(field("f", "/v"), unbound, text("t", bind("/v")), sendDataModel=True)
    local = Local(form, screen(button("go"), surface="other"), media_hosts=("*",))
    local.type("sent with any press")
    local.press("go")
    assert not local.view.shows_unsent
    local.type("never sent", index=1)
    local.press("go")
    assert local.view.shows_unsent


@pytest.mark.parametrize(
    "words", ["x src=", " data-unlisted-src srcset=x a", ' data-unlisted-poster="" b=', "<img src="]
)
@pytest.mark.parametrize("kind", ["Image", "Video"])
def test_no_text_hides_a_medium_from_the_hold_or_becomes_an_attribute(kind, words):
    def attributes(words):
        urls = {"url": "https://x.example/a", "posterUrl": "https://x.example/p"}
        medium = component("m", kind, **urls, description=words, accessibility={"label": words})
        local = Local(screen(medium, text("t", words)), media_hosts=("*",))
        page = Page(defer_unlisted(local.view.render().encoded).decode())
        assert page.one(".a2-text").text() == local.page.one(".a2-text").text()
        return list(page.one("img, video").attributes)

    assert attributes(words) == attributes("plain")
    assert "data-deferred" in attributes(words)


def test_a_second_field_on_the_same_path_counts_as_showing_the_draft():
    local = Local(screen(field("f", "/v"), field("g", "/v")), media_hosts=("*",))
    local.type("typed")
    assert "<hx-unsent>" in local.patch


def test_no_draft_decides_whether_a_field_is_obscured():
    variant = call("pluralize", value=bind("/n"), one="obscured", other="shortText")
    local = Local(screen(field("n", "/n"), field("f", "/v", variant=variant)))
    local.type("1")
    assert local.page.all("[type=password]") == []


def test_a_literal_property_follows_the_agents_data_but_no_draft():
    table = component("t", "Table", rows=bind("/rows"), columns=[{"label": "N", "key": "n"}])
    form = [field("size", "/size"), table | {"pageSize": bind("/size")}]
    local = Local(screen(*form, model={"size": 2, "rows": [{"n": 1}] * 9}, catalog="data"))
    local.type("7")
    assert len(local.page.all("td")) == 2
    local.send(data("/size", 5))
    assert len(local.page.all("td")) == 5


def test_an_inputs_literal_number_still_follows_a_draft():
    slider = component("s", "Slider", label="S", value=bind("/s"), max=bind("/most"))
    local = Local(screen(field("most", "/most"), slider))
    local.type("7")
    assert local.page.one("[type=range]").attributes["max"] == "7"


def test_no_pattern_or_date_format_is_made_from_a_draft():
    matched = call("regex", value="typed", pattern=bind("/v"))
    dated = call("formatDate", value="2027-01-02", format=bind("/v"))
    checked = field("g", "/g", validationRegexp=bind("/v"))
    form = [field("f", "/v"), checked, text("m", matched), text("d", dated), button("go")]
    local = Local(screen(*form, model={"v": "yyyy"}))
    local.type("typed")
    local.post({local.page.field(1): ["yyyy"]}, [local.page.field(1)])
    assert [one.text() for one in local.page.all("div.a2-text")] == ["false", "2027"]
    assert local.page.errors == []


def test_an_edit_moves_no_row_of_a_sorted_table():
    columns = [{"label": "N", "key": "n"}, {"label": "Edit", "child": "edit"}]
    table = component("t", "Table", rows=bind("/rows"), columns=columns, pageSize=2)
    items = [{"n": one} for one in "cab"]
    local = Local(
        screen(table, model={"rows": items}, catalog="data"), components(field("edit", "n"))
    )
    local.press("N")
    local.type("z", index=0)
    assert [one.text() for one in local.page.all("td.text")] == ["z", "b"]


def test_an_edit_renames_a_pin_but_does_not_move_it():
    pins = component(
        "m", "Map", pins=bind("/pins"), latitudeKey="y", longitudeKey="x", labelKey="y"
    )
    model = {"pins": [{"y": "10", "x": 0}]}
    local = Local(screen(field("y", "/pins/0/y"), pins, model=model, catalog="data"))
    view = local.page.one("[data-view]").attributes["data-view"]
    local.type("99")
    assert local.page.one("[data-view]").attributes["data-view"] == view
    assert local.page.one(".a2-pin").attributes["title"] == "99"


def test_a_draft_leaves_nothing_in_the_cache_of_number_formats():
    local = Local(
        screen(field("f", "/v"), text("t", call("formatCurrency", value=1, currency=bind("/v"))))
    )
    before = number_format.cache_info().misses
    local.type("ZAR")
    assert "ZAR" in local.page.one(".a2-text").text()
    assert number_format.cache_info().misses == before


def test_a_call_that_reads_a_draft_gets_no_answer_that_the_agent_gave_for_a_guess():
    shown = [text("guess", call("spy", v="1234")), text("t", call("spy", v=bind("/v")))]
    form = screen(field("f", "/v"), *shown, model={"v": "own"})
    local = Local([{**message, "version": "1.0"} for message in form])
    while calls := next_calls(local.session):
        make_calls(local.session, calls, Decision("test"), datetime.now(UTC))
    local.commit()
    for event in list(local.events):
        asked = event["message"]["callAgentFunction"]
        answer = {
            "functionCallId": asked["functionCallId"],
            "value": asked["callFunction"]["args"]["v"],
        }
        assert local.send({"version": "1.0", "agentFunctionResponse": answer}).errors == []
    for typed, answers in (("1234", ["1234", ""]), ("own", ["1234", "own"])):
        local.type(typed)
        assert [one.text() for one in local.page.all(".a2-text")] == answers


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
