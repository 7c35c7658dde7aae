"""Indexes instances by the paths that they read, to find those that a change affects."""

from collections.abc import Iterator, Sequence

from ..protocol.paths import Path
from .controls import Button, Field
from .instances import Instance
from .pathmap import PathIndex


class DependencyIndex:
    def __init__(self, base: "DependencyIndex | None" = None) -> None:
        """For the draft layer, `base` is the tree's index, whose fields its instances may watch."""
        self._base_fields = base.fields.entries if base else {}
        self.shown: PathIndex[Instance] = PathIndex()
        self.sent: PathIndex[Instance] = PathIndex()
        self.fields: PathIndex[Instance] = PathIndex()
        self.obscured: PathIndex[Instance] = PathIndex()
        self.controls: dict[str, dict[str, Field | Button]] = {}
        """By digest, then by DOM id: a component under two parents is one control twice."""
        self._watched_changes: set[Path] = set()
        self._obscured_changes: set[Path] = set()

    def readers(self, path: Path) -> Iterator[Instance]:
        yield from self.shown.members(path)
        yield from self.sent.members(path)
        yield from self.fields.members(path)

    def is_watched(self, path: Path, field_id: str) -> bool:
        """Whether typing at `path` changes anything but the field itself."""
        others = (other for other in self.fields.members(path) if other.id != field_id)
        return self.shown.overlaps(path) or next(others, None) is not None

    def connect(
        self, instance: Instance, read: list[Path], sent: list[Path], controls: list[Field | Button]
    ) -> None:
        """Replace the paths that an instance is known to read and send, and its controls."""
        if (paths := tuple(read)) != instance.shown:
            _move(self.shown, instance, instance.shown, paths)
            if self.fields.entries or self._base_fields:
                self._watched_changes.update(instance.shown, paths)
            instance.shown = paths
        if (paths := tuple(sent)) != instance.sent:
            _move(self.sent, instance, instance.sent, paths)
            instance.sent = paths
        if controls or instance.controls:
            self._connect_controls(instance, tuple(controls))

    def take_changes(self) -> tuple[set[Path], set[Path]]:
        """Return and clear the paths that gained or lost a reader, and an obscured field.

        A field is drawn differently once something watches it, and whatever shows a path is
        drawn differently once an obscured field binds it.
        """
        changes = self._watched_changes, self._obscured_changes
        self._watched_changes, self._obscured_changes = set(), set()
        return changes

    def _connect_controls(self, instance: Instance, controls: tuple[Field | Button, ...]) -> None:
        old, instance.controls = instance.controls, controls
        for control in old:
            places = self.controls.get(control.digest, {})
            places.pop(instance.id, None)
            if not places:
                self.controls.pop(control.digest, None)
        for control in controls:
            self.controls.setdefault(control.digest, {})[instance.id] = control
        before = [control for control in old if type(control) is Field]
        after = [control for control in controls if type(control) is Field]
        if before or after:
            bound = [one.path for one in before], [one.path for one in after]
            self._watched_changes |= _move(self.fields, instance, *bound)
            obscured = _obscured(before), _obscured(after)
            self._obscured_changes |= _move(self.obscured, instance, *obscured)


def _obscured(fields: list[Field]) -> list[Path]:
    return [field.path for field in fields if field.obscured]


def _move(
    index: PathIndex[Instance], instance: Instance, old: Sequence[Path], new: Sequence[Path]
) -> set[Path]:
    """Index an instance under `new` instead of `old`. Returns the paths that differ."""
    for path in old:
        index.discard(path, instance)
    for path in new:
        index.add(path, instance)
    return set(old).symmetric_difference(new)
