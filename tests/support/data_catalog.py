"""Components of the data catalog, and rows for them."""

from .a2ui import bind, button, check, component

ROWS = [
    {"id": 1, "name": "Zinc", "price": 10, "on": "2027-03-01"},
    {"id": 2, "name": "école", "price": 9.5, "on": "2026-12-31"},
    {"id": 3, "name": "<b>", "price": None},
]
COLUMNS = [
    {"label": "Name", "key": "name"},
    {"label": "Price", "key": "price", "type": "currency", "currency": "EUR"},
    {"label": "On", "key": "on", "type": "date"},
    {"label": "Do", "child": "buy"},
]
BUY = button("buy", {"id": bind("id")}, checks=[check("required", "price", "No price")])
TABLE = [component("t", "Table", rows=bind("/rows"), columns=COLUMNS, pageSize=2), *BUY]
PLACES = [{"name": "A", "lat": 48.2, "lng": 16.37}, {"name": "B", "lat": 48.21, "lng": 16.39}]
VISIT = {"event": {"name": "visit", "context": {"name": bind("name")}}}
MAP = component("m", "Map", pins=bind("/rows"), action=VISIT)
UPLOAD = [
    component(
        "f", "FileUpload", label="CV", value=bind("/f"), accept=[".txt", "image/*"], maxBytes=9
    ),
    button("send", {"file": bind("/f")}),
]


def chart(variant, **props):
    return component(
        "c", "Chart", variant=variant, data=bind("/rows"), series=[{"key": "v"}], **props
    )
