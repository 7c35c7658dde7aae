"""Draws one instance with its partial."""

import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ..catalog.definition import Definition
from ..catalog.expressions import Children, Rows
from ..protocol.diagnostics import Diagnostic, MessageRejected
from ..surface.evaluation import EvalContext
from ..surface.instances import Instance
from ..surface.layer import Drawing
from .compiled_catalog import CompiledCatalog
from .partials import templates
from .translations import Translations
from .ui import Ui
from .unlisted_media import mark_unlisted
from .urls import MediaHosts

# An agent's text cannot forge this mark, because its "<" is always escaped.
_SLOT = re.compile(r"<!--slot (\d+)-->")
_NO_DEFINITION = Definition("", None)

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class ComponentRenderer:
    catalogs: Mapping[str, CompiledCatalog]
    """By version."""
    media_hosts: MediaHosts
    strings: Translations

    def draw(self, instance: Instance, evaluation: EvalContext) -> Drawing:
        if instance.component_id is None:
            root, theme = evaluation.surface.creation.root, evaluation.surface.theme
            if root is None:
                return self._draw_part("unbegun", instance, evaluation)
            return self._draw_part("surface", instance, evaluation, theme, Children((root,)))
        definition = evaluation.surface.definitions.get(instance.component_id)
        if definition is None:
            return self._draw_part("awaited", instance, evaluation)
        if definition.type is None:
            return self.draw_unavailable(instance, evaluation)
        try:
            ui = Ui(instance, evaluation, definition, self.catalogs, self.media_hosts, self.strings)
            partial = ui.compiled.partials.get(definition.type)
            if partial is None:
                return self._draw_stand_in(ui)
            return _cut(partial.draw(ui, *map(ui.props.get, partial.parameters)), ui)
        except MessageRejected:
            raise
        except Exception as error:
            # A fault in one partial must not take down the page. Its text may quote data.
            logger.error("The partial for %r raised %s", definition.type, type(error).__name__)
            evaluation.report(
                Diagnostic("RENDER_FAILED", f"The renderer failed on this {definition.type}.")
            )
            return self.draw_unavailable(instance, evaluation)

    def draw_unavailable(self, instance: Instance, evaluation: EvalContext) -> Drawing:
        return self._draw_part("unavailable", instance, evaluation)

    def _draw_part(
        self, name: str, instance: Instance, evaluation: EvalContext, *more: object
    ) -> Drawing:
        ui = Ui(instance, evaluation, _NO_DEFINITION, self.catalogs, self.media_hosts, self.strings)
        return _cut(_part(name)(ui, *more), ui)

    def _draw_stand_in(self, ui: Ui) -> Drawing:
        """For a component that the catalog has but cannot draw. Its children still show."""
        problem = f"The catalog has no partial or composition for {ui.definition.type}."
        ui.evaluation.report(Diagnostic("RENDER_FAILED", problem))
        children = [value for value in ui.props.values() if isinstance(value, Children | Rows)]
        return _cut(_part("stand_in")(ui, children), ui)


def _part(name: str) -> Callable[..., str]:
    macro: Callable[..., str] = getattr(templates().globals["parts"], name)
    return macro


def _cut(html: str, ui: Ui) -> Drawing:
    html = str.strip(html)
    if any(ui.evaluation.loads):
        html = mark_unlisted(html, ui.evaluation.loads)
    if ui.outlets:
        pieces = _SLOT.split(html)
        parts, outlets = tuple(pieces[::2]), [ui.outlets[int(index)] for index in pieces[1::2]]
    else:
        parts, outlets = (html,), []
    return Drawing(parts, outlets, ui.styles, ui.controls, ui.sent, ui.inspects_children)
