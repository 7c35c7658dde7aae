"""A kit is a catalog together with what draws it: a partial for each component, and CSS."""

import inspect
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from types import SimpleNamespace
from typing import Any

from ..catalog.catalog import BUILT_IN, Catalog
from ..catalog.expressions import Scope
from ..catalog.functions import BASIC_FUNCTIONS, Arguments, Implementation
from ..catalog.loading import build_on, compose, read_catalog
from ..catalog.schema import SchemaError
from ..protocol.faults import Refusal, suggest
from ..protocol.weight import CHARACTER, weight_of
from .bundle import Bundle, CatalogError, read_folder
from .partials import Partial, compile_partial
from .stylesheet import scoped
from .theme import declarations

BASIC, DATA = "basic", "data"


@dataclass(frozen=True, slots=True, weakref_slot=True)
class Kit:
    version: str
    """What a surface remembers its kit by."""
    catalog: Catalog
    ids: tuple[str, ...]
    partials: Mapping[str, Partial]
    inherited: Mapping[str, Partial]
    css: str
    helpers: SimpleNamespace = field(default_factory=SimpleNamespace)
    scripts: Mapping[str, str] = field(default_factory=dict)
    unscoped_css: str = ""
    """What a kit that extends this one takes on."""
    weight: int = 0

    def can_draw(self, name: str) -> bool:
        return name in self.partials or name in self.catalog.compositions


@cache
def basic_kit() -> Kit:
    bundle = read_folder(BUILT_IN / BASIC)
    catalog = read_catalog(bundle.catalog, BASIC_FUNCTIONS, {})
    ids = (catalog.id, *bundle.aliases)
    return Kit(BASIC, catalog, ids, _partials(bundle, catalog), {}, bundle.css)


@cache
def built_in_kits() -> tuple[Kit, Kit]:
    return basic_kit(), build_kit(read_folder(BUILT_IN / DATA), DATA)


def by_catalog_id(*own: Kit) -> dict[str, Kit]:
    """These kits and then the built-in ones, under each id that an agent may name."""
    kits: dict[str, Kit] = {}
    for kit in (*own, *built_in_kits()):
        for catalog_id in kit.ids:
            kits.setdefault(catalog_id, kit)
    return kits


def distinct(kits: Iterable[Kit]) -> list[Kit]:
    """Each once, though it may have several ids."""
    return list({kit.version: kit for kit in kits}.values())


def build_kit(bundle: Bundle, version: str) -> Kit:
    """A kit on top of a built-in one. Raises `CatalogError`."""
    base = built_in_kits()[1] if bundle.extends == DATA else basic_kit()
    with _reading("catalog.json" if bundle.from_folder else "catalog"):
        known = {one: kit.catalog.schema for kit in (basic_kit(), base) for one in kit.ids}
        own = read_catalog(bundle.catalog, _functions(bundle), known)
    with _reading("folder.json" if bundle.from_folder else "options"):
        # A catalog with none of the basic components could not even lay out its own.
        extends = bool(bundle.extends) or own.components.keys().isdisjoint(base.catalog.components)
        redrawn = {*bundle.partials, *bundle.compositions}
        catalog = build_on(own, base.catalog, extends=extends, drop=bundle.drop, redrawn=redrawn)
    with _reading("compositions.json" if bundle.from_folder else "compositions"):
        catalog = compose(catalog, base.catalog, bundle.compositions)
    scope = f'[data-kit~="{version}"]'
    with _reading("folder.json: theme" if bundle.from_folder else "theme"):
        css = f":root,:where({scope}){{{declarations(bundle.theme)}}}" if bundle.theme else ""
    with _reading("style.css" if bundle.from_folder else "css"):
        css += scoped(base.unscoped_css, scope, trusted=True)
        css += scoped(bundle.css, scope, trusted=bundle.from_folder)
    # A catalog that takes the basic one's place does so under all its names.
    ids = (catalog.id, *bundle.aliases, *(base.ids if catalog.id in base.ids else ()))
    partials = {**base.partials, **_partials(bundle, catalog)}
    own_helpers = {
        name: SimpleNamespace(**_run(source, f"helpers/{name}.py"))
        for name, source in bundle.helpers.items()
    }
    return Kit(
        version,
        catalog,
        tuple(dict.fromkeys(ids)),
        partials,
        base.partials,
        css,
        SimpleNamespace(**vars(base.helpers) | own_helpers),
        {**base.scripts, **bundle.scripts},
        bundle.css,
        # It is kept as it was sent, and compiled.
        0 if version == DATA else 2 * weight_of(bundle) + CHARACTER * len(css),
    )


@contextmanager
def _reading(file: str) -> Iterator[None]:
    try:
        yield
    except (SchemaError, ValueError, Refusal) as error:
        raise CatalogError(file, error) from error


def _partials(bundle: Bundle, catalog: Catalog) -> dict[str, Partial]:
    partials = {}
    for name, source in bundle.partials.items():
        with _reading(f"components/{name}.html"):
            if name not in catalog.components:
                raise ValueError(f"The catalog has no {name}.{suggest(name, catalog.components)}")
            partials[name] = compile_partial(source, catalog.components[name].fields)
    return partials


def _functions(bundle: Bundle) -> dict[str, Implementation]:
    """The functions of a folder's functions.py. The catalog says which an agent may call."""
    namespace = _run(bundle.functions, "functions.py")
    return {name: _adapt(one) for name, one in namespace.items() if inspect.isfunction(one)}


def _run(source: str, file: str) -> dict[str, Any]:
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
