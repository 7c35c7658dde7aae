"""The one interface of an agent: an async function that is given a `Turn`."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import TypeAlias, TypeVar

import msgspec

from ..protocol import versions
from ..protocol.diagnostics import Diagnostic
from ..protocol.values import Json, to_text
from ..protocol.versions import client_capabilities
from ..render.prompt import system_prompt
from ..sessions.config import SessionConfig, User, config_in_force, granted_actions
from ..sessions.deliveries import note
from ..sessions.ingest import Report, receive
from ..sessions.records import Delivery, Say
from ..sessions.repository import SessionRepository
from ..sessions.state import Session
from ..sessions.uploads import read_file
from ..tenants.tenant import Tenant

T = TypeVar("T")

# Tokens that arrive faster than this are shown together.
_TEXT_SECONDS = 0.04


class Action(msgspec.Struct, frozen=True, rename="camel"):
    name: str
    surface_id: str
    source_component_id: str
    timestamp: str
    context: dict[str, Json]
    user_message: str | None = None


class Turn:
    """One thing for the agent to answer: the viewer's `text`, an `action`, or its own `errors`."""

    def __init__(
        self, repository: SessionRepository, session: Session, tenant: Tenant, delivery: Delivery
    ) -> None:
        event = delivery.event
        self.id = delivery.id
        """The same each time this turn is tried."""
        self.session_id = session.id
        self.user: User | None = event.user
        self.text: str | None = event.text
        self.errors: list[Json] = event.errors
        """A2UI `error` messages about the agent's last turn."""
        self.message: Json = event.message
        """As A2UI: the action, or in v1.0 a call to the agent's function or a response."""
        self.event: Json = versions.action_in(event.message) or event.message
        """For a transport with no envelopes: an action's body, or else the whole message."""
        self.action = msgspec.convert(versions.action_in(event.message), Action | None)
        self.metadata: dict[str, Json] = event.metadata
        self.memory: dict[str, Json] = msgspec.json.decode(session.memory)
        """Any JSON that the agent wants to have again in its next turn."""
        self.report = Report()
        self.limits = session.config.limits
        self._repository, self._tenant = repository, tenant
        self._config: SessionConfig = config_in_force(session.config, repository.chat_grants)
        self._unsaid = ""
        self._continues = False
        self._saying = asyncio.Lock()
        self._timer: asyncio.Task[None] | None = None

    @cached_property
    def catalog_ids(self) -> list[str]:
        return list(self._tenant.catalogs)

    @cached_property
    def capabilities(self) -> Json:
        return client_capabilities(self.catalog_ids)

    @cached_property
    def prompt(self) -> str:
        """A system prompt that tells a model what this session can render and may do."""
        hosts = [*self._config.media_hosts, *self._tenant.media_hosts]
        actions = granted_actions(self._config, self._tenant.settings)
        return system_prompt(self._tenant.catalogs.values(), hosts, actions)

    def describe(self) -> str:
        """This turn in words, for a model."""
        if self.action:
            where = f'"{self.action.name}" on the surface "{self.action.surface_id}"'
            return f"The user pressed {where}. Context: {to_text(self.action.context)}"
        if self.errors:
            errors = to_text([one["error"] for one in self.errors])
            return f"Part of your answer could not be shown. Send it corrected. Errors: {errors}"
        return self.text or to_text(self.message)

    async def send(self, *messages: Json | Diagnostic) -> Report:
        """Apply A2UI messages. Creating a surface that exists replaces it."""
        await self.flush()
        report = await self._repository.transact(
            self.session_id, partial(receive, envelopes=messages, connected=True)
        )
        self.report.add(report)
        return report

    async def read_file(self, file_id: str) -> bytes | None:
        """What the viewer uploaded, by the `fileId` in an action's context."""
        return await read_file(self._repository, self.session_id, file_id)

    async def preview(self, surface_id: str, components: list[Json]) -> None:
        """Show components ahead of their message, which alone is judged and reported on."""
        if components and not self._config.strict:
            await self.flush()
            message = versions.envelope("updateComponents", surface_id, components=components)
            show = partial(receive, envelopes=[message], connected=True, quiet=True)
            await self._repository.transact(self.session_id, show)

    async def say(self, text: str) -> None:
        """Add Markdown to what the agent is saying. Call it with each piece as it streams."""
        self._unsaid += text
        if len(self._unsaid) > self.limits.text_chars:
            await self.flush()  # It is refused, which ends the turn.
        if self._timer is None:
            self._timer = asyncio.create_task(self._flush_soon())

    async def pause(self) -> None:
        """End the present remark; the next text starts another."""
        await self.flush()
        self._continues = False

    async def load_history(self, last: int | None = None) -> list[Json]:
        """For a transport: the messages of earlier turns, or only the `last` so many."""
        if (failed := self.memory.pop("failed", None)) and failed["turn"] == self.id:
            self.memory["messages"] = failed["before"]
        self._before = list(self.memory.get("messages", ()))[-(last or 0) :]
        return list(self._before)

    def keep_history(self, messages: list[Json]) -> None:
        """For a transport: what was loaded, with this turn's messages after it."""
        self.memory.update(messages=messages, failed={"turn": self.id, "before": self._before})

    async def note(self, key: str) -> None:
        """Show one of the product's own strings in the conversation."""
        await self.flush()
        await self._repository.transact(self.session_id, partial(note, key=key))

    async def in_thread(self, work: Callable[..., T], *arguments: object) -> T:
        """For a transport: run work whose length the agent decides, in its tenant's turns."""
        return await self._repository.scheduler.run(self._tenant.name, partial(work, *arguments))

    async def flush(self) -> None:
        async with self._saying:
            text = self._unsaid
            if text:
                change = Say("agent", text, self._continues)
                await self._repository.transact(
                    self.session_id, lambda session: session.apply(change, [])
                )
                self._unsaid, self._continues = self._unsaid[len(text) :], True

    async def _flush_soon(self) -> None:
        # What fails here stays unsaid, and fails again where the turn can see it.
        with suppress(Exception):
            while self._unsaid:
                await asyncio.sleep(_TEXT_SECONDS)
                await self.flush()
        self._timer = None


Agent: TypeAlias = Callable[[Turn], Awaitable[None]]
