"""Lets long synchronous work be paused, so that the scheduler can share the processor."""

import math
import threading
from collections.abc import Callable
from time import monotonic


class _Thread(threading.local):
    due: float = math.inf
    pause: Callable[[int], None]


current = _Thread()
"""The scheduler sets this for each job. Outside a job, no checkpoint is ever due."""


def checkpoint(holding: int = 0) -> None:
    """Pause if this job's turn is over. Call it in any loop whose length outside input decides.

    `holding` is the memory, in bytes, that the caller uses beyond what its session counts.
    """
    if monotonic() > current.due:
        current.pause(holding)
