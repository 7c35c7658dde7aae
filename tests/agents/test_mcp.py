import json
from contextlib import contextmanager

import pytest
from mcp import types
from mcp.server.mcpserver import Context, MCPServer

from ..support.a2ui import BASIC, button, component, screen
from ..support.server import serving


@contextmanager
def mcp_server(prefix, calls):
    server = MCPServer("test")

    @server.resource("a2ui://form", mime_type="application/a2ui+json")
    def form() -> str:
        return json.dumps(screen(button("go", {"n": 1}), component("x", "Nonsense")))

    @server.tool(name=f"{prefix}action")
    def action(name: str, context: dict, ctx: Context) -> types.CallToolResult:
        calls.append((name, context, ctx.request_context.meta["a2ui"]["clientCapabilities"]))
        return types.CallToolResult(content=[types.TextContent(type="text", text="Done.")])

    @server.tool(name=f"{prefix}error")
    def error(code: str, message: str) -> types.CallToolResult:
        calls.append(code)
        return types.CallToolResult(content=[])

    with serving(server.streamable_http_app()) as url:
        yield f"{url}/mcp"


@pytest.mark.parametrize("prefix", ["a2ui_", ""])
def test_a_starting_resource_opens_the_chat_and_actions_and_errors_call_their_tools(server, prefix):
    calls = []
    with mcp_server(prefix, calls) as url:
        session = server.tenant(agent={"url": url, "start": "a2ui://form"}).open()
        session.post({"press": session.settled().button("go")})
        assert session.settled().transcript[-1] == "Done."
    code, (name, context, capabilities) = calls
    assert code == "VALIDATION_FAILED"
    assert name == "go"
    assert context == {"n": 1}
    assert BASIC in capabilities["v0.9"]["supportedCatalogIds"]


def test_a_start_that_is_not_there_is_named_in_the_log(server, caplog):
    with mcp_server("", []) as url:
        assert (
            "failed"
            in server.tenant(agent={"url": url, "start": "nope"}).open().settled().transcript[0]
        )
    assert "set 'start' to" in caplog.text


def test_a_server_is_found_behind_the_redirect_of_a_trailing_slash(server):
    with mcp_server("", []) as url:
        session = server.tenant(agent={"url": f"{url}/", "start": "a2ui://form"}).open()
        assert session.settled().button("go")
