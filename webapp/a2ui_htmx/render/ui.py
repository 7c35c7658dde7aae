"""`ui`, the helper that every partial is given. docs/catalogs.md describes it for their authors."""

from collections import Counter
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

from markupsafe import Markup, escape
from msgspec import Struct

from ..catalog.expressions import Children, Rows
from ..catalog.functions import BASIC_FUNCTIONS
from ..protocol.diagnostics import Diagnostic, quote
from ..protocol.limits import LimitPassed
from ..protocol.values import Json, to_number, to_text
from ..surface.data_diff import ITSELF
from ..surface.instances import INSTANCE_WEIGHT, id_stem
from .compiled_catalog import BASIC
from .forms import Forms
from .icons import icon_shapes
from .markdown import link_chars, render_blocks, render_inline
from .partial_context import PartialContext
from .themes import HEX_COLOR, accent_properties
from .urls import UnsafeUrl, check_media

_NOTHING = Markup()
_UNKNOWN_ICON = "circle-dashed"
_HEAVIEST = 10_000


class Media(Struct, frozen=True):
    """A checked media URL. It may be loaded if it has a `src`, and linked to with an `href`."""

    src: str = ""
    href: str = ""
    host: str = ""
    is_lazy: bool = False
    """Whether it may wait until it scrolls into view, which tells its host of the layout."""

    @property
    def is_shown(self) -> bool:
        """Whether to show it: not if a draft has changed the URL, as `src` is still the old one."""
        return bool(self.src) and self.src == self.href


