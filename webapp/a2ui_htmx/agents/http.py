"""Calls to an agent over HTTP, with each way of failing turned into `AgentFailed`."""

import asyncio
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from time import monotonic

import httpx2
import msgspec

from ..exceptions import AgentFailed
from ..protocol.limits import Limits
from ..protocol.values import Json
from ..protocol.weight import decode_within

# Agents think for minutes between bytes.
TIMEOUT = httpx2.Timeout(300, connect=5)
UNCOMPRESSED = {"Accept-Encoding": "identity"}

# The most that is read of a card, or of an error page.
_SMALL_BODY_BYTES = 1024 * 1024
_NOT_ACTED_ON = (429, 503)
_MOST_REDIRECTS = 5
_YIELD_SECONDS = 0.0005
_EVENT_END = re.compile(rb"\n\r?\n|\r\r")


@asynccontextmanager
async def request(
    http: httpx2.AsyncClient,
    method: str,
    url: str,
    headers: Mapping[str, str],
    body: Json = None,
) -> AsyncIterator[httpx2.Response]:
    """Send `body` as JSON, following redirects within the origin, and stream the response."""
    content = None if body is None else msgspec.json.encode(body)
    sent = {"Content-Type": "application/json", **headers}
    try:
        target = httpx2.URL(url)
        for left in range(_MOST_REDIRECTS, -1, -1):
            async with http.stream(method, target, content=content, headers=sent) as response:
                if not (left and (moved := _moved_within_origin(response))):
                    yield response
                    return
            target = moved
    except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout) as error:
        raise AgentFailed(
            f"nothing answers at {without_query(url)} ({error})", unreached=True
        ) from error
    except httpx2.HTTPError as error:
        problem = f"the connection to {without_query(url)} broke ({type(error).__name__})"
        raise AgentFailed(problem) from error


async def read_documents(response: httpx2.Response, limits: Limits) -> AsyncIterator[Json]:
    """Decode each event of a stream, or the one JSON document of a plain answer."""
    status = response.status_code
    if not response.is_success:
        hint = "; check its credentials" if status in (401, 403) else ""
        raise AgentFailed(
            f"the agent answered HTTP {status}{hint}", unreached=status in _NOT_ACTED_ON
        )
    if not is_event_stream(response.headers):
        yield _decode(await read_body(response, limits.message_bytes), limits)
        return
    due = 0.0
    async for event in httpx2.EventSource(response, limits.message_bytes):
        if event.data:
            yield _decode(event.data.encode(), limits)
        # Thousands may have arrived at once, and the event loop has others to serve.
        if monotonic() > due:
            await asyncio.sleep(0)
            due = monotonic() + _YIELD_SECONDS


async def read_body(response: httpx2.Response, most: int = _SMALL_BODY_BYTES) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > most:
            raise AgentFailed(f"the agent's answer is larger than {most:,} bytes")
    return bytes(body)


def limit_answer(response: httpx2.Response, limits: Limits) -> None:
    """Bound a body, or each event of a stream, that an SDK would buffer whatever its size."""
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    response.stream = _LimitedStream(response.stream, response.headers, limits.message_bytes)


class _LimitedStream(httpx2.AsyncByteStream):
    """A body with a size limit. It raises httpx's own error, which SDKs know how to handle."""

    def __init__(self, stream: httpx2.AsyncByteStream, headers: httpx2.Headers, most: int) -> None:
        self._stream = stream
        self._headers = headers
        self._most = most

    async def __aiter__(self) -> AsyncIterator[bytes]:
        if self._headers.get("content-encoding", "identity") != "identity":
            raise httpx2.DecodingError("the answer is compressed, though it was asked not to be")
        has_events = is_event_stream(self._headers)
        length = 0
        async for chunk in self._stream:
            length = 0 if has_events and _EVENT_END.search(chunk) else length + len(chunk)
            if length > self._most:
                raise httpx2.DecodingError(f"the limit 'message_bytes' is {self._most:,}")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


def is_event_stream(headers: httpx2.Headers) -> bool:
    return "text/event-stream" in headers.get("content-type", "")


def without_query(url: str) -> str:
    """The URL as it may be logged: its query may hold a key."""
    return url.partition("?")[0]


def is_same_origin(one: httpx2.URL, other: httpx2.URL) -> bool:
    return (one.scheme, one.host, one.port) == (other.scheme, other.host, other.port)


def _moved_within_origin(response: httpx2.Response) -> httpx2.URL | None:
    """Where a redirect leads, unless it would lose the body or take credentials elsewhere."""
    if response.status_code not in (307, 308) or response.next_request is None:
        return None
    url = response.next_request.url
    return url if is_same_origin(url, response.url) and not url.userinfo else None


def _decode(text: bytes, limits: Limits) -> Json:
    try:
        return decode_within(text, limits)
    except (msgspec.DecodeError, RecursionError) as error:
        raise AgentFailed(f"the agent's answer is not JSON ({error})") from error
