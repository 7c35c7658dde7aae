"""Makes the drawing of a component take a time that does not depend on its drafts."""

import re
from collections.abc import Callable
from random import SystemRandom
from time import thread_time

from ..checkpoints import checkpoint
from .evaluation import EvalContext

# More than a draft and its failing checks add to the drawing of a component.
_FACTOR = 3
# More than the slowest Markdown or date format takes.
_SECONDS_PER_CHARACTER = 0.00003
# The share of that time which suffices where nothing could start inline Markdown or a second line.
_SHARE_WITHOUT_MARKUP = 0.1
# As long as a text of the default `text_chars` could take.
_MOST_SECONDS = 6

INLINE_SYNTAX = re.compile(r"[\\`*_\[<&~\n\r]")
"""Text with none of this skips the inline Markdown parser, and so is quick to draw."""

_random = SystemRandom()


def pad(started: float, draw_without_drafts: Callable[[], EvalContext], option_chars: int) -> None:
    """Busy-wait until drawing that began at `started` has taken as long as any draft could make it.

    `option_chars` is how long the chosen options that it read could have been.
    """
    ended = thread_time()
    evaluation = draw_without_drafts()
    plain_seconds = thread_time() - ended
    longest = _FACTOR * plain_seconds + _SECONDS_PER_CHARACTER * _chars(evaluation, option_chars)
    # The random part covers what follows and is not padded: sending a larger or smaller patch.
    deadline = started + plain_seconds + min(longest, _MOST_SECONDS) * _random.uniform(1, 1.25)
    # Sleeping would free the processor, which other requests would notice.
    while thread_time() < deadline:
        checkpoint()


def _chars(plain: EvalContext, option_chars: int) -> float:
    """How many more characters a draft could have made it format or parse."""
    if not (plain.selectable_texts or option_chars):
        return plain.selectable_chars
    # One selected character can change how all the Markdown around it is parsed.
    texts = plain.selectable_texts + plain.markdown_texts
    has_markup = plain.markdown_texts and (option_chars or any(map(INLINE_SYNTAX.search, texts)))
    chars = option_chars + sum(map(len, texts))
    return plain.selectable_chars + chars * (1 if has_markup else _SHARE_WITHOUT_MARKUP)
