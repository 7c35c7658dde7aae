"""Compiles a catalog's source into its schema, partials, CSS, helpers and functions."""

import inspect
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from ..catalog.catalog import BUILT_IN, Catalog, build_on, compose, read_catalog
from ..catalog.expressions import Scope
from ..catalog.functions import BASIC_FUNCTIONS, Arguments, Implementation
from ..catalog.schema import SchemaError
from ..exceptions import CatalogError
from ..protocol.diagnostics import MessageRejected, suggest
from ..protocol.weight import CHARACTER, weight_of
from .catalog_css import scoped
from .catalog_source import CatalogSource, read_folder
from .partials import Partial, compile_partial
from .themes import declarations

BASIC, DATA = "basic", "data"


@dataclass(frozen=True, slots=True, weakref_slot=True)
class CompiledCatalog:
    version: str
    """"basic", "data", or a hash of the source. A surface stores this to find its catalog."""
    catalog: Catalog
    ids: tuple[str, ...]
    partials: Mapping[str, Partial]
    inherited: Mapping[str, Partial]
    css: str
    helpers: SimpleNamespace = field(default_factory=SimpleNamespace)
    scripts: Mapping[str, str] = field(default_factory=dict)
    unscoped_css: str = ""
    """The source's CSS, which a catalog that extends this one includes."""
    weight: int = 0

    def can_draw(self, name: str) -> bool:
        return name in self.partials or name in self.catalog.compositions


@cache
def basic_catalog() -> CompiledCatalog:
    source = read_folder(BUILT_IN / BASIC)
    catalog = read_catalog(source.catalog, BASIC_FUNCTIONS, {})
    ids = (catalog.id, *source.aliases)
    return CompiledCatalog(BASIC, catalog, ids, _partials(source, catalog), {}, source.css)


@cache
def built_in_catalogs() -> tuple[CompiledCatalog, CompiledCatalog]:
    return basic_catalog(), compile_catalog(read_folder(BUILT_IN / DATA), DATA)


def by_catalog_id(*own: CompiledCatalog) -> dict[str, CompiledCatalog]:
    """Map each id that an agent may name to its catalog. `own` win over the built-in ones."""
    catalogs: dict[str, CompiledCatalog] = {}
    for compiled in (*own, *built_in_catalogs()):
        for catalog_id in compiled.ids:
            catalogs.setdefault(catalog_id, compiled)
    return catalogs


def distinct(catalogs: Iterable[CompiledCatalog]) -> list[CompiledCatalog]:
    """List each catalog once, though it may have several ids."""
    return list({compiled.version: compiled for compiled in catalogs}.values())


def compile_catalog(source: CatalogSource, version: str) -> CompiledCatalog:
    """Compile a source on top of a built-in catalog. Raises `CatalogError`."""
    base = built_in_catalogs()[1] if source.extends == DATA else basic_catalog()
    with _errors_in(source, "catalog.json", "catalog"):
        known = {key: one.catalog.schema for one in (basic_catalog(), base) for key in one.ids}
        own = read_catalog(source.catalog, _functions(source), known)
    with _errors_in(source, "folder.json", "options"):
        # A catalog with none of the basic components could not even lay out its own.
        extends = bool(source.extends) or own.components.keys().isdisjoint(base.catalog.components)
        redrawn = {*source.partials, *source.compositions}
        catalog = build_on(own, base.catalog, extends=extends, drop=source.drop, redrawn=redrawn)
    with _errors_in(source, "compositions.json", "compositions"):
        catalog = compose(catalog, base.catalog, source.compositions)
    scope = f'[data-catalog~="{version}"]'
    with _errors_in(source, "folder.json: theme", "theme"):
        css = f":root,:where({scope}){{{declarations(source.theme)}}}" if source.theme else ""
    with _errors_in(source, "style.css", "css"):
        css += scoped(base.unscoped_css, scope, trusted=True)
        css += scoped(source.css, scope, trusted=source.from_folder)
    # A catalog that takes the basic one's place does so under all its names.
    ids = (catalog.id, *source.aliases, *(base.ids if catalog.id in base.ids else ()))
    partials = {**base.partials, **_partials(source, catalog)}
    own_helpers = {name: _helper(name, text, version) for name, text in source.helpers.items()}
    return CompiledCatalog(
        version,
        catalog,
        tuple(dict.fromkeys(ids)),
        partials,
        base.partials,
        css,
        SimpleNamespace(**vars(base.helpers) | own_helpers),
        {**base.scripts, **source.scripts},
        source.css,
        # It is kept as it was sent, and compiled.
        0 if version == DATA else 2 * weight_of(source) + CHARACTER * len(css),
    )


@contextmanager
def _errors_in(source: CatalogSource, file: str, key: str = "partials") -> Iterator[None]:
    """Turn an error into a `CatalogError` that names the folder's file, or the upload's key."""
    try:
        yield
    except (SchemaError, ValueError, MessageRejected) as error:
        raise CatalogError(file if source.from_folder else key, error) from error


def _partials(source: CatalogSource, catalog: Catalog) -> dict[str, Partial]:
    partials = {}
    for name, text in source.partials.items():
        with _errors_in(source, f"components/{name}.html"):
            if name not in catalog.components:
                raise ValueError(f"The catalog has no {name}.{suggest(name, catalog.components)}")
            partials[name] = compile_partial(text, catalog.components[name].fields)
    return partials


def _functions(source: CatalogSource) -> dict[str, Implementation]:
    """The functions of a folder's functions.py. The catalog says which an agent may call."""
    namespace = _run(source.functions, "functions.py")
    return {name: _adapt(one) for name, one in namespace.items() if inspect.isfunction(one)}


def _helper(name: str, text: str, version: str) -> object:
    """Import a helper of the built-in data catalog, or run one of an operator's folder."""
    if version == DATA:
        return import_module(f"a2ui_htmx.catalogs.{DATA}.helpers.{name}")
    return SimpleNamespace(**_run(text, f"helpers/{name}.py"))


def _run(source: str, file: str) -> dict[str, Any]:
    """Run an operator's code from its stored text, since the file may have changed or gone."""
    namespace: dict[str, Any] = {}
    try:
        exec(compile(source, file, "exec"), namespace)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)[1:2]
        where = "".join(f"line {frame.lineno}: " for frame in frames)
        raise CatalogError(file, f"{where}{type(error).__name__}: {error}") from error
    return namespace


def _adapt(function: Callable[..., Any]) -> Implementation:
    wants_locale = "locale" in inspect.signature(function).parameters

    def run(scope: Scope, args: Arguments) -> Any:
        return function(**({**args, "locale": scope.locale.cldr} if wants_locale else args))

    return run
