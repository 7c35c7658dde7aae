"""Which agent answers for a tenant."""

from ..exceptions import AgentFailed
from ..tenants.settings import AgentSettings
from ..tenants.tenant import Tenant
from .turn import Agent


class AgentRegistry:
    def __init__(self, in_process: Agent | None) -> None:
        """`in_process` answers for every tenant that has no agent of its own."""
        self._in_process = in_process
        self._remote: dict[str, tuple[AgentSettings, Agent]] = {}

    def has_agent(self, tenant: Tenant) -> bool:
        return bool(tenant.settings.agent or self._in_process)

    def agent_for(self, tenant: Tenant) -> Agent:
        settings = tenant.settings.agent
        if settings is None:
            if self._in_process is None:
                raise AgentFailed("the tenant no longer has an agent")
            return self._in_process
        if tenant.name not in self._remote or self._remote[tenant.name][0] != settings:
            from .remote import RemoteAgent

            self._remote[tenant.name] = (settings, RemoteAgent(settings))
        return self._remote[tenant.name][1]
