"""The demo's scripted agent. Its screens are plain A2UI, in the JSON files beside this one."""

import asyncio
import random
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from importlib.resources import files

import msgspec

from ..agents.turn import Turn
from ..exceptions import NoSuchSession, StoreUnavailable
from ..protocol.values import Json
from ..protocol.versions import envelope

# The approval card also has a button for "raise_limit", which is left out so that it is denied.
GRANTED_ACTIONS = ("choose_restaurant", "book_table", "start_over", "approve_deposit")

_DISHES = {"Ragù": 19, "Bream": 27, "Burrata": 14, "Risotto": 21, "Tiramisu": 9}
_TICKS, _TICK_SECONDS = 150, 2

_running: set[asyncio.Task[None]] = set()


class Evening:
    """Made-up data for the dashboard, which goes on changing for a while after the page opens."""

    def __init__(self) -> None:
        self._random = random.Random(7)
        self._orders = [self._order(number) for number in range(101, 138)]
        self._sales = [self._sale(step) for step in range(12)]

    def model(self) -> Json:
        dishes = [order["dish"] for order in self._orders]
        return {
            "orders": self._orders,
            "sales": self._sales[-12:],
            "dishes": [{"label": dish, "orders": dishes.count(dish)} for dish in _DISHES],
            "takings": sum(order["total"] for order in self._orders),
        }

    def keep_going(self, turn: Turn) -> None:
        _running.add(task := asyncio.create_task(self._tick(turn)))
        task.add_done_callback(_running.discard)

    async def _tick(self, turn: Turn) -> None:
        with suppress(NoSuchSession, StoreUnavailable):
            for _ in range(_TICKS):
                await asyncio.sleep(_TICK_SECONDS)
                self._random.choice(self._orders[:5]).update(self._status())
                self._orders.append(self._order(self._orders[-1]["id"] + 1))
                self._sales.append(self._sale(len(self._sales)))
                await turn.send(_data("dashboard", "/", self.model()))

    def _order(self, number: int) -> Json:
        dish = self._random.choice(list(_DISHES))
        total = _DISHES[dish] * self._random.randint(1, 4)
        return {"id": number, "dish": dish, "total": total, **self._status()}

    def _status(self) -> Json:
        tones = {"Cooking": "warning", "Ready": "info", "Served": "success"}
        status = self._random.choice(list(tones))
        return {"status": status, "tone": tones[status]}

    def _sale(self, step: int) -> Json:
        minutes, busy = 18 * 60 + 10 * step, 140 + 14 * min(step, 12)
        inside, terrace = (busy * share + self._random.randint(-35, 35) for share in (1, 0.5))
        label = f"{minutes // 60 % 24}:{minutes % 60:02}"
        return {"label": label, "inside": inside, "terrace": terrace}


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
        _create("dashboard", "Kitchen"),
        _screen("dashboard", "dashboard"),
        _data("dashboard", "/", evening.model()),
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
