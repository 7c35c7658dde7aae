"""A page far past a limit is refused after a sample of it, and one within its limits never is."""

import json
import random

import pytest

from a2ui_htmx.protocol.limits import Limits
from a2ui_htmx.render.components import ComponentRenderer
from a2ui_htmx.sessions.ingest import receive
from a2ui_htmx.surface import tree

from ..support import costly
from ..support.a2ui import bind, button, check, column, data, rows, screen, text
from ..support.local import Local


@pytest.fixture(autouse=True)
def _forecast_at_once(monkeypatch):
    monkeypatch.setattr(tree, "_FIRST_FORECAST_SECONDS", 0)


@pytest.mark.parametrize(
    ("make", "count", "limit"),
    [
        (costly.charts_in_rows, 20_000, "draw_seconds|html_chars|page_bytes"),
        (costly.options_in_rows, 2000, "html_chars"),
        (costly.bindings_in_rows, 5000, "page_bytes"),
    ],
)
def test_costly_rows_are_refused_after_a_few(draws, make, count, limit):
    local = Local(make(count))
    (error,) = local.report.errors
    assert any(f"'{name}'" in error["error"]["message"] for name in limit.split("|"))
    assert len(draws) < 50
    assert local.send(data("/rows", [{}])).errors == []


def test_costly_components_that_each_differ_are_refused_after_a_few(draws):
    texts = [text(f"t{n}", bind("/long")) for n in range(5000)]
    local = Local(screen(), data("/long", "x" * 150_000))
    report = local.send(screen(column("all", *texts))[1])
    assert "'html_chars'" in report.errors[0]["error"]["message"]
    assert len(draws) < 50


@pytest.mark.parametrize("seed", range(20))
def test_uneven_rows_that_just_fit_are_drawn(seed):
    rng = random.Random(seed)
    heavy = rng.choice([3, 20, 100, 190])
    items = [{"v": "x" * 5000 * (n < heavy), "inner": [0] * rng.randrange(4)} for n in range(200)]
    if seed % 2:
        rng.shuffle(items)
    row = [text("t", bind("v")), rows("inner", "inner", text("cell", "x"))]
    messages = screen(rows("l", "/items", *row), model={"items": items})
    context = Local(messages).view.context
    exact = Limits(
        html_chars=context.html_chars, page_bytes=context.weight, instances=len(context.instances)
    )
    assert Local(messages, limits=exact).report.errors == []


def test_slow_patterns_in_many_rows_only_fail_their_checks():
    checks = [check("regex", "v", "No", pattern=costly.SLOW_PATTERN)]
    model = {"items": [{"v": costly.SLOW_TEXT}] * 3000}
    local = Local(screen(rows("l", "/items", button("b", checks=checks)), model=model))
    assert local.report.accepted == 3
    assert "draw_seconds" not in json.dumps(local.report.errors)


def test_a_large_page_counts_as_about_its_whole_weight_from_early_on(monkeypatch):
    local, weights, draw = (
        Local(screen(rows("l", "/items", text("t", "x")))),
        [],
        ComponentRenderer.draw,
    )

    def weighed(self, instance, evaluation):
        weights.append(local.view.weight)
        return draw(self, instance, evaluation)

    monkeypatch.setattr(ComponentRenderer, "draw", weighed)
    receive(local.session, [data("/items", [0] * 2000)])
    # By then, a fortieth of it has been drawn.
    assert local.view.context.weight / 3 < weights[100] < local.view.context.weight * 2
    assert local.view.context.expected_weight == 0
