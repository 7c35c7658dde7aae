"""The scope that an instance's expressions are evaluated in. It records what they read."""

from copy import deepcopy

from ..catalog.expressions import Binding, Expression
from ..catalog.locales import Locale
from ..protocol import v0_8
from ..protocol.faults import Fault, quote
from ..protocol.limits import LimitPassed
from ..protocol.paths import Path
from ..protocol.values import ABSENT, Json
from .controls import Question
from .data import lookup, overlay
from .difference import ITSELF
from .stage import Stage
from .state import Surface, is_private, private_path
from .wiring import Wiring

MASK = "••••••••"


class Reading:
    __slots__ = (
        "faults",
        "hides_secrets",
        "localized",
        "paths",
        "questions",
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
        self.questions: list[Question] = []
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
        return len(array) if type(array) is list else len(self.keys(binding) or ())

    def keys(self, binding: Binding) -> list[str] | None:
        if self.surface.creation.version != v0_8.VERSION:
            return None
        entries = lookup(self.surface.data, self.locate(binding))
        return list(entries) if type(entries) is dict else None

    def ask(self, name: str, catalog_id: str, arguments: Expression) -> Json:
        """Equal calls share one question and one answer."""
        surface, start = self.surface, len(self.paths)
        unanswered = len(self.questions)
        call = {"@call": name, "catalogId": catalog_id, "args": arguments.evaluate(self)}
        if len(self.questions) > unanswered:
            return None  # Its arguments wait for answers of their own.
        holds_typing = self.is_typed(self.paths[start:])
        call_id = self.stage.digest(surface.serial, call)
        self.paths.append(private_path(call_id))
        if answer := surface.answers.get(call_id):
            if answer.error is not None:
                self.report(
                    Fault(
                        "FUNCTION_FAILED", f"{quote(name)} failed: {answer.error[:300]}", None, True
                    )
                )
            return answer.value
        self.questions.append(Question(call_id, surface.serial, "", deepcopy(call), holds_typing))
        return None

    def count_unanswered(self) -> int:
        return len(self.questions)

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
