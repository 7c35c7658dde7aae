"""The one interface of an agent: an async function that is given a `Turn`."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import TypeAlias, TypeVar

import msgspec

from ..conversation.history import History
from ..conversation.items import Item, NoticeItem, TextItem
from ..protocol import versions
from ..protocol.decoding import SurrogatePairs
from ..protocol.diagnostics import Diagnostic
from ..protocol.limits import LimitPassed
from ..protocol.values import Json, to_text
from ..render.prompt import system_prompt
from ..scheduler import Scheduler
from ..sessions.service import Report, SessionService, TurnStart, granted_actions

T = TypeVar("T")

# Tokens that arrive faster than this are shown together.
_TEXT_SECONDS = 0.04
# Markdown that cannot be cut is parsed again whole, so the longer it gets, the less often.
_PARSED_CHARS_PER_SECOND = 50_000


class Action(msgspec.Struct, frozen=True, rename="camel"):
    name: str
    surface_id: str
    source_component_id: str
    timestamp: str
    context: dict[str, Json]
    user_message: str | None = None


class Turn:
    """One thing for the agent to answer: the viewer's `text`, an `action`, or its own `errors`."""

    def __init__(self, sessions: SessionService, scheduler: Scheduler, start: TurnStart) -> None:
        event = start.delivery.event
        self.id = start.delivery.id
        """The same each time this turn is tried."""
        self.session_id = start.session_id
        self.user = event.user
        self.text = event.text
        self.errors = event.errors
        """A2UI `error` messages about the agent's last turn."""
        self.message: Json = event.message
        """As A2UI: the action, or in v1.0 a call to the agent's function or a response."""
        self.event: Json = versions.action_in(event.message) or event.message
        """For a transport with no envelopes: an action's body, or else the whole message."""
        self.action: Action | None = msgspec.convert(
            versions.action_in(event.message), Action | None
        )
        self.metadata: dict[str, Json] = event.metadata
        self.memory = start.memory
        """Any JSON that the agent wants to have again in its next turn."""
        self.report = Report()
        self.limits = start.config.limits
        self._sessions, self._scheduler, self._start = sessions, scheduler, start
        self._history = History(self.id)
        self._surrogates = SurrogatePairs()
        self._unsaid = ""
        self._text_ids: list[int] = []
        self._is_writing = False
        """Whether more text goes on with the last of `_text_ids`."""
        self._text_seconds = _TEXT_SECONDS
        self._flushing = asyncio.Lock()
        self._timer: asyncio.Task[None] | None = None

    @cached_property
    def catalog_ids(self) -> list[str]:
        return list(self._start.tenant.catalogs)

    @cached_property
    def capabilities(self) -> Json:
        return versions.client_capabilities(self.catalog_ids)

    @cached_property
    def prompt(self) -> str:
        """A system prompt that tells a model what this session can render and may do."""
        config, tenant = self._start.config, self._start.tenant
        hosts = [*config.media_hosts, *tenant.media_hosts]
        actions = granted_actions(config, tenant.settings)
        return system_prompt(tenant.catalogs.values(), hosts, actions)

    def describe(self) -> str:
        """This turn in words, for a model."""
        if self.action:
            where = f'"{self.action.name}" on the surface "{self.action.surface_id}"'
            return f"The user pressed {where}. Context: {to_text(self.action.context)}"
        if self.errors:
            errors = to_text([one["error"] for one in self.errors])
            return f"Part of your answer could not be shown. Send it corrected. Errors: {errors}"
        return self.text or to_text(self.message)

    async def say(self, text: str) -> None:
        """Add Markdown to what the agent is saying. Call it with each piece as it streams."""
        self._unsaid += self._surrogates.join(text)
        if len(self._unsaid) > self.limits.text_chars:
            await self.flush()  # It is refused, which ends the turn.
        if self._timer is None:
            self._timer = asyncio.create_task(self._flush_soon())

    async def send(self, *messages: Json | Diagnostic) -> Report:
        """Apply A2UI messages. Creating a surface that exists replaces it."""
        await self.flush()
        report = await self._sessions.turns.send(self.session_id, messages, quiet=False)
        if report.has_new_surface:
            self._end_text()
        self.report.add(report)
        return report

    async def read_file(self, file_id: str) -> bytes | None:
        """What the viewer uploaded, by the `fileId` in an action's context."""
        return await self._sessions.read_file(self.session_id, file_id)

    # The rest is for transports and the worker.

    async def preview(self, surface_id: str, components: list[Json]) -> None:
        """Show components ahead of their message, which alone is judged and reported on."""
        if components and not self._start.config.strict:
            await self.flush()
            message = versions.envelope("updateComponents", surface_id, components=components)
            await self._sessions.turns.send(self.session_id, [message], quiet=True)

    async def pause(self) -> None:
        """End the present text item; the next text starts another."""
        await self.flush()
        self._end_text()

    async def put_item(self, item: Item) -> int:
        """Add an item to the timeline, or update in place the one with its id. Returns that id."""
        await (self.flush() if item.id else self.pause())
        return await self._sessions.turns.put_item(self.session_id, item)

    async def note(self, key: str) -> None:
        """Show one of the product's own strings in the conversation."""
        with suppress(LimitPassed):  # The page is full, and a notice is not worth failing for.
            await self.put_item(NoticeItem(key))

    async def load_history(self, last: int | None = None) -> list[Json]:
        """The messages of earlier turns. With `last`, only so many are read and kept."""
        self._history.last = last
        return await self._sessions.turns.load_history(self.session_id, self._history)

    async def save_history(self, messages: list[Json]) -> None:
        """Store what was loaded, followed by this turn's messages so far."""
        with suppress(LimitPassed):  # Text that does not fit fails the turn when it ends.
            await self.flush()
        text_ids = list(filter(None, [self._start.delivery.item_id, *self._text_ids]))
        await self._sessions.turns.save_history(self.session_id, self._history, messages, text_ids)

    async def in_thread(self, work: Callable[..., T], *arguments: object) -> T:
        """Run work whose length the agent decides, in its tenant's share of the processor."""
        return await self._scheduler.run(self._start.tenant.name, partial(work, *arguments))

    async def flush(self) -> None:
        """Commit the text that has been said so far."""
        if self._unsaid:
            # Cancelled just after its commit, it would leave the text to be said again.
            await asyncio.shield(self._commit_text())

    async def _commit_text(self) -> None:
        async with self._flushing:
            text, turns = self._unsaid, self._sessions.turns
            if text and self._is_writing:
                parsed = await turns.append_text(self.session_id, self._text_ids[-1], text)
                self._text_seconds = max(_TEXT_SECONDS, parsed / _PARSED_CHARS_PER_SECOND)
            elif text.strip():
                item = TextItem("agent", text.lstrip("\n"))
                self._text_ids.append(await turns.put_item(self.session_id, item))
                self._is_writing = True
            self._unsaid = self._unsaid[len(text) :]

    def _end_text(self) -> None:
        if self._timer and self._text_seconds > _TEXT_SECONDS:
            self._timer.cancel()  # The next item's first words must not wait for it.
            self._timer = None
        self._is_writing, self._text_seconds = False, _TEXT_SECONDS

    async def _flush_soon(self) -> None:
        # What fails here stays unsaid, and fails again where the turn can see it.
        with suppress(Exception):
            while self._unsaid:
                await asyncio.sleep(self._text_seconds)
                await self.flush()
        self._timer = None


Agent: TypeAlias = Callable[[Turn], Awaitable[None]]
