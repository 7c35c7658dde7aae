"""The inspector hides passwords by where they stand, so that what it hides gives none away."""

import msgspec
import pytest

from a2ui_htmx.studio.inspection import inspect
from a2ui_htmx.studio.masking import Masker

from ..support.a2ui import bind, button, component, components, data, delete, field, screen, text
from ..support.local import Local

PASSWORD = field("pw", "/pw", variant="obscured")


def inspected(local):
    return msgspec.json.encode(inspect(next(local.fresh_copies()).inspected())).decode()


def test_a_preset_password_stays_masked_after_its_surface_is_deleted():
    literal = component("pin", "TextField", label="PIN", value="preset2", variant="obscured")
    surface = screen(PASSWORD, literal)
    local = Local(surface[0], data("/pw", "preset1"), surface[1], traced=True)
    local.send(delete())
    assert "deleteSurface" in inspected(local)
    assert "preset" not in inspected(local)


def test_a_text_that_happens_to_hold_the_password_is_shown_whole():
    heading = text("t", "Sign in to test account")
    form = screen(heading, PASSWORD, button("go", {"pw": bind("/pw")}), model={"pw": "test"})
    local = Local(form, traced=True)
    local.type("account")
    local.press("go")
    local.send(form[1])
    assert inspected(local).count("Sign in to test account") == 4
    assert '"test"' not in inspected(local)
    assert '"account"' not in inspected(local)


def test_a_password_that_the_agent_repeats_is_masked():
    local = Local(screen(PASSWORD, button("go", {"pw": bind("/pw")})), traced=True)
    local.type("hunter2")
    local.press("go")
    local.send(data("/status", "hunter2 is wrong"), data("/hunter2", {"hunter2": 1}))
    assert local.send(components(component("root", "Image", url="/in?p=hunter2"))).warnings
    assert "hunter2" not in inspected(local)


@pytest.mark.parametrize("version", ["v0.8", "v0.9", "1.0", "v7", None])
@pytest.mark.parametrize(
    "body",
    [
        {"path": "/user", "value": {"pw": "secret", "name": "kept"}},
        {"path": "/user", "value": '{"pw": "secret"}', "note": "kept"},
        {"dataModel": {"user": {"pw": "secret", "name": "kept"}}},
        {"path": "user.pw", "contents": "secret", "note": "kept"},
        {
            "contents": [{"key": "user", "valueMap": [{"key": "pw", "valueString": "secret"}]}],
            "note": "kept",
        },
        {"components": [3, {"id": "f", "value": {"@path": "/kept", "literal": "secret"}}]},
        {
            "components": [
                {
                    "id": "f",
                    "component": {
                        "TextField": {"text": {"path": "/kept", "literalString": "secret"}}
                    },
                }
            ]
        },
    ],
)
def test_each_versions_form_is_masked_whatever_the_message_claims_to_be(version, body):
    masker = Masker([{"surface": "s", "paths": [["user", "pw"]], "properties": [["f", "value"]]}])
    message = {"version": version, "misspelt": {"surfaceId": "s", **body}}
    masked = str(masker.message(message))
    assert "secret" not in masked
    assert "kept" in masked
    assert "secret" in str(message)
