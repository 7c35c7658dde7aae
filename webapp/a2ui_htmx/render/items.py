"""Draws the parts of a conversation that are not surfaces: its items, and the agent's status."""

from markupsafe import Markup

from ..checkpoints import checkpoint
from ..conversation.items import Item
from ..conversation.queue import DeliveryQueue
from ..surface.context import RenderContext
from .markdown_stream import MarkdownStream
from .partials import templates
from .translations import Translations

STATUS = "status"


class ItemRenderer:
    def __init__(self, context: RenderContext, strings: Translations) -> None:
        self._context, self._strings = context, strings
        self.markdown = MarkdownStream(context.limits)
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

    def _say(self, key: str) -> str:
        return self._strings.say(self._context.locale.language, key)
