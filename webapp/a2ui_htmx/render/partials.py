"""The Jinja environment, and the compiling of a component's partial."""

import keyword
from collections.abc import Callable, Collection
from functools import cache

import jinja2
import jinja2.meta
import jinja2.nodes
from msgspec import Struct

from ..protocol.diagnostics import suggest
from .icons import icon_shapes, words


class Partial(Struct, frozen=True):
    draw: Callable[..., str]
    """Takes `ui`, and then the value of each of `parameters`."""
    parameters: tuple[str, ...]


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("a2ui_htmx.templates", "."),
        autoescape=lambda name: not (name or "").endswith(".txt"),
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals["icon_shapes"] = icon_shapes
    environment.filters["words"] = words
    environment.globals["parts"] = environment.get_template("parts.html").module
    return environment


def compile_partial(source: str, properties: Collection[str]) -> Partial:
    """Compile a partial as a macro, which costs half as much to call. Raises `ValueError`."""
    try:
        tree = templates().parse(source)
        # Jinja also counts as undeclared what is set in only one branch.
        assigned = {node.name for node in tree.find_all(jinja2.nodes.Name) if node.ctx != "load"}
        used = jinja2.meta.find_undeclared_variables(tree) - {"ui"}
        names = tuple(n for n in properties if n in used or n in templates().globals)
        for name in sorted(used.difference(names, assigned)):
            raise ValueError(f"'{name}' is not a property.{suggest(name, properties)}")
        if "ui.root" not in source and "ui.inherited" not in source:
            raise ValueError("Its outermost element needs {{ ui.root }}.")
        names = tuple(name for name in names if not keyword.iskeyword(name) and name != "parts")
        macro = f"{{% macro draw({', '.join(('ui', *names))}) %}}{source.rstrip()}{{% endmacro %}}"
        return Partial(vars(templates().from_string(macro).module)["draw"], names)
    except jinja2.TemplateSyntaxError as error:
        raise ValueError(f"line {error.lineno}: {error.message}") from error
