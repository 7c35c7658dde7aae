"""Items are updated in their place, and a long conversation costs what a short one does."""

import asyncio
import sys
import threading

from a2ui_htmx.conversation.items import NoticeItem, TextItem
from a2ui_htmx.conversation.timeline import PutItem
from a2ui_htmx.protocol.limits import Limits
from a2ui_htmx.sessions import delivery_queue
from a2ui_htmx.sessions.actions import Post, take_post
from a2ui_htmx.sessions.ingest import receive
from a2ui_htmx.sessions.turns import Turns

from ..support.a2ui import bind, button, create, data, field, screen, text
from ..support.follower import Follower
from ..support.local import Local, Page
from ..support.server import eventually, reopened, running


def test_a_message_sent_during_an_answer_goes_after_all_of_it(tmp_path):
    interrupted = threading.Event()

    async def agent(turn):
        if turn.text != "first":
            await turn.say(f"To {turn.text}")
            return
        await turn.say("```\nhalf a wo")
        await asyncio.to_thread(interrupted.wait, 10)
        await turn.say("rd\n```")
        await turn.send(*screen(text("t", "A surface")))
        await turn.say("The end")

    expected = ["first", "half a word", "A surface", "The end"]
    expected += ["second", "To second", "third", "To third"]
    with running(tmp_path, agent=agent) as server:
        session = server.open()
        with Follower(session, [server.url]) as follower:
            session.post({"chat": "say", "say": "first"})
            eventually(lambda: "half a wo" in follower.html)
            for message in ("second", "third"):
                session.post({"chat": "say", "say": message})
            eventually(lambda: "third" in follower.html)
            interrupted.set()
            page = session.settled()
            assert page.transcript == expected
            assert page.one("pre code").text() == "half a word\n"
            eventually(lambda: follower.html == session.surfaces())
    with running(tmp_path, agent=agent) as server:
        assert reopened(server, session).page().transcript == expected


def test_an_update_to_a_surface_does_not_cut_the_text_in_two(tmp_path):
    async def agent(turn):
        await turn.send(*screen(text("t", bind("/n"))))
        await turn.say("One sen")
        await turn.send(data("/n", "updated"))
        await turn.say("tence")

    with running(tmp_path, agent=agent) as server:
        assert server.open().say("go").transcript == ["go", "updated", "One sentence"]


def test_text_is_not_said_twice_when_its_flush_is_cancelled(tmp_path, monkeypatch):
    async def agent(turn):
        committed, append = asyncio.Event(), Turns.append_text

        async def slow_to_return(*arguments):
            parsed = await append(*arguments)
            committed.set()
            await asyncio.sleep(0.01)
            return parsed

        await turn.say("Once.")
        await turn.flush()
        monkeypatch.setattr(Turns, "append_text", slow_to_return)
        await turn.say(" Only.")
        flushing = asyncio.create_task(turn.flush())
        await committed.wait()
        flushing.cancel()

    with running(tmp_path, agent=agent) as server:
        assert server.open().say("go").transcript == ["go", "Once. Only."]


def test_an_earlier_item_is_updated_in_place(tmp_path):
    async def agent(turn):
        item_id = await turn.put_item(NoticeItem("working"))
        await turn.say("Later")
        await turn.put_item(NoticeItem("stopped", id=item_id))
        await turn.say(" text")

    with running(tmp_path, agent=agent) as server:
        assert server.open().say("go").transcript == ["go", "Stopped", "Later text"]


def test_the_limit_on_surfaces_is_for_each_turn(tmp_path):
    refused = []

    async def agent(turn):
        for number in range(int(turn.text or 0)):
            report = await turn.send(*screen(text("t", "shown"), surface=f"{turn.id}-{number}"))
            refused.extend(one["error"]["message"] for one in report.errors[:1])

    with running(tmp_path, agent=agent, limits=Limits(surfaces=2)) as server:
        session = server.open()
        for count in "212":
            session.say(count)
        assert refused == []
        assert session.say("3").transcript.count("shown") == 7
        assert refused == ["The turn has too many surfaces: the limit 'surfaces' is 2."]
        assert session.send(create("a"), create("b"), create("c"))["accepted"] == 2


def take_turn(local, number):
    """A message, a form in answer, typing in it, a press, and the answer to that."""
    session, patches = local.session, []

    def commit():
        local.commit()
        patches.append(local.patch)
        return session.weight, session.compact()

    take_post(session, Post(command="say", text="Hello", token=f"say-{number}"))
    commit()
    form = screen(field("f", "/f"), button("go", {"f": bind("/f")}), surface=f"s{number}")
    session.apply(PutItem(TextItem("agent", "Here is a *form*.")))
    assert receive(session, form, connected=True).errors == []
    delivery_queue.finish(session, session.deliveries.queue[0], [])
    commit()
    shown = Page(patches[-1])
    assert local.post({shown.field(): ["typed"]}, press=shown.button("go")).action == "go"
    delivery_queue.finish(session, session.deliveries.queue[0], [])
    commit()
    return sum(map(len, patches))


def test_turn_1000_costs_what_turn_10_does():
    local, costs = Local(connected=True, chat=True), {}
    for number in range(1, 1001):
        calls = []
        sys.setprofile((lambda *_, calls=calls: calls.append(1)) if number in (10, 1000) else None)
        try:
            sent = take_turn(local, number)
        finally:
            sys.setprofile(None)
        costs[number] = (len(calls), sent)
    assert len(local.page.all(".a2-surface")) == 1000
    for early, late in zip(costs[10], costs[1000], strict=True):
        assert late < 1.1 * early
