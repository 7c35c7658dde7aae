"""The table of transports, and connecting by it."""

import asyncio
import subprocess
import sys
from importlib import import_module
from inspect import signature

import pytest

from a2ui_htmx import AgentFailed
from a2ui_htmx.agents.remote import RemoteAgent
from a2ui_htmx.exceptions import BadSettings
from a2ui_htmx.tenants.settings import AgentSettings
from a2ui_htmx.transports import TRANSPORTS


def settings(transport):
    return AgentSettings.read(b'{"url": "http://127.0.0.1:1", "transport": "%s"}' % transport)


@pytest.mark.parametrize("name", TRANSPORTS)
def test_each_transport_offers_the_same_connect(name):
    connect = import_module(f"a2ui_htmx.agents.{name}").connect
    assert list(signature(connect).parameters) == ["settings", "http"]


def test_a_module_that_is_not_in_the_table_is_no_transport():
    with pytest.raises(BadSettings, match="transport: Input should be 'a2a', 'agui'"):
        settings(b"worker")


def test_a_missing_sdk_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "a2ui_htmx.agents.openai", None)
    with pytest.raises(AgentFailed, match=r"a2ui-htmx\[llm\]"):
        asyncio.run(RemoteAgent(settings(b"openai")).connect())


def test_no_sdk_is_imported_before_an_agent_needs_it():
    program = "import sys, a2ui_htmx.app, a2ui_htmx.agents.remote; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"ag_ui", "mcp", "openai"}.isdisjoint(loaded)
