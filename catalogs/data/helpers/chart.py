"""Lays a chart out in percent of its box, so that it fits any width with its text unscaled."""

import math
from decimal import Decimal
from itertools import groupby
from typing import Any

from msgspec import Struct

from a2ui_htmx.protocol.values import to_number
from a2ui_htmx.render.ui import Ui

MOST_SERIES = 8
MOST_POINTS = 600
MOST_LABELS = 7
_LARGEST = 1e300


class Plot(Struct):
    rows: list[Any]
    values: list[list[float | None]]
    """For each series, its value in each row."""
    ticks: list[float]
    """The values marked on the y axis, from the top."""

    def y(self, value: float) -> float:
        return round((self.ticks[0] - value) / (self.ticks[0] - self.ticks[-1]) * 100, 2)

    def x(self, index: int) -> float:
        return round((index + 0.5) / len(self.rows) * 100, 2)

    @property
    def labelled(self) -> range:
        """The rows whose label there is room for."""
        step = math.ceil(len(self.rows) / MOST_LABELS) or 1
        return range(step // 2, len(self.rows), step)

    def decimals(self, kind: str) -> int:
        """The fewest decimal places that tell the ticks apart."""
        scale = 2 if kind == "percent" else 0
        ticks = (Decimal(repr(tick)).normalize() for tick in self.ticks if tick)
        return max(max(-int(tick.as_tuple().exponent) for tick in ticks) - scale, 0)

    def bars(self, series: int) -> str:
        width, zero = 72 / len(self.rows) / len(self.values), self.y(0)
        offset = (series - len(self.values) / 2 + 0.05) * width
        return "".join(
            f"M{x + offset:.2f} {zero}V{y}h{max(width * 0.9, 0.1):.2f}V{zero}z"
            for run in self._runs(series)
            for x, y in run
        )

    def line(self, series: int) -> str:
        # "h0" draws a point that has no neighbour as a dot.
        return "".join(f"M{_joined(run)}h0" for run in self._runs(series))

    def area(self, series: int) -> str:
        runs, zero = self._runs(series), self.y(0)
        return "".join(f"M{run[0][0]} {zero} {_joined(run)}V{zero}z" for run in runs)

    def _runs(self, series: int) -> list[list[tuple[float, float]]]:
        """Split a series' points at its missing values, which are gaps and not zeros."""
        points = _thinned(list(enumerate(self.values[series])))
        runs = groupby(points, key=lambda point: point[1] is None)
        return [
            [(self.x(index), self.y(value or 0)) for index, value in run]
            for is_gap, run in runs
            if not is_gap
        ]


class Slice(Struct):
    row: Any
    """None for the slice that combines all the small ones."""
    value: float
    start: float = 0
    share: float = 0


def plot(ui: Ui, data: Any, series: list[Any], from_zero: bool) -> Plot:
    rows = ui.helpers.formats.rows_of(data)
    values = [_column(ui, rows, one["key"]) for one in series[:MOST_SERIES]]
    known = [value for column in values for value in column if value is not None]
    if from_zero or not known:
        known.append(0)
    return Plot(rows, values, _ticks(min(known), max(known)))


def slices(ui: Ui, data: Any, key: str) -> list[Slice]:
    rows = ui.helpers.formats.rows_of(data)
    pairs = zip(rows, _column(ui, rows, key), strict=True)
    found = [Slice(row, value) for row, value in pairs if value and value > 0]
    if len(found) > MOST_SERIES:
        found.sort(key=lambda one: -one.value)
        found[MOST_SERIES - 1 :] = [Slice(None, sum(one.value for one in found[MOST_SERIES - 1 :]))]
    total, start = sum(one.value for one in found), 0.0
    for one in found:
        one.start, one.share = start, one.value / total
        start += one.share
    return found


def _column(ui: Ui, rows: list[Any], key: str) -> list[float | None]:
    numbers = map(to_number, ui.helpers.formats.cells(rows, key))
    return [None if one is None or abs(one) > _LARGEST else one for one in numbers]


def _ticks(low: float, high: float) -> list[float]:
    """Choose about five round numbers that span `low` to `high`."""
    rough = max((high - low or abs(high) or 1) / 4, abs(high) * 1e-9, 1e-12)
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * times for times in (1, 2, 2.5, 5, 10) if unit * times >= rough * 0.999)
    bottom = math.floor(low / step)
    top = max(math.ceil(high / step), bottom + 1)
    return [float(f"{n * step:.12g}") for n in range(top, bottom - 1, -1)]


def _thinned(points: list[tuple[int, float | None]]) -> list[tuple[int, float | None]]:
    """Drop points from a long series, keeping each stretch's extremes so that no peak is lost."""
    if len(points) <= MOST_POINTS:
        return points
    size, kept = math.ceil(2 * len(points) / MOST_POINTS), []
    for start in range(0, len(points), size):
        known = [point for point in points[start : start + size] if point[1] is not None]
        known.sort(key=lambda point: point[1] or 0)
        kept += sorted({known[0], known[-1]}) if known else [points[start]]
    return kept


def _joined(points: list[tuple[float, float]]) -> str:
    return " ".join(f"{x} {y}" for x, y in points)
