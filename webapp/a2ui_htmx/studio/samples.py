"""Made-up uses of a catalog's components, for the palette and the gallery."""

from collections.abc import Iterator
from itertools import count

from ..catalog.component_shapes import Action, CheckList, ChildId, ChildList
from ..catalog.shapes import Choice, Either, Items, Record, Shape
from ..protocol.values import Json
from ..protocol.versions import DEFAULT, NEWEST
from ..render.compiled_catalog import BASIC, CompiledCatalog
from ..render.icons import words
from ..surface.state import Surface

_ITEM_TITLES = ("First", "Second")
# Four pixels, which a browser stretches into a soft gradient.
_PICTURE = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAIAAAACCAIAAAD91JpzAAAAFklEQVR4"
    "2mOs6fnxyOYeSxDDD51vBwAymAcuZMDKqQAAAABJRU5ErkJggg=="
)
_MOST_CAPTIONED = 12


class Sampler:
    """Builds sample components, with new ids, into a flat list."""

    def __init__(self, taken: set[str], basic: dict[str, str]) -> None:
        """`basic` is what a component needs to say that it is from the basic catalog."""
        self.components: list[Json] = []
        self._taken, self._basic = taken, basic

    def sample(self, name: str, shape: Record, /, **chosen: Json) -> str:
        """Add a component with made-up values for all but the `chosen` ones; return its id."""
        self.components.append(component := {"id": self._new_id(name), "component": name})
        component |= self._fields(shape, name) | chosen
        return str(component["id"])

    def plain(self, name: str, /, **props: Json) -> str:
        """Add a component of the basic catalog, and return its id."""
        component = {"id": self._new_id(name), "component": name, **self._basic, **props}
        self.components.append(component)
        return str(component["id"])

    def _new_id(self, name: str) -> str:
        ids = (f"{name.lower()}{number}" for number in count(1))
        self._taken.add(new := next(one for one in ids if one not in self._taken))
        return new

    def _fields(self, shape: Record, title: str) -> Json:
        if shape.examples and isinstance(shape.examples[0], dict):
            return {key: one for key, one in shape.examples[0].items() if key in shape.fields}
        wanted = {
            key: one
            for key, one in shape.fields.items()
            if key in shape.required or _is_worth_showing(one)
        }
        return {key: self._value(key, one, title) for key, one in wanted.items()}

    def _value(self, key: str, shape: Shape, title: str) -> Json:
        match shape:
            case _ if shape.examples:
                return shape.examples[0]
            case ChildList():
                return [self.plain("Text", text=word) for word in ("One", "Two", "Three")]
            case ChildId():
                return self.plain("Text", text=words(title if key == "child" else key))
            case Action():
                return {"event": {"name": f"{title.lower()}_pressed"}}
            case CheckList():
                return []
            case Choice():
                return shape.default or shape.options[0]
            case Either():
                return self._value(key, shape.options[0], title)
            case Items():
                # An array inside an array gets one item, or the sample would double at each level.
                titles = _ITEM_TITLES[:1] if title in _ITEM_TITLES else _ITEM_TITLES
                return [self._value(key, shape.item, one) for one in titles]
            case Record():
                return self._fields(shape, title)
        return _scalar(key, shape, title)


def _is_worth_showing(shape: Shape) -> bool:
    is_words = shape.kind == "string" and shape.bindable and not (shape.rules or shape.since)
    return is_words or isinstance(shape, ChildId | Action)


def _scalar(key: str, shape: Shape, title: str) -> Json:
    if shape.kind == "boolean":
        return True
    if shape.kind == "number":
        return 10 if key == "max" else 4
    if key.lower().endswith(("url", "image", "src")) or getattr(shape, "is_uri", False):
        return _PICTURE
    if key == "value" and shape.bindable:
        return ""
    return words(title if key in ("text", "label", "title", "name", "value") else key).capitalize()


def gallery(compiled: CompiledCatalog) -> list[Json]:
    """The messages for a surface that shows each component of a catalog, in each variant."""
    # The newest version lets the headings come from the basic catalog, whatever this one has.
    basic = {NEWEST.catalog_key: BASIC}
    sampler, cards = Sampler({"root"}, basic), []
    # Components with a partial of the catalog's own come first.
    for name in sorted(
        filter(compiled.can_draw, compiled.catalog.components),
        key=lambda name: compiled.partials.get(name) is compiled.inherited.get(name) is not None,
    ):
        shape = compiled.catalog.components[name]
        heading = sampler.plain("Text", text=name, variant="h3")
        about = sampler.plain("Text", text=shape.description, variant="caption")
        parts = [heading, about, sampler.sample(name, shape), *_variants(sampler, name, shape)]
        cards.append(sampler.plain("Card", child=sampler.plain("Column", children=parts)))
    root = {"id": "root", "component": "Column", **basic, "children": cards}
    return [
        NEWEST.envelope("createSurface", "gallery", catalogId=compiled.catalog.id),
        NEWEST.envelope("updateComponents", "gallery", components=[root, *sampler.components]),
    ]


def _variants(sampler: Sampler, name: str, shape: Record) -> Iterator[str]:
    for key, field in shape.fields.items():
        choice = field.options[0] if isinstance(field, Either) else field
        if not isinstance(choice, Choice):
            continue
        others = [one for one in choice.options if one != (choice.default or choice.options[0])]
        if len(others) > _MOST_CAPTIONED:
            shown = [sampler.sample(name, shape, **{key: one}) for one in others]
            yield sampler.plain("List", direction="horizontal", children=shown)
            continue
        for option in others:
            yield sampler.plain("Text", text=f"`{key}: {option}`", variant="caption")
            yield sampler.sample(name, shape, **{key: option})


def insertion(compiled: CompiledCatalog, name: str, surfaces: list[Surface]) -> list[Json]:
    """The messages that add a component to the last surface of its catalog, or to a new one."""
    surface = next(
        (one for one in reversed(surfaces) if one.creation.catalog_version == compiled.version),
        None,
    )
    sampler = Sampler(set(surface.definitions) if surface else set(), {})
    added = sampler.sample(name, compiled.catalog.components[name])
    root_id = (surface and surface.creation.root) or "root"
    old = surface.definitions.get(root_id) if surface else None
    root = {"id": root_id, "component": "Column", "children": [added]}
    if old and isinstance(old.raw.get("children"), list):
        root = {**old.raw, "children": [*old.raw["children"], added]}
    elif old:
        sampler.components.append({**old.raw, "id": f"above-{added}"})
        root["children"] = [f"above-{added}", added]
    surface_id = surface.id if surface else f"surface{len(surfaces) + 1}"
    write = (surface.dialect if surface else DEFAULT).envelope
    update = write("updateComponents", surface_id, components=[root, *sampler.components])
    if surface:
        return [update]
    return [write("createSurface", surface_id, catalogId=compiled.catalog.id), update]
