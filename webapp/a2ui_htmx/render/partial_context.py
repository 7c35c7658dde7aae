"""The state of one run of a partial, which `ui` and `ui.form` share."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from ..catalog.definition import Definition
from ..catalog.expressions import Binding, Children, Coerced, Rows, WithoutDrafts
from ..protocol.diagnostics import Diagnostic, quote
from ..protocol.paths import Path
from ..surface.controls import Button, Field
from ..surface.evaluation import EvalContext
from ..surface.instances import Instance
from .compiled_catalog import CompiledCatalog
from .translations import Translations
from .urls import MediaHosts, UnsafeUrl, check_link


class RenderSettings(Struct, frozen=True):
    """What the operator has set for all pages."""

    strings: Translations
    tile_credit: str | None = None
    """Whom to credit for map tiles; None if the server has no source of them."""


class Resources(Struct, frozen=True):
    """What all the partials of a session draw with."""

    catalogs: Mapping[str, CompiledCatalog]
    """By version."""
    media_hosts: MediaHosts
    settings: RenderSettings


class PartialContext:
    """Evaluates a component's properties, and collects what its partial declares."""

    def __init__(
        self, instance: Instance, evaluation: EvalContext, definition: Definition, shared: Resources
    ) -> None:
        self.id = instance.id
        self.within = instance.within
        self.instance = instance
        self.evaluation = evaluation
        self.definition = definition
        self._shared = shared
        surface, other = evaluation.surface, definition.catalog_id
        version = surface.catalog_versions[other] if other else surface.creation.catalog_version
        self.compiled = shared.catalogs[version]
        self.outlets: list[tuple[Children | Rows, str]] = []
        self.styles: list[str] = []
        self.controls: list[Field | Button] = []
        self.sent: list[Path] = []
        self.props: dict[str, Any] = definition.constants
        if definition.expressions:
            self.props = self.props.copy()
            for name, expression in definition.expressions.items():
                self.props[name] = expression.evaluate(evaluation)

    def bound_path(self, name: str) -> Path | None:
        """The path that a property is bound to, if it is a plain binding."""
        expression = self.definition.expressions.get(name)
        if isinstance(expression, WithoutDrafts):
            expression = expression.source
        if isinstance(expression, Coerced) and isinstance(expression.source, Binding):
            return self.evaluation.locate(expression.source)
        return None

    def row(self, array: str, index: int) -> Path | None:
        path = self.bound_path(array)
        return None if path is None else (*path, str(index))

    def say(self, key: str, **values: str) -> str:
        """One of the renderer's own strings, in the viewer's language."""
        return self._shared.settings.strings.say(self.evaluation.locale.language, key, **values)

    def link(self, url: str) -> str | None:
        try:
            return check_link(url).href if url else None
        except UnsafeUrl as reason:
            self._report_unsafe(url, reason)
            return None

    def _report_unsafe(self, url: str, reason: UnsafeUrl) -> None:
        # Credentials are not repeated: errors end up in logs and prompts.
        which = "A URL" if "@" in url else f"The URL {quote(url)}"
        problem = f"{which} {reason}; it is left out."
        self.evaluation.report(Diagnostic("URL_REFUSED", problem, harmless=True))
