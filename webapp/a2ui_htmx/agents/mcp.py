"""MCP, through the official SDK. It has no chat entry, so a starting tool or resource is set."""

from functools import partial
from typing import Any

import httpx2
import msgspec
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client

from ..exceptions import AgentFailed
from ..protocol import versions
from ..protocol.diagnostics import invalid
from ..protocol.limits import Limits
from ..protocol.values import Json
from ..protocol.weight import decode_within
from ..tenants.settings import AgentSettings
from .http import TIMEOUT, UNCOMPRESSED, limit_answer, without_query
from .turn import Agent, Turn

_ACTION_TOOLS = ("a2ui_action", "action")
_ERROR_TOOLS = ("a2ui_error", "error")


async def connect(settings: AgentSettings, http: httpx2.AsyncClient) -> Agent:
    return partial(_answer, settings)


async def _answer(settings: AgentSettings, turn: Turn) -> None:
    """Open a connection for this turn alone, with its own HTTP client for the SDK to use."""
    url = str(settings.url)
    is_connected = False

    async def limit(response: httpx2.Response) -> None:
        limit_answer(response, turn.limits)

    try:
        async with httpx2.AsyncClient(
            headers={**UNCOMPRESSED, **settings.headers},
            timeout=TIMEOUT,
            event_hooks={"response": [limit]},
        ) as http:
            transport = streamable_http_client(
                url, http_client=http, max_sse_event_size=turn.limits.message_bytes
            )
            # A server's schema for its result could take any time to check.
            async with Client(transport, validate_tool_results=False) as client:
                tools = await _tools_of(client)
                is_connected = True
                failure = await _Connection(client, tools, turn).answer(settings.start)
    except* (httpx2.HTTPError, MCPError) as errors:
        problem = f"MCP at {without_query(url)} failed: {_first(errors)!r}"
        raise AgentFailed(problem, unreached=not is_connected) from errors
    # Raised out here, since the SDK wraps whatever passes through it.
    if failure:
        raise AgentFailed(failure)


class _Connection:
    def __init__(self, client: Client, tools: dict[str, types.Tool], turn: Turn) -> None:
        self._client = client
        self._tools = tools
        self._turn = turn
        self._meta: Any = {"a2ui": {"clientCapabilities": turn.capabilities, **turn.metadata}}

    async def answer(self, start: str | None) -> str | None:
        """Call this turn's tool, or read its resource. Returns what went wrong, if anything."""
        turn = self._turn
        if turn.message or turn.errors:
            names = _ACTION_TOOLS if turn.message else _ERROR_TOOLS
            tool = next((self._tools[name] for name in names if name in self._tools), None)
            if tool is None:
                return None if turn.errors else f"the server has no tool called {names[0]}"
            return await self._call(tool, turn.event or dict(turn.errors[0]["error"]))
        start = start or await self._only_start()
        if start in self._tools:
            tool = self._tools[start]
            return await self._call(tool, _text_as_argument(tool, turn.text))
        if start and "://" in start:
            await self._read(start)
            return None
        return f"set 'start' to a resource's URI or one of the tools: {', '.join(self._tools)}"

    async def _only_start(self) -> str | None:
        """The tool or resource to start with, if the server has exactly one."""
        starts = [name for name in self._tools if name not in (*_ACTION_TOOLS, *_ERROR_TOOLS)]
        if not starts and self._client.server_capabilities.resources:
            listed = (await self._client.list_resources()).resources
            starts = [str(one.uri) for one in listed if one.mime_type in versions.MEDIA_TYPES]
        return starts[0] if len(starts) == 1 else None

    async def _call(self, tool: types.Tool, arguments: dict[str, Json]) -> str | None:
        if declared := tool.input_schema.get("properties"):
            arguments = {name: value for name, value in arguments.items() if name in declared}
        result = await self._client.call_tool(tool.name, arguments, meta=self._meta)
        if result.is_error:
            return f"the tool {tool.name} reported an error"
        template = _template_of(result.meta) or _template_of(tool.meta)
        limits = self._turn.limits
        a2ui = [_a2ui_in(getattr(block, "resource", None), limits) for block in result.content]
        sent = (message for messages in a2ui for message in messages)
        if template and not any(isinstance(one, dict) and "createSurface" in one for one in sent):
            await self._read(template)
        for block, messages in zip(result.content, a2ui, strict=True):
            if isinstance(block, types.TextContent):
                await self._turn.say(block.text)
                await self._turn.pause()
            elif messages:
                await self._turn.send(*messages)
        return None

    async def _read(self, uri: str) -> None:
        for content in (await self._client.read_resource(uri, meta=self._meta)).contents:
            await self._turn.send(*_a2ui_in(content, self._turn.limits))


async def _tools_of(client: Client) -> dict[str, types.Tool]:
    tools: dict[str, types.Tool] = {}
    cursor = None
    while client.server_capabilities.tools:
        page = await client.list_tools(cursor=cursor)
        tools |= {tool.name: tool for tool in page.tools}
        if not (cursor := page.next_cursor):
            break
    return tools


def _text_as_argument(tool: types.Tool, text: str | None) -> dict[str, Json]:
    """What was typed goes to the tool's first text parameter, a required one if it has any."""
    properties = tool.input_schema.get("properties", {})
    names = [*tool.input_schema.get("required", ()), *properties]
    name = next((name for name in names if properties.get(name, {}).get("type") == "string"), None)
    return {name: text} if name and text else {}


def _template_of(meta: Json) -> str | None:
    match meta:
        case {"ui": {"resourceUri": str(uri)}}:
            return uri
    return None


def _a2ui_in(resource: object, limits: Limits) -> list[Json]:
    if (
        not isinstance(resource, types.TextResourceContents)
        or resource.mime_type not in versions.MEDIA_TYPES
    ):
        return []
    try:
        document = decode_within(resource.text.encode(), limits)
    except (msgspec.DecodeError, RecursionError) as error:
        return [invalid((), f"The resource {resource.uri} cannot be read ({error}).")]
    return document if isinstance(document, list) else [document]


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
