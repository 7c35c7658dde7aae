"""Decides whether an action may reach the agent. Whatever is not granted is denied."""

import asyncio
import hmac
import inspect
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cached_property, partial
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import TYPE_CHECKING, TypeAlias

import msgspec
from msgspec import Struct

from ..protocol.values import Json
from ..protocol.versions import timestamp
from ..tenants.settings import ActionRule, TenantSettings, Webhook
from .records import AuditEntry, Terms, User

if TYPE_CHECKING:
    import httpx2

CHECK_SECONDS = 5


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


def no_cookies() -> CookieJar:
    """For a client that many sessions share, so that none is taken for another."""
    return CookieJar(DefaultCookiePolicy(allowed_domains=[]))


def grants(terms: Terms, tenant: TenantSettings) -> Sequence[str]:
    """The session's own list; without one, what the tenant's rules name."""
    if terms.actions is not None:
        return terms.actions
    return [rule.name for rule in tenant.actions if not rule.deny]


class Policy:
    def __init__(self, host_check: HostCheck | None = None) -> None:
        self._host_check = host_check

    async def decide(
        self, request: ActionRequest, terms: Terms, tenant: TenantSettings
    ) -> Decision:
        name, whose = request.name, "tenant" if terms.actions is None else "session"
        grant = next((glob for glob in grants(terms, tenant) if fnmatchcase(name, glob)), None)
        if grant is None:
            problem = f"no grant matches {name[:200]!r}; add it to the session's actions"
            return Decision(problem, "not_granted")
        for rule in tenant.actions:
            if fnmatchcase(name, rule.name) and (objection := _objection(rule, request.user)):
                return objection
        checks: dict[str, Callable[[ActionRequest], Awaitable[bool]]] = {}
        if self._host_check:
            checks["the host's check"] = partial(_in_thread, self._host_check)
        if tenant.webhook:
            checks["the tenant's webhook"] = partial(self._ask, tenant.webhook)
        for who, check in checks.items():
            if objection := await _consult(who, check, request):
                return objection
        return Decision(", and by ".join([f"granted by the {whose}'s {grant!r}", *checks]))

    async def aclose(self) -> None:
        if "_http" in vars(self):
            await self._http.aclose()

    @cached_property
    def _http(self) -> "httpx2.AsyncClient":
        import httpx2  # It takes long to import, and most servers call no webhook.

        return httpx2.AsyncClient(timeout=None, cookies=no_cookies())

    async def _ask(self, webhook: Webhook, request: ActionRequest) -> bool:
        body, headers = msgspec.json.encode(request), {"Content-Type": "application/json"}
        if webhook.secret:
            now = int(time.time())
            digest = hmac.digest(webhook.secret.encode(), b"%d.%b" % (now, body), "sha256")
            headers["A2UI-Signature"] = f"t={now},v1={digest.hex()}"
        answer = await self._http.post(str(webhook.url), content=body, headers=headers)
        return answer.status_code != 403 and answer.raise_for_status().json()["allow"] is True


def _objection(rule: ActionRule, user: User | None) -> Decision | None:
    if rule.deny:
        return Decision(f"the tenant's rule {rule.name!r} denies it", "not_granted")
    if rule.roles is not None and not (user and set(user.roles) & set(rule.roles)):
        return Decision(
            f"the tenant's rule {rule.name!r} needs a role in {rule.roles}", "not_permitted"
        )
    return None


async def _in_thread(check: HostCheck, request: ActionRequest) -> bool:
    """A plain function may block on its database."""
    verdict = await asyncio.to_thread(check, request)
    return await verdict if inspect.isawaitable(verdict) else verdict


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
    return AuditEntry(
        timestamp(now),
        request.session_id,
        request.user,
        request.surface_id,
        request.component_id,
        request.name,
        decision.allowed,
        decision.rule,
    )
