"""An uploaded schema, and what the studio makes of it, cannot multiply a small input."""

import json

from a2ui_htmx.catalog import regex_matching
from a2ui_htmx.protocol.limits import Limits
from a2ui_htmx.studio.responses import pretty
from a2ui_htmx.studio.samples import gallery

from ..support.a2ui import bind, component, components, create, data, text
from ..support.catalogs import CUSTOM, catalog, local_with, prop, schema

WIDE = {"type": "object", "properties": {f"f{n}": {"default": n} for n in range(500)}}


def with_property(shape, **session):
    source = {"catalog": catalog(X=schema(v=shape)), "compositions": {"X": [text("root", "x")]}}
    return local_with(source, create(catalog=CUSTOM), **session)


def send(local, value):
    return local.send(components(component("root", "X", v=value)))


def test_a_schemas_pattern_is_warned_of_unless_it_is_too_slow():
    local = with_property({"type": "string", "pattern": "^(a|aa)+$"})
    assert send(local, "aaa").warnings == []
    assert "does not match" in str(send(local, "b").warnings)
    assert send(local, "a" * 100 + "!").warnings == []


def test_a_schemas_patterns_share_the_requests_budget(monkeypatch):
    slow = {"type": "array", "items": {"type": "string", "pattern": "^(a|aa)+$"}}
    local = with_property(slow, limits=Limits(regex_ms=20, regex_total_ms=50))
    budgets = []

    def time_out(compiled, text, seconds, fair_seconds):
        budgets.append(seconds)

    monkeypatch.setattr(regex_matching, "_search_unlocked", time_out)
    assert send(local, ["a" * 100 + "!"] * 500).accepted == 1
    # With a budget for each, this would be ten seconds.
    assert 0 < sum(budgets) < 0.1


def test_a_session_replays_as_it_ran_whatever_time_its_patterns_took():
    parts = {"X": [text("root", prop("v"))]}
    shape = schema(["v"], v={"type": "string", "pattern": "^(a|aa)+$"})
    source = {"catalog": catalog(X=shape), "compositions": parts}
    local = local_with(source, create(catalog=CUSTOM), limits=Limits(regex_total_ms=20))
    local.send(components(component("slow", "X", v="a" * 100 + "!")))
    send(local, "b")
    assert [one.html for one in local.fresh_renders()] == [local.view.render().html] * 2


def test_large_rules_are_not_tried_on_a_large_value():
    rules = {"type": "array", "contains": {"anyOf": [{"const": -n} for n in range(1, 3000)]}}
    local = with_property(rules)
    assert send(local, [1]).warnings != []
    assert send(local, [1] * 50_000).warnings == []


def test_defaults_that_are_filled_in_count_as_memory():
    local = with_property({"type": "array", "items": WIDE}, limits=Limits(state_bytes=1_000_000))
    assert send(local, [{}] * 10).errors == []
    assert "'state_bytes'" in str(send(local, [{}] * 100).errors)


def test_defaults_for_bound_data_count_too():
    shape = schema(v={"type": "array", "items": WIDE})
    source = {"catalog": catalog(X=shape), "partials": {"X": "<p {{ ui.root }}></p>"}}
    local = local_with(source, create(catalog=CUSTOM), limits=Limits(state_bytes=1_000_000))
    send(local, bind("/rows"))
    assert local.send(data("/rows", [{}] * 10)).errors == []
    assert "'state_bytes'" in str(local.send(data("/rows", [{}] * 100)).errors)


def test_a_sample_of_nested_arrays_does_not_double_at_each_level():
    shape = {"type": "string"}
    for _ in range(15):
        shape = {"type": "array", "items": shape}
    source = {
        "catalog": catalog(X=schema(["v"], v=shape)),
        "compositions": {"X": [text("root", "")]},
    }
    assert len(json.dumps(gallery(local_with(source).session.surfaces.offered[CUSTOM]))) < 50_000


def test_the_studios_layout_stays_near_the_size_of_deep_json():
    source = "[" * 400 + ",".join("0" * 5000) + "]" * 400
    laid_out = pretty(json.loads(source))
    assert json.loads(laid_out) == json.loads(source)
    assert len(laid_out) < 2 * len(source)
