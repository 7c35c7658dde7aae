"""The inspector hides passwords by where they stand, so that what it hides gives none away."""

import msgspec

from a2ui_htmx.studio.inspection import inspect

from ..support.a2ui import bind, button, component, components, data, delete, field, screen, text
from ..support.local import Local

PASSWORD = field("pw", "/pw", variant="obscured")


def inspected(local):
    return msgspec.json.encode(inspect(stored(local))).decode()


def stored(local):
    return next(local.fresh_copies()).inspected()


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
