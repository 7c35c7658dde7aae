"""Icons as inline SVG, from the Lucide set, so that no font has to load."""

import re
from functools import cache
from importlib.resources import files
from zipfile import ZipFile

import msgspec
from markupsafe import Markup

from ..catalog.catalog import BUILT_IN
from ..catalog.shapes import normalize_name


def words(name: str) -> str:
    """Split a name into words: `skipNext`, `skip_next` and `skip-next` all give "skip next"."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[-_]", " ", name).lower()


def icon_shapes(name: str) -> Markup | None:
    """The inside of a 24 by 24 `<svg>`, for one of A2UI's names or one of Lucide's own."""
    shapes = _lucide_shapes()
    name = _lucide_names().get(name) or _lucide_names().get(normalize_name(name), name)
    return shapes.get(name) or shapes.get(words(name).replace(" ", "-"))


@cache
def _lucide_shapes() -> dict[str, Markup]:
    """Load all icons at once: each takes the library 10 ms, so an agent could time their use."""
    with (files("lucide") / "lucide.zip").open("rb") as file, ZipFile(file) as archive:
        svgs = {name: archive.read(name).decode() for name in archive.namelist()}
    return {name.removesuffix(".svg"): _inside(svg) for name, svg in svgs.items()}


def _inside(svg: str) -> Markup:
    return Markup(re.sub(r"\n\s*", "", svg[svg.index(">") + 1 : svg.rindex("</svg>")]))


@cache
def _lucide_names() -> dict[str, str]:
    names = msgspec.json.decode((BUILT_IN / "icons.json").read_bytes(), type=dict[str, str])
    return {normalize_name(name): lucide_name for name, lucide_name in names.items()}
