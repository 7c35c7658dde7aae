"""Runs synchronous work in threads, so that no tenant's work holds up another's.

Python runs one thread at a time, and each busy thread slows the event loop. So a job starts at
once, but if it proves long it waits at its checkpoints for turns, which go round the tenants.
"""

import asyncio
import contextvars
import math
import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from time import monotonic, thread_time
from typing import TypeVar

from .checkpoints import current

T = TypeVar("T")

QUICK_BYTES = 16 * 1024
"""Text up to this size is parsed in less time than handing it to a thread would take."""

_QUICK_SECONDS = 0.005
_TURN_SECONDS = 0.01
# A job that reaches no checkpoint for this long, as in a catalog's own code, is not waited for.
_LONGEST_TURN_SECONDS = 0.25
# After a turn this long, as in decoding a large message, the event loop gets time to catch up.
_OVERRUN_SECONDS = 0.025
_THREADS_PER_TENANT = 16
_STARTS_PER_TENANT = 2
_BLOCKING_THREADS_PER_TENANT = 8

_threads = ThreadPoolExecutor(512, "a2ui")


class _Abandoned(BaseException):
    """Ends a job that no one waits for any more. No handler of ordinary errors catches it."""


class _Job:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._stopped = asyncio.Event()
        self._resumed = threading.Event()
        self._is_abandoned = False
        self._quick_until = 0.0
        self.has_overrun = False
        self.holding: int | None = None
        """While the job is paused, the bytes of memory that its checkpoint reported; else None."""

    def start(self, work: Callable[[], T]) -> Future[T]:
        future = _threads.submit(self._run, work)
        _when_done(future, self._stopped.set)
        return future

    async def until_stopped(self) -> None:
        started = monotonic()
        timer = self._loop.call_later(_LONGEST_TURN_SECONDS, self._stopped.set)
        try:
            await self._stopped.wait()
        finally:
            timer.cancel()
        self._stopped.clear()
        self.has_overrun = monotonic() - started > _OVERRUN_SECONDS

    def resume(self) -> None:
        if self.holding is not None:
            self.holding = None
            self._stopped.clear()
            self._resumed.set()

    def abandon(self) -> None:
        self._is_abandoned = True
        self._resumed.set()

    def _run(self, work: Callable[[], T]) -> T:
        self._quick_until = thread_time() + _QUICK_SECONDS
        current.due, current.pause = monotonic() + _QUICK_SECONDS, self._pause
        try:
            return work()
        finally:
            current.due = math.inf
            del current.pause

    def _pause(self, holding: int) -> None:
        """Block the job's thread until its next turn."""
        if (left := self._quick_until - thread_time()) > 0:
            current.due = monotonic() + left  # It has been waiting, not working.
            return
        if not self._is_abandoned:
            self.holding = holding
            self._loop.call_soon_threadsafe(self._stopped.set)
            self._resumed.wait()
            self._resumed.clear()
        if self._is_abandoned:
            raise _Abandoned
        current.due = monotonic() + _TURN_SECONDS


class _Share:
    """The threads that one tenant may use, and its place in line for a turn."""

    def __init__(self) -> None:
        self.threads = asyncio.Semaphore(_THREADS_PER_TENANT)
        self.starts = asyncio.Semaphore(_STARTS_PER_TENANT)
        self.turn = asyncio.Lock()


class Scheduler:
    def __init__(self) -> None:
        self._shares: defaultdict[str, _Share] = defaultdict(_Share)
        self._turn = asyncio.Lock()
        self._blocking: defaultdict[tuple[str, str], asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(_BLOCKING_THREADS_PER_TENANT)
        )

    async def run(
        self, tenant: str, work: Callable[[], T], on_pause: Callable[[int], None] | None = None
    ) -> T:
        """Run work that keeps the processor busy.

        `on_pause` is told what the job holds whenever it pauses. If that raises, or the caller is
        cancelled, the job ends at its checkpoint, and what it was changing is left half done.
        """
        share, job, future = self._shares[tenant], _Job(), None
        await share.threads.acquire()
        try:
            async with share.starts:
                future = job.start(work)
                await job.until_stopped()
            while not future.done():
                if on_pause and job.holding is not None:
                    on_pause(job.holding)
                # Both locks are fair, and a tenant has only one job in line for the second.
                async with share.turn:
                    if job.has_overrun:
                        await asyncio.sleep(_OVERRUN_SECONDS)
                    async with self._turn:
                        job.resume()
                        await job.until_stopped()
            return future.result()
        finally:
            if future is None or future.done():
                share.threads.release()
            else:
                job.abandon()
                _when_done(future, share.threads.release)
            # It holds an error, whose traceback holds this frame and all of the job's memory.
            del future

    async def run_if_large(self, tenant: str, work: Callable[[], T], is_large: bool) -> T:
        """Run large work in a thread, and small work on the event loop, where it is quicker."""
        return await self.run(tenant, work) if is_large else work()

    async def run_blocking(self, tenant: str, purpose: str, work: Callable[[], T]) -> T:
        """Run work that does not need the interpreter, such as waiting for a database."""
        slots = self._blocking[tenant, purpose]
        await slots.acquire()
        future = _threads.submit(contextvars.copy_context().run, work)
        _when_done(future, slots.release)
        return await asyncio.wrap_future(future)


def _when_done(future: Future[T], callback: Callable[[], None]) -> None:
    """Call back on the event loop, if that is still there."""
    loop = asyncio.get_running_loop()

    def call(_: object) -> None:
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(callback)

    future.add_done_callback(call)
