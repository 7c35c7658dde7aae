"""A kit is a catalog together with what draws it: a partial for each component, and CSS."""

import keyword
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources.abc import Traversable

import jinja2
import jinja2.meta
import msgspec

from ..catalog.catalog import BUILT_IN, Catalog
from ..catalog.functions import BASIC_FUNCTIONS
from .icons import icon_shapes, words


@dataclass(frozen=True, slots=True)
class Partial:
    draw: Callable[..., str]
    """Takes `ui`, and then the value of each of `parameters`."""
    parameters: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Kit:
    catalog: Catalog
    ids: tuple[str, ...]
    partials: Mapping[str, Partial]
    css: str


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("a2ui_htmx.templates", "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals["icon_shapes"] = icon_shapes
    environment.filters["words"] = words
    environment.globals["parts"] = environment.get_template("parts.html").module
    return environment


@cache
def basic_kit() -> Kit:
    return load_kit(BUILT_IN / "basic")


def load_kit(folder: Traversable) -> Kit:
    catalog = Catalog(msgspec.json.decode((folder / "catalog.json").read_bytes()), BASIC_FUNCTIONS)
    aliases = msgspec.json.decode((folder / "folder.json").read_bytes())["aliases"]
    partials = {
        name: _compile((folder / "components" / f"{name}.html").read_text("utf-8"), shape.fields)
        for name, shape in catalog.components.items()
    }
    return Kit(catalog, (catalog.id, *aliases), partials, (folder / "style.css").read_text("utf-8"))


def _compile(source: str, properties: Mapping[str, object]) -> Partial:
    """A partial becomes a macro, which costs half as much to call as a template to render."""
    used = jinja2.meta.find_undeclared_variables(templates().parse(source))
    names = tuple(
        name for name in properties if name in used and name != "ui" and not keyword.iskeyword(name)
    )
    macro = f"{{% macro draw({', '.join(('ui', *names))}) %}}{source.strip()}{{% endmacro %}}"
    return Partial(vars(templates().from_string(macro).module)["draw"], names)
