"""Values of rows, as they are read and shown."""

from typing import Any

from a2ui_htmx.protocol.values import to_number, to_text
from a2ui_htmx.render.ui import Ui

NUMERIC = ("number", "currency", "percent")


def rows_of(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def cell(row: Any, key: str) -> Any:
    """A key may be a path, such as `address/city`."""
    for segment in key.strip("/").split("/"):
        row = row.get(segment) if isinstance(row, dict) else None
    return row


def shown(ui: Ui, value: Any, how: dict[str, Any]) -> str:
    """`how` has a `type`, and may have `currency`, `decimals` and `format`."""
    kind, decimals, number = how.get("type"), how.get("decimals"), to_number(value)
    if value in (None, ""):
        return ""
    if kind == "date":
        return str(ui.call("formatDate", value=value, format=how.get("format") or "d MMM y"))
    if kind == "boolean":
        return ui.say("yes" if value and value != "false" else "no")
    if kind not in NUMERIC or number is None:
        return to_text(value)
    if kind == "percent":
        percent = ui.call("formatNumber", value=round(number * 100, 9), decimals=decimals)
        return ui.say("percent", number=percent)
    currency = how.get("currency") if kind == "currency" else None
    return str(ui.call("formatCurrency", value=number, currency=currency, decimals=decimals))
