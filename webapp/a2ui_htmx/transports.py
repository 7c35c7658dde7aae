"""The transports by which this server can call an agent.

Each is the module of its name in `agents/`, which is imported on first use and offers
`async def connect(settings: AgentSettings, http: httpx2.AsyncClient) -> Agent`.
"""

from typing import TYPE_CHECKING, Literal

TRANSPORTS: dict[str, str | None] = {
    "a2a": None,
    "agui": None,
    "mcp": "mcp",
    "openai": "llm",
}
"""Each transport's name, and the extra that installs its SDK if it needs one."""

if TYPE_CHECKING:
    TransportName = str
else:
    TransportName = Literal[*TRANSPORTS]
