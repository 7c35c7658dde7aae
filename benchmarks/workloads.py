"""The surfaces that the benchmarks send."""

from tests.support.a2ui import (
    bind,
    button,
    call,
    check,
    column,
    component,
    components,
    create,
    data,
    field,
    text,
)

CATALOG = "https://a2ui.org/specification/v0_9/catalogs/basic/catalog.json"


def v0_9(*messages):
    """The spelling that every renderer accepts."""
    return [{**message, "version": "v0.9"} for message in messages]


def item(index):
    return {"id": index, "name": f"Item {index}", "price": index * 1.37 + 0.5}


def table(count):
    """A row is Card > Row > [Text, Text with formatCurrency, Button]."""
    price = {**call("formatCurrency", value=bind("price"), currency="USD"), "returnType": "string"}
    cells = [text("name", bind("name")), text("price", price), button("Buy", {"id": bind("id")})]
    return v0_9(
        create(catalog=CATALOG),
        components(
            component("root", "List", children={"path": "/items", "componentId": "card"}),
            component("card", "Card", child="row"),
            column("row", *cells, type="Row"),
        ),
        data("/items", [item(index) for index in range(count)]),
    )


def rename(index, name):
    return v0_9(data(f"/items/{index}/name", name))[0]


def login():
    fields = [
        field("Email", "/email", checks=[check("email", "/email", "Enter an email address")]),
        field("Password", "/password", variant="obscured"),
    ]
    submit = button("Sign in", {"email": bind("/email")}, variant="primary")
    form = column("form", text("title", "Welcome back", variant="h2"), *fields, submit)
    return v0_9(
        create(catalog=CATALOG),
        components(component("root", "Card", child="form"), form),
        data("/", {"email": "", "password": ""}),
    )


def bound(count):
    """Components that each show one value."""
    texts = [text(f"t{n}", bind(f"/v{n}")) for n in range(count)]
    model = {f"v{n}": "" for n in range(count)}
    return v0_9(create(catalog=CATALOG), components(column("root", *texts)), data("/", model))
