"""The messages that a model or an AG-UI agent is sent each turn, derived from the timeline."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from ..checkpoints import checkpoint
from ..protocol.values import Json
from .items import HistoryItem, TextItem
from .timeline import PutItem, RemoveItems, Timeline, TimelineChange


@dataclass(slots=True)
class History:
    """The history as one turn sees it: without what an earlier attempt at that turn added."""

    turn: str
    last: int | None = None
    """How many messages are kept, if not all."""

    def messages(self, timeline: Timeline) -> list[Json]:
        return [_message_of(item, timeline) for item in self._items(timeline)]

    def changes(
        self, timeline: Timeline, messages: list[Json], text_ids: list[int]
    ) -> Iterator[TimelineChange]:
        """The changes that make `messages` the history. `text_ids` are this turn's text items."""
        loaded, kept = self._items(timeline), set()
        for item, message in zip(loaded, messages, strict=False):
            if _message_of(item, timeline) != message:
                break
            kept.add(item.id)
        if dropped := timeline.of_kind(HistoryItem).keys() - kept:
            yield RemoveItems(sorted(dropped))
        texts = deque(timeline.of_kind(TextItem)[one] for one in text_ids)
        for position, message in enumerate(messages[len(kept) :], len(kept)):
            # One that replaces an earlier turn's must stay if this turn is tried again.
            turn = self.turn if position >= len(loaded) else ""
            if isinstance(content := message.get("content"), str):
                item = HistoryItem(turn, message | {"content": ""}, _pieces(content, texts))
            else:
                item = HistoryItem(turn, message)
            yield PutItem(item)

    def _items(self, timeline: Timeline) -> list[HistoryItem]:
        items = [one for one in timeline.of_kind(HistoryItem).values() if one.turn != self.turn]
        return items[-self.last :] if self.last else items


def _message_of(item: HistoryItem, timeline: Timeline) -> Json:
    checkpoint()
    if item.content is None:
        return item.message
    texts = timeline.of_kind(TextItem)
    pieces = (one if isinstance(one, str) else texts[one].text for one in item.content)
    return item.message | {"content": "".join(pieces)}


def _pieces(content: str, texts: deque[TextItem]) -> list[str | int]:
    """Cut `content` around as many of the next `texts` as it holds, and take those off."""
    pieces: list[str | int] = []
    start = 0
    while texts and (found := content.find(texts[0].text, start)) != -1:
        item = texts.popleft()
        pieces += (content[start:found], item.id)
        start = found + len(item.text)
    return [one for one in (*pieces, content[start:]) if one]
