"""A form's round trip with each example agent, built on the real libraries."""

import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from ..support.server import API_KEY, command, free_port

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples/agents"


def python_of(environment):
    python = ROOT / ".venv" / environment / "bin/python" if environment else Path(sys.executable)
    assert python.exists(), "run `make test`, which installs the agents' SDKs"
    return python


def ask(page):
    page.get_by_role("textbox", name="Message").fill("A table, please")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Name")).to_be_visible(timeout=20_000)
    expect(page.get_by_text("Working…")).to_be_hidden()
    remarks = page.locator(".a2-remark .a2-text")
    expect(remarks).to_have_text(["A table, please", "Who is the table for?"])


def book(page):
    page.get_by_label("Name").fill("Ada")
    page.get_by_label("Guests").fill("4")
    page.get_by_role("button", name="Book").click()
    expect(page.locator(".a2-surface")).to_have_text("Booked for Ada, party of 4.")
    expect(page.locator(".a2-status button")).to_have_count(0)


@pytest.mark.parametrize(
    ("environment", "program", "transport"),
    [
        ("a2a-0.3", "a2a_0_3.py", "a2a"),
        ("a2a-0.3", "a2a_0_3.py blocking", "a2a"),
        ("a2a-0.3", "adk.py", "a2a"),
        ("a2a-0.3", "adk.py tokens", "a2a"),
        ("a2a-1", "a2a_1_0.py", "a2a"),
        ("a2a-1", "a2a_1_0.py blocking", "a2a"),
        ("a2a-1", "a2a_1_0.py 0.3", "a2a"),
        (None, "agui.py", "agui"),
        (None, "mcp_server.py", "mcp"),
        (None, "model.py", "openai"),
    ],
)
def test_the_chat_command_finds_the_transport(tmp_path, visit, environment, program, transport):
    name, *modes = program.split()
    options = ["--port", 0, "--data-dir", tmp_path, "--allow-action", "book"]
    with (
        command(EXAMPLES / name, free_port(), *modes, program=python_of(environment)) as agent,
        command("chat", agent.home, *options) as chat,
    ):
        assert f"The agent speaks {transport}." in chat.banner
        page = visit(chat.url)
        ask(page)
        book(page)
        page.goto(chat.url)
        expect(page.locator(".a2-remark")).to_have_count(2)


def test_the_product_runs_beside_the_agent_sdks():
    with command("demo", "--port", 0, program=python_of("a2a-0.3").with_name("a2ui-htmx")) as demo:
        assert "Osteria" in demo.http.get("/", follow_redirects=True).text


def test_an_agent_in_the_hosts_own_app(tmp_path, visit):
    program = EXAMPLES / "in_process.py"
    with command(program, free_port(), program=sys.executable, cwd=tmp_path) as app:
        page = visit(app.home, http_credentials={"username": "ada", "password": ""})
        ask(page)
        page.get_by_label("Guests").fill("7")
        page.get_by_role("button", name="Book").click()
        expect(page.get_by_role("alert")).to_contain_text("You are not allowed")
        book(page)


@pytest.mark.parametrize("program", ["http_client.py", "websocket_client.py"])
def test_an_agent_that_connects_to_the_server(server, visit, program):
    line = [sys.executable, EXAMPLES / program, server.url, API_KEY]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as agent:
        try:
            book(visit(agent.stdout.readline().strip()))
        finally:
            agent.terminate()
