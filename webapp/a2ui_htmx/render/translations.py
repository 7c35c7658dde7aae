"""The product's own words, such as "Close", in the viewer's language."""

from collections.abc import Iterable
from importlib.resources import files
from importlib.resources.abc import Traversable

import msgspec

_BUILT_IN = files("a2ui_htmx.templates") / "strings"
_FALLBACK = "en"


class Translations:
    """Reads `<language>.json` files. Later folders override earlier ones, key by key."""

    def __init__(self, folders: Iterable[Traversable] = ()) -> None:
        self._tables: dict[str, dict[str, str]] = {}
        for file in (file for folder in (_BUILT_IN, *folders) for file in folder.iterdir()):
            if file.name.endswith(".json"):
                language = file.name.removesuffix(".json").replace("_", "-").lower()
                self._tables.setdefault(language, {}).update(_read(file))

    def say(self, language: str, key: str, **values: str) -> str:
        subtags = language.lower().split("-")
        nearest = ("-".join(subtags[:length]) for length in range(len(subtags), 0, -1))
        tables = (self._tables.get(tag, {}) for tag in (*nearest, _FALLBACK))
        text = next((table[key] for table in tables if key in table), key)
        for name, value in values.items():
            text = text.replace(f"{{{name}}}", value)
        return text


def _read(file: Traversable) -> dict[str, str]:
    try:
        return msgspec.json.decode(file.read_text("utf-8-sig"), type=dict[str, str])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"{file}: {error}") from error
