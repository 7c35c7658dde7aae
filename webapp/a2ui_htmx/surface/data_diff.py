"""Finds the paths that a write to the data model changed, and the rows that it replaced."""

from msgspec import Struct

from ..checkpoints import checkpoint
from ..protocol.paths import Path
from ..protocol.values import ABSENT, Json, identical

ITSELF = ""
"""Ends a path that means a container's length and identity, and not its contents."""

_ID_KEYS = ("id", "_id", "uuid")
_NAME_KEYS = ("key", "sku", "name", "title", "label")
# A write to one row is judged by its neighbours, so that it costs the same in any list.
_NEIGHBOURS = 16
# More than a page has rows. Past this, a list of changes would outweigh the data by far.
_MOST_CHANGES = 100_000


class _TooManyChanges(Exception):
    pass


class Difference(Struct):
    changed: list[Path] = []
    replaced: list[Path] = []
    """The rows and objects that now stand for a different item."""

    def of_write(self, parent: Json, path: Path, old: Json, new: Json) -> None:
        """Record the changes made when `new` replaced `old` at `path`, a child of `parent`."""
        try:
            self._of_write(parent, path, old, new)
        except _TooManyChanges:
            self.changed, self.replaced = [path, (*path[:-1], ITSELF)], [path]

    def _of_write(self, parent: Json, path: Path, old: Json, new: Json) -> None:
        if type(parent) is list and old is ABSENT:
            self.changed += [path, (*path[:-1], ITSELF)]
        elif type(parent) is list:
            index = int(path[-1])
            before = parent[max(index - _NEIGHBOURS, 0) : index]
            after = parent[index + 1 : index + _NEIGHBOURS]
            self._of_row(path, old, new, _RowKeys([*before, old, *after]))
        elif (
            len(path) > 1 and path[-1] in _ID_KEYS and path[-2].isdigit() and _is_other_id(old, new)
        ):
            self._replace(path[:-1])
        else:
            self._of_value(path, old, new)
            if old is ABSENT or new is ABSENT:
                self.changed.append((*path[:-1], ITSELF))

    def _of_value(self, path: Path, old: Json, new: Json) -> None:
        self._allow(1)
        if identical(old, new):
            return
        if type(old) is dict:
            self._of_objects(path, old, new if type(new) is dict else {})
        elif type(old) is list:
            self._of_arrays(path, old, new if type(new) is list else [])
        if type(old) is not type(new) or not isinstance(old, list | dict):
            self.changed.append(path)

    def _of_objects(self, path: Path, old: dict[str, Json], new: dict[str, Json]) -> None:
        if any(_is_other_id(old[key], new.get(key)) for key in _ID_KEYS if key in old):
            self._replace(path)
            return
        for key, value in old.items():
            self._of_value((*path, key), value, new.get(key, ABSENT))
        if list(old) != list(new):
            self._allow(len(new))
            self.changed += [(*path, key) for key in new if key not in old]
            self.changed.append((*path, ITSELF))

    def _of_arrays(self, path: Path, old: list[Json], new: list[Json]) -> None:
        self._allow(abs(len(new) - len(old)))
        keys = _RowKeys(old)
        for index, (before, after) in enumerate(zip(old, new, strict=False)):
            self._allow(1)
            if not identical(before, after):
                self._of_row((*path, str(index)), before, after, keys)
        for index in range(len(new), len(old)):
            self._replace((*path, str(index)))
        if len(old) != len(new):
            self.changed += [(*path, str(index)) for index in range(len(old), len(new))]
            self.changed.append((*path, ITSELF))

    def _of_row(self, path: Path, old: Json, new: Json, keys: "_RowKeys") -> None:
        if old is None or keys.same_row(old, new) or identical(old, new):
            self._of_value(path, old, new)
        else:
            self._replace(path)

    def _replace(self, path: Path) -> None:
        self.changed.append(path)
        self.replaced.append(path)

    def _allow(self, more: int) -> None:
        checkpoint()
        if len(self.changed) + more > _MOST_CHANGES:
            raise _TooManyChanges


class _RowKeys:
    """Finds a property that identifies an array's rows, since A2UI gives rows no keys."""

    def __init__(self, rows: list[Json]) -> None:
        self._rows = rows
        self._distinct: dict[str, bool] = {}

    def same_row(self, old: Json, new: Json) -> bool:
        if type(old) is not dict or type(new) is not dict:
            return False
        # In a list of one, every property is distinct, whatever it means.
        others = old if len(self._rows) > 1 else ()
        for key in (*_ID_KEYS, *_NAME_KEYS, *others):
            value = old.get(key)
            if key in _ID_KEYS and value is not None:
                return identical(value, new.get(key))
            kinds = (str, int) if key in _NAME_KEYS else (str,)
            if type(value) in kinds and self._is_distinct(key):
                return bool(value == new.get(key))
        return False

    def _is_distinct(self, key: str) -> bool:
        if key not in self._distinct:
            cells = [row.get(key) for row in self._rows if type(row) is dict]
            self._distinct[key] = len({c for c in cells if type(c) in (str, int)}) == len(cells)
        return self._distinct[key]


def _is_other_id(old: Json, new: Json) -> bool:
    return old not in (ABSENT, None, "") and not identical(old, new)
