"""The bounds on what one session may hold or cost."""

from dataclasses import dataclass, replace

from .diagnostics import Diagnostic, MessageRejected


@dataclass(frozen=True, slots=True)
class Limits:
    """A session's limits, as docs/limits.md explains them. The defaults are well above real use."""

    message_bytes: int = 16 * 1024 * 1024
    form_bytes: int = 4 * 1024 * 1024
    form_fields: int = 100_000
    context_bytes: int = 4 * 1024 * 1024
    file_bytes: int = 10_000_000
    files_bytes: int = 100_000_000
    state_bytes: int = 128 * 1024 * 1024
    page_bytes: int = 384 * 1024 * 1024
    draft_bytes: int = 32 * 1024 * 1024
    events_bytes: int = 256 * 1024 * 1024
    json_depth: int = 64
    array_gap: int = 10_000
    surfaces: int = 500
    components: int = 50_000
    graph_depth: int = 100
    instances: int = 250_000
    html_chars: int = 64 * 1024 * 1024
    text_chars: int = 200_000
    name_chars: int = 1_000
    markdown_parts: int = 100_000
    expression_depth: int = 16
    arguments: int = 2_000
    agent_calls: int = 1_000
    draw_seconds: int = 20
    streams: int = 100
    regex_ms: int = 50
    regex_total_ms: int = 250
    draft_regex_ms: int = 10

    def with_room_of(self, other: "Limits") -> "Limits":
        """Copy these limits, raising those on a session's memory to at least the other's."""
        return replace(self, **{one: max(getattr(self, one), getattr(other, one)) for one in _ROOM})


_ROOM = ("state_bytes", "page_bytes", "draft_bytes", "events_bytes", "context_bytes")


class LimitPassed(MessageRejected):
    """Input went past a limit. The text names the limit, so that an operator can raise it."""

    def __init__(self, limits: Limits, name: str, what: str) -> None:
        self._refuse(name, f"{what}: the limit '{name}' is {getattr(limits, name):,}.")

    def _refuse(self, name: str, message: str) -> None:
        self.limit = name
        self.diagnostic = Diagnostic("LIMIT_EXCEEDED", message)
        super().__init__(self.diagnostic)


class QuotaReached(LimitPassed):
    """Input went past a quota: a bound on all of a tenant's sessions together."""

    def __init__(self, name: str, quota: int, what: str) -> None:
        self._refuse(name, f"{what}: its quota '{name}' is {quota:,}.")
