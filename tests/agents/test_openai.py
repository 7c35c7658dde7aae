import json

import pytest
from starlette.responses import JSONResponse

from ..support.a2ui import component, screen, text
from ..support.server import eventually


def tokens(answer, finish="stop"):
    deltas = [{"delta": {"content": answer[at : at + 6]}} for at in range(0, len(answer), 6)]
    return [{"choices": [choice]} for choice in [*deltas, {"delta": {}, "finish_reason": finish}]]


def written(*children):
    return f"```json\n{json.dumps(screen(*children))}\n```"


@pytest.fixture
def chat(server, agent):
    def chat(*answers, **settings):
        agent.answers = list(answers)
        return server.tenant(agent={"url": f"{agent.url}/v1", "model": "m", **settings}).open(
            actions=["book"]
        )

    return chat


def test_the_prompt_comes_from_the_catalog_and_the_surface_paints_as_it_streams(
    chat, agent, monkeypatch
):
    def look():
        eventually(lambda: session.page().transcript == ["hi", "Look.", "first"])

    monkeypatch.setenv("OPENAI_API_KEY", "the operator's own")
    answer = tokens("Look." + written(text("a", "first"), text("b", "second " * 9)))
    session = chat([*answer[:-6], look, *answer[-6:]], instructions="Be brief.")
    assert session.say("hi").transcript[2].startswith("firstsecond")
    system = agent.bodies[0]["messages"][0]["content"]
    assert "Be brief." in system
    assert "DateTimeInput" in system
    assert "reach you: book" in system
    assert agent.headers[0]["authorization"] == "Bearer none"


@pytest.mark.parametrize(
    ("wrong", "told"),
    [
        (tokens(written(component("a", "Txet"))), "Did you mean 'Text'"),
        (tokens(written(text("a", "cut"))[:-20]), "cannot be read"),
        (tokens(written(component("a", "Card", child="absent"))), "'absent' is needed"),
    ],
)
def test_a_wrong_answer_goes_back_with_its_errors(chat, agent, wrong, told):
    assert chat(wrong, tokens(written(text("a", "right")))).say("hi").transcript == ["hi", "right"]
    assert [one["role"] for one in agent.bodies[1]["messages"]] == [
        "system",
        "user",
        "assistant",
        "user",
    ]
    assert told in agent.bodies[1]["messages"][-1]["content"]


def test_a_model_that_stays_wrong_is_asked_only_twice_more(chat, agent):
    page = chat(tokens(written(component("a", "Txet")))).say("hi")
    assert len(agent.bodies) == 3
    assert page.transcript[-1] == "Part of the answer could not be shown."


def test_an_overloaded_model_is_tried_again(chat):
    assert chat(JSONResponse({}, 500), tokens("Now.")).say("hi").transcript == ["hi", "Now."]


def test_a_refused_key_stays_out_of_the_log_and_the_api(chat, server, caplog):
    refusal = JSONResponse({"error": {"message": "Incorrect key sk-abcdef123"}}, 401)
    page = chat(refusal, apiKey="sk-abcdef123").say("hi")
    assert "failed" in page.transcript[-1]
    assert "Incorrect key [hidden]" in caplog.text
    names = server.admin.get("/api/tenants").json()["tenants"]
    assert all("sk-abc" not in server.admin.get(f"/api/tenants/{name}").text for name in names)


@pytest.mark.parametrize("finish", ["length", "content_filter"])
def test_an_answer_that_is_cut_short_is_a_failure_that_the_next_turn_remembers(chat, agent, finish):
    session = chat(tokens("You owe 1", finish), tokens("00."))
    _, shown, status = session.say("hi").transcript
    assert shown == "You owe 1"
    assert "failed before it finished" in status
    session.say("Go on")
    sent = agent.bodies[-1]["messages"][1:]
    assert [one["content"] for one in sent] == ["hi", "You owe 1", "Go on"]


def test_a_model_is_sent_only_the_last_sixty_messages_of_earlier_turns(chat, agent):
    session = chat(tokens("Yes."))
    for number in range(32):
        session.say(str(number))
    _system, *earlier, latest = agent.bodies[-1]["messages"]
    assert [one["content"] for one in earlier[::2]] == [str(number) for number in range(1, 31)]
    assert latest["content"] == "31"


def test_the_urls_query_goes_with_each_call(chat, agent):
    chat(tokens("Yes."), url=f"{agent.url}/v1?api-version=1").say("hi")
    assert agent.urls == [f"{agent.url}/v1/chat/completions?api-version=1"]


def test_an_emoji_may_be_split_between_tokens(chat, agent):
    session = chat(tokens("Hello\ud83d\ude00 you"))
    assert session.say("hi").transcript == ["hi", "Hello😀 you"]
    session.say("again")
    assert agent.bodies[-1]["messages"][2]["content"] == "Hello😀 you"
