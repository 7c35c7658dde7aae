"""Runs patterns on what a viewer typed, in a time that does not depend on the text.

No cache is shared, and the interpreter's lock is held only briefly, so that an agent has little
else to time.
"""

from contextlib import suppress
from functools import lru_cache
from random import SystemRandom
from time import monotonic, sleep, thread_time

import regex

from ..protocol.limits import Limits
from .patterns import compile_pattern

_SECONDS_PER_CHARACTER = 0.0000005
_LEAST_SECONDS = 0.001
_LOCKED_SECONDS = 0.004
_MOST_TIMEOUTS = 2
# A match that used less of the processor than this timed out only because others had it.
_STARVED_SECONDS = 0.002
_TRIES_WHEN_STARVED = 10


def match_drafts(pairs: list[tuple[str, str]], limits: Limits) -> list[bool]:
    """Match each pattern with its text. One that is bad or too slow does not match."""
    patterns = _Patterns(limits)
    budget = limits.draft_regex_ms / 1000
    budget += _SECONDS_PER_CHARACTER * sum(len(text) for _, text in pairs)
    results, spent, locked, timeouts = [], 0.0, 0.0, 0
    for pattern, text in pairs:
        compiled, started, result = patterns.get(pattern), monotonic(), None
        # On a busy worker, a match that lets go of the lock waits for it dozens of times.
        if compiled and locked < _LOCKED_SECONDS:
            before = thread_time()
            with suppress(TimeoutError):
                result = compiled.search(text, timeout=_LEAST_SECONDS, concurrent=False) is not None
            locked += thread_time() - before
        if compiled and result is None and timeouts < _MOST_TIMEOUTS:
            result = _search(compiled, text, max(budget - spent, _LEAST_SECONDS))
            timeouts += result is None
        results.append(bool(result))
        spent += monotonic() - started
    longest = budget + _LEAST_SECONDS * len(pairs)
    sleep(max(longest * SystemRandom().uniform(2, 3) - spent, 0))
    return results


class _Patterns:
    """Compiles patterns, for as long as `regex_total_ms` lasts."""

    def __init__(self, limits: Limits) -> None:
        self._left = limits.regex_total_ms / 1000
        self._compile = lru_cache(maxsize=8)(compile_pattern)

    def get(self, pattern: str) -> regex.Pattern[str] | None:
        started = thread_time()
        try:
            return self._compile(pattern) if self._left > 0 else None
        except ValueError:
            return None
        finally:
            self._left -= thread_time() - started


def _search(compiled: regex.Pattern[str], text: str, seconds: float) -> bool | None:
    """None if it timed out. `regex` goes by the clock of the whole process."""
    for tries in range(_TRIES_WHEN_STARVED):
        started = thread_time()
        try:
            return compiled.search(text, timeout=seconds * 2**tries, concurrent=True) is not None
        except TimeoutError:
            if thread_time() - started > _STARVED_SECONDS:
                break
    return None
