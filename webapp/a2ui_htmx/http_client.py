"""What all outgoing HTTP clients share."""

from http.cookiejar import CookieJar, DefaultCookiePolicy


def no_cookies() -> CookieJar:
    """A jar that keeps no cookies, so that sessions which share a client are not mixed up."""
    return CookieJar(DefaultCookiePolicy(allowed_domains=[]))
