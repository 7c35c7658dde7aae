"""What all the example agents say: a small form, and a greeting once it is sent."""

import sys

import uvicorn

CATALOG = "https://a2ui.org/specification/v0_9/catalogs/basic/catalog.json"
CONTEXT = {"name": {"path": "/name"}, "guests": {"path": "/guests"}}
COMPONENTS = [
    {"id": "root", "component": "Card", "child": "form"},
    {"id": "form", "component": "Column", "children": ["name", "guests", "go"]},
    {"id": "name", "component": "TextField", "label": "Name", "value": {"path": "/name"}},
    {
        "id": "guests",
        "component": "Slider",
        "label": "Guests",
        "max": 8,
        "value": {"path": "/guests"},
    },
    {
        "id": "go",
        "component": "Button",
        "child": "label",
        "action": {"event": {"name": "book", "context": CONTEXT}},
    },
    {"id": "label", "component": "Text", "text": "Book"},
]
DATA = {"name": "", "guests": 2}
QUESTION = "Who is the **table** for?"


def message(kind, **body):
    return {"version": "v0.9", kind: {"surfaceId": "booking", **body}}


FORM = [
    message("createSurface", catalogId=CATALOG),
    message("updateComponents", components=COMPONENTS),
    message("updateDataModel", value=DATA),
]


def confirmation(context):
    text = f"Booked for {context['name']}, party of {context['guests']:g}."
    return [
        message("updateComponents", components=[{"id": "form", "component": "Text", "text": text}])
    ]


def port():
    return int(sys.argv[1]) if sys.argv[1:] else 9000


def serve(app, path="/"):
    print(f"Listening on http://127.0.0.1:{port()}{path}", flush=True)
    uvicorn.run(app, port=port(), log_level="warning")
