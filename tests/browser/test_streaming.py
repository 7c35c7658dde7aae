"""A real page follows streamed text by patching its end."""

import random

import pytest
from playwright.sync_api import expect

from ..support.markdown import SHAPES, growing, long_answer, random_markdown
from ..support.server import running

RNG = random.Random(1)
ANSWERS = [
    "".join(long_answer(shape, 300) + "\n\n" for shape in SHAPES),
    *(random_markdown(RNG, 120) for _ in range(3)),
]
SHOWN = "document.getElementById('surfaces').innerHTML"


async def agent(turn):
    said = ""
    for text in growing(random.Random(2), ANSWERS[int(turn.text)]):
        await turn.say(text[len(said) :])
        await turn.flush()
        said = text
    await turn.pause()
    await turn.say("That is all.")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running(tmp_path_factory.mktemp("streaming"), agent=agent) as server:
        yield server


@pytest.mark.parametrize("number", range(len(ANSWERS)))
def test_the_page_ends_up_as_a_fresh_one_with_no_reconnection(server, visit, number):
    session = server.open()
    page, requests = visit(session.url), []
    page.on("request", lambda request: requests.append(request.url))
    session.say(str(number))
    expect(page.get_by_text("That is all.")).to_be_visible()
    expect(page.locator(".a2-dots")).to_have_count(0)
    assert page.evaluate(SHOWN) == visit(session.url).evaluate(SHOWN)
    assert requests == []
