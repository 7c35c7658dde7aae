"""A catalog's files as one value, whether they came from a folder or an upload.

Sources are stored, so that a surface keeps the catalog that it was created with.
"""

import hashlib
from importlib.resources.abc import Traversable
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from ..exceptions import CatalogError
from ..protocol.diagnostics import with_line
from ..protocol.values import Json

T = TypeVar("T")


class Options(Struct, kw_only=True, forbid_unknown_fields=True):
    """A folder's folder.json."""

    extends: Literal["basic", "data"] | None = None
    drop: list[str] = []
    aliases: list[str] = []
    theme: dict[str, Any] = {}


class CatalogSource(Options, kw_only=True):
    catalog: Json
    compositions: dict[str, Json] = {}
    css: str = ""
    from_folder: bool = False
    """Only the operator's folders may bring the code below, or CSS that loads anything."""
    partials: dict[str, str] = {}
    functions: str = ""
    helpers: dict[str, str] = {}
    scripts: dict[str, str] = {}

    @property
    def version(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self)).hexdigest()[:24]


def read_folder(folder: Traversable) -> CatalogSource:
    """Read a catalog's folder. Raises `CatalogError`."""
    if not (folder / "catalog.json").is_file():
        raise CatalogError("catalog.json", "The file is missing.")
    return CatalogSource(
        **msgspec.structs.asdict(_read_json(folder, "folder.json", Options)),
        catalog=_read_json(folder, "catalog.json", dict[str, Any]),
        compositions=_read_json(folder, "compositions.json", dict[str, Any]),
        css=_read(folder, "style.css"),
        from_folder=True,
        partials=_read_all(folder / "components", ".html"),
        scripts=_read_all(folder / "components", ".js"),
        helpers=_read_all(folder / "helpers", ".py"),
        functions=_read(folder, "functions.py"),
    )


def _read_all(folder: Traversable, ending: str) -> dict[str, str]:
    names = sorted(file.name for file in folder.iterdir()) if folder.is_dir() else []
    wanted = (name for name in names if name.endswith(ending) and not name.startswith("."))
    return {name.removesuffix(ending): _read(folder, name) for name in wanted}


def _read(folder: Traversable, name: str) -> str:
    try:
        return (folder / name).read_text("utf-8-sig") if (folder / name).is_file() else ""
    except UnicodeDecodeError as error:
        raise CatalogError(name, "Save it as UTF-8.") from error


def _read_json(folder: Traversable, name: str, kind: type[T]) -> T:
    text = _read(folder, name).rstrip().encode() or b"{}"
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError as error:
        raise CatalogError(name, with_line(error, text)) from error
