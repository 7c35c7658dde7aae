"""The kinds of timeline item. `templates/items/<Kind>.html` draws a `<Kind>Item`.

Items are stored, so a new field needs a default, and any other change needs a migration.
"""

from typing import ClassVar, Literal, TypeAlias

from msgspec import Struct

from ..protocol.values import Json


class BaseItem(Struct, kw_only=True, omit_defaults=True):
    id: int = 0
    """Unique in its session. An item with none yet is given the next."""
    is_shown: ClassVar[bool] = True


class TextItem(BaseItem, tag="text"):
    """A message from the viewer, as plain text, or a part of the agent's answer, as Markdown."""

    role: Literal["viewer", "agent"]
    text: str


class NoticeItem(BaseItem, tag="notice"):
    """One of the product's own strings, such as "Stopped"."""

    key: str


class SurfaceItem(BaseItem, tag="surface"):
    """The place of a surface, which its components draw. Its id is the surface's serial."""

    surface_id: str
    turn: str = ""
    """The turn in which the connected agent created it, if it did."""


class HistoryItem(BaseItem, tag="history"):
    """A message that a transport sends back to its agent in later turns, in its own form."""

    turn: str
    message: dict[str, Json]
    content: list[str | int] | None = None
    """The pieces of the message's text. A number stands for the text item with that id."""
    is_shown: ClassVar[bool] = False


Item: TypeAlias = TextItem | NoticeItem | SurfaceItem | HistoryItem
