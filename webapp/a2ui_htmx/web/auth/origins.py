"""Tells requests from other sites from those of this server's own pages."""

from starlette.requests import Request

LOOPBACK = ("127.0.0.1", "localhost", "::1")


def is_cross_site(request: Request, own_origin: str) -> bool:
    """Whether the browser says that a post is from another site. If it is silent, no."""
    if (site := request.headers.get("sec-fetch-site")) is not None:
        return site != "same-origin"
    # With no referrer, a plain form post has the origin "null".
    origin = request.headers.get("origin", "null")
    own_hosts = (own_origin.split("/")[2], request.headers.get("host"))
    return origin != "null" and origin.partition("://")[2] not in own_hosts
