"""Runs regular expressions within a budget of processor time."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from time import thread_time

import regex

from ..checkpoints import checkpoint
from ..protocol.limits import Limits
from .patterns import LONGEST_PATTERN, compile_pattern, compiled_size

# What each match may use for free, so that any number of ordinary ones fit the budget.
_ALLOWANCE_SECONDS = 0.00005
# Taking the interpreter's lock back costs more than most matches, so only slow ones release it.
_QUICK_SECONDS = 0.001
# A compiled pattern takes up to 200 bytes for each unit of its size.
_LARGEST_SMALL_PATTERN = 1000

_compile_large = lru_cache(maxsize=8)(compile_pattern)


@lru_cache(maxsize=256)
def _compile_if_small(pattern: str) -> regex.Pattern[str] | None:
    return compile_pattern(pattern) if compiled_size(pattern) <= _LARGEST_SMALL_PATTERN else None


class Matcher:
    """The budget for one request's patterns, on the agent's own data."""

    def __init__(self, limits: Limits) -> None:
        self._longest = limits.regex_ms / 1000
        self._left = self._total = limits.regex_total_ms / 1000
        self._too_slow: set[str] = set()

    def renew(self) -> None:
        """Start on another request."""
        self._left = self._total
        self._too_slow.clear()

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Meanwhile every match times out at once, and none of the budget is used."""
        left, self._left = self._left, -math.inf
        try:
            yield
        finally:
            self._left = left

    def matches(self, pattern: str, text: str) -> bool:
        """Raises `ValueError` for a bad pattern, and `TimeoutError`."""
        self._left += _ALLOWANCE_SECONDS
        if self._left <= 0:
            raise TimeoutError
        started = thread_time()
        try:
            small = _compile_if_small(pattern) if len(pattern) <= LONGEST_PATTERN else None
            return self._search(small or _compile_large(pattern), pattern, text)
        finally:
            self._left -= thread_time() - started

    def _search(self, compiled: regex.Pattern[str], pattern: str, text: str) -> bool:
        seconds = min(self._left, self._longest)
        if pattern in self._too_slow:
            seconds = _ALLOWANCE_SECONDS
        try:
            return compiled.search(text, timeout=min(seconds, _QUICK_SECONDS)) is not None
        except TimeoutError:
            checkpoint()
        try:
            return _search_unlocked(compiled, text, seconds)
        except TimeoutError:
            self._too_slow.add(pattern)
            raise


def _search_unlocked(compiled: regex.Pattern[str], text: str, seconds: float) -> bool:
    """`regex` times out by the clock of the whole process, which other threads also move."""
    timeout = seconds
    while True:
        started = thread_time()
        try:
            return compiled.search(text, timeout=timeout, concurrent=True) is not None
        except TimeoutError:
            used = thread_time() - started
            if used >= seconds * 0.8:
                raise
            timeout *= 2
