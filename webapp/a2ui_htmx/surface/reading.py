"""The scope that an instance's expressions are evaluated in. It records what they read."""

from ..catalog.expressions import Binding, Expression
from ..catalog.locales import Locale
from ..protocol.faults import Fault, quote
from ..protocol.limits import LimitPassed
from ..protocol.paths import Path
from ..protocol.values import ABSENT, Json
from .data import lookup, overlay
from .difference import ITSELF
from .stage import Stage
from .state import Surface, is_private
from .wiring import Wiring

MASK = "••••••••"


class Reading:
    __slots__ = (
        "faults",
        "hides_secrets",
        "localized",
        "paths",
        "scope",
        "stage",
        "surface",
        "wiring",
    )

    def __init__(self, surface: Surface, stage: Stage, wiring: Wiring, scope: Path) -> None:
        self.surface = surface
        self.stage = stage
        self.wiring = wiring
        self.scope = scope
        self.paths: list[Path] = []
        self.faults: list[Fault] = []
        self.hides_secrets = True
        self.localized = False

    @property
    def locale(self) -> Locale:
        self.localized = True
        return self.stage.locale

    def locate(self, binding: Binding) -> Path:
        return binding.path if binding.absolute else self.scope + binding.path

    def read(self, binding: Binding) -> Json:
        path = self.locate(binding)
        self.paths.append(path)
        value = self.surface.value_at(path)
        if self.hides_secrets and (self.wiring.obscured.entries or self.surface.drafts.entries):
            copies: dict[int, Json] = {}
            for secret in self.secrets_at(path):
                inside = secret[len(path) :]
                if lookup(value, inside) not in (ABSENT, None, ""):
                    value = overlay(value, inside, MASK, self.stage.limits, copies)
        return value

    def count(self, binding: Binding) -> int:
        path = self.locate(binding)
        self.paths.append((*path, ITSELF))
        # Drafts inside the rows do not alter how many there are.
        is_drafted = any(path[:n] in self.surface.drafts for n in range(len(path) + 1))
        array = self.surface.value_at(path) if is_drafted else lookup(self.surface.data, path)
        return len(array) if type(array) is list else 0

    def secrets_at(self, path: Path) -> list[Path]:
        """What was typed in secret stays so, even if the agent then changes the field."""
        typed = [p for p in self.surface.drafts_at(path) if self.surface.drafts[p].secret]
        return typed + [
            p for p in self.wiring.obscured.overlapping(path) if path or not is_private(p)
        ]

    def paths_of(self, expression: Expression) -> list[Path]:
        """What an expression reads, without counting it among what the instance shows."""
        shown, self.paths = self.paths, []
        try:
            expression.evaluate(self)
        except LimitPassed:
            self.paths += shown
            raise
        paths, self.paths = self.paths, shown
        return paths

    def reads_typing(self, expression: Expression) -> bool:
        return bool(self.surface.drafts.entries) and self.is_typed(self.paths_of(expression))

    def is_typed(self, paths: list[Path]) -> bool:
        drafts = self.surface.drafts
        return any(
            drafts.overlaps(path) if path else self.surface.drafts_at(path) for path in paths
        )

    def matches(self, pattern: str, text: str) -> bool:
        try:
            return self.stage.matches(pattern, text)
        except ValueError as error:
            problem = f"The pattern {quote(pattern)} never matches: {error}."
            self.report(Fault("FUNCTION_FAILED", problem))
        except TimeoutError:
            slow = f"The pattern {quote(pattern)} is too slow, so its check fails"
            self.report(LimitPassed(self.stage.limits, "regex_ms", slow).fault)
        return False

    def allow_text(self, length: int) -> None:
        if length <= self.stage.limits.text_chars:
            return
        if self.stage.enforces_limits or self.is_typed(self.paths):
            raise LimitPassed(self.stage.limits, "text_chars", "A text is too long")

    def report(self, fault: Fault) -> None:
        self.faults.append(fault)
