"""Finds out what an agent's URL speaks, and makes the agent for it."""

import asyncio
from typing import Literal

import httpx2

from ..exceptions import AgentFailed
from ..http_client import no_cookies
from ..tenants.settings import AgentSettings
from .a2a.agent import A2aAgent
from .a2a.card import find_card
from .agui.agent import AguiAgent
from .http import TIMEOUT, place_of, read, request
from .turn import Agent, Turn

_PROBE_SECONDS = 30


class RemoteAgent:
    """Connects on first use, so that a server starts even while an agent is down."""

    def __init__(self, settings: AgentSettings) -> None:
        self.settings = settings
        self.transport = settings.transport
        self.warning: str | None = None
        self._agent: Agent | None = None
        # A fresh connection each turn: on a reused one, a failure could not be told from a drop.
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=0)
        self._http = httpx2.AsyncClient(timeout=TIMEOUT, limits=limits, cookies=no_cookies())

    async def __call__(self, turn: Turn) -> None:
        await (await self.connect())(turn)

    async def connect(self) -> Agent:
        """Raises `AgentFailed`, which says what is wrong."""
        if self._agent is None:
            try:
                self._agent = await self._make()
            except AgentFailed as failure:
                # No turn has been sent yet, whatever went wrong.
                raise AgentFailed(str(failure), unreached=True) from failure
        return self._agent

    async def probe(self) -> None:
        """Connect, and see that something answers: a named transport connects without a call."""
        url = str(self.settings.url)
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                await self.connect()
                if self.transport == "a2a":
                    return  # Its card has answered.
                async with request(self._http, "OPTIONS", url, self.settings.headers) as response:
                    status = response.status_code
        except TimeoutError as error:
            problem = f"nothing answers at {place_of(url)} within {_PROBE_SECONDS} seconds"
            raise AgentFailed(problem, unreached=True) from error
        if status in (502, 503, 504):
            raise AgentFailed(f"{place_of(url)} answered HTTP {status}", unreached=True)

    async def _make(self) -> Agent:
        settings, http = self.settings, self._http
        if settings.model and self.transport is None:
            self.transport = "openai"
        if self.transport in (None, "a2a"):
            if card := await find_card(http, str(settings.url), settings.headers):
                self.transport, self.warning = "a2a", card.problem
                return A2aAgent(settings, http, card)
            if self.transport:
                raise AgentFailed(f"there is no A2A agent card at {place_of(str(settings.url))}")
        self.transport = self.transport or await self._detect()
        if self.transport == "agui":
            return AguiAgent(settings, http)
        # Importing an SDK takes half a second, in which the event loop has others to serve.
        return await asyncio.to_thread(self._make_with_sdk)

    def _make_with_sdk(self) -> Agent:
        try:
            if self.transport == "mcp":
                from .mcp import McpAgent

                return McpAgent(self.settings)
            from .openai import ModelAgent
        except ImportError as error:
            extra = "mcp" if self.transport == "mcp" else "llm"
            raise AgentFailed(f"this agent needs the extra a2ui-htmx[{extra}] installed") from error
        return ModelAgent(self.settings, self._http)

    async def _detect(self) -> Literal["agui", "mcp", "openai"]:
        """By how it refuses an empty request, which starts nothing."""
        url, headers = str(self.settings.url), self.settings.headers
        if self.settings.api_key or url.rstrip("/").endswith(("/v1", "/chat/completions")):
            return "openai"
        accept = {"Accept": "application/json, text/event-stream", **headers}
        async with request(self._http, "POST", url, accept, {}) as response:
            status = response.status_code
            body = b"" if response.is_success else await read(response)
        if b"jsonrpc" in body:
            return "mcp"
        if status in (401, 403):
            raise AgentFailed(f"{place_of(url)} answered HTTP {status}; check its credentials")
        if status in (400, 422, 500) or "text/event-stream" in response.headers.get(
            "content-type", ""
        ):
            return "agui"
        raise AgentFailed(
            f"{place_of(url)} has no A2A card, and answered HTTP {status} where MCP or AG-UI would"
            " not; check the path, or name the transport"
        )
