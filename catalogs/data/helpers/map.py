"""Lays out a map in Web Mercator, in a world of side 1. Its view state is `x,y,zoom`."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from msgspec import Struct

from a2ui_htmx.protocol.values import to_number
from a2ui_htmx.render.ui import Ui

WIDTH, HEIGHT, TILE = 640, 400, 256
CLOSEST, CLOSEST_FIT = 19, 15
MOST_PINS = 200
_MARGIN = 64
_POLE = 85.0511


class Pin(Struct):
    index: int
    row: Any
    x: float
    y: float


class View(Struct):
    x: float
    y: float
    zoom: int

    @property
    def side(self) -> int:
        """The width of the world, in pixels."""
        return int(TILE * 2**self.zoom)

    def moved(self, right: float = 0, down: float = 0, closer: int = 0) -> str | None:
        """The view state after panning by shares of the view's size, or zooming, if possible."""
        x, y = self.x + right * WIDTH / self.side, self.y + down * HEIGHT / self.side
        return f"{x},{y},{self.zoom + closer}" if 1 <= self.zoom + closer <= CLOSEST else None

    def place(self, pin: Pin) -> tuple[float, float] | None:
        """A pin's position in percent of the view, or None if it is outside."""
        left = 50 + ((pin.x - self.x + 0.5) % 1 - 0.5) * self.side / WIDTH * 100
        top = 50 + (pin.y - self.y) * self.side / HEIGHT * 100
        return (round(left, 2), round(top, 2)) if 0 <= left <= 100 and 0 <= top <= 100 else None

    def holding(self, pins: list[Pin]) -> list[Pin]:
        return list(filter(self.place, pins))

    def tiles(self) -> Iterator[tuple[int, int, int, int]]:
        """Yield each visible tile's column and row, and its corner in the view."""
        left, top = round(self.x * self.side - WIDTH / 2), round(self.y * self.side - HEIGHT / 2)
        across = self.side // TILE
        for row in range(max(top // TILE, 0), min((top + HEIGHT) // TILE + 1, across)):
            for column in range(left // TILE, (left + WIDTH) // TILE + 1):
                yield column % across, row, column * TILE - left, row * TILE - top


def pins(ui: Ui, rows: Any, as_sent: Any, latitude: str, longitude: str) -> list[Pin]:
    """Place a pin for each row that has a position in `as_sent`, the rows without drafts."""
    formats, found = ui.helpers.formats, []
    pairs = zip(formats.rows_of(rows), formats.counterparts(rows, as_sent), strict=True)
    for index, (row, sent) in enumerate(pairs):
        north, east = (to_number(formats.cell(sent, key)) for key in (latitude, longitude))
        if north is not None and east is not None and abs(north) <= 90 and abs(east) <= 360:
            slope = math.tan(math.radians(min(max(north, -_POLE), _POLE)))
            x, y = (east / 360 + 0.5) % 1, 0.5 - math.asinh(slope) / math.tau
            found.append(Pin(index, row, x, y))
    return found


def view(shown: list[Pin], choice: str) -> View:
    """The view that the viewer chose, or else one that fits the pins."""
    match [to_number(part) for part in choice.split(",")]:
        case [int() | float() as x, int() | float() as y, int() as zoom]:
            return View(x % 1, min(max(y, 0), 1), min(max(zoom, 1), CLOSEST))
    if not shown:
        return View(0.5, 0.42, 1)
    xs, ys = sorted(pin.x for pin in shown), [pin.y for pin in shown]
    # The pins lie opposite their widest gap, which may put them across the date line.
    gap, west = max((after - before, after) for before, after in pairwise([*xs, xs[0] + 1]))
    wide, high = max(1 - gap, 1e-9), max(max(ys) - min(ys), 1e-9)
    fits = min((WIDTH - 2 * _MARGIN) / wide, (HEIGHT - 2 * _MARGIN) / high) / TILE
    zoom = min(max(math.floor(math.log2(fits)), 1), CLOSEST_FIT)
    return View((west + wide / 2) % 1, (min(ys) + max(ys)) / 2, zoom)
