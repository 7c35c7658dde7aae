"""Draws one instance with its partial."""

import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ..catalog.definition import Definition
from ..catalog.expressions import Children, Rows
from ..protocol.faults import Fault, Refusal
from ..surface.layer import Drawing
from ..surface.reading import Reading
from ..surface.stage import Instance
from .kit import Kit
from .partials import templates
from .strings import Strings
from .ui import Ui
from .unlisted_media import mark_unlisted
from .urls import MediaHosts

# An agent's text cannot forge this mark, because its "<" is always escaped.
_SLOT = re.compile(r"<!--slot (\d+)-->")
_NO_DEFINITION = Definition("", None)

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Painter:
    kits: Mapping[str, Kit]
    """By version."""
    media_hosts: MediaHosts
    strings: Strings

    def draw(self, instance: Instance, reading: Reading) -> Drawing:
        if instance.component_id is None:
            root, theme = reading.surface.creation.root, reading.surface.theme
            if root is None:
                return self._draw_part("unbegun", instance, reading)
            return self._draw_part("surface", instance, reading, theme, Children((root,)))
        definition = reading.surface.definitions.get(instance.component_id)
        if definition is None:
            return self._draw_part("awaited", instance, reading)
        if definition.type is None:
            return self.draw_unavailable(instance, reading)
        try:
            ui = Ui(instance, reading, definition, self.kits, self.media_hosts, self.strings)
            partial = ui.kit.partials.get(definition.type)
            if partial is None:
                return self._draw_stand_in(ui)
            return _cut(partial.draw(ui, *map(ui.props.get, partial.parameters)), ui)
        except Refusal:
            raise
        except Exception as error:
            # A fault in one partial must not take down the page. Its text may quote data.
            logger.error("The partial for %r raised %s", definition.type, type(error).__name__)
            reading.report(
                Fault("RENDER_FAILED", f"The renderer failed on this {definition.type}.")
            )
            return self.draw_unavailable(instance, reading)

    def draw_unavailable(self, instance: Instance, reading: Reading) -> Drawing:
        return self._draw_part("unavailable", instance, reading)

    def _draw_part(self, name: str, instance: Instance, reading: Reading, *more: object) -> Drawing:
        ui = Ui(instance, reading, _NO_DEFINITION, self.kits, self.media_hosts, self.strings)
        return _cut(_part(name)(ui, *more), ui)

    def _draw_stand_in(self, ui: Ui) -> Drawing:
        """For a component that the catalog has but cannot draw. Its children still show."""
        problem = f"The catalog has no partial or composition for {ui.definition.type}."
        ui.reading.report(Fault("RENDER_FAILED", problem))
        children = [value for value in ui.props.values() if isinstance(value, Children | Rows)]
        return _cut(_part("stand_in")(ui, children), ui)


def _part(name: str) -> Callable[..., str]:
    macro: Callable[..., str] = getattr(templates().globals["parts"], name)
    return macro


def _cut(html: str, ui: Ui) -> Drawing:
    html = str.strip(html)
    if any(ui.reading.loads):
        html = mark_unlisted(html, ui.reading.loads)
    if ui.outlets:
        pieces = _SLOT.split(html)
        parts, outlets = tuple(pieces[::2]), [ui.outlets[int(index)] for index in pieces[1::2]]
    else:
        parts, outlets = (html,), []
    return Drawing(parts, outlets, ui.styles, ui.controls, ui.sent, ui.inspects_children)
