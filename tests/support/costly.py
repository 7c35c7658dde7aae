"""Small inputs that would cost a careless renderer much. Tests and `make faults` share them."""

import socket
from urllib.parse import urlsplit

from .a2ui import (
    BASIC,
    bind,
    button,
    check,
    component,
    components,
    create,
    data,
    rows,
    screen,
    template,
    text,
)

SLOW_PATTERN = r"^(a|aa|a?)+\1$"
SLOW_TEXT = "a" * 60 + "!"


def doubling_graph(levels=30):
    graph = [component(f"n{n}", "Row", children=[f"n{n + 1}"] * 2) for n in range(levels)]
    root = component("root", "Card", child="n0")
    return [create(), components(root, graph, text(f"n{levels}", "x"))]


def nested_lists(levels=5):
    names = ["root", *(f"n{n}" for n in range(levels))]
    lists = [
        component(name, "List", children={"path": "/items", "componentId": names[n + 1]})
        for n, name in enumerate(names[:-1])
    ]
    return [create(), data("/items", [0] * 100), components(lists, text(names[-1], "x"))]


def sparse_tables():
    """62 KB of Markdown whose short rows would be filled out to 2.6 million cells."""
    table = f"{'|a' * 256}\n{'|-' * 256}\n" + "x\n" * 256
    return "\n".join([table] * 40)


def padded_arrays(count=2600):
    return [create(), *(data(f"/a/{n}/9999", 1) for n in range(count))]


def empty_objects(size=15_000_000):
    """As text, since the sender would need the memory too."""
    objects = b",".join([b"{}"] * (size // 3))
    return b'{"version":"v0.9.1","updateDataModel":{"surfaceId":"s","value":[%b]}}' % objects


def large_data_model(size=532_000):
    """Each press sends `size` bytes."""
    return screen(button("go"), model={"text": "x" * size}, sendDataModel=True)


def repeated_in_rows(row, count, **model):
    return screen(rows("list", "/rows", row), model={"rows": [{}] * count, **model}, catalog="data")


def charts_in_rows(count):
    chart = component("c", "Chart", data=bind("/points"), labelKey="y", series=[{"key": "y"}])
    return repeated_in_rows(chart, count, points=[{"y": n} for n in range(30_000)])


def options_in_rows(count):
    options = [{"label": f"Option {n}", "value": str(n)} for n in range(2000)]
    picker = component("p", "ChoicePicker", label="P", options=options, value=bind("v"))
    return repeated_in_rows(picker, count)


def bindings_in_rows(count):
    return repeated_in_rows(text("t", template("".join(f"${{v{n}}}" for n in range(1900)))), count)


def wide_table(count):
    columns = [{"label": "", "key": "a"}] * count
    table = component("t", "Table", rows=[{}] * 200, columns=columns, pageSize=200)
    return screen(table, catalog="data")


def unknown_properties(count):
    return screen(text("t", "shown", **{f"key{n}": 1 for n in range(count)}))


def call_in_rows(name, count=500):
    """In v1.0, a function that the catalog lacks is called on the agent, once for each row."""
    cell = text("t", {"@call": name, "args": {"n": {"@path": "n"}}})
    root = component("root", "List", children={"componentId": "t", "path": "/rows"})
    model = {"rows": [{"n": n} for n in range(count)]}
    body = {"surfaceId": "s", "catalogId": BASIC, "components": [root, cell], "dataModel": model}
    return {"version": "1.0", "createSurface": body}


def slow_checks(count=16):
    """A surface on which each write of `SLOW_TEXT` to /v would use up the budget for patterns."""
    patterns = (f"{SLOW_PATTERN}|z{n}" for n in range(count))
    checks = [check("regex", "/v", "No", pattern=pattern) for pattern in patterns]
    return screen(button("b", checks=checks), text("t", bind("/v")))


def slow_updates(count=200):
    return [data("/v", f"{SLOW_TEXT}{n}") for n in range(count)]


def large_catalog(number, size=900_000):
    return {"catalog": {"catalogId": "large", "description": f"{number}{'x' * size}"}}


def start_request(url, method, path, headers, body=b""):
    """A connection that has sent this much, and reads nothing until it is asked to."""
    address, line = urlsplit(url), socket.socket()
    line.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    line.settimeout(30)
    line.connect((address.hostname, address.port))
    fields = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    line.sendall(f"{method} {path} HTTP/1.1\r\nHost: {address.netloc}\r\n{fields}\r\n".encode())
    line.sendall(body)
    return line


def start_upload(url, path, sent, length=15_000_000):
    headers = {"Content-Type": "multipart/form-data; boundary=b", "Content-Length": length}
    return start_request(url, "POST", path, headers, sent)


def start_presses(url, session, label, count):
    """A connection for each, none of which waits for its answer."""
    form = f"pass={session.viewer_pass()}&press={session.page().button(label)}&once="
    for number in range(count):
        body = f"{form}{number}".encode()
        headers = {"HX-Request": "true", "Content-Length": len(body)}
        yield start_request(url, "POST", f"/s/{session.id}/", headers, body)
