import pytest

from a2ui_htmx.render.components import ComponentRenderer

from .support.server import running
from .support.wire import wire


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with running(tmp_path_factory.mktemp("data")) as server:
        yield server


@pytest.fixture
def agent(_wire):
    """A scripted agent, with nothing left over from another test."""
    _wire.__init__()
    return _wire


@pytest.fixture(scope="session")
def _wire():
    with wire() as agent:
        yield agent


@pytest.fixture
def draws(monkeypatch):
    """The component ID of each instance that is drawn, in order."""
    drawn, draw = [], ComponentRenderer.draw

    def counted(self, instance, evaluation):
        drawn.append(instance.component_id)
        return draw(self, instance, evaluation)

    monkeypatch.setattr(ComponentRenderer, "draw", counted)
    return drawn
