"""Server-sent events, set up the same way for pages and agents."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress

from sse_starlette import EventSourceResponse, ServerSentEvent

from ..sessions.keeper import NoSuchSession
from ..stores.base import StoreUnavailable

# hx-sse takes a chunk that ends between CR and LF for the end of an event.
_LINE_END = "\n"
_STALLED_READER_SECONDS = 30


def event(data: str, event_id: int) -> ServerSentEvent:
    return ServerSentEvent(data, id=str(event_id), sep=_LINE_END)


def event_stream(
    events: AsyncGenerator[ServerSentEvent], *, visible_pings: bool = False
) -> EventSourceResponse:
    """Comments never reach a page's script, so it needs `visible_pings` to notice a dead line."""

    async def until_gone() -> AsyncIterator[ServerSentEvent]:
        # The reader learns why when it reconnects.
        with suppress(NoSuchSession, StoreUnavailable):
            async with aclosing(events):
                yield ServerSentEvent(comment="open", sep=_LINE_END)
                async for one in events:
                    yield one

    return EventSourceResponse(
        until_gone(),
        sep=_LINE_END,
        send_timeout=_STALLED_READER_SECONDS,
        ping_message_factory=_visible_ping if visible_pings else None,
    )


def _visible_ping() -> ServerSentEvent:
    return ServerSentEvent(event="ping", sep=_LINE_END)
