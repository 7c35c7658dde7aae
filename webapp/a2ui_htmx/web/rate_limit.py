"""A limit on how often each caller may come, in this worker."""

import time

from ..exceptions import TooMany


class RateLimiter:
    """Counts each caller's requests within the present second."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._second = 0
        self._counts: dict[tuple[str, str], int] = {}

    def admit(self, role: str, who: str) -> None:
        if self._second != (second := int(time.monotonic())):
            self._second, self._counts = second, {}
        self._counts[role, who] = count = self._counts.get((role, who), 0) + 1
        if count > self._most:
            raise TooMany(f"Too many requests: the limit 'requests_per_second' is {self._most:,}.")
