"""Writes the system prompt that describes catalogs to a model, listing only what will render."""

from collections.abc import Iterable, Sequence

from ..catalog.catalog import Catalog
from ..catalog.compiler import FORMAT_STRING
from ..catalog.component_shapes import Action, CheckList, ChildId, ChildList
from ..catalog.shapes import Choice, Either, Items, Record, Shape
from ..checkpoints import checkpoint
from ..protocol.values import to_text
from .compiled_catalog import CompiledCatalog, distinct
from .partials import templates

_NAMED_SHAPES = {ChildList: "Children", ChildId: "Id", Action: "Action", CheckList: "Check[]"}


def system_prompt(
    catalogs: Iterable[CompiledCatalog],
    media_hosts: Sequence[str] | None = None,
    actions: Sequence[str] = (),
) -> str:
    """Describe the catalogs. With `media_hosts` None, media hosts are not mentioned."""
    each = distinct(catalogs)
    outlines = [_outline(compiled, each[:index]) for index, compiled in enumerate(each)]
    template = templates().get_template("prompt.txt")
    return template.render(catalogs=outlines, media_hosts=media_hosts, actions=actions)


def _outline(compiled: CompiledCatalog, earlier: list[CompiledCatalog]) -> dict[str, object]:
    """Describe one catalog, without what it inherits whole from an earlier one."""
    own = compiled.catalog
    base = next((one.catalog for one in earlier if _is_part_of(one.catalog, own)), None)
    known_components, known_functions = (base.components, base.functions) if base else ({}, {})
    components = {
        name: shape
        for name, shape in own.components.items()
        if compiled.can_draw(name) and name not in known_components
    }
    lines = {name: _properties(shape) for name, shape in components.items()}
    first, *others = list(lines.values()) or [[]]
    common = set(first).intersection(*others) if others else set()
    return {
        "id": compiled.catalog.id,
        "base": base and base.id,
        "theme": _properties(compiled.catalog.theme),
        "shared": [line for line in first if line in common],
        "components": [
            (name, shape.description, [line for line in lines[name] if line not in common])
            for name, shape in components.items()
        ],
        "functions": [
            (f"{name} -> {function.returns}", function.description, _properties(function.arguments))
            for name, function in compiled.catalog.functions.items()
            if (function.run or name == FORMAT_STRING)
            and isinstance(function.arguments, Record)
            and name not in known_functions
        ],
    }


def _is_part_of(part: Catalog, whole: Catalog) -> bool:
    pairs = ((part.components, whole.components), (part.functions, whole.functions))
    return all(ours.get(name) is one for theirs, ours in pairs for name, one in theirs.items())


def _properties(record: Record) -> list[str]:
    checkpoint()
    lines = []
    for name, shape in record.fields.items():
        if shape.since:
            continue
        default = "" if shape.default is None else f" = {to_text(shape.default)}"
        note = f"  // {' '.join(shape.description.split())}" if shape.description else ""
        lines.append(f"{_field(record, name)}{default}{note}")
    return lines


def _field(record: Record, name: str) -> str:
    return f"{name}{'' if name in record.required else '?'}: {_type(record.fields[name])}"


def _type(shape: Shape) -> str:
    match shape:
        case _ if type(shape) in _NAMED_SHAPES:
            return _NAMED_SHAPES[type(shape)]
        case Choice():
            written = " | ".join(f'"{option}"' for option in shape.options)
        case Either():
            written = " | ".join(map(_type, shape.options))
        case Items():
            item = _type(shape.item)
            written = f"({item})[]" if " | " in item else f"{item}[]"
        case Record():
            names = [name for name, field in shape.fields.items() if not field.since]
            written = f"{{{', '.join(_field(shape, name) for name in names)}}}"
        case _:
            written = shape.kind or "any"
    return f"Dynamic<{written}>" if shape.bindable else written
