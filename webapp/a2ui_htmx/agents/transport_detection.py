"""Tells which transport a URL speaks, once it is known to have no A2A card."""

import httpx2

from ..exceptions import AgentFailed
from ..tenants.settings import AgentSettings
from .http import is_event_stream, read_body, request, without_query


async def detect_transport(settings: AgentSettings, http: httpx2.AsyncClient) -> str:
    """Tell the transport by how the URL refuses an empty request, which starts nothing."""
    url = str(settings.url)
    has_model_path = url.rstrip("/").endswith(("/v1", "/chat/completions"))
    if settings.model or settings.api_key or has_model_path:
        return "openai"
    accept = {"Accept": "application/json, text/event-stream", **settings.headers}
    async with request(http, "POST", url, accept, {}) as response:
        status = response.status_code
        body = b"" if response.is_success else await read_body(response)
    if b"jsonrpc" in body:
        return "mcp"
    if status in (401, 403):
        raise AgentFailed(f"{without_query(url)} answered HTTP {status}; check its credentials")
    if status in (400, 422, 500) or is_event_stream(response.headers):
        return "agui"
    raise AgentFailed(
        f"{without_query(url)} has no A2A card, and answered HTTP {status} where MCP or"
        " AG-UI would not; check the path, or name the transport"
    )
