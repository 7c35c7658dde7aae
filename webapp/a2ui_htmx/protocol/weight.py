"""A value's weight: an upper estimate, in bytes, of the memory that it takes.

It is worked out from the JSON text, so a document can be refused before it is decoded, and the
weight of a whole is the sum of its parts'.
"""

import msgspec

from ..checkpoints import checkpoint
from .decoding import decode
from .limits import LimitPassed, Limits
from .values import ABSENT, Json

CHARACTER = 4
"""A character's weight. One emoji makes Python keep a whole string at four bytes a character."""

# Each starts or separates values, or grows when it is escaped for a page.
_MARKS = b"{[,:&<>'\\"
_MARK = 40
_CONTAINER = 64

SEPARATOR = CHARACTER + _MARK
HEAVIEST_BYTE = SEPARATOR + _CONTAINER


def text_weight(text: bytes | bytearray) -> int:
    checkpoint()  # A large text has just been encoded, or is about to be decoded.
    marks = len(text) - len(text.translate(None, _MARKS))
    containers = text.count(b"{") + text.count(b"[")
    return CHARACTER * len(text) + _MARK * marks + _CONTAINER * containers


def weight_of(value: object) -> int:
    return 0 if value is ABSENT else text_weight(msgspec.json.encode(value))


def decode_within(text: bytes | bytearray, limits: Limits) -> Json:
    """Decode JSON. Raises `LimitPassed` for more than a session could hold."""
    if text_weight(text) > limits.state_bytes:
        raise LimitPassed(limits, "state_bytes", "The message would take too much memory")
    return decode(text)
