"""A component as an agent defined it, compiled."""

from dataclasses import dataclass, field
from typing import Any

from ..protocol.diagnostics import Place
from ..protocol.values import Json, to_text
from .compiler import Compiler
from .component_shapes import Action, takes_checks
from .expressions import Constant, Expression, Repeat
from .shapes import Record

ROOT = "root"
IDENTITY = frozenset(("id", "component"))
_IDENTITY_WITH_CATALOG = IDENTITY | {"catalogId"}

PART_MARK = "\0"
"""Joins a composed component's id to the ids of its parts. No agent's id may hold it."""


@dataclass(slots=True)
class Definition:
    """A compiled component, which can be evaluated in any scope."""

    id: str
    raw: Json
    """What the agent sent; None for a part of a composition."""
    type: str | None = None
    """None for a component that cannot be rendered."""
    shape: Record | None = None
    constants: dict[str, Any] = field(default_factory=dict)
    expressions: dict[str, Expression] = field(default_factory=dict)
    references: list[str | Repeat] = field(default_factory=list)
    is_control: bool = False
    parts: list["Definition"] = field(default_factory=list)
    catalog_id: str | None = None
    """The catalog that it comes from, if that is not the surface's own."""
    css_hook: tuple[str, str] | None = None
    """An attribute by which a catalog's CSS finds a composition, or a part of one."""
    weight: int = 0


def owner_of(component_id: str) -> str:
    """The id that the agent knows: for a part of a composition, that of the whole."""
    return component_id.partition(PART_MARK)[0]


def define(shape: Record, raw: dict[str, Json], place: Place, compiler: Compiler) -> Definition:
    """Compile a component's properties by its shape. Raises `Unrenderable`."""
    envelope = _IDENTITY_WITH_CATALOG if compiler.mix else IDENTITY
    written = {key: value for key, value in raw.items() if key not in envelope}
    compiler.is_input = takes_checks(shape)
    fields = shape.compile_fields(written, place, compiler)
    shape.enforce_rules(raw, place, compiler)
    name = to_text(raw["component"])
    definition = Definition(raw["id"], raw, name, shape, references=compiler.references)
    for key, expression in fields.items():
        if type(expression) is Constant:
            definition.constants[key] = expression.value
        else:
            definition.expressions[key] = expression
        definition.is_control |= type(shape.fields.get(key)) is Action
    return definition
