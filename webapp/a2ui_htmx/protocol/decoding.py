"""Decodes JSON that an agent wrote, and explains why some cannot be."""

import codecs
import re

import msgspec

from ..checkpoints import checkpoint
from .values import Json

_HUGE_INTEGER = b"0" * 310
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_STRING_OR_HUGE_INTEGER = re.compile(
    rb'(?s)"(?:[^"\\]++|\\.)*+"?|(?<![.0-9])(?P<integer>[0-9]{%d})' % len(_HUGE_INTEGER)
)

# By what stands where the decoder stopped.
_CAUSES = {
    r"/[/*]|#": "JSON has no comments",
    r"['‘’“”]": 'JSON needs plain double quotes, as in "text"',
    r"NaN|Infinity": "JSON has no NaN or Infinity",
    r"True|False|None": "JSON writes true, false and null in lower case",
    r"[\xa0\u200b]": "there is an invisible character here, which JSON does not take for a space",
    r"\n": "a string must end on the line where it starts",
}


def decode(text: bytes | bytearray) -> Json:
    """Decode JSON in linear time. Raises `msgspec.DecodeError` and `RecursionError`."""
    if _has_huge_integer(text):
        raise msgspec.DecodeError("Number out of range")
    checkpoint()
    return msgspec.json.decode(text)


class SurrogatePairs:
    """Mends text that was cut into pieces in the middle of an emoji, as JavaScript can cut it."""

    def __init__(self) -> None:
        self._decode = codecs.getincrementaldecoder("utf-16-le")("replace").decode

    def join(self, piece: str) -> str:
        """The piece, with half a pair at its end held back for the next."""
        return self._decode(piece.encode("utf-16-le", "surrogatepass"))


def explain(error: msgspec.DecodeError, text: bytes | bytearray) -> tuple[str, int]:
    """Turn a decoder's error into its cause in plain words, and the number of lines before it."""
    cause, _, byte = str(error).removeprefix("JSON is malformed: ").partition(" (byte ")
    if cause.endswith("truncated"):
        return "the text ends before the JSON does", text.rstrip().count(b"\n")
    at = int(byte.removesuffix(")") or 0)
    if cause.startswith("trailing comma"):
        cause = "JSON allows no comma after the last item"
    elif byte:
        if cause == "trailing characters":
            at -= 1  # This error names the byte after them.
        there = text[at : at + 8].decode(errors="ignore")
        cause = next((why for sign, why in _CAUSES.items() if re.match(sign, there)), cause)
    return cause, text.count(b"\n", 0, at)


def _has_huge_integer(text: bytes | bytearray) -> bool:
    """Whether an integer is too long for a double. Decoding one takes quadratic time."""
    if _HUGE_INTEGER not in text.translate(_DIGITS_AS_ZERO):
        return False
    for token in _STRING_OR_HUGE_INTEGER.finditer(text):
        checkpoint()
        if token["integer"]:
            return True
    return False
