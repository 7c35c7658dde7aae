"""Holds the catalog and the validation to the official files."""

import json

import jsonschema_rs
import pytest

from a2ui_htmx.catalog.catalog import BUILT_IN

from ..support.a2ui import bind, button, component, components, create, data, field, screen
from ..support.local import Local
from ..support.shared import OFFICIAL, SHARED, each, needs_shared, official_validator, read, stream


def meaning(schema, in_names=False):
    """A schema less its prose, what v1.0 added, and the order of its lists of names."""
    if isinstance(schema, list):
        return sorted(schema) if all(type(s) is str for s in schema) else list(map(meaning, schema))
    if not isinstance(schema, dict):
        return schema
    return {
        key: meaning(value, key == "properties" and not in_names)
        for key, value in schema.items()
        if (in_names or key not in ("description", "title"))
        and not (isinstance(value, dict) and "since" in value)
    }


@needs_shared
@pytest.mark.parametrize(
    ("ours", "official"),
    [
        ("basic/catalog.json", "basic-catalog.json"),
        ("common_types.json", "schemas/common_types.json"),
    ],
)
def test_our_schemas_mean_what_the_official_ones_do(ours, official):
    assert meaning(json.loads((BUILT_IN / ours).read_text())) == meaning(read(OFFICIAL / official))


@each(OFFICIAL / "schema-cases")
def test_strict_agrees_with_the_schema_cases(path):
    if read(path)["schema"] != "server_to_client.json":
        pytest.skip("these cases are about messages to the agent")
    for case in read(path)["tests"]:
        kind, body = next(item for item in case["data"].items() if item[0] != "version")
        local = Local([] if kind == "createSurface" else create(body["surfaceId"]), strict=True)
        report = local.send(case["data"])
        assert (report.accepted == 1) == case["valid"], (case["description"], report.errors)
        assert bool(report.errors) != case["valid"]


@each(OFFICIAL / "examples")
def test_the_examples_pass_in_a_strict_session(path):
    report = Local(stream(path), strict=True, media_hosts=("*",)).report
    assert report.errors == []
    assert report.warnings == []


@needs_shared
def test_outgoing_messages_are_valid():
    surface = screen(field("f", "/f"), button("go", {"f": bind("/f")}), sendDataModel=True)
    local = Local([{**message, "version": "v0.9"} for message in surface])
    local.press("go")
    image = component("f", "Image", url="javascript:x", extra=1)
    report = local.send(3, create(), data("/a/99999999", 1), components(image, {"id": "x"}))
    outgoing = [event["message"] for event in local.events] + report.warnings
    assert len(outgoing) == 7
    for message in outgoing:
        official_validator("client_to_server.json").validate(message)
    model = local.events[0]["metadata"]["a2uiClientDataModel"]
    official_validator("client_data_model.json").validate(model)


def breaks_the_schema(messages):
    catalog = read(OFFICIAL / "basic-catalog.json")
    common = read(OFFICIAL / "schemas/common_types.json")
    base = "https://a2ui.org/specification/v0_9/"
    catalog["$id"] = f"{base}catalog.json"
    registry = jsonschema_rs.Registry([(catalog["$id"], catalog), (common["$id"], common)])
    schema = read(OFFICIAL / "schemas/server_to_client.json")
    validator = jsonschema_rs.validator_for(
        schema, registry=registry, validate_formats=True, offline=True
    )
    return [
        not validator.is_valid({**m, "version": "v0.9"} if "version" in m else m) for m in messages
    ]


@each(SHARED / "field" / "v0.9")
def test_each_message_from_the_field_that_breaks_the_schema_is_reported(path):
    messages, local = stream(path), Local(media_hosts=("*",))
    for message, is_invalid in zip(messages, breaks_the_schema(messages), strict=True):
        report = local.send(message)
        assert "RENDER_FAILED" not in str(report.errors)
        assert report.errors or report.warnings or not is_invalid
