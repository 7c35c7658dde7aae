"""Short ways to write A2UI messages."""

BASIC = "https://a2ui.org/specification/v0_9_1/catalogs/basic/catalog.json"


def message(kind, surface="s", **body):
    return {"version": "v0.9.1", kind: {"surfaceId": surface, **body}}


def create(surface="s", catalog=BASIC, **body):
    return message("createSurface", surface, catalogId=catalog, **body)


def components(*items, surface="s"):
    return message("updateComponents", surface, components=flatten(items))


def data(path, value, surface="s"):
    return message("updateDataModel", surface, path=path, value=value)


def remove(path, surface="s"):
    return message("updateDataModel", surface, path=path)


def delete(surface="s"):
    return message("deleteSurface", surface)


def flatten(items):
    return [one for item in items for one in (flatten(item) if isinstance(item, list) else [item])]


def component(id, type, **props):
    return {"id": id, "component": type, **props}


def bind(path):
    return {"path": path}


def call(name, **args):
    return {"call": name, "args": args}


def template(text):
    return call("formatString", value=text)


def check(name, path, message, **args):
    return {"condition": call(name, value=bind(path), **args), "message": message}


def text(id, value, **props):
    return component(id, "Text", text=value, **props)


def field(id, path, **props):
    return component(id, "TextField", label=id, value=bind(path), **props)


def button(id, context=None, name=None, **props):
    """A button labelled with its id, whose action has that name too."""
    props.setdefault("action", {"event": {"name": name or id, "context": context or {}}})
    return [component(id, "Button", child=f"{id}-label", **props), text(f"{id}-label", id)]


def column(id, *children, type="Column", **props):
    """A container, and its children. A child that is a list is named by its first entry."""
    ids = [flatten([child])[0]["id"] for child in children]
    return [component(id, type, children=ids, **props), *children]


def rows(id, path, *row):
    """A list that repeats a row of components for each item at `path`."""
    repeat = {"path": path, "componentId": f"{id}-row"}
    return [component(id, "List", children=repeat), column(f"{id}-row", *row, type="Row")]


def screen(*children, model=None, surface="s", **creation):
    """A whole surface: these children in a column."""
    messages = [create(surface, **creation), components(column("root", *children), surface=surface)]
    return messages if model is None else [*messages, data("/", model, surface)]
