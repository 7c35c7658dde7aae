"""Parses ISO 8601 dates and times, and formats them by a Unicode date pattern."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache

from babel.dates import DateTimePattern, parse_pattern

from ...protocol.outgoing import timestamp
from ...protocol.values import Json, to_number
from .locales import Locale
from .numbers import digits_of

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LONGEST_PATTERN = 500
_TIME_ALONE = re.compile(r"T?[0-9]{2}:")
_QUOTED = re.compile(r"('[^']*')")


def parse_moment(value: Json, zone: tzinfo) -> datetime | None:
    """Parse ISO 8601 text or epoch milliseconds into the local time of a viewer in `zone`.

    Text with no offset stays as written, and naive: a date must not shift by a day.
    """
    try:
        if not isinstance(value, str):
            millis = to_number(value)
            if millis is None:
                return None
            return (_EPOCH + timedelta(milliseconds=millis)).astimezone(zone)
        text = value.strip().upper()
        if is_time_alone(text):
            # With no date there is no knowing the viewer's offset.
            return datetime.combine(date(1970, 1, 1), time.fromisoformat(text), tzinfo=None)
        moment = datetime.fromisoformat(text)
        return moment.astimezone(zone) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None


def is_time_alone(value: Json) -> bool:
    return isinstance(value, str) and bool(_TIME_ALONE.match(value))


def format_moment(moment: datetime, pattern: str, locale: Locale) -> str:
    """Format by a Unicode date pattern. Raises `ValueError` if the pattern cannot be used."""
    if len(pattern) > _LONGEST_PATTERN:
        raise ValueError(f"it is longer than {_LONGEST_PATTERN} characters")
    try:
        zoned = moment if moment.tzinfo else moment.replace(tzinfo=locale.zone)
        if pattern == "ISO":
            return timestamp(zoned)
        text = _parse_pattern(pattern).apply(zoned, locale.cldr)
    except (KeyError, NotImplementedError, OverflowError) as error:
        raise ValueError(f"unsupported field {error}") from error
    # Babel prints None for a field that it knows of but cannot format.
    if "None" in text and "None" not in pattern:
        raise ValueError("unsupported field")
    return text.translate(digits_of(locale.cldr))


@lru_cache(maxsize=256)
def _parse_pattern(pattern: str) -> DateTimePattern:
    # Models write YYYY and DD for year and day. Taken at their word, they are the year of the
    # week and the day of the year, which only make sense beside a week or without a month.
    pieces = _QUOTED.split(pattern)
    fields = "".join(pieces[::2])
    meant = {ord("Y"): "Y" if "w" in fields else "y", ord("D"): "d" if "M" in fields else "D"}
    pieces[::2] = [piece.translate(meant) for piece in pieces[::2]]
    return parse_pattern("".join(pieces))