class Ui(PartialContext):
    inspects_children = False
    """Whether the drawing depends on its children's definitions."""
    _roots = 0

    @property
    def root(self) -> Markup:
        """The attributes of the partial's one outermost element."""
        self._roots += 1
        if self._roots > 1:  # An inherited partial, inside the one that wraps it.
            return Markup(f'id="{self.id}-{self._roots}"')
        attributes = f'id="{self.id}"'
        if self.instance.is_row:
            # When this changes, the page's script takes focus and dialogs away from the row.
            self.sent.append((*self.instance.scope, ITSELF))
            if generation := self.evaluation.surface.generation(self.instance.scope):
                attributes += f' data-generation="{generation}"'
        if (name := self.definition.type) in self.compiled.scripts:
            attributes += f' data-script="scripts/{self.compiled.version}/{name}.js"'
        if hook := self.definition.css_hook:
            attributes += f' {hook[0]}="{escape(hook[1])}"'
        if "weight" in self.props and (weight := to_number(self.props["weight"]) or 0) > 0:
            share = to_text(round(min(weight, _HEAVIEST), 3))
            self.styles.append(f'[data-weight="{share}"]{{--a2-weight:{share}}}')
            attributes += f' data-weight="{share}"'
        return Markup(attributes)

    @property
    def aria(self) -> Markup:
        """The `accessibility` property, for an element that has a role."""
        described = self.props.get("accessibility")
        if not isinstance(described, dict):
            return _NOTHING
        return _NOTHING.join(
            Markup(f' aria-{name}="{escape(to_text(described[name]))}"')
            for name in ("label", "description", "live", "hidden")
            if described.get(name)
        )

    @property
    def label(self) -> str:
        """The accessible name that the agent gave, if any."""
        described = self.props.get("accessibility")
        return to_text(described.get("label")) if isinstance(described, dict) else ""

    @property
    def is_whole_label(self) -> bool:
        """Whether this is all that a control shows, rather than one part of its label."""
        parent = self.evaluation.context.shown[self.instance.parent_id]
        return self.within == "label" and parent.within != "label"

    @property
    def group(self) -> Markup:
        """`aria` with `role="group"`, for an element with no role, whose label would be ignored."""
        if "accessibility" not in self.props:
            return _NOTHING
        return self.aria and Markup(' role="group"') + self.aria

    @property
    def form(self) -> Forms:
        return Forms(self)

    @property
    def helpers(self) -> SimpleNamespace:
        return self.compiled.helpers

    @property
    def tile_credit(self) -> str | None:
        """None where the operator has set no source of map tiles."""
        return self._shared.settings.tile_credit

    @property
    def language(self) -> str:
        return self.evaluation.locale.language

    @property
    def direction(self) -> str:
        return self.evaluation.locale.cldr.text_direction

    def slot(self, children: Children | Rows | None, within: str | None = None) -> Markup:
        """Mark where children go. `within` tells them and their descendants what they are in."""
        if children is None:
            return _NOTHING
        self.outlets.append((children, self.within if within is None else within))
        return Markup(f"<!--slot {len(self.outlets) - 1}-->")

    def row_slot(self, child: Children, array: str, index: int) -> Markup:
        """A child whose relative paths start at an item of the array that a property binds."""
        self.evaluation.spend(INSTANCE_WEIGHT)
        row = self.row(array, index)
        return self.slot(Children(child.ids, row)) if row else _NOTHING

    def as_sent(self, name: str) -> Any:
        """A property with no drafts laid over it, for whatever decides how much is drawn."""
        expression = self.definition.expressions.get(name)
        if expression is None or not self.evaluation.sees_drafts:
            return self.props.get(name)
        return self.evaluation.without_drafts(expression)

    def call(self, function: str, **arguments: Json) -> Json:
        """Call one of the basic catalog's functions."""
        return BASIC_FUNCTIONS[function](self.evaluation, arguments)

    def tile(self, zoom: int, column: int, row: int) -> str:
        return f"tiles/{self.evaluation.context.digest('tiles')}/{zoom}/{column}/{row}"

    def keys(self, children: Iterable[Children]) -> list[str]:
        """An id for each child's wrapper that stays with that child when others come and go."""
        seen, keys = Counter[Children](), []
        for child in children:
            seen[child] += 1
            keys.append(f"{self.id}-{id_stem(seen[child], *child.ids)[:8]}")
        return keys

    def is_control(self, child: Children) -> bool:
        """Whether a child has an action of its own."""
        self.inspects_children = True
        definitions = self.evaluation.surface.definitions
        return any(name in definitions and definitions[name].is_control for name in child.ids)

    def markdown(self, text: str, *, inline: bool = False) -> Markup:
        self.evaluation.allow_text(len(text))
        self.evaluation.selectable_chars += link_chars(text)
        self.evaluation.markdown_texts.append(text)
        is_label, context = self.within == "label", self.evaluation.context
        render = render_inline if inline or is_label else render_blocks
        try:
            html = render(text, (lambda _: None) if is_label else self.link, context.limits)
        except LimitPassed:
            if context.enforces_limits:
                raise
            return escape(text)
        self.evaluation.spend(len(html))
        return html

    def media(self, url: str) -> Media:
        """Apply the URL policy to an image, audio or video."""
        hosts, evaluation = self._shared.media_hosts, self.evaluation
        try:
            checked = check_media(url) if url else None
        except UnsafeUrl as reason:
            self._report_unsafe(url, reason)
            checked = None
        if checked is None:
            return Media(evaluation.load(""))
        is_named = hosts.names(checked)
        is_unnamed = not is_named and hosts.allows_unnamed(checked)
        if src := evaluation.load(checked.href if is_unnamed else ""):
            return Media(src, checked.href, checked.host)
        if is_named:
            return Media(checked.href, checked.href, checked.host, is_lazy=True)
        problem = f"{quote(checked.host)} is not in mediaHosts, so its media shows as a link."
        evaluation.report(Diagnostic("MEDIA_HOST_NOT_ALLOWED", problem, harmless=True))
        return Media("", checked.href, checked.host)

    def icon(self, name: str) -> Markup:
        shapes = icon_shapes(name[:64])
        if shapes is None and name:
            problem = f"There is no icon {quote(name)}."
            self.evaluation.report(Diagnostic("UNKNOWN_ICON", problem, harmless=True))
            shapes = icon_shapes(_UNKNOWN_ICON)
        return shapes or _NOTHING

    def theme_attributes(self, color: object) -> Markup:
        """The attributes that give a surface its catalog's CSS and this primary colour."""
        attributes = ""
        mixed_in = self.evaluation.surface.catalog_versions.values()
        if versions := sorted({self.compiled.version, *mixed_in} - {BASIC}):
            attributes += f' data-catalog="{" ".join(versions)}"'
            self.styles += [self._shared.catalogs[version].css for version in versions]
        if isinstance(color, str) and HEX_COLOR.fullmatch(color):
            accent = f'data-accent="{color[1:].lower()}"'
            attributes += f" {accent}"
            self.styles.append(f"[{accent}]{{{accent_properties(color)}}}")
        return Markup(attributes)

    def inherited(self, **overrides: object) -> Markup:
        """Draw this component with the base catalog's partial, with some properties changed."""
        partial, props = self.compiled.inherited[self.definition.type or ""], self.props | overrides
        return Markup(partial.draw(self, *map(props.get, partial.parameters)).strip())
