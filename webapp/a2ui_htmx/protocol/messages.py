"""The internal form of an agent's messages, whichever protocol version carried them.

Session journals store these, so their tags and field names are part of the stored format.
"""

from typing import TypeAlias

from msgspec import Struct

from .paths import Path
from .values import ABSENT, Json


class CreateSurface(Struct, tag="create"):
    surface_id: str
    version: str
    catalog_id: str
    theme: dict[str, Json]
    send_data_model: bool
    kit: str = ""
    """The version of the catalog that the surface keeps; the session fills it in."""
    by_connected: bool = False
    """Whether the session's connected agent made it, rather than one that calls the API."""


class UpdateComponents(Struct, tag="components"):
    surface_id: str
    components: list[Json]


class UpdateDataModel(Struct, tag="data"):
    surface_id: str
    path: Path
    value: Json = ABSENT


class DeleteSurface(Struct, tag="delete"):
    surface_id: str


Message: TypeAlias = CreateSurface | UpdateComponents | UpdateDataModel | DeleteSurface
