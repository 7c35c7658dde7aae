"""Server-sent events, set up the same way for pages and agents."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress

from sse_starlette import EventSourceResponse, ServerSentEvent

from ..exceptions import NoSuchSession, StoreUnavailable, TooMany

# hx-sse takes a chunk that ends between CR and LF for the end of an event.
_LINE_END = "\n"
_RECONNECT_MILLISECONDS = 50


def event(data: bytes, event_id: int) -> bytes:
    """Encode an event. `ServerSentEvent` takes text, and would copy a patch for each page."""
    lines = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n").replace(b"\n", b"\ndata: ")
    return b"id: %d\ndata: %b\n\n" % (event_id, lines)


def reconnect_event(event_id: int) -> bytes:
    """The last event of a stream that is to be opened again at once."""
    return ServerSentEvent(
        event="ping", id=str(event_id), retry=_RECONNECT_MILLISECONDS, sep=_LINE_END
    ).encode()


def event_stream(
    events: AsyncGenerator[bytes], *, visible_pings: bool = False
) -> EventSourceResponse:
    """Stream events. A page's script needs `visible_pings`, since it sees no comments."""

    async def until_gone() -> AsyncIterator[ServerSentEvent | bytes]:
        # The reader learns why when it reconnects.
        with suppress(NoSuchSession, StoreUnavailable):
            async with aclosing(events):
                yield ServerSentEvent(comment="open", sep=_LINE_END)
                try:
                    async for one in events:
                        yield one
                        del one
                        # sse-starlette keeps what it sent last, however long the next takes.
                        yield b""
                except TooMany as refusal:
                    yield ServerSentEvent(comment=str(refusal), sep=_LINE_END)

    return EventSourceResponse(
        until_gone(), sep=_LINE_END, ping_message_factory=_visible_ping if visible_pings else None
    )


def _visible_ping() -> ServerSentEvent:
    return ServerSentEvent(event="ping", sep=_LINE_END)
