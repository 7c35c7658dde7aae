"""`ui.form`: how a partial declares inputs and actions, and gets what it needs to draw them."""

from collections.abc import Callable
from functools import cached_property

import msgspec
from msgspec import Struct

from ..catalog.definition import owner_of
from ..catalog.expressions import CheckResult, Checks, EventAction, Navigation
from ..protocol.paths import Path, to_pointer
from ..protocol.values import ABSENT, Json, to_text
from ..surface import inputs
from ..surface.controls import Button, Field
from ..surface.data import lookup
from ..surface.data_diff import ITSELF
from ..surface.drafts import is_private, private_path
from .partial_context import PartialContext

_PASSED = CheckResult([], [])
_LONG_TEXT = 1000


class DrawnField(Struct, dict=True):
    """What a partial needs to draw an input."""

    id: str
    name: str
    texts: list[str]
    control: Field
    secret: bool
    held: bool
    """Whether the server has a value, which a secret field does not show."""
    drafted: bool
    live: bool
    """Whether something on the page follows the typing."""
    checked: bool
    resets: int
    touched: bool
    failures: list[str]
    advice: list[str]
    low: str = ""
    high: str = ""
    is_state: bool = False

    def fail(self, message: str) -> None:
        self.failures.append(message)
        self.control.failing = True

    @property
    def input(self) -> inputs.Input:
        return self.control.input

    @property
    def pointer(self) -> str:
        return to_pointer(self.control.path)

    @property
    def text(self) -> str:
        return self.texts[0] if self.texts else ""

    @cached_property
    def has(self) -> Callable[[Json], bool]:
        """Whether an option is chosen."""
        chosen = frozenset(self.texts)
        return lambda option: to_text(option) in chosen

    @property
    def drawn(self) -> str:
        return msgspec.json.encode(self.texts).decode()

    @property
    def errors(self) -> list[str]:
        return self.failures if self.touched else []


class DrawnAction(Struct):
    """What a partial needs to draw a link (with an `href`) or a button (with a `digest`)."""

    id: str
    digest: str = ""
    href: str = ""
    blocked: bool = False
    errors: list[str] = []
    submits: str = ""
    """The pointers, as JSON, of the fields in which Enter may press it."""
    advice: list[str] = []


