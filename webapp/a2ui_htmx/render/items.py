"""Draws the parts of a conversation that are not surfaces: its items, and the agent's status."""

from collections.abc import Callable

from markupsafe import Markup

from ..checkpoints import checkpoint
from ..conversation.items import Item
from ..conversation.queue import DeliveryQueue
from ..protocol.limits import Limits
from .markdown_stream import MarkdownStream
from .partials import templates

STATUS = "status"


class ItemRenderer:
    def __init__(self, say: Callable[[str], str], limits: Limits) -> None:
        self._say = say
        self.markdown = MarkdownStream(limits)
        """Shared by all items, since only one is streamed at a time."""
        self.has_markdown: set[str] = set()
        """The DOM ids of the items that can be patched at their end."""

    def draw(self, item: Item, dom_id: str) -> str:
        def markdown(text: str) -> Markup:
            self.has_markdown.add(dom_id)
            return self.markdown.render(text)

        checkpoint()
        kind = type(item).__name__.removesuffix("Item")
        template = templates().get_template(f"items/{kind}.html")
        return template.render(item=item, id=dom_id, say=self._say, markdown=markdown).strip()

    def draw_status(self, deliveries: DeliveryQueue) -> str:
        template = templates().get_template("status.html")
        return template.render(id=STATUS, deliveries=deliveries, say=self._say).strip()
