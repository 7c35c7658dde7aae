"""Values of rows, as they are read and shown."""

from functools import lru_cache
from typing import Any

from a2ui_htmx.protocol.paths import parse_path
from a2ui_htmx.protocol.values import ABSENT, to_number, to_text
from a2ui_htmx.render.ui import Ui
from a2ui_htmx.surface.data import lookup

NUMERIC = ("number", "currency", "percent")

_path = lru_cache(maxsize=256)(parse_path)


def rows_of(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def cell(row: Any, key: str) -> Any:
    """A key may be a path, such as `address/city`."""
    found = lookup(row, _path(key))
    return None if found is ABSENT else found


def is_yes(value: Any) -> bool:
    return bool(value) and str(value).lower() not in ("false", "no")


def shown(ui: Ui, value: Any, how: dict[str, Any]) -> str:
    """`how` has a `type`, and may have `currency`, `decimals` and `format`."""
    kind, decimals, number = how.get("type"), how.get("decimals"), to_number(value)
    if value in (None, ""):
        return ""
    if kind == "date":
        return str(ui.call("formatDate", value=value, format=how.get("format") or "d MMM y"))
    if kind == "boolean":
        return ui.say("yes" if is_yes(value) else "no")
    if kind not in NUMERIC or number is None:
        return to_text(value)
    if kind == "percent":
        percent = ui.call("formatNumber", value=round(number * 100, 9), decimals=decimals)
        return ui.say("percent", number=percent)
    currency = how.get("currency") if kind == "currency" else None
    return str(ui.call("formatCurrency", value=number, currency=currency, decimals=decimals))
