"""Reads and formats the cells of rows, for tables, charts and maps."""

from typing import Any

from a2ui_htmx.catalog.functions import NUMBER_CHARS
from a2ui_htmx.checkpoints import checkpoint
from a2ui_htmx.protocol.paths import parse_path
from a2ui_htmx.protocol.values import ABSENT, to_number, to_text
from a2ui_htmx.protocol.weight import text_weight
from a2ui_htmx.render.ui import Ui
from a2ui_htmx.surface.data import lookup

NUMERIC = ("number", "currency", "percent")

CELL_WEIGHT = 200


def rows_of(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def cell(row: Any, key: str) -> Any:
    """Read a row's value. A key may be a path, such as `address/city`."""
    checkpoint()
    found = lookup(row, (key,) if key.isidentifier() else parse_path(key))
    return None if found is ABSENT else found


def cells(rows: list[Any], key: str) -> list[Any]:
    if key.isidentifier():
        checkpoint()
        return [row.get(key) if type(row) is dict else None for row in rows]
    return [cell(row, key) for row in rows]


def counterparts(rows: Any, as_sent: Any) -> list[Any]:
    """Pair each row with the row as the agent sent it, or with None if a draft added it."""
    count, sent = len(rows_of(rows)), rows_of(as_sent)
    return sent[:count] + [None] * (count - len(sent))


def is_yes(value: Any) -> bool:
    return bool(value) and str(value).lower() not in ("false", "no")


def shown(ui: Ui, value: Any, how: dict[str, Any]) -> str:
    """Format a value. `how` has a `type`, and may have `currency`, `decimals` and `format`."""
    text = _format(ui, value, how)
    # A few columns and rows can repeat one long value a great many times.
    ui.evaluation.spend(CELL_WEIGHT + text_weight(text.encode()))
    return text


def _format(ui: Ui, value: Any, how: dict[str, Any]) -> str:
    kind, decimals, number = how.get("type"), how.get("decimals"), to_number(value)
    # An empty cell counts like a full one here, since a draft may be what fills it.
    if kind == "date":
        return str(ui.call("formatDate", value=value, format=how.get("format") or "d MMM y"))
    if kind in NUMERIC and number is None:
        ui.evaluation.selectable_chars += NUMBER_CHARS
    if value in (None, ""):
        return ""
    if kind == "boolean":
        return ui.say("yes" if is_yes(value) else "no")
    if kind not in NUMERIC or number is None:
        return to_text(value)
    if kind == "percent":
        percent = ui.call("formatNumber", value=round(number * 100, 9), decimals=decimals)
        return ui.say("percent", number=percent)
    currency = how.get("currency") if kind == "currency" else None
    return str(ui.call("formatCurrency", value=number, currency=currency, decimals=decimals))
