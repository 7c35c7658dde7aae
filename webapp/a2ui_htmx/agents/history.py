"""The conversation so far, for agents that are sent all of it each turn."""

from ..protocol.values import Json
from .turn import Turn

_UNFINISHED = "unfinished"


def recall(turn: Turn) -> list[Json]:
    """The messages before this turn. A failed turn is among them, unless this is its retry."""
    unfinished = turn.memory.pop(_UNFINISHED, None)
    if unfinished and unfinished["turn"] != turn.id:
        turn.memory.update(unfinished["memory"])
    return list(turn.memory.get("messages", ()))


def remember_unfinished(turn: Turn, **memory: Json) -> None:
    """The viewer saw what there was of this turn, and may answer it instead of retrying."""
    turn.memory[_UNFINISHED] = {"turn": turn.id, "memory": memory}
