"""Icons as inline SVG, from the Lucide set, so that no font has to load."""

import re
from functools import cache, lru_cache
from importlib.resources import files
from zipfile import ZipFile

import msgspec
from lucide.jinja import lucide
from markupsafe import Markup

from ..catalog.catalog import BUILT_IN
from ..catalog.shapes import loosely


def words(name: str) -> str:
    """`skipNext`, `skip_next` and `skip-next` all give "skip next"."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[-_]", " ", name).lower()


@lru_cache(maxsize=4096)
def icon_shapes(name: str) -> Markup | None:
    """The inside of a 24 by 24 `<svg>`, for one of A2UI's names or one of Lucide's own."""
    lucide_name = _lucide_names().get(loosely(name), words(name).replace(" ", "-"))
    # Asking the library would read its whole archive's index for each unknown name.
    if f"{lucide_name}.svg" not in _lucide_files():
        return None
    svg = str(lucide(lucide_name))
    return Markup(re.sub(r"\n\s*", "", svg[svg.index(">") + 1 : svg.rindex("</svg>")]))


@cache
def _lucide_files() -> frozenset[str]:
    with (files("lucide") / "lucide.zip").open("rb") as file, ZipFile(file) as archive:
        return frozenset(archive.namelist())


@cache
def _lucide_names() -> dict[str, str]:
    names = msgspec.json.decode((BUILT_IN / "icons.json").read_bytes(), type=dict[str, str])
    return {loosely(name): lucide_name for name, lucide_name in names.items()}
