"""The kinds of input: how each shows a JSON value as form text, and reads it back."""

import math
import re
from datetime import date, datetime, time, tzinfo
from decimal import ROUND_DOWN, Context, Decimal
from typing import Protocol

from msgspec import Struct

from ..catalog.i18n.dates import is_time_alone, parse_moment
from ..protocol.values import Json, is_truthy, kind_of, to_number, to_text

_HTML_NUMBER = re.compile(r"-?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_DAY = re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}")
_OFFSET = re.compile(r"[T ].*(?:Z|[+-][0-9]{2}(?::?[0-9]{2})?)$", re.IGNORECASE)


class Input(Protocol):
    def show(self, value: Json) -> list[str]:
        """The texts that a browser posts back for `value` if the viewer leaves the input alone."""

    def parse(self, texts: list[str], seed: Json) -> Json:
        """Convert posted texts to a value. `seed` is the agent's. Raises `ValueError`."""


def normalize_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


class TextInput(Struct):
    multiline: bool = False

    def show(self, value: Json) -> list[str]:
        text = normalize_lines(to_text(value)).replace("\0", "\ufffd")
        return [text if self.multiline else text.replace("\n", "")]

    def parse(self, texts: list[str], seed: Json) -> Json:
        (text,) = texts
        return text


class NumberInput(Struct):
    always: bool = False

    def show(self, value: Json) -> list[str]:
        text = to_text(value).strip()
        return [text if _HTML_NUMBER.fullmatch(text) else ""]

    def parse(self, texts: list[str], seed: Json) -> Json:
        (text,) = texts
        number = _number(text) if text else None
        # The catalog calls the value a string, but an agent that sent a number expects one back.
        return number if self.always or kind_of(seed) == "number" else text


class Toggle(Struct):
    def show(self, value: Json) -> list[str]:
        return ["on"] if value != "false" and is_truthy(value) else []

    def parse(self, texts: list[str], seed: Json) -> Json:
        return bool(texts)


class Choices(Struct):
    options: list[str]
    many: bool

    def show(self, value: Json) -> list[str]:
        chosen = set(map(to_text, value if isinstance(value, list) else [value]))
        shown = [option for option in self.options if value is not None and option in chosen]
        return shown if self.many else shown[:1]

    def parse(self, texts: list[str], seed: Json) -> Json:
        if not set(texts) <= set(self.options) or (len(texts) > 1 and not self.many):
            raise ValueError("not among the options")
        return list(dict.fromkeys(texts))


class OneOf(Struct):
    """A single value from a list, which keeps its JSON type."""

    options: list[Json]

    def show(self, value: Json) -> list[str]:
        return [text] if (text := to_text(value)) in map(to_text, self.options) else []

    def parse(self, texts: list[str], seed: Json) -> Json:
        (text,) = texts
        return self.options[list(map(to_text, self.options)).index(text)]


class Range(Struct):
    low: float
    high: float
    step: Decimal
    snaps: bool = False

    @classmethod
    def between(cls, low: float, high: float, seed: Json, steps: int | None = None) -> "Range":
        """Make a slider's range. Steps are 1 unless the span is tiny, or a number has decimals."""
        high = max(high, low)
        span = Decimal(repr(high)) - Decimal(repr(low))
        if steps and steps >= 1 and span:
            return cls(low, high, Context(15, ROUND_DOWN).divide(span, int(steps)), snaps=True)
        exponents = [0 if span > 1 or not span else span.adjusted() - 2]
        for number in (low, high, to_number(seed) or 0):
            exponents.append(max(int(Decimal(repr(number)).normalize().as_tuple().exponent), -6))
        return cls(low, high, Decimal(1).scaleb(min(exponents)))

    def show(self, value: Json) -> list[str]:
        number = min(max(to_number(value) or 0, self.low), self.high)
        return [to_text(self._snap(number) if self.snaps else round(number, -self.step.adjusted()))]

    def parse(self, texts: list[str], seed: Json) -> Json:
        (text,) = texts
        if not self.low <= (number := _number(text)) <= self.high:
            raise ValueError("out of range")
        return self._snap(number) if self.snaps else number

    def _snap(self, number: float) -> int | float:
        step = float(self.step)
        return _number(f"{self.low + math.floor((number - self.low) / step + 0.5) * step:.12g}")


class Moment(Struct):
    """A date, a time, or both."""

    has_date: bool
    has_time: bool
    zone: tzinfo

    def show(self, value: Json) -> list[str]:
        moment = parse_moment(value, self.zone)
        if moment is None or (self.has_date and is_time_alone(value)):
            return [""]
        day, _, clock = moment.replace(tzinfo=None).isoformat(timespec="minutes").partition("T")
        if not self.has_date:
            return [clock if self.has_time else ""]
        return [f"{day}T{clock}" if self.has_time else day]

    def completed(self, texts: list[str], current: Json) -> tuple["Moment", list[str]]:
        """Add the time of `current` to a posted date, or its date to a posted time."""
        (text,) = texts
        (other,) = Moment(not self.has_date, not self.has_time, self.zone).show(current)
        if not (text and other) or (self.has_date and _DAY.fullmatch(to_text(current))):
            return self, texts
        joined = f"{text}T{other}" if self.has_date else f"{other}T{text}"
        return Moment(True, True, self.zone), [joined]

    def show_latest(self, value: Json) -> str:
        """Show an upper bound, in which a date with no time means the end of that day."""
        is_day = isinstance(value, str) and _DAY.fullmatch(value)
        return self.show(f"{value}T23:59" if is_day else value)[0]

    def parse(self, texts: list[str], seed: Json) -> Json:
        (text,) = texts
        if not text:
            return ""
        if not self.has_time:
            return date.fromisoformat(text).isoformat()
        if not self.has_date:
            return time.fromisoformat(text).isoformat(timespec="seconds")
        if "T" not in text:
            raise ValueError("a date with no time")
        # An instant is answered with an instant, and a wall-clock time with one.
        zone = self.zone if is_instant(seed) else None
        return datetime.fromisoformat(text).replace(tzinfo=zone).isoformat("T", "seconds")


class Upload(Struct):
    """A file input. Its value comes from an upload, and never from posted text."""

    accept: list[str]
    most: int

    def show(self, value: Json) -> list[str]:
        return []

    def parse(self, texts: list[str], seed: Json) -> Json:
        raise ValueError("not a file")

    def accepts(self, name: str, media_type: str) -> bool:
        wanted = [one.strip().lower() for one in self.accept] or ["*/*"]
        kinds = (media_type, f"{media_type.partition('/')[0]}/*", "*/*")
        return any(name.lower().endswith(one) if one[:1] == "." else one in kinds for one in wanted)


def is_instant(value: Json) -> bool:
    return kind_of(value) == "number" or (type(value) is str and bool(_OFFSET.search(value[:64])))


def _number(text: str) -> int | float:
    number = to_number(text)
    if number is None:
        raise ValueError("not a number")
    return number
