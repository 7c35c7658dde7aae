"""The internal form of an agent's messages, whichever protocol version carried them.

Session journals store these, so their tags and field names are part of the stored format.
"""

from typing import TypeAlias

from msgspec import Struct, field

from .paths import Path
from .values import ABSENT, Json


class CreateSurface(Struct, tag="create"):
    surface_id: str
    version: str
    catalog_id: str
    theme: dict[str, Json]
    send_data_model: bool
    root: str | None = "root"
    """None until a v0.8 surface is told to begin rendering."""
    catalog_version: str = field(default="", name="kit")
    """The version of the catalog that the surface keeps; the session fills it in."""
    by_connected: bool = False
    """Whether the session's connected agent made it, rather than one that calls the API."""


class UpdateComponents(Struct, tag="components"):
    surface_id: str
    components: list[Json]
    catalog_versions: dict[str, str] = field(default_factory=dict, name="kits")
    """The other catalogs that the components name, by id; the session fills in their versions."""


class UpdateDataModel(Struct, tag="data", omit_defaults=True):
    surface_id: str
    path: Path
    value: Json = ABSENT
    is_initial: bool = False
    """Whether to write it only if the path has no value yet."""


class DeleteSurface(Struct, tag="delete"):
    surface_id: str


class Together(Struct, tag="together"):
    """Several changes to one surface that came as one message, and apply or fail together."""

    messages: list[CreateSurface | UpdateComponents | UpdateDataModel]


class Answer(Struct, tag="answer"):
    """The agent's response to a call of one of its functions."""

    call_id: str
    value: Json
    error: str | None


class CallFunction(Struct):
    """The agent calls one of a catalog's functions. It changes nothing, so is not stored."""

    surface_id: str | None
    version: str
    call_id: str
    call: Json


Message: TypeAlias = (
    CreateSurface | UpdateComponents | UpdateDataModel | DeleteSurface | Together | Answer
)
