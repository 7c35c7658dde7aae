"""Evaluation as the viewer sees it: the agent's data, with drafts laid over it."""

from typing import Any

from msgspec import field

from ..catalog.expressions import Binding, Expression
from ..protocol.paths import Path
from ..protocol.values import ABSENT, Json, identical
from ..protocol.weight import CHARACTER
from .controls import PendingMatch
from .data import lookup
from .dependencies import DependencyIndex
from .drafts import overlapping_data, private_path
from .evaluation import EvalContext
from .instances import Instance


class DraftEvalContext(EvalContext, kw_only=True):
    """Evaluates with drafts. Its results may reach the agent only when a button is pressed."""

    layer: DependencyIndex
    """The draft layer's index; `dependencies` is the tree's."""
    place: str
    """The DOM id of what is being drawn, or the digest of what was pressed."""
    sees_drafts: bool = True
    is_past_limit: bool = False
    option_chars: int = 0
    """How long the chosen options that it read could have been."""
    _base: Instance | None = None
    _source: int = 0
    """A hash of the check or component and what it read since: `PendingMatch.source`."""
    _own_shown: list[Path] = field(default_factory=list)
    _has_read_draft: bool = False
    _keys: dict[tuple[str, str], str] = field(default_factory=dict)
    _assumed: int = 0
    """How many of `pending` use their last result meanwhile, and so do not delay a check."""

    def __post_init__(self) -> None:
        self._base = self.context.instances.get(self.place)
        self._source = hash(self._base.component_id if self._base else self.place)

    def shown_drafts(self) -> list[Path]:
        """The drafts that the drawing shows, other than as the value of their only field."""
        read = (*self.paths, *self._own_shown)
        return list({one for path in read for one in self.surface.drafts.at(path)})

    def locate(self, binding: Binding) -> Path:
        path = super().locate(binding)
        self._source = hash((self._source, path))
        return path

    def as_shown(self, path: Path, value: Json) -> Json:
        return self._lay_over(path, value, self.surface.drafts.at(path))

    def without_drafts(self, expression: Expression) -> Any:
        before = self.sees_drafts, self._has_read_draft, self._large
        # The same large value may be read both ways, and is held only once.
        self.sees_drafts, self._has_read_draft, self._large = False, False, None
        try:
            return expression.evaluate(self)
        finally:
            self.sees_drafts, self._has_read_draft, self._large = before

    def note_shown(self, path: Path) -> None:
        self._own_shown.append(path)

    def is_drafted(self, path: Path) -> bool:
        return path in self.surface.drafts.values

    def is_touched(self, path: Path) -> bool:
        return path in self.surface.drafts.touched

    def reads_typing(self, expression: Expression) -> bool:
        return self.sees_drafts and any(map(self.surface.drafts.at, self.paths_of(expression)))

    def is_watched(self, path: Path, field_id: str) -> bool:
        if self._base is None or super().is_watched(path, field_id):
            return True
        return self.layer.is_watched(path, field_id)

    def secrets_at(self, path: Path) -> list[Path]:
        """Also count drafts typed in an obscured field, even if the agent has since changed it."""
        drafts, obscured = self.surface.drafts, self.layer.obscured
        return [
            *super().secrets_at(path),
            *overlapping_data(obscured, path),
            *(one for one in drafts.at(path) if drafts.values[one].secret),
        ]

    def load(self, url: str) -> str:
        """Load only the URL that would load with no draft, so that no request reveals one."""
        loads, index = self._base.loads if self._base else (), len(self.loads)
        return super().load(loads[index] if index < len(loads) else "")

    def check(self, condition: Expression) -> Json:
        # Each check stands by itself, so one that reads no draft has its pattern run at once.
        earlier, self._has_read_draft = self._has_read_draft, False
        self._source = id(condition)
        try:
            return super().check(condition)
        finally:
            self._has_read_draft |= earlier

    def matches(self, pattern: str, text: str) -> bool:
        """Queue a match on a draft instead of running it, since its time would reveal the text.

        The viewer's own post runs those in `pending`. Until then the last result stands.
        """
        if self._base and not self._has_read_draft:
            return super().matches(pattern, text)
        self._source = hash((self._source, pattern))
        if (pattern, text) not in self._keys:
            self.spend(CHARACTER * len(text))
            self._keys[pattern, text] = self.context.digest(self.place, len(self._keys), pattern)
        key, digest = self._keys[pattern, text], self.context.digest(text)
        self.paths.append(private_path(key))
        known = self.surface.drafts.matches.get(key)
        if known is None or known.digest != digest:
            self.pending.append(PendingMatch(key, digest, pattern, text, self._source))
            self._assumed += known is not None
        return known is not None and known.result

    def evaluate_and_discard(self, expression: Expression) -> None:
        assumed = self._assumed
        super().evaluate_and_discard(expression)
        self._assumed = assumed

    def count_unanswered(self) -> int:
        return len(self.pending) - self._assumed

    def _drafted_values(self, paths: list[Path]) -> list[Json]:
        if not (self.sees_drafts and any(map(self.surface.drafts.at, paths))):
            return []
        own = [None if (one := lookup(self.surface.data, p)) is ABSENT else one for p in paths]
        shown = list(map(self.as_shown, paths, own))
        return [] if identical(shown, own) else shown

    def _as_read(self, path: Path, value: Json) -> Json:
        if not self.sees_drafts:
            return value
        drafts = self.surface.drafts
        drafted = drafts.at(path)
        self.option_chars += sum(drafts.values[one].option_chars for one in drafted)
        return self._lay_over(path, value, drafted)

    def _lay_over(self, path: Path, value: Json, drafted: list[Path]) -> Json:
        if not drafted:
            return value
        drafts, self._has_read_draft = self.surface.drafts, True
        for one in drafted:
            self._spend_on(drafts.values[one].value)
        value = drafts.lay_over(value, path, drafted)
        return None if value is ABSENT else value

    def _array_at(self, path: Path) -> Json:
        array, drafts = lookup(self.surface.data, path), self.surface.drafts
        # Drafts inside the rows do not alter how many there are.
        if any(path[:length] in drafts.values for length in range(len(path) + 1)):
            return self.as_shown(path, array)
        return array


class FieldOnlyEvalContext(DraftEvalContext):
    """Shows a field's draft, but hides drafts from its label and checks, which passed a limit."""

    def check(self, condition: Expression) -> Json:
        super().check(condition)
        return False

    def _as_read(self, path: Path, value: Json) -> Json:
        return value
