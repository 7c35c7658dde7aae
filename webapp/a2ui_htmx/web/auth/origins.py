"""Security headers: the policy of a page, and safe defaults for every other answer."""

from starlette.requests import Request

LOOPBACK = ("127.0.0.1", "localhost", "::1")


def is_cross_site(request: Request, own_origin: str) -> bool:
    """By what the browser says of a post. Where it says nothing, the page's pass decides."""
    if (site := request.headers.get("sec-fetch-site")) is not None:
        return site != "same-origin"
    # With no referrer, a plain form post has the origin "null".
    origin = request.headers.get("origin", "null")
    own_hosts = (own_origin.split("/")[2], request.headers.get("host"))
    return origin != "null" and origin.partition("://")[2] not in own_hosts
