"""Evaluates an instance's expressions against the data model, and records what they read."""

from contextlib import suppress
from typing import Any

import msgspec

from ..catalog.expressions import AgentCall, Binding, Expression, Repeat, Rows
from ..catalog.i18n.locales import Locale
from ..checkpoints import checkpoint
from ..protocol.diagnostics import Diagnostic, quote
from ..protocol.limits import LimitPassed
from ..protocol.outgoing import function_call
from ..protocol.paths import Path
from ..protocol.values import ABSENT, Json
from ..protocol.weight import CHARACTER
from .context import RenderContext
from .controls import Pending, PendingCall
from .data import lookup, overlay
from .data_diff import ITSELF
from .dependencies import DependencyIndex
from .drafts import overlapping_data, private_path
from .state import Surface

MASK = "••••••••"

_READ_WEIGHT = 200
_SHORT_TEXT = 1000


class EvalContext(msgspec.Struct, eq=False):
    """Reads only the agent's data. `DraftEvalContext` also reads what the viewer has entered."""

    surface: Surface
    context: RenderContext
    dependencies: DependencyIndex
    scope: Path
    """Where relative paths start."""
    paths: list[Path] = []
    """What has been read."""
    diagnostics: list[Diagnostic] = []
    pending: list[Pending] = []
    loads: tuple[str, ...] = ()
    sees_drafts: bool = False
    hides_secrets: bool = True
    is_checking: bool = False
    is_nested: bool = False
    localized: bool = False
    markdown_texts: list[str] = []
    selectable_texts: list[str] = []
    """The agent's texts that a value chooses among, such as plural forms, for timing padding."""
    selectable_chars: int = 0
    """How many more characters other values could have made it format, for timing padding."""
    _spent: int = 0
    _large: Json = None

    @property
    def locale(self) -> Locale:
        self.localized = True
        return self.context.locale

    def locate(self, binding: Binding) -> Path:
        path = binding.path if binding.absolute else self.scope + binding.path
        # No data lies deeper, and indexing a path costs the square of its length.
        return path[: self.context.limits.json_depth + 1]

    def read(self, binding: Binding) -> Json:
        path = self.locate(binding)
        self.paths.append(path)
        value = lookup(self.surface.data, path)
        self._spend_on(value)
        value = self._as_read(path, None if value is ABSENT else value)
        if self.hides_secrets and (secrets := self.secrets_at(path)):
            copies: dict[int, Json] = {}
            for secret in secrets:
                inside = secret[len(path) :]
                if lookup(value, inside) not in (ABSENT, None, ""):
                    value = overlay(value, inside, MASK, self.context.limits, copies)
        return value

    def rows(self, repeat: Repeat) -> Rows:
        """The rows of a template. It depends on their number, and not on what is in them."""
        path = self.locate(repeat.array)
        self.paths.append((*path, ITSELF))
        entries = lookup(self.surface.data, path) if self.surface.dialect.iterates_maps else None
        if type(entries) is dict:
            return Rows(repeat, path, len(entries), list(entries))
        array = self._array_at(path)
        return Rows(repeat, path, len(array) if type(array) is list else 0, None)

    def check(self, condition: Expression) -> Json:
        """Evaluate a check's condition, the one place where a test sees a secret."""
        self.is_checking = True
        try:
            return condition.evaluate(self)
        finally:
            self.is_checking = False

    def call_agent(self, asked: AgentCall) -> Json:
        """Return the agent's answer, or queue the call and return None. Equal calls share one."""
        surface, name = self.surface, asked.name
        waiting, earlier_paths = len(self.pending), len(self.paths)
        self.allow_name(name)
        arguments = asked.arguments.evaluate(self)
        call = function_call(name, arguments, asked.catalog_id)
        if len(self.pending) > waiting:
            return None  # Its arguments wait for answers of their own.
        encoded = msgspec.json.encode(call)
        self.allow_text(len(encoded))
        self.spend(len(encoded))
        if drafted := self._drafted_values(self.paths[earlier_paths:]):
            # Were it to share an answer, the agent could put a costly one where its guess is right.
            call_id = self.context.digest(surface.serial, call, asked.source, drafted)
        else:
            call_id = self.context.digest(surface.serial, call)
        self.paths.append(private_path(call_id))
        if answer := surface.answers.get(call_id):
            if answer.error is not None:
                problem = f"{quote(name)} failed: {answer.error[:300]}"
                self.report(Diagnostic("FUNCTION_FAILED", problem, harmless=True))
            self._spend_on(answer.value)
            return answer.value
        self.pending.append(PendingCall(call_id, surface.serial, "", name, encoded))
        return None

    def count_unanswered(self) -> int:
        return len(self.pending)

    def paths_of(self, expression: Expression) -> list[Path]:
        """Find the paths that an expression reads, without adding them to `paths`."""
        shown, spent, large = self.paths, self._spent, self._large
        self.paths, self._large = [], None
        try:
            expression.evaluate(self)
        except LimitPassed:
            self.paths += shown
            raise
        paths, self.paths, self._spent, self._large = self.paths, shown, spent, large
        self.spend(_READ_WEIGHT * len(paths))
        return paths

    def matches(self, pattern: str, text: str) -> bool:
        try:
            return self.context.matcher.matches(pattern, text)
        except ValueError as error:
            problem = f"The pattern {quote(pattern)} never matches: {error}."
            self.report(Diagnostic("FUNCTION_FAILED", problem))
        except TimeoutError:
            slow = f"The pattern {quote(pattern)} is too slow, so its check fails"
            self.report(LimitPassed(self.context.limits, "regex_ms", slow).diagnostic)
        return False

    def allow_text(self, length: int) -> None:
        if length > self.context.limits.text_chars and self.context.enforces_limits:
            raise LimitPassed(self.context.limits, "text_chars", "A text is too long")

    def evaluate_and_discard(self, expression: Expression) -> None:
        """Evaluate only to take the time: its calls, diagnostics and passed limits are dropped."""
        pending, diagnostics, spent = len(self.pending), len(self.diagnostics), self._spent
        with suppress(LimitPassed):
            expression.evaluate(self)
        del self.pending[pending:], self.diagnostics[diagnostics:]
        self._spent = spent

    def allow_name(self, name: str) -> None:
        if len(name) > self.context.limits.name_chars and self.context.enforces_limits:
            problem = f"{quote(name)} is too long a name"
            raise LimitPassed(self.context.limits, "name_chars", problem)

    def spend(self, weight: int) -> None:
        """Count memory that drawing will take, so that too much is refused before it is taken."""
        self._spent += weight
        checkpoint(self._spent)
        self.allow_weight()

    def allow_weight(self, more: int = 0) -> None:
        """Raise `LimitPassed` if what has been spent, plus `more`, is too much."""
        if self._spent + more > self.context.limits.state_bytes and self.context.enforces_limits:
            raise LimitPassed(self.context.limits, "state_bytes", "A component reads too much data")

    def report(self, diagnostic: Diagnostic) -> None:
        self.diagnostics.append(diagnostic)

    # `DraftEvalContext` overrides the methods from here to `_array_at`.

    def as_shown(self, path: Path, value: Json) -> Json:
        """The value that the viewer sees at a path where the agent put `value`."""
        return value

    def without_drafts(self, expression: Expression) -> Any:
        """Evaluate on the agent's data alone."""
        return expression.evaluate(self)

    def note_shown(self, path: Path) -> None:
        """Record that a field's own value is also tested, or shown by another field."""

    def is_drafted(self, path: Path) -> bool:
        return False

    def is_touched(self, path: Path) -> bool:
        return False

    def reads_typing(self, expression: Expression) -> bool:
        return False

    def is_watched(self, path: Path, field_id: str) -> bool:
        return self.dependencies.is_watched(path, field_id)

    def secrets_at(self, path: Path) -> list[Path]:
        """The paths at, above and below this one whose values are obscured."""
        obscured = self.dependencies.obscured
        return overlapping_data(obscured, path) if obscured.entries else []

    def load(self, url: str) -> str:
        """Record a media URL whose host is not listed by name, or "" for any other media.

        Returns the URL to load in its place, if any.
        """
        self.loads += (url,)
        return url

    def _drafted_values(self, paths: list[Path]) -> list[Json]:
        """The values at all these paths, if a draft has changed any."""
        return []

    def _as_read(self, path: Path, value: Json) -> Json:
        return value

    def _array_at(self, path: Path) -> Json:
        return lookup(self.surface.data, path)

    def _spend_on(self, value: Json) -> None:
        kind = type(value)
        if kind is str and len(value) <= _SHORT_TEXT:
            self.spend(_READ_WEIGHT + CHARACTER * len(value))
        elif kind is not str and kind is not list and kind is not dict:
            self.spend(_READ_WEIGHT)
        elif self._large is None:
            # Any one value fits, since the session holds it. Weighing waits for a second.
            self._large = value
        else:
            weigh = self.context.weigh_once
            first, self._large = self._large, ABSENT
            self.spend(_READ_WEIGHT + weigh(first) + weigh(value))
