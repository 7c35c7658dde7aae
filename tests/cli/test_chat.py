import subprocess
import time

import pytest
from starlette.responses import Response

from a2ui_htmx.tenants.repository import FRESH_SECONDS

from ..support.agui import FINISHED, words
from ..support.server import COMMAND, command, free_port, visit_chat
from ..support.wire import wire


@pytest.mark.parametrize("flag", ["--model=m", "--transport=agui", "--transport=mcp"])
def test_the_chat_command_tries_an_agent_whose_transport_is_named(tmp_path, flag):
    line = [COMMAND, "chat", f"127.0.0.1:{free_port()}", flag, "--port=0"]
    done = subprocess.run(line, capture_output=True, text=True, cwd=tmp_path, timeout=30)
    assert "Cannot reach the agent: nothing answers at" in done.stderr


def test_two_chats_in_one_data_directory_keep_to_their_own_agents(tmp_path, agent):
    def chat_with(one):
        return command("chat", one.url, "--transport=agui", "--port=0", "--data-dir", tmp_path)

    with wire() as other, chat_with(agent) as first:
        agent.answers = [[words("A"), FINISHED]]
        other.answers = [[words("B"), FINISHED]]
        visit_chat(first.pool).say("private")
        with chat_with(other) as second:
            # A browser sends one host's cookies to all its ports.
            second.pool.cookies = first.pool.cookies
            time.sleep(FRESH_SECONDS)
            assert visit_chat(first.pool).say("again").transcript == ["private", "A", "again", "A"]
            assert visit_chat(second.pool).say("hi").transcript == ["hi", "B"]
    assert [one["content"] for body in other.bodies for one in body["messages"]] == ["hi"]


def test_the_chat_command_says_why_it_cannot_reach_an_agent(tmp_path, agent):
    def problem(url):
        done = subprocess.run([COMMAND, "chat", url], capture_output=True, text=True, cwd=tmp_path)
        assert done.returncode == 1
        assert "Traceback" not in done.stderr
        return done.stderr

    agent.answers = [Response(status_code=401), Response(status_code=404)]
    assert "check its credentials" in problem(agent.url)
    assert "check the path" in problem(agent.url)
    assert "nothing answers at http://127.0.0.1" in problem(f"127.0.0.1:{free_port()}")
    assert list(tmp_path.iterdir()) == []


def test_the_chat_command_denies_by_default_and_answers_only_to_local_names(tmp_path, agent):
    agent.card = {"url": agent.url}
    with command("chat", agent.url, "--port", 0, "--data-dir", tmp_path) as chat:
        assert "A2UI will not activate" in chat.banner
        assert "--allow-action" in chat.banner
        assert chat.http.get("/", headers={"Host": "rebound.example"}).status_code == 421
