"""An agent at a URL, which is called by the transport that is named or detected."""

import asyncio
from contextlib import suppress
from importlib import import_module

import httpx2

from ..exceptions import AgentFailed
from ..http_client import no_cookies
from ..tenants.settings import AgentSettings
from ..transports import TRANSPORTS
from .a2a.agent import A2aAgent
from .a2a.card import NoCard
from .http import TIMEOUT, request, without_query
from .transport_detection import detect_transport
from .turn import Agent, Turn

_PROBE_SECONDS = 30


class RemoteAgent:
    """An agent at a URL. It connects on first use, so a server starts even while it is down."""

    def __init__(self, settings: AgentSettings) -> None:
        self.settings = settings
        self.transport = settings.transport
        self._agent: Agent | None = None
        # A fresh connection each turn: on a reused one, a failure could not be told from a drop.
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=0)
        self._http = httpx2.AsyncClient(timeout=TIMEOUT, limits=limits, cookies=no_cookies())

    @property
    def warning(self) -> str | None:
        """What the operator should know about the connected agent."""
        return self._agent.endpoint.warning if isinstance(self._agent, A2aAgent) else None

    async def __call__(self, turn: Turn) -> None:
        await (await self.connect())(turn)

    async def connect(self) -> Agent:
        """Make the transport's agent, once. Raises `AgentFailed`, which says what is wrong."""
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
            problem = f"nothing answers at {without_query(url)} within {_PROBE_SECONDS} seconds"
            raise AgentFailed(problem, unreached=True) from error
        if status in (502, 503, 504):
            raise AgentFailed(f"{without_query(url)} answered HTTP {status}", unreached=True)

    async def _make(self) -> Agent:
        if self.transport is None and not self.settings.model:
            with suppress(NoCard):
                return await self._connect_by("a2a")
        return await self._connect_by(
            self.transport or await detect_transport(self.settings, self._http)
        )

    async def _connect_by(self, transport: str) -> Agent:
        try:
            # Importing an SDK takes half a second, in which the event loop has others to serve.
            module = await asyncio.to_thread(import_module, f".{transport}", __package__)
        except ImportError as error:
            if extra := TRANSPORTS[transport]:
                problem = f"this agent needs the extra a2ui-htmx[{extra}] installed"
                raise AgentFailed(problem) from error
            raise
        agent: Agent = await module.connect(self.settings, self._http)
        self.transport = transport
        return agent
