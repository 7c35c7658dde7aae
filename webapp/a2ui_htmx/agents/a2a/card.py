"""Finds an A2A agent's card, and reads from it how to call the agent."""

from collections.abc import Mapping
from dataclasses import dataclass

import httpx2
import msgspec

from ...exceptions import AgentFailed
from ...protocol.decoding import decode
from ...protocol.values import Json
from ...protocol.versions import DEFAULT, DIALECTS, Dialect
from ..http import is_same_origin, place_of, read, request

_WELL_KNOWN = ("/.well-known/agent-card.json", "/.well-known/agent.json")
_EXTENSION = "https://a2ui.org/a2a-extension/a2ui/"
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
_BUSY = (429, 502, 503, 504)


@dataclass(frozen=True, slots=True)
class Card:
    endpoint: str
    is_1_0: bool
    streams: bool
    extension: str | None
    """The A2UI extension's URI exactly as the card has it; with another, agents answer in text."""
    other_extensions: list[str]

    @property
    def dialect(self) -> Dialect:
        return DIALECTS[self.extension.removeprefix(_EXTENSION)] if self.extension else DEFAULT

    @property
    def problem(self) -> str | None:
        if self.extension:
            return None
        offered = ", ".join(self.other_extensions) or "no A2UI extension"
        return f"A2UI will not activate: the agent's card offers {offered}, and no known version."


async def find_card(http: httpx2.AsyncClient, url: str, headers: Mapping[str, str]) -> Card | None:
    given = httpx2.URL(url)
    bases = dict.fromkeys([given.path.rstrip("/"), ""])
    paths = (
        [given.path]
        if given.path.endswith(".json")
        else [b + w for b in bases for w in _WELL_KNOWN]
    )
    busy = None
    for path in paths:
        async with request(http, "GET", str(given.copy_with(path=path)), headers) as response:
            if response.status_code in _BUSY:
                busy = response.status_code
            if not response.is_success or "json" not in response.headers.get("content-type", ""):
                continue
            try:
                return _read_card(decode(await read(response)), given)
            except (msgspec.DecodeError, LookupError, TypeError, AttributeError):
                continue
    if busy:
        # There may well be a card, and without it an A2A agent would be taken for an MCP one.
        raise AgentFailed(f"{place_of(url)} answered HTTP {busy}", unreached=True)
    return None


def _read_card(card: Json, given: httpx2.URL) -> Card:
    interfaces = [
        (str(one.get("protocolVersion", "1")).startswith("1"), one["url"])
        for one in card.get("supportedInterfaces", ())
        if one.get("protocolBinding", "JSONRPC") == "JSONRPC"
    ]
    is_1_0, endpoint = (
        max(interfaces, key=lambda one: one[0]) if interfaces else (False, card["url"])
    )
    capabilities = card.get("capabilities") or {}
    offered = [
        e["uri"] for e in capabilities.get("extensions") or () if e["uri"].startswith(_EXTENSION)
    ]
    usable = (_EXTENSION + version for version in DIALECTS if _EXTENSION + version in offered)
    streams = bool(capabilities.get("streaming"))
    return Card(
        str(_with_given_query(_on_given_host(given.join(endpoint), given), given)),
        is_1_0,
        streams,
        next(usable, None),
        offered,
    )


def _on_given_host(named: httpx2.URL, given: httpx2.URL) -> httpx2.URL:
    """A card cannot send calls, and their credentials, to a host that the operator did not name."""
    is_same = named.host == given.host or {named.host, given.host} <= _LOOPBACK
    if is_same and named.scheme == given.scheme:
        return named.copy_with(host=given.host)
    return given.copy_with(path=named.path)


def _with_given_query(endpoint: httpx2.URL, given: httpx2.URL) -> httpx2.URL:
    """The operator's query may hold a key, which is for that origin alone."""
    if not (given.query and is_same_origin(endpoint, given)):
        return endpoint
    names = {pair.partition(b"=")[0] for pair in given.query.split(b"&")}
    own = [pair for pair in endpoint.query.split(b"&") if pair.partition(b"=")[0] not in names]
    return endpoint.copy_with(query=b"&".join(filter(None, [*own, given.query])))
