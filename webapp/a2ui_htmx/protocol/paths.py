"""Data paths: JSON Pointers, plus A2UI's rules for the root and for relative paths."""

from collections.abc import Iterable
from typing import TypeAlias

import jsonpointer

Path: TypeAlias = tuple[str, ...]
"""The unescaped segments of a pointer. None of them is empty."""


def parse_path(text: str) -> Path:
    """Split a pointer into segments. `/`, the empty string and `.` all give the empty path."""
    segments = text.split("/")
    if segments[0] == ".":
        del segments[0]
    if "~" in text:
        segments = [jsonpointer.unescape(segment) for segment in segments]
    return tuple(filter(None, segments))


def to_pointer(segments: Iterable[str | int]) -> str:
    return "".join(f"/{jsonpointer.escape(str(segment))}" for segment in segments)


def array_index(segment: str) -> int | None:
    """The index that a segment spells. `01` spells none, so that each place has one path."""
    if not (segment.isascii() and segment.isdigit()) or len(segment) > 18:
        return None
    return None if segment[0] == "0" and len(segment) > 1 else int(segment)
