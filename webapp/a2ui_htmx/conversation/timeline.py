"""A session's items in order. Each change costs the same, however long the conversation is."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from ..protocol.limits import LimitPassed, Limits
from ..protocol.weight import weight_of
from .items import BaseItem, Item, SurfaceItem, TextItem

K = TypeVar("K", bound=BaseItem)


class PutItem(Struct, tag="item"):
    """Add an item, or update in place the one with its id."""

    item: Item


class AppendText(Struct, tag="append"):
    item_id: int
    text: str


class RemoveItems(Struct, tag="remove"):
    item_ids: list[int]


TimelineChange: TypeAlias = PutItem | AppendText | RemoveItems


class Timeline:
    def __init__(self, items: Iterable[Item], last_id: int, limits: Limits) -> None:
        self.last_id = last_id
        self.weight = 0
        self.changed: dict[int, bool] = {}
        """The ids that have changed since it was drawn, each with whether it moved to the end."""
        self.first_queued = 0
        """The id of the first viewer's message that waits for an earlier turn to end, if any."""
        self._limits = limits
        self._items: dict[int, Item] = {}
        self._by_kind: defaultdict[type, dict[int, Any]] = defaultdict(dict)
        self._surfaces: dict[str, SurfaceItem] = {}
        self._surfaces_by_turn: Counter[str] = Counter()
        for item in items:
            self._put(item)

    def __iter__(self) -> Iterator[Item]:
        return iter(self._items.values())

    def get(self, item_id: int) -> Item | None:
        return self._items.get(item_id)

    def of_kind(self, kind: type[K]) -> Mapping[int, K]:
        """The items of one kind by id, oldest first."""
        return self._by_kind[kind]

    def apply(self, change: TimelineChange) -> None:
        """Make a change, or raise `LimitPassed` and make none."""
        match change:
            case PutItem(item):
                self._allow_text(item.text if isinstance(item, TextItem) else "")
                self._put(item if item.id else replace(item, id=self.last_id + 1))
            case AppendText(item_id, text):
                item = self.of_kind(TextItem)[item_id]
                self._allow_text(whole := item.text + text)
                item.text = whole
                self.weight += weight_of(text) - weight_of("")
                self.changed.setdefault(item_id, False)
            case RemoveItems(item_ids):
                for item_id in item_ids:
                    self._remove(item_id)

    def place_surface(self, surface_id: str, serial: int | None, turn: str) -> None:
        """Record that a surface has this serial or, with None, is gone. Raises `LimitPassed`.

        The limit is for each turn, so that a long conversation can go on showing new surfaces.
        """
        old = self._surfaces.get(surface_id)
        if old and old.id == serial:
            return
        replaces_own = old is not None and old.turn == turn
        if serial and not replaces_own and self._surfaces_by_turn[turn] >= self._limits.surfaces:
            whose = "turn" if turn else "session"
            raise LimitPassed(self._limits, "surfaces", f"The {whose} has too many surfaces")
        if old:
            self._remove(old.id)
        if serial:
            self._put(SurfaceItem(surface_id, turn, id=serial))

    def mark_all_changed(self) -> None:
        for item_id in self._items:
            self.changed.setdefault(item_id, False)

    def _allow_text(self, text: str) -> None:
        if len(text) > self._limits.text_chars:
            raise LimitPassed(self._limits, "text_chars", "The text is too long")

    def _put(self, item: Item) -> None:
        if old := self._items.get(item.id):
            assert type(old) is type(item)
            self.weight -= weight_of(old)
            self._items[item.id] = item
            self.changed.setdefault(item.id, False)
        else:
            self._insert(item)
        self.weight += weight_of(item)
        self.last_id = max(self.last_id, item.id)
        self._by_kind[type(item)][item.id] = item
        if isinstance(item, SurfaceItem):
            self._surfaces[item.surface_id] = item
            self._surfaces_by_turn[item.turn] += 1

    def _insert(self, item: Item) -> None:
        """Add an item at the end, but keep an answer above the messages sent during it."""
        queued: list[Item] = []
        if not (isinstance(item, TextItem) and item.role == "viewer"):
            while self.first_queued in self._items:
                queued.append(self._items.popitem()[1])
        for one in (item, *reversed(queued)):
            self._items[one.id] = one
            self.changed.pop(one.id, None)
            self.changed[one.id] = True

    def _remove(self, item_id: int) -> None:
        if (item := self._items.pop(item_id, None)) is None:
            return
        del self._by_kind[type(item)][item_id]
        self.weight -= weight_of(item)
        self.changed[item_id] = False
        if isinstance(item, SurfaceItem):
            del self._surfaces[item.surface_id]
            self._surfaces_by_turn[item.turn] -= 1
