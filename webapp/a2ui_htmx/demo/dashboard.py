"""A restaurant's evening, made up, which goes on changing for a while after the page opens."""

import asyncio
import random
from contextlib import suppress

from ..agents.turn import Turn
from ..exceptions import NoSuchSession, StoreUnavailable
from ..protocol.values import Json
from ..protocol.versions import envelope

SURFACE = "dashboard"

_DISHES = {
    "Ragù": 19,
    "Bream": 27,
    "Burrata": 14,
    "Risotto": 21,
    "Tiramisu": 9,
}
_TICKS, _TICK_SECONDS = 150, 2

_running: set[asyncio.Task[None]] = set()


class Evening:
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
                await turn.send(envelope("updateDataModel", SURFACE, path="/", value=self.model()))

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
        return {
            "label": f"{minutes // 60 % 24}:{minutes % 60:02}",
            "inside": inside,
            "terrace": terrace,
        }
