"""Builds what a press or a chat message sends: the one way by which a draft reaches the agent."""

import secrets
from dataclasses import dataclass
from datetime import datetime
from typing import TypeAlias

import msgspec

from ..catalog.expressions import Expression, bindings_passed_whole
from ..protocol import versions
from ..protocol.limits import LimitPassed
from ..protocol.outgoing import ActionBody, function_call, timestamp
from ..protocol.paths import Path
from ..protocol.values import Json, to_text
from ..surface.controls import Button, Pending
from ..surface.drafts import Draft
from ..surface.evaluation import EvalContext
from ..surface.tree import Tree
from .records import Sent
from .state import Session
from .surfaces import PRESSED_CALL

_LONGEST_TRACED_SECRET = 1000

SentDrafts: TypeAlias = dict[str, dict[Path, Draft]]
"""By surface id, the drafts that the agent is told."""


@dataclass(frozen=True, slots=True)
class Payload:
    """What a press sends, as JSON, so that it stays as it was while the policy is asked."""

    context: bytes
    metadata: bytes
    user_message: str | None
    drafts: SentDrafts
    masked_context: bytes | None = None
    """For the studio, if the session is traced."""
    secrets: tuple[str, ...] = ()
    """Likewise, the obscured values that it may hold."""

    @property
    def size(self) -> int:
        return len(self.context) + len(self.metadata) + len(self.user_message or "")


def payload_of(session: Session, tree: Tree, button: Button) -> Payload | list[Pending]:
    """The payload of a press, or what it still waits for."""
    assert button.event
    context, words = button.event.context, button.event.user_message
    evaluation = tree.draft_layer.evaluation(button.scope, button.digest)
    session.view.context.begin(enforce_limits=True)
    said = words.evaluate(evaluation) if words else None
    evaluation.hides_secrets = False
    encoded = msgspec.json.encode(context.evaluate(evaluation))
    if evaluation.pending:
        return evaluation.pending
    if len(encoded) > (limits := session.config.limits).context_bytes:
        raise LimitPassed(limits, "context_bytes", "The action's context is too large")
    metadata, known = data_models(session, tree)
    known.setdefault(tree.surface.id, {}).update(_drafts_told(evaluation, button, context))
    if not (session.config.traced and (hidden := evaluation.secrets_at(()))):
        return Payload(encoded, metadata, said, known)
    masked = context.evaluate(tree.draft_layer.evaluation(button.scope, button.digest))
    sent = [()] if tree.surface.creation.send_data_model else evaluation.paths
    drafts = tree.surface.drafts
    typed = {one for path in sent for one in drafts.at(path)}.intersection(hidden)
    texts = (to_text(drafts.values[one].value)[:_LONGEST_TRACED_SECRET] for one in sorted(typed))
    traced_secrets = tuple(filter(None, texts))
    return Payload(encoded, metadata, said, known, msgspec.json.encode(masked), traced_secrets)


def data_models(session: Session, pressed: Tree | None) -> tuple[bytes, SentDrafts]:
    """The metadata for `sendDataModel`, and the drafts in it, for a press or else a chat message.

    A surface's data goes only to the agent that created it, and its obscured values and files
    only with a press on that surface.
    """
    connected = pressed.surface.creation.by_connected if pressed else True
    models, dialect = {}, pressed.surface.dialect if pressed else versions.DEFAULT
    sent: SentDrafts = {}
    for surface in session.surfaces.sending_data.values():
        if surface.creation.by_connected == connected:
            tree = session.view.trees[surface.id]
            drafted = [
                one for one in surface.drafts.at(()) if tree is pressed or _is_open(tree, one)
            ]
            models[surface.id] = surface.drafts.lay_over(surface.data, (), drafted)
            sent[surface.id] = {path: surface.drafts.values[path] for path in drafted}
            dialect = dialect if pressed else surface.dialect
    return msgspec.json.encode(dialect.data_model_metadata(models)), sent


def action_messages(
    tree: Tree, button: Button, payload: Payload, now: datetime
) -> tuple[Json, Json]:
    """The message for the agent, and the same with secrets masked if the payload has that form."""
    assert button.event
    event, surface = button.event, tree.surface
    call_id = PRESSED_CALL + secrets.token_hex(8)

    def message(context: bytes) -> Json:
        if event.catalog_id:
            call = function_call(event.name, msgspec.Raw(context), event.catalog_id)
            return surface.dialect.call_message(surface.id, call_id, call)
        action: ActionBody = {
            "name": event.name,
            "surfaceId": surface.id,
            "sourceComponentId": button.component_id,
            "timestamp": timestamp(now),
            "context": msgspec.Raw(context),
        }
        if payload.user_message is not None:
            action["userMessage"] = payload.user_message
        return surface.dialect.action_message(action)

    masked = message(payload.masked_context) if payload.masked_context else None
    return message(payload.context), masked


def mark_sent(session: Session, sent: SentDrafts) -> None:
    """Record what the agent now has, apart from drafts that have been edited since."""
    for surface_id, drafts in sent.items():
        if surface := session.surfaces.get(surface_id):
            now = surface.drafts
            same = (path for path, draft in drafts.items() if now.values.get(path) == draft)
            if paths := [path for path in same if path not in now.sent]:
                session.apply(Sent(surface_id, paths))


def _drafts_told(evaluation: EvalContext, button: Button, context: Expression) -> dict[Path, Draft]:
    """The drafts that a context holds whole, and the ticks that the button's checks give away."""
    drafts = evaluation.surface.drafts
    bound = set(map(evaluation.locate, bindings_passed_whole(context)))
    whole = [one for path in bound for one in drafts.at(path) if len(one) >= len(path)]
    checked = (one for path in set(button.checks or ()) for one in drafts.at(path))
    ticks = [one for one in checked if isinstance(drafts.values[one].value, bool)]
    return {path: drafts.values[path] for path in whole + ticks}


def _is_open(tree: Tree, path: Path) -> bool:
    """Whether a draft is neither a file nor obscured."""
    is_file = tree.surface.drafts.values[path].is_file
    return not (is_file or tree.draft_layer.evaluation(()).secrets_at(path))
