import subprocess
import time

import pytest

from a2ui_htmx.tenants.repository import FRESH_SECONDS

from ..agents.test_agui import FINISHED, words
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
        agent.answers, other.answers = [[words("A"), FINISHED]], [[words("B"), FINISHED]]
        visit_chat(first.pool).say("private")
        with chat_with(other) as second:
            # A browser sends one host's cookies to all its ports.
            second.pool.cookies = first.pool.cookies
            time.sleep(FRESH_SECONDS)
            assert visit_chat(first.pool).say("again").transcript == ["private", "A", "again", "A"]
            assert visit_chat(second.pool).say("hi").transcript == ["hi", "B"]
    assert [one["content"] for body in other.bodies for one in body["messages"]] == ["hi"]
