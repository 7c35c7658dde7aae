"""What the demo's agent says. Its screens are plain A2UI, in the JSON files beside this one."""

from datetime import UTC, datetime, timedelta
from importlib.resources import files

import msgspec

from ..agents.turn import Turn
from ..protocol.values import Json
from ..protocol.versions import envelope
from .dashboard import SURFACE, Evening

# The approval card also has a button for "raise_limit", which is left out so that it is denied.
GRANTED_ACTIONS = ("choose_restaurant", "book_table", "start_over", "approve_deposit")


async def agent(turn: Turn) -> None:
    if turn.action:
        await turn.send(*_reply(turn.action.name, turn.action.context))
    else:
        evening = Evening()
        await turn.send(*_opening(evening))
        evening.keep_going(turn)


def _opening(evening: Evening) -> list[Json]:
    return [
        _create("booking", "Table finder"),
        _screen("booking", "restaurants"),
        _data("booking", "/restaurants", _read("restaurant-data")),
        _create("approval", "Expenses"),
        _screen("approval", "approval"),
        _data("approval", "/", {"amount": 120, "status": "Waiting for your approval"}),
        _create(SURFACE, "Kitchen"),
        _screen(SURFACE, "dashboard"),
        _data(SURFACE, "/", evening.model()),
    ]


def _reply(action: str, context: Json) -> list[Json]:
    match action:
        case "choose_restaurant":
            tomorrow = (datetime.now(UTC) + timedelta(days=1)).date()
            form = {"name": "", "email": "", "guests": 2, "when": f"{tomorrow}T19:30:00"}
            booking = {**context, **form, "seating": ["inside"]}
            return [_data("booking", "/booking", booking), _screen("booking", "form")]
        case "book_table":
            return [_data("booking", "/confirmed", context), _screen("booking", "confirmation")]
        case "start_over":
            return [_screen("booking", "restaurants")]
        case _:
            return [_data("approval", "/status", "Approved"), _screen("approval", "approved")]


def _create(surface_id: str, agent_name: str) -> Json:
    theme = {"agentDisplayName": agent_name}
    return envelope("createSurface", surface_id, catalogId="data", theme=theme)


def _screen(surface_id: str, name: str) -> Json:
    return envelope("updateComponents", surface_id, components=_read(name))


def _data(surface_id: str, path: str, value: Json) -> Json:
    return envelope("updateDataModel", surface_id, path=path, value=value)


def _read(name: str) -> Json:
    return msgspec.json.decode((files(__package__) / f"{name}.json").read_bytes())
