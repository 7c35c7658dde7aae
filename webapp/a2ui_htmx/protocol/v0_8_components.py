"""v0.8's components and bound values, rewritten into the internal form."""

from .paths import Path, parse_dotted_path, to_pointer
from .values import Json, to_text

_LAYOUT = {"distribution": "justify", "alignment": "align"}
_RENAMED = {
    "Text": {"usageHint": "variant"},
    "Image": {"usageHint": "variant", "altText": "description"},
    "Row": _LAYOUT,
    "Column": _LAYOUT,
    "List": _LAYOUT,
    "Tabs": {"tabItems": "tabs"},
    "Modal": {"entryPointChild": "trigger", "contentChild": "content"},
    "TextField": {"text": "value", "textFieldType": "variant"},
    "MultipleChoice": {"selections": "value", "variant": "displayStyle"},
    "Slider": {"minValue": "min", "maxValue": "max"},
}
_LITERALS = {"literalString", "literalNumber", "literalBoolean", "literalArray", "literal"}


def flattened(raw: Json, writes: list[tuple[Path, Json]]) -> Json:
    """A value with both a path and a literal also sets the data, which goes to `writes`."""
    match raw:
        case {"component": dict(wrapper), **common} if len(wrapper) == 1:
            ((name, written),) = wrapper.items()
            renamed = _RENAMED.get(name, {})
            given = written.items() if isinstance(written, dict) else ()
            props = {renamed.get(key, str(key)): _value(value, writes) for key, value in given}
            return {**_modernized(name, props), **common}
    return raw


def _modernized(name: str, props: dict[str, Json]) -> Json:
    if name == "Button" and props.pop("primary", False):
        props["variant"] = "primary"
    elif name == "Image" and props.get("fit") == "scale-down":
        props["fit"] = "scaleDown"
    elif name == "Slider":
        props.setdefault("max", 100)
    elif name == "TextField" and props.get("variant") == "date":
        kept = {"label": props.get("label", ""), "value": props.get("value", "")}
        name, props = "DateTimeInput", {**kept, "enableDate": True}
    elif name == "MultipleChoice":
        name, most = "ChoicePicker", props.pop("maxAllowedSelections", None)
        props["variant"] = "mutuallyExclusive" if most == 1 else "multipleSelection"
        if type(most) is int and most > 1 and "value" in props:
            within = {"call": "length", "args": {"value": props["value"], "max": most}}
            props["checks"] = [{"condition": within, "message": ""}]
    if isinstance(action := props.get("action"), dict) and "name" in action:
        props["action"] = {"event": {**action, "context": _context(action.get("context", []))}}
    return {**props, "component": name}


def _context(entries: Json) -> Json:
    if not (isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
        return entries
    return {to_text(entry.get("key")): entry.get("value") for entry in entries}


def _value(value: Json, writes: list[tuple[Path, Json]]) -> Json:
    match value:
        case list():
            return [_value(item, writes) for item in value]
        case {"explicitList": children}:
            return children
        case {"template": {"dataBinding": str(path), **template}}:
            return {**template, "path": _relative(path)}
        case {"path": str(path), **others} if others.keys() <= _LITERALS:
            writes += [(parse_dotted_path(path), literal) for literal in others.values()]
            return {"path": _relative(path)}
        case dict() if len(value) == 1 and value.keys() <= _LITERALS:
            return next(iter(value.values()))
        case dict():
            return {key: _value(one, writes) for key, one in value.items()}
    return value


def _relative(path: str) -> str:
    """Inside a template, even a path with a leading slash starts at the item."""
    return to_pointer(parse_dotted_path(path))[1:]
