"""An MCP server. It needs mcp. Its tool returns data only, and names the template for it."""

import json

from mcp import types
from mcp.server.mcpserver import MCPServer

import script

MEDIA_TYPE = "application/a2ui+json"

server = MCPServer("Booking")


def embedded(messages):
    resource = types.TextResourceContents(
        uri="a2ui://booking/update", mime_type=MEDIA_TYPE, text=json.dumps(messages)
    )
    return types.EmbeddedResource(type="resource", resource=resource)


@server.resource("a2ui://booking", mime_type=MEDIA_TYPE)
def template() -> str:
    return json.dumps(script.FORM[:2])


@server.tool(meta={"ui": {"resourceUri": "a2ui://booking"}})
def find_table(wish: str) -> types.CallToolResult:
    question = types.TextContent(type="text", text=script.QUESTION)
    return types.CallToolResult(content=[question, embedded(script.FORM[2:])])


@server.tool()
def a2ui_action(name: str, context: dict) -> types.CallToolResult:
    return types.CallToolResult(content=[embedded(script.confirmation(context))])


script.serve(server.streamable_http_app(), "/mcp")
