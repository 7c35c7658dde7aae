"""A transport's history is derived from the timeline, which holds each text once."""

import msgspec

from a2ui_htmx.conversation.history import History
from a2ui_htmx.conversation.items import HistoryItem, TextItem
from a2ui_htmx.conversation.timeline import PutItem, Timeline
from a2ui_htmx.protocol.limits import Limits


def said(role, content):
    return {"role": role, "content": content}


def keep(timeline, history, added, texts=()):
    """Add a turn's texts and messages, and return the changes that the messages took."""
    for text in texts:
        timeline.apply(PutItem(TextItem("agent", text)))
    own = list(timeline.of_kind(TextItem))[-len(texts) :] if texts else []
    changes = list(history.changes(timeline, history.messages(timeline) + added, own))
    for change in changes:
        timeline.apply(change)
    return changes


def test_a_text_is_stored_once_and_comes_back_exactly():
    timeline = Timeline([], 0, Limits())
    messages = [
        said("assistant", '\nBefore <a2ui-json>{"x": 1}</a2ui-json> after'),
        {"role": "assistant", "toolCalls": [{"id": "c"}], "unknown": None},
        said("tool", ""),
    ]
    keep(timeline, History("1"), messages, ["Before ", "after"])
    assert History("2").messages(timeline) == messages
    assert msgspec.json.encode(list(timeline)).count(b"Before") == 1


def test_a_turn_writes_only_its_own_messages():
    timeline = Timeline([], 0, Limits())
    for turn in "123":
        changes = keep(timeline, History(turn), [said("user", turn)])
        assert changes == [PutItem(HistoryItem(turn, said("user", ""), [turn]))]


def test_a_retry_neither_sees_nor_keeps_the_attempt_before():
    timeline = Timeline([], 0, Limits())
    keep(timeline, History("1"), [said("user", "a")])
    keep(timeline, History("2"), [said("user", "b"), said("assistant", "half")])
    assert History("2").messages(timeline) == [said("user", "a")]
    keep(timeline, History("2"), [said("user", "b")])
    assert History("3").messages(timeline) == [said("user", "a"), said("user", "b")]


def test_messages_before_the_last_few_are_dropped():
    timeline = Timeline([], 0, Limits())
    for turn in "12345":
        keep(timeline, History(turn, last=2), [said("user", turn)])
    assert [one["content"] for one in History("6").messages(timeline)] == list("345")


def test_an_agent_may_rewrite_earlier_messages():
    timeline = Timeline([], 0, Limits())
    keep(timeline, History("1"), [said("user", "a"), said("assistant", "long")])
    rewritten = [said("user", "a"), said("system", "a summary"), said("user", "b")]
    for change in History("2").changes(timeline, rewritten, []):
        timeline.apply(change)
    assert History("3").messages(timeline) == rewritten
    assert History("2").messages(timeline) == rewritten[:2]
