"""Sorts and pages a table. Its view state is `page|order|key`."""

import unicodedata
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct

from a2ui_htmx.catalog.i18n.dates import parse_moment
from a2ui_htmx.checkpoints import checkpoint
from a2ui_htmx.protocol.values import to_number, to_text
from a2ui_htmx.render.ui import Ui

LARGEST_PAGE = 200
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Page(Struct):
    rows: list[tuple[int, Any]]
    """Each row with its index in the agent's array."""
    number: int
    count: int
    first: int
    total: int
    order: str
    key: str

    def turned(self, number: int) -> str | None:
        return f"{number}|{self.order}|{self.key}" if 0 <= number < self.count else None

    def sorted_by(self, key: str) -> str:
        """The view state after a click on a heading: ascending, then descending, then unsorted."""
        following = {"": "ascending", "ascending": "descending", "descending": ""}
        return f"0|{following[self.order_of(key)]}|{key}"

    def order_of(self, key: str) -> str:
        return self.order if key == self.key else ""


def page(ui: Ui, rows: Any, as_sent: Any, columns: list[Any], size: float, choice: str) -> Page:
    """Select a page. It is sorted by the rows `as_sent`, so that none moves while being edited."""
    formats = ui.helpers.formats
    wanted, order, key = [*choice.split("|", 2), "", ""][:3]
    indexed = list(enumerate(formats.rows_of(rows)))
    column = next((one for one in columns if key and one.get("key") == key), None)
    if column and order in ("ascending", "descending"):
        cells = formats.cells(formats.counterparts(rows, as_sent), column["key"])
        ranks = [_rank(ui, cell, column.get("type")) for cell in cells]
        indexed = _sorted(indexed, ranks, descending=order == "descending")
    else:
        order = ""
    size = min(max(int(size), 1), LARGEST_PAGE)
    ui.evaluation.allow_weight(min(size, len(indexed)) * len(columns) * formats.CELL_WEIGHT)
    count = max(-(-len(indexed) // size), 1)
    number = min(max(int(to_number(wanted) or 0), 0), count - 1)
    start = number * size
    return Page(indexed[start : start + size], number, count, start + 1, len(indexed), order, key)


def _sorted(rows: list[tuple[int, Any]], ranks: list[Any], descending: bool) -> list[Any]:
    """Sort rows by their ranks, with empty cells last in either direction."""
    filled = [index for index, rank in enumerate(ranks) if rank is not None]
    filled.sort(key=ranks.__getitem__, reverse=descending)
    return [*(rows[index] for index in filled), *(row for row in rows if ranks[row[0]] is None)]


def _rank(ui: Ui, value: Any, kind: str | None) -> Any:
    checkpoint()
    if value in (None, ""):
        return None
    if kind == "date" and (moment := parse_moment(value, ui.evaluation.locale.zone)):
        zoned = moment if moment.tzinfo else moment.replace(tzinfo=ui.evaluation.locale.zone)
        return 0, zoned - _EPOCH
    if kind == "boolean":
        return 0, ui.helpers.formats.is_yes(value)
    if kind != "date" and (number := to_number(value)) is not None:
        return 0, number
    # Accents come apart from their letters, so that "École" sorts among the Es.
    return 1, unicodedata.normalize("NFKD", to_text(value)).casefold()
