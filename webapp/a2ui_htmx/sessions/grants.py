"""What a session is granted today, which may be less than it was opened with."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from msgspec.structs import replace

from ..checkpoints import checkpoint
from ..tenants.settings import TenantSettings
from ..tenants.tenant import Tenant
from .config import SessionConfig
from .records import GrantMedia

_WILDCARD = re.compile(r"[*?\[]")


@dataclass(frozen=True, slots=True)
class ChatGrants:
    """The grants of a `mount` or of the `chat` command as they are today."""

    tenant: str
    actions: tuple[str, ...] | None = None
    media_hosts: tuple[str, ...] = ()


def config_in_force(config: SessionConfig, chat: ChatGrants | None) -> SessionConfig:
    """A session's configuration, less what has since been taken out of the chat's grants."""
    if chat is None or config.by_host or not config.connected or config.tenant != chat.tenant:
        return config
    if (config.actions, config.media_hosts) == (chat.actions, chat.media_hosts):
        return config
    actions = config.actions
    if actions is not None and chat.actions is not None:
        both = [*_covered(actions, chat.actions), *_covered(chat.actions, actions)]
        actions = tuple(dict.fromkeys(both))
    hosts = tuple(host for host in config.media_hosts if host in chat.media_hosts)
    return replace(config, actions=actions, media_hosts=hosts)


def media_grant(opened: SessionConfig, in_force: SessionConfig, tenant: Tenant) -> GrantMedia:
    withdrawn = () if in_force is opened else set(opened.media_hosts) - set(in_force.media_hosts)
    return GrantMedia(tenant.settings.media_hosts, tenant.agent_origins, tuple(sorted(withdrawn)))


def granted_actions(config: SessionConfig, tenant: TenantSettings) -> Sequence[str]:
    """The globs of the granted actions: the session's own, or else the tenant's rules'."""
    if config.actions is not None:
        return config.actions
    return [rule.name for rule in tenant.actions if not rule.deny]


def matches(name: str, glob: str) -> bool:
    checkpoint()
    if not _WILDCARD.search(glob):
        return name == glob
    # Most names lack some literal part of a glob, and compiling one costs far more than this.
    literals = _WILDCARD.split(glob.partition("[")[0])
    return all(literal in name for literal in literals) and fnmatchcase(name, glob)


def _covered(globs: Iterable[str], others: Sequence[str]) -> list[str]:
    """The globs that certainly match nothing which `others` do not."""
    return [glob for glob in globs if any(_covers(other, glob) for other in others)]


def _covers(wider: str, glob: str) -> bool:
    if not _WILDCARD.search(glob):
        return matches(glob, wider)
    prefix = wider.removesuffix("*")
    is_prefix = prefix != wider and not _WILDCARD.search(prefix)
    return wider == glob or (is_prefix and glob.startswith(prefix))
