"""The patch for text that grows: it replaces the end of an element, and sends nothing before it."""

import re
from html import unescape

_TAG = re.compile(r"(<[^>]*>)")
_VOID = re.compile(r"<(?:br|hr|img|input)\b|<[^>]*/>")


def tail_patch(dom_id: str, old: str, new: str) -> str | None:
    """Turn an element's `old` HTML into the `new`. Returns None if their start tags differ.

    `at` holds the id, the characters of text to take off, and for each element that is open at the
    cut, how many of its last children go. The content is what follows the cut, in those elements.
    """
    cut = _shared_length(old, new)
    for opening, closing in ("<>", "&;"):
        if (start := old.rfind(opening, 0, cut)) > old.rfind(closing, 0, cut):
            cut = start
    if cut == 0:
        return None
    text, *pieces = _TAG.split(old[cut:])
    open_tags: list[str] = []
    drops, depth = [0], 0
    for piece in filter(None, pieces):
        if not piece.startswith("</"):
            drops[-1] += depth == 0
            depth += piece.startswith("<") and not _VOID.match(piece)
        elif depth:
            depth -= 1
        else:
            open_tags.append(f"<{piece[2:]}")
            drops.append(0)
    # The browser counts in UTF-16.
    trim = len(unescape(text).encode("utf-16-le")) // 2
    at = " ".join(map(str, [dom_id, trim, *reversed(drops[:-1])]))
    return f'<hx-tail at="{at}">{"".join(reversed(open_tags))}{new[cut:]}</hx-tail>'


def _shared_length(old: str, new: str) -> int:
    """The length of their common start, by bisection, so that the comparing is done in C."""
    low, high = 0, len(old)
    while low < high:
        middle = (low + high + 1) // 2
        if new.startswith(old[low:middle], low):
            low = middle
        else:
            high = middle - 1
    return low
