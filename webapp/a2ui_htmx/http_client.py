"""What all outgoing HTTP clients share."""

from http.cookiejar import CookieJar, DefaultCookiePolicy


def no_cookies() -> CookieJar:
    """For a client that many sessions share, so that none is taken for another."""
    return CookieJar(DefaultCookiePolicy(allowed_domains=[]))