class Forms:
    def __init__(self, ui: PartialContext) -> None:
        self._ui = ui
        self._evaluation = ui.evaluation
        self._surface = ui.evaluation.surface
        checks = ui.definition.expressions.get("checks")
        self._checks = checks if isinstance(checks, Checks) and checks.rules else None
        self._result: CheckResult = ui.props["checks"] if self._checks else _PASSED

    def field(self, name: str = "value", options: list[Json] | None = None) -> DrawnField:
        """An input for a property, of the kind that its schema calls for."""
        shape = self._ui.definition.shape
        kind = shape.fields[name].kind if shape else None
        if kind == "array":
            return self.choices(options or [], name, many=True)
        if options is not None:
            return self._field(name, inputs.OneOf(list(options)))
        if kind == "boolean":
            return self.toggle(name)
        if kind == "number":
            return self._field(name, inputs.NumberInput(always=True))
        return self.text(name)

    def text(
        self,
        name: str = "value",
        *,
        multiline: bool = False,
        numeric: bool = False,
        obscured: bool = False,
        pattern: str | None = None,
    ) -> DrawnField:
        kind = inputs.NumberInput() if numeric else inputs.TextInput(multiline)
        drawn = self._field(name, kind, obscured)
        if pattern:
            drawn.live = drawn.checked = True
            self._evaluation.note_shown(drawn.control.path)
            text = to_text(self._value_of(drawn.control))
            if text and not self._evaluation.matches(pattern, text):
                drawn.fail(self._ui.say("wrong_format"))
        return drawn

    def toggle(self, name: str = "value") -> DrawnField:
        return self._field(name, inputs.Toggle())

    def choices(self, options: list[Json], name: str = "value", *, many: bool) -> DrawnField:
        return self._field(name, inputs.Choices([to_text(option) for option in options], many))

    def range(
        self, low: float | None, high: float | None, name: str = "value", steps: int | None = None
    ) -> DrawnField:
        _, seed = self._binding(name)
        scale = inputs.Range.between(low or 0, 100 if high is None else high, seed, steps)
        drawn = self._field(name, scale)
        drawn.low, drawn.high = to_text(scale.low), to_text(scale.high)
        return drawn

    def moment(
        self, name: str = "value", *, date: bool, time: bool, low: Json = None, high: Json = None
    ) -> DrawnField:
        # Asking for neither would leave nothing to show, so it means both.
        moment = inputs.Moment(date or not time, time or not date, self._evaluation.locale.zone)
        drawn = self._field(name, moment)
        drawn.low, drawn.high = moment.show(low)[0], moment.show_latest(high)
        if drawn.low or drawn.high:
            drawn.checked = True
            self._evaluation.note_shown(drawn.control.path)
        if drawn.text and drawn.text < drawn.low:
            drawn.fail(self._ui.say("too_early", bound=drawn.low.replace("T", " ")))
        if drawn.high and drawn.text > drawn.high:
            drawn.fail(self._ui.say("too_late", bound=drawn.high.replace("T", " ")))
        return drawn

    def upload(self, accept: list[str], most: int | None, name: str = "value") -> DrawnField:
        limit = self._evaluation.context.limits.file_bytes
        drawn = self._field(name, inputs.Upload(accept, int(min(most or limit, limit))))
        drawn.live = True
        return drawn

    def state(self, name: str) -> DrawnField:
        """Text that the component keeps for itself, such as its page. No action sends it."""
        drawn = self._field(f"state:{name}", inputs.TextInput())
        drawn.live = drawn.is_state = True
        return drawn

    def setter(self, target: DrawnField, name: str, value: str | None) -> DrawnAction:
        """A button that gives a field a value; with None it is disabled.

        It is known by its name and not its value, so pressing "next" twice turns two pages.
        """
        ui = self._ui
        drawn = DrawnAction(f"{ui.id}-{name}", href=f"./#{ui.id}")
        if value is not None:
            drawn.digest = self._digest(self._evaluation.scope, target.control.path, name)
            sets = (target.control.path, value)
            ui.controls.append(Button(drawn.digest, sets=sets, sets_state=target.is_state))
        return drawn

    def row_action(self, name: str, array: str, index: int) -> DrawnAction:
        """An action whose relative paths start at an item of the array that a property binds."""
        ui, evaluation = self._ui, self._evaluation
        if (row := ui.row(array, index)) is None:
            return DrawnAction(ui.id)
        own, evaluation.scope = evaluation.scope, row
        try:
            computed = ui.definition.expressions.get(name)
            return self.action(computed.evaluate(evaluation) if computed else ui.props.get(name))
        finally:
            evaluation.scope = own

    def action(self, action: object, *, primary: bool = False) -> DrawnAction:
        ui, scope, failures = self._ui, self._evaluation.scope, self._failures()
        event = action if isinstance(action, EventAction) else None
        if not (event or failures or self._result.is_pending):
            href = ui.link(action.url) if isinstance(action, Navigation) else None
            return DrawnAction(ui.id, href=href or "")
        sends = []
        if event:
            self._evaluation.allow_name(event.name)
            sends = self._evaluation.paths_of(event.context)
            if event.user_message:
                sends += self._evaluation.paths_of(event.user_message)
        # A private path holds a pattern's result or an answer, which may follow a draft.
        values = [self._fingerprint(path) for path in sends if not is_private(path)]
        digest = self._digest(scope, event and event.source, values)
        button = Button(
            digest,
            owner_of(ui.definition.id),
            scope,
            event,
            sends,
            self._evaluation.paths_of(self._checks) if self._checks else None,
            failing=bool(failures),
            primary=primary,
            opens_dialog=ui.within == "trigger",
            pending=self._evaluation.pending,
        )
        ui.controls.append(button)
        ui.sent += sends
        if scope:
            ui.sent.append((*scope, ITSELF))
        if self._checks:
            ui.sent.append(private_path(digest))
        errors = failures if failures and self._evaluation.is_touched(private_path(digest)) else []
        advice = self._result.advice
        return DrawnAction(ui.id, digest, "", bool(failures), errors, self._submits(button), advice)

    def _field(self, name: str, kind: inputs.Input, obscured: bool = False) -> DrawnField:
        ui, surface = self._ui, self._surface
        path, seed = self._binding(name)
        zone = None
        if isinstance(kind, inputs.Moment) and inputs.is_instant(seed):
            zone = str(kind.zone)
        if path is None:
            digest = self._digest(self._evaluation.scope, name, type(kind).__name__, zone, seed)
            path = private_path(digest)
        else:
            digest = self._digest(path, name, type(kind).__name__, zone)
            # A field that shows its own value does not count as watching it.
            self._evaluation.paths.remove(path)
        secret = obscured or bool(self._evaluation.secrets_at(path))
        if secret:
            # So that text typed in secret cannot be posted to a field that has since become plain.
            digest = self._evaluation.context.digest(digest, "secret")
        failures = self._failures()
        control = Field(digest, name, path, kind, seed, obscured, bool(failures))
        control.pending = self._evaluation.pending
        element = f"{ui.id}-f{len(ui.controls)}"
        ui.controls.append(control)
        value = self._value_of(control)
        if is_live := self._evaluation.is_watched(path, ui.id):
            self._evaluation.note_shown(path)
        return DrawnField(
            id=element,
            name=f"{element}:{digest}",
            texts=kind.show(None if secret else value),
            control=control,
            secret=secret,
            held=value not in (None, ""),
            drafted=self._evaluation.is_drafted(path) or path in surface.states,
            live=is_live,
            checked=self._checks is not None,
            resets=surface.resets_of(path),
            touched=self._evaluation.is_touched(path),
            failures=failures,
            advice=self._result.advice,
        )

    def _binding(self, name: str) -> tuple[Path | None, Json]:
        """The path that a property is bound to, if any, and the value that the agent gave it."""
        if (path := self._ui.bound_path(name)) is not None:
            seed = lookup(self._surface.data, path)
            return path, None if seed is ABSENT else seed
        return None, self._ui.props.get(name)

    def _value_of(self, control: Field) -> Json:
        value = self._surface.states.get(control.path, control.seed)
        return self._evaluation.as_shown(control.path, value)

    def _failures(self) -> list[str]:
        return [message or self._ui.say("not_valid") for message in self._result.failures]

    def _digest(self, place: Path, *facts: object) -> str:
        surface = self._surface
        identity = (surface.serial, self._ui.definition.id, place, surface.generation(place))
        return self._evaluation.context.digest(identity, facts)

    def _fingerprint(self, path: Path) -> object:
        """Identify the agent's value at a path, for a digest. Drafts never change the result."""
        value = lookup(self._surface.data, path)
        if isinstance(value, list | dict) or (isinstance(value, str) and len(value) > _LONG_TEXT):
            value = self._evaluation.context.digest_once(value)
        return self._surface.generation(path), None if value is ABSENT else value

    def _submits(self, button: Button) -> str:
        if not (button.primary or button.checks):
            return ""
        paths = [*button.sends, *(button.checks or ())]
        if button.primary and self._surface.creation.send_data_model:
            paths.append(button.scope)
        return msgspec.json.encode(sorted(set(map(to_pointer, paths)))).decode() if paths else ""
