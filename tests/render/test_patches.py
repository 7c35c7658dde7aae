"""Work follows the change, and an old page plus its patch is a fresh render."""

import random
import re

import pytest

from a2ui_htmx.protocol.limits import Limits
from a2ui_htmx.sessions.records import Localize

from ..support import random_sessions
from ..support.a2ui import (
    bind,
    button,
    column,
    component,
    components,
    data,
    field,
    rows,
    screen,
    text,
)
from ..support.follower import OPERATION, patched
from ..support.local import Local, Page


@pytest.mark.parametrize("seed", range(60))
def test_an_old_page_plus_its_patch_equals_a_fresh_render(seed):
    rng = random.Random(seed)
    # The low limit makes some messages fail half-way through drawing.
    local = Local(random_sessions.opening(rng), limits=Limits(instances=80), media_hosts=("*",))
    seen = []
    for _ in range(40):
        seen.append((local.session.revision, local.page.html))
        roll = rng.random()
        if roll < 0.25:
            random_sessions.viewer_step(rng, local)
        elif roll < 0.28:
            local.session.apply(Localize(rng.choice(["de-DE", "ar-EG"]), "UTC"), [])
            local.commit()
        else:
            report = local.send([random_sessions.message(rng) for _ in range(rng.randint(1, 3))])
            assert "RENDER_FAILED" not in str(report.errors)
        now = local.view.render()
        assert list(local.fresh_renders()) == [now, now]
        for revision, html in (seen[-1], rng.choice(seen)):
            assert patched(html, local.patch_since(revision)) == Page(now.html).dom.body.html


@pytest.mark.parametrize("seed", range(40))
def test_a_page_catches_up_after_revisions_at_which_no_one_drew_its_drafts(seed):
    rng = random.Random(seed)
    local = Local(random_sessions.opening(rng), limits=Limits(instances=80), media_hosts=("*",))
    local.is_watched = False
    for _ in range(15):
        for _ in range(rng.randint(0, 3)):
            random_sessions.viewer_step(rng, local)
        html, revision = local.page.html, local.session.revision
        for _ in range(rng.randint(1, 4)):
            local.send(random_sessions.message(rng))
        assert patched(html, local.patch_since(revision)) == local.page.dom.body.html
        assert list(local.fresh_renders()) == [local.view.render()] * 2


def table(count):
    row = [
        text("name", bind("name")),
        text("price", bind("price")),
        button("buy", {"id": bind("id")}),
    ]
    items = [{"id": n, "name": f"Item {n}", "price": n} for n in range(count)]
    return Local(screen(rows("l", "/items", *row), model={"items": items})), items


def test_one_changed_cell_redraws_and_sends_that_cell_alone(draws):
    local, items = table(200)
    items[7] = {**items[7], "price": "free"}
    for update in (
        data("/items/5/price", "free"),
        data("/items", [*items[:5], {**items[5], "price": "free"}, *items[6:]]),
    ):
        draws.clear()
        local.send(update)
        assert draws == ["price"]
        assert re.fullmatch(r"<hx-morph><div [^>]*>free</div></hx-morph>", local.patch)


def test_an_added_or_dropped_row_travels_alone():
    local, items = table(200)
    local.send(data("/items/200", {"name": "New"}))
    assert [(verb, Page(html).text) for verb, *_, html in OPERATION.findall(local.patch)] == [
        ("insert", "New buy")
    ]
    local.send(data("/items", items))
    assert re.fullmatch(r"<hx-remove>\S+</hx-remove>", local.patch)


def test_a_child_added_to_a_column_travels_alone():
    local = Local(screen(text("a", "A"), field("c", "/c")))
    local.send(components(column("root", text("a", "A"), text("b", "B"), field("c", "/c"))))
    assert re.fullmatch(r"<hx-insert [^>]*><div [^>]*>B</div></hx-insert>", local.patch)


def test_what_is_resent_unchanged_is_not_redrawn(draws):
    surface = screen(text("t", bind("/a")), model={"a": 1})
    local = Local(surface)
    draws.clear()
    local.send(surface[1:])
    assert draws == []
    assert local.patch == ""


@pytest.mark.parametrize("updates", [50, 500])
def test_a_page_that_is_behind_gets_the_current_state_and_no_backlog(updates):
    local = Local(screen(text("t", bind("/n"))))
    for n in range(updates):
        local.send(data("/n", f"step {n}"))
    assert re.findall(r"step \d+", local.patch_since(1)) == [f"step {updates - 1}"]


def test_a_container_that_shows_a_draft_is_sent_without_its_children():
    tabs = component("tabs", "Tabs", tabs=[{"title": bind("/title"), "child": "l"}])
    form = screen(field("f", "/title"), tabs, model={"items": [0] * 500})
    local = Local(form, components(rows("l", "/items", text("t", "A row"))))
    local.type("Typed")
    assert "Typed</a>" in local.patch
    assert "A row" not in local.patch


def test_a_large_patch_has_no_long_line():
    local, _ = table(1000)
    assert max(map(len, local.patch.split("\n"))) < 10_000
    assert Page(local.patch).text == local.page.text


def test_the_edits_of_one_post_are_drawn_together(draws):
    save = button("save", {"all": bind("/items")})
    local = Local(screen(rows("l", "/items", field("f", "v")), save, model={"items": [{}] * 50}))
    page = local.page
    draws.clear()
    local.post({page.field(index): ["x"] for index in range(50)})
    assert draws.count("save") == 2  # With the drafts, and without to pad the time.
    local.press("save")
    assert local.context == {"all": [{"v": "x"}] * 50}
    assert local.session.surfaces["s"].data == {"items": [{}] * 50}
