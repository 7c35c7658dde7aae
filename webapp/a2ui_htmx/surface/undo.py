"""An undo log for in-place changes, so that a rejected message changes nothing."""

import math
from collections.abc import Callable, MutableMapping
from functools import partial
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Undo:
    def __init__(self, room: float = math.inf) -> None:
        self._steps: list[Callable[[], object]] = []
        self.room = room
        """The weight that the changes may still add; infinite when replaying accepted ones."""

    def later(self, step: Callable[..., object], *arguments: object) -> None:
        self._steps.append(partial(step, *arguments))

    def assign(self, mapping: MutableMapping[K, V], key: K, value: V) -> None:
        if key in mapping:
            self.later(mapping.__setitem__, key, mapping[key])
        else:
            self.later(mapping.pop, key)
        mapping[key] = value

    def remove(self, mapping: MutableMapping[K, V], key: K) -> None:
        self.later(mapping.__setitem__, key, mapping.pop(key))

    def run(self) -> None:
        while self._steps:
            self._steps.pop()()
