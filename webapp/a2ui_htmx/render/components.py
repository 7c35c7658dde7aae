"""Draws one instance with its partial."""

import logging
import re

from ..catalog.definition import Definition
from ..catalog.expressions import Children, Rows
from ..protocol.diagnostics import Diagnostic, MessageRejected
from ..surface.evaluation import EvalContext
from ..surface.incremental_redraw import Drawing
from ..surface.instances import Instance
from .partial_context import Resources
from .partials import templates
from .ui import Ui
from .unlisted_media import mark_unlisted

# An agent's text cannot forge this mark, because its "<" is always escaped.
_SLOT = re.compile(r"<!--slot (\d+)-->")
_NO_DEFINITION = Definition("", None)

logger = logging.getLogger(__name__)


class ComponentRenderer(Resources, frozen=True):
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
            ui = Ui(instance, evaluation, definition, self)
            partial = ui.compiled.partials.get(definition.type)
            if partial is None:
                return _draw_stand_in(ui)
            return _cut(partial.draw(ui, *map(ui.props.get, partial.parameters)), ui)
        except MessageRejected:
            raise
        except Exception as error:
            # One partial's error must not take down the page. Its message may quote data.
            logger.error("The partial for %r raised %s", definition.type, type(error).__name__)
            problem = f"The renderer failed on this {definition.type}."
            evaluation.report(Diagnostic("RENDER_FAILED", problem))
            return self.draw_unavailable(instance, evaluation)

    def draw_unavailable(self, instance: Instance, evaluation: EvalContext) -> Drawing:
        return self._draw_part("unavailable", instance, evaluation)

    def _draw_part(
        self, name: str, instance: Instance, evaluation: EvalContext, *more: object
    ) -> Drawing:
        return _draw_macro(name, Ui(instance, evaluation, _NO_DEFINITION, self), *more)


def _draw_stand_in(ui: Ui) -> Drawing:
    """Draw a placeholder, with its children, for a component that has no partial."""
    problem = f"The catalog has no partial or composition for {ui.definition.type}."
    ui.evaluation.report(Diagnostic("RENDER_FAILED", problem))
    children = [value for value in ui.props.values() if isinstance(value, Children | Rows)]
    return _draw_macro("stand_in", ui, children)


def _draw_macro(name: str, ui: Ui, *more: object) -> Drawing:
    """Draw with a macro of templates/parts.html."""
    return _cut(getattr(templates().globals["parts"], name)(ui, *more), ui)


def _cut(html: str, ui: Ui) -> Drawing:
    """Cut a partial's HTML at its slots."""
    html = str.strip(html)
    if any(ui.evaluation.loads):
        html = mark_unlisted(html, ui.evaluation.loads)
    if ui.outlets:
        pieces = _SLOT.split(html)
        parts, outlets = tuple(pieces[::2]), [ui.outlets[int(index)] for index in pieces[1::2]]
    else:
        parts, outlets = (html,), []
    return Drawing(parts, outlets, ui.styles, ui.controls, ui.sent, ui.inspects_children)
