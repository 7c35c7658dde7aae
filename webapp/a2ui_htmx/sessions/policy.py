"""Decides whether an action may reach the agent. Whatever is not granted is denied."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TypeAlias

from msgspec import Struct

from ..conversation.events import User
from ..protocol.diagnostics import shorten
from ..protocol.outgoing import timestamp
from ..protocol.values import Json
from ..scheduler import Scheduler
from ..tenants.settings import ActionRule, TenantSettings
from .config import SessionConfig
from .grants import granted_actions, matches
from .records import AuditEntry
from .webhooks import Webhooks

CHECK_SECONDS = 5

_MOST_GLOBS_ON_THE_LOOP = 10
_LONGEST_AUDITED_TEXT = 1000


class ActionRequest(Struct, frozen=True, rename="camel"):
    tenant: str
    session_id: str
    user: User | None
    surface_id: str
    component_id: str
    name: str
    context: dict[str, Json]


HostCheck: TypeAlias = Callable[[ActionRequest], bool | Awaitable[bool]]
"""The host application's own say. Only `True` lets the action through."""


@dataclass(frozen=True, slots=True)
class Decision:
    rule: str
    """What settled it, for the audit trail and the log."""
    notice: str | None = None
    """The key of the string that tells the viewer why not."""

    @property
    def allowed(self) -> bool:
        return self.notice is None


class Policy:
    def __init__(self, scheduler: Scheduler, host_check: HostCheck | None = None) -> None:
        self._scheduler = scheduler
        self._host_check = host_check
        self._webhooks = Webhooks()

    async def decide(
        self, request: ActionRequest, config: SessionConfig, tenant: TenantSettings
    ) -> Decision:
        by_rules = partial(_by_rules, request, config, tenant)
        is_large = len(config.actions or ()) + len(tenant.actions) > _MOST_GLOBS_ON_THE_LOOP
        decision = await self._scheduler.run_if_large(request.tenant, by_rules, is_large)
        if not decision.allowed:
            return decision
        checks: dict[str, Callable[[ActionRequest], Awaitable[bool]]] = {}
        if self._host_check:
            checks["the host's check"] = partial(self._ask_host, self._host_check)
        if tenant.webhook:
            ask = partial(self._webhooks.allows, request.tenant, tenant.webhook)
            checks["the tenant's webhook"] = ask
        for who, check in checks.items():
            if objection := await _consult(who, check, request):
                return objection
        return Decision(", and by ".join([decision.rule, *checks]))

    async def aclose(self) -> None:
        await self._webhooks.aclose()

    async def _ask_host(self, check: HostCheck, request: ActionRequest) -> bool:
        """Call the host's check in a thread, since a plain function may block on its database."""
        verdict = await self._scheduler.run_blocking(
            request.tenant, "authorize", partial(check, request)
        )
        return await verdict if inspect.isawaitable(verdict) else verdict


def _by_rules(request: ActionRequest, config: SessionConfig, tenant: TenantSettings) -> Decision:
    name, whose = request.name, "tenant" if config.actions is None else "session"
    grant = next((glob for glob in granted_actions(config, tenant) if matches(name, glob)), None)
    if grant is None:
        problem = f"no grant matches {name[:200]!r}; add it to the session's actions"
        return Decision(problem, "not_granted")
    for rule in tenant.actions:
        if matches(name, rule.name) and (objection := _objection(rule, request.user)):
            return objection
    return Decision(f"granted by the {whose}'s {grant!r}")


def _objection(rule: ActionRule, user: User | None) -> Decision | None:
    if rule.deny:
        return Decision(f"the tenant's rule {rule.name!r} denies it", "not_granted")
    if rule.roles is not None and not (user and set(user.roles) & set(rule.roles)):
        return Decision(
            f"the tenant's rule {rule.name!r} needs a role in {rule.roles}", "not_permitted"
        )
    return None


async def _consult(
    who: str, check: Callable[[ActionRequest], Awaitable[bool]], request: ActionRequest
) -> Decision | None:
    try:
        async with asyncio.timeout(CHECK_SECONDS):
            verdict = await check(request)
    except Exception as error:
        # Only the type: the error's text may quote the context.
        return Decision(f"{who} failed with {type(error).__name__}", "check_failed")
    return None if verdict is True else Decision(f"{who} said no", "not_permitted")


def audit_entry(request: ActionRequest, decision: Decision, now: datetime) -> AuditEntry:
    short = partial(shorten, length=_LONGEST_AUDITED_TEXT)
    return AuditEntry(
        timestamp(now),
        request.session_id,
        request.user,
        short(request.surface_id),
        short(request.component_id),
        short(request.name),
        decision.allowed,
        short(decision.rule),
    )
