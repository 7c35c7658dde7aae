"""Makes work take a time that does not depend on its secret input."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import thread_time

from ..checkpoints import checkpoint

# More than a draft and its failing checks add to the drawing of a component.
_FACTOR = 3


@contextmanager
def padded_to(reference: Callable[[], object]) -> Iterator[None]:
    """Time `reference`, and then make the block use a fixed multiple of that processor time."""
    started = thread_time()
    reference()
    ended = thread_time()
    yield
    # Sleeping would free the processor, which other requests would notice.
    while thread_time() < ended + _FACTOR * (ended - started):
        checkpoint()
