"""The one policy for every URL that reaches a page: media, links, openUrl and iconUrl.

URLs are parsed as browsers parse them, and the page gets the parser's own spelling, so the
host that is judged is the host that is contacted.
"""

import re
from collections.abc import Iterable
from ipaddress import ip_address

from ada_url import parse_url
from msgspec import Struct

ANY_PUBLIC_HOST = "*"

_WEB = ("https:", "http:")
_LINKABLE = (*_WEB, "mailto:", "tel:")
_PARTS = ("href", "protocol", "username", "password", "hostname", "port")
_INLINE_IMAGE = re.compile(r"data:image/(?:png|jpeg|gif|webp|avif);base64,[A-Za-z0-9+/]+=*")
_GRANT = re.compile(
    r"(?:(?P<scheme>https?)://)?(?P<any>\*\.)?(?P<host>[\w.-]+)(?::(?P<port>[0-9]{1,5}))?/?"
)
_LOCAL_ENDINGS = (".localhost", ".local", ".internal", ".lan", ".home", ".corp", ".arpa")
_DEFAULT_PORTS = {"https": 443, "http": 80}


class UnsafeUrl(ValueError):
    """A URL is not allowed. The message says why, and completes "The URL ..."."""


class Url(Struct, frozen=True):
    href: str
    scheme: str
    host: str
    port: int | None


def check_link(text: str) -> Url:
    """Parse a URL that must be safe to follow on a click. Raises `UnsafeUrl`."""
    try:
        parts = parse_url(text, _PARTS)
    except ValueError:
        raise UnsafeUrl("is relative or malformed; give an absolute https URL") from None
    if parts["protocol"] not in _LINKABLE:
        raise UnsafeUrl("has a scheme other than https, http, mailto or tel")
    if parts["username"] or parts["password"]:
        raise UnsafeUrl("holds credentials")
    scheme = parts["protocol"][:-1]
    port = int(parts["port"]) if parts["port"] else _DEFAULT_PORTS.get(scheme)
    return Url(parts["href"], scheme, parts["hostname"], port)


def check_media(text: str) -> Url:
    """Parse a URL that must be safe to load if its host is allowed. Raises `UnsafeUrl`."""
    if _INLINE_IMAGE.fullmatch(text):
        return Url(text, "data", "", None)
    url = check_link(text)
    if url.scheme not in _DEFAULT_PORTS:
        raise UnsafeUrl("is not an https or http URL")
    return url


class _Grant(Struct, frozen=True):
    scheme: str | None
    host: str
    subdomains: bool
    port: int | None

    @classmethod
    def parse(cls, text: str) -> "_Grant":
        match = _GRANT.fullmatch(text.strip().lower())
        try:
            host = check_link(f"https://{match['host'] if match else ''}").host
        except UnsafeUrl:
            match = None
        if match is None:
            raise ValueError(
                f"{text!r} is not a media host; write cdn.example.com, *.example.com, "
                "localhost:3000 or *"
            )
        return cls(match["scheme"], host, bool(match["any"]), int(match["port"] or 0) or None)

    def covers(self, url: Url) -> bool:
        return (
            (url.host.endswith(f".{self.host}") if self.subdomains else url.host == self.host)
            and self.scheme in (None, url.scheme)
            and self.port in (None, url.port)
        )

    def sources(self) -> list[str]:
        where = f"{'*.' if self.subdomains else ''}{self.host}:{self.port or '*'}"
        return [f"{scheme}://{where}" for scheme in _DEFAULT_PORTS if self.scheme in (None, scheme)]


class MediaHosts:
    """The hosts that a page may load from without a click."""

    def __init__(self, entries: Iterable[str] = ()) -> None:
        """Raises `ValueError` for an entry that is not a host."""
        self.replace(entries)

    def replace(self, entries: Iterable[str], agent_origins: Iterable[str] = ()) -> None:
        listed = list(entries)
        self._any_public = ANY_PUBLIC_HOST in listed
        self._named = [_Grant.parse(entry) for entry in listed if entry != ANY_PUBLIC_HOST]
        self._agents = list(map(_Grant.parse, agent_origins))

    @property
    def has_unnamed(self) -> bool:
        return self._any_public or bool(self._agents)

    def names(self, url: Url) -> bool:
        """Whether a person listed the URL's host by name, so it may be sent the viewer's typing."""
        return url.scheme == "data" or any(grant.covers(url) for grant in self._named)

    def allows_unnamed(self, url: Url) -> bool:
        """Whether `*` covers the URL, or it is on the agent's own origin."""
        if self._any_public and url.scheme == "https" and _is_public(url.host):
            return True
        return any(grant.covers(url) for grant in self._agents)

    def csp_sources(self) -> list[str]:
        listed = [source for grant in self._named + self._agents for source in grant.sources()]
        return ["https:", *listed] if self._any_public else listed


def _is_public(host: str) -> bool:
    try:
        address = ip_address(host.strip("[]"))
    except ValueError:
        name = host.rstrip(".")
        return "." in name and not name.endswith(_LOCAL_ENDINGS)
    return (getattr(address, "ipv4_mapped", None) or address).is_global
