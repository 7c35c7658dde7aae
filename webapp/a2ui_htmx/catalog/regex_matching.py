"""Runs regular expressions within a time budget: on the agent's data, and on a viewer's drafts."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from random import SystemRandom
from time import monotonic, sleep, thread_time
from typing import TypeAlias

import regex

from ..checkpoints import checkpoint
from ..protocol.limits import Limits
from .regex_syntax import LONGEST_PATTERN, compile_pattern, compiled_size

_Pattern: TypeAlias = regex.Pattern[str]

# What each match may use for free, so that any number of ordinary ones fit the budget.
_ALLOWANCE_SECONDS = 0.00005
# Taking the interpreter's lock back costs more than most matches, so only slow ones release it.
_QUICK_SECONDS = 0.001
# A compiled pattern takes up to 200 bytes for each unit of its size.
_LARGEST_SMALL_PATTERN = 1000

_compile_large = lru_cache(maxsize=8)(compile_pattern)

_DRAFT_SECONDS_PER_CHARACTER = 0.0000005
# How long the matches of one post may hold the interpreter's lock, in all.
_LOCKED_SECONDS = 0.004
_MOST_TIMEOUTS = 2
# A match that got less processor time than this timed out only because other threads were busy.
_STARVED_SECONDS = 0.002


@lru_cache(maxsize=256)
def _compile_if_small(pattern: str) -> _Pattern | None:
    return compile_pattern(pattern) if compiled_size(pattern) <= _LARGEST_SMALL_PATTERN else None


class Matcher:
    """Matches patterns against the agent's own data, within one request's time budget."""

    def __init__(self, limits: Limits) -> None:
        self._longest = limits.regex_ms / 1000
        self._left = self._total = limits.regex_total_ms / 1000
        self._too_slow: set[str] = set()

    def renew(self) -> None:
        """Reset the budget for another request."""
        self._left = self._total
        self._too_slow.clear()

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Make every match time out at once, without using any of the budget."""
        left, self._left = self._left, -math.inf
        try:
            yield
        finally:
            self._left = left

    def matches(self, pattern: str, text: str) -> bool:
        """Search `text`. Raises `ValueError` for a bad pattern, and `TimeoutError`."""
        self._left += _ALLOWANCE_SECONDS
        if self._left <= 0:
            raise TimeoutError
        started = thread_time()
        try:
            small = _compile_if_small(pattern) if len(pattern) <= LONGEST_PATTERN else None
            return self._search(small or _compile_large(pattern), pattern, text)
        finally:
            self._left -= thread_time() - started

    def _search(self, compiled: _Pattern, pattern: str, text: str) -> bool:
        seconds = min(self._left, self._longest)
        if pattern in self._too_slow:
            seconds = _ALLOWANCE_SECONDS
        try:
            return compiled.search(text, timeout=min(seconds, _QUICK_SECONDS)) is not None
        except TimeoutError:
            checkpoint()
        result = _search_unlocked(compiled, text, seconds, fair_seconds=seconds * 0.8)
        if result is None:
            self._too_slow.add(pattern)
            raise TimeoutError
        return result


def match_drafts(pairs: list[tuple[str, str]], limits: Limits) -> list[bool]:
    """Match each pattern with its text, in a time that does not depend on the texts.

    A bad or slow pattern does not match. No cache is shared, and the interpreter's lock is held
    only briefly, so that an agent has little else to time.
    """
    patterns = _compile_in_budget([pattern for pattern, _ in pairs], limits)
    budget = limits.draft_regex_ms / 1000
    budget += _DRAFT_SECONDS_PER_CHARACTER * sum(len(text) for _, text in pairs)
    results, spent, locked, timeouts = [], 0.0, 0.0, 0
    for compiled, (_, text) in zip(patterns, pairs, strict=True):
        started, result = monotonic(), None
        # On a busy worker, a match that lets go of the lock waits for it dozens of times.
        if compiled and locked < _LOCKED_SECONDS:
            before = thread_time()
            with suppress(TimeoutError):
                result = compiled.search(text, timeout=_QUICK_SECONDS, concurrent=False) is not None
            locked += thread_time() - before
        if compiled and result is None and timeouts < _MOST_TIMEOUTS:
            seconds = max(budget - spent, _QUICK_SECONDS)
            result = _search_unlocked(compiled, text, seconds, fair_seconds=_STARVED_SECONDS)
            timeouts += result is None
        results.append(bool(result))
        spent += monotonic() - started
    longest = budget + _QUICK_SECONDS * len(pairs)
    sleep(max(longest * SystemRandom().uniform(2, 3) - spent, 0))
    return results


def _compile_in_budget(patterns: list[str], limits: Limits) -> Iterator[_Pattern | None]:
    """Compile each pattern. Gives None for a bad one, and for all after `regex_total_ms`."""
    left, compile_cached = limits.regex_total_ms / 1000, lru_cache(maxsize=8)(compile_pattern)
    for pattern in patterns:
        started, compiled = thread_time(), None
        with suppress(ValueError):
            compiled = compile_cached(pattern) if left > 0 else None
        left -= thread_time() - started
        yield compiled


def _search_unlocked(
    compiled: _Pattern, text: str, seconds: float, fair_seconds: float
) -> bool | None:
    """Search without holding the interpreter's lock. Returns None on a timeout.

    `regex` times out by the processor time of the whole process, which other threads also use.
    So a search that got less than `fair_seconds` of its own is tried again, for twice as long.
    """
    while True:
        started = thread_time()
        try:
            return compiled.search(text, timeout=seconds, concurrent=True) is not None
        except TimeoutError:
            if thread_time() - started >= fair_seconds:
                return None
            seconds *= 2
