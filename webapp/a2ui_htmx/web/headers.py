"""Security headers: the policy of a page, and safe defaults for every other answer."""

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = ("127.0.0.1", "localhost", "::1")

_DEFAULTS = {
    b"cache-control": b"no-store",
    b"content-security-policy": b"default-src 'none'; frame-ancestors 'none'",
    b"referrer-policy": b"no-referrer",
    b"x-content-type-options": b"nosniff",
    # Looking up a link's host name would send out whatever was put into it.
    b"x-dns-prefetch-control": b"off",
}


def is_cross_site(request: Request, own_origin: str) -> bool:
    """By what the browser says of a post. Where it says nothing, the page's pass decides."""
    if (site := request.headers.get("sec-fetch-site")) is not None:
        return site != "same-origin"
    # With no referrer, a plain form post has the origin "null".
    origin = request.headers.get("origin", "null")
    own_hosts = (own_origin.split("/")[2], request.headers.get("host"))
    return origin != "null" and origin.partition("://")[2] not in own_hosts


class DefaultHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_defaults(message: Message) -> None:
            if message["type"] == "http.response.start":
                present = {name for name, _ in message["headers"]}
                missing = (header for header in _DEFAULTS.items() if header[0] not in present)
                message["headers"] = [*message["headers"], *missing]
            await send(message)

        await self._app(scope, receive, send_with_defaults)
