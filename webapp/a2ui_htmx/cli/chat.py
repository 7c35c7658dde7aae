"""The `chat` command: a chat page for the agent at a URL."""

import hashlib
import json
import re
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from ..transports import TRANSPORTS
from . import options

if TYPE_CHECKING:
    from ..tenants.settings import AgentSettings

_CREDENTIAL = re.compile("auth|key|token|secret|password|cookie", re.IGNORECASE)


class _Lines(click.types.StringParamType):
    envvar_list_splitter = "\n"


def _headers(_: click.Context, __: click.Parameter, lines: tuple[str, ...]) -> dict[str, str]:
    if any(":" not in line for line in lines):
        raise click.BadParameter("write it as 'Name: value'")
    return {name.strip(): value.strip() for name, value in (line.split(":", 1) for line in lines)}


def _tenant_name(agent: "AgentSettings", transport: str | None) -> str:
    """Name a tenant for this agent, since several chats may share a data directory.

    A header may choose the agent too. Credentials are left out, so a chat outlives its key.
    """
    routing = sorted((k.lower(), v) for k, v in agent.headers.items() if not _CREDENTIAL.search(k))
    identity = json.dumps([str(agent.url), transport, agent.model, agent.start, routing])
    return f"chat-{hashlib.sha256(identity.encode()).hexdigest()[:16]}"


@click.command(context_settings={"auto_envvar_prefix": "A2UI"})
@click.argument("url")
@options.host
@options.port
@options.data_dir
@options.public_url
@click.option(
    "--allow-action", multiple=True, metavar="GLOB", help="Let these actions reach the agent."
)
@click.option("--media-host", multiple=True, metavar="HOST", help="Let media load from this host.")
@click.option("--transport", type=click.Choice(list(TRANSPORTS)), help="Skip detection.")
@click.option(
    "--header",
    multiple=True,
    type=_Lines(),
    callback=_headers,
    help="'Name: value', sent to the agent.",
)
@click.option("--opening", help="A prompt to send when a chat begins.")
@click.option("--start", help="For MCP: the tool or resource URI to begin with.")
@click.option("--model", help="For a model: its name.")
@click.option("--model-key", help="For a model: its API key.")
@click.option("--capabilities", type=click.Choice(["merged", "versioned", "bare"]), help="For A2A.")
def chat(
    url: str, allow_action: tuple[str, ...], media_host: tuple[str, ...], **given: Any
) -> None:
    """Chat in a browser with the A2A, AG-UI or MCP agent, or the model, at URL."""
    import asyncio

    from ..agents.remote import RemoteAgent
    from ..app import create_app
    from ..exceptions import AgentFailed
    from ..sessions.service import ChatGrants
    from ..tenants.settings import TenantSettings
    from ..web.auth.origins import LOOPBACK
    from ..web.services import ChatConfig
    from .bootstrap import plain_errors, read_settings, with_tenants
    from .runner import run

    keys = {"header": "headers", "model_key": "apiKey"}
    names = ("transport", "header", "opening", "start", "model", "model_key", "capabilities")
    agent = {keys.get(name, name): value for name in names if (value := given.pop(name))}
    agent["url"] = url if "://" in url else f"http://{url}"
    wanted = {"agent": agent, "actions": allow_action, "mediaHosts": media_host}
    with plain_errors():
        tenant = TenantSettings.read(json.dumps(wanted).encode())
    assert tenant.agent
    remote = RemoteAgent(tenant.agent)
    try:
        asyncio.run(remote.probe())
    except AgentFailed as failure:
        raise click.ClickException(f"Cannot reach the agent: {failure}.") from failure
    click.echo(f"The agent speaks {remote.transport}. {remote.warning or ''}".strip())
    if not allow_action:
        click.echo("No action is allowed yet; add --allow-action NAME, or '*' for all.")

    settings = read_settings(given)
    name = _tenant_name(tenant.agent, remote.transport)
    with_tenants(settings, lambda tenants: tenants.put(name, tenant))
    is_local = settings.host in LOOPBACK and not settings.public_url
    config = ChatConfig(
        ChatGrants(name), host_names=LOOPBACK if is_local else (), is_exclusive=True
    )
    run(partial(create_app, show_key=None, chat=config), settings)
