"""Finds an A2A agent's card, and reads from it how to call the agent."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import httpx2
import msgspec

from ...exceptions import AgentFailed
from ...protocol.decoding import decode
from ...protocol.versions import DEFAULT, DIALECTS, Dialect
from ..http import is_same_origin, read_body, request, without_query
from .wire import AgentCard, Capabilities

_WELL_KNOWN = ("/.well-known/agent-card.json", "/.well-known/agent.json")
_EXTENSION = "https://a2ui.org/a2a-extension/a2ui/"
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
_BUSY = (429, 502, 503, 504)


class NoCard(AgentFailed):
    """The URL has no agent card, so it does not speak A2A."""


@dataclass(frozen=True, slots=True)
class Endpoint:
    """Where and how to call an agent."""

    url: str
    is_1_0: bool
    streams: bool
    extension: str | None
    """The A2UI extension's URI exactly as the card has it; with another, agents answer in text."""
    offered_extensions: list[str]

    @property
    def dialect(self) -> Dialect:
        return DIALECTS[self.extension.removeprefix(_EXTENSION)] if self.extension else DEFAULT

    @property
    def warning(self) -> str | None:
        if self.extension:
            return None
        offered = ", ".join(self.offered_extensions) or "no A2UI extension"
        return f"A2UI will not activate: the agent's card offers {offered}, and no known version."


async def find_endpoint(http: httpx2.AsyncClient, url: str, headers: Mapping[str, str]) -> Endpoint:
    """Look for a card at the URL if it names one, or else under its path and at its root."""
    given = httpx2.URL(url)
    paths = [given.path]
    if not given.path.endswith(".json"):
        bases = dict.fromkeys([given.path.rstrip("/"), ""])
        paths = [base + name for base in bases for name in _WELL_KNOWN]
    busy = None
    for path in paths:
        async with request(http, "GET", str(given.copy_with(path=path)), headers) as response:
            if response.status_code in _BUSY:
                busy = response.status_code
            if not response.is_success or "json" not in response.headers.get("content-type", ""):
                continue
            with suppress(msgspec.DecodeError, msgspec.ValidationError, RecursionError):
                card = msgspec.convert(decode(await read_body(response)), AgentCard)
                if endpoint := _endpoint_of(card, given):
                    return endpoint
    if busy:
        # There may well be a card, and without it an A2A agent would be taken for an MCP one.
        raise AgentFailed(f"{without_query(url)} answered HTTP {busy}", unreached=True)
    raise NoCard(f"there is no A2A agent card at {without_query(url)}")


def _endpoint_of(card: AgentCard, given: httpx2.URL) -> Endpoint | None:
    interfaces = [
        one for one in card.supported_interfaces or () if one.protocol_binding == "JSONRPC"
    ]
    in_1_0 = [one for one in interfaces if str(one.protocol_version).startswith("1")]
    named = (in_1_0 or interfaces)[0].url if interfaces else card.url
    if named is None:
        return None
    capabilities = card.capabilities or Capabilities()
    offered = [one.uri for one in capabilities.extensions or () if one.uri.startswith(_EXTENSION)]
    usable = (_EXTENSION + version for version in DIALECTS if _EXTENSION + version in offered)
    return Endpoint(
        url=str(_with_given_query(_on_given_host(given.join(named), given), given)),
        is_1_0=bool(in_1_0),
        streams=bool(capabilities.streaming),
        extension=next(usable, None),
        offered_extensions=offered,
    )


def _on_given_host(named: httpx2.URL, given: httpx2.URL) -> httpx2.URL:
    """Keep the card's URL on the operator's host, so that credentials go nowhere else."""
    is_same = named.host == given.host or {named.host, given.host} <= _LOOPBACK
    if is_same and named.scheme == given.scheme:
        return named.copy_with(host=given.host)
    return given.copy_with(path=named.path)


def _with_given_query(endpoint: httpx2.URL, given: httpx2.URL) -> httpx2.URL:
    """Add the operator's query, but only on its own origin, since it may hold a key."""
    if not (given.query and is_same_origin(endpoint, given)):
        return endpoint
    names = {pair.partition(b"=")[0] for pair in given.query.split(b"&")}
    own = [pair for pair in endpoint.query.split(b"&") if pair.partition(b"=")[0] not in names]
    return endpoint.copy_with(query=b"&".join(filter(None, [*own, given.query])))
