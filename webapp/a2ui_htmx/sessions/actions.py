"""Takes a viewer's post: edits to fields, and at most one press or chat command.

The browser only names controls. Paths, checks and context all come from the server's own state.
"""

from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeAlias

import msgspec

from ..conversation.events import OutboxEvent, User
from ..conversation.items import TextItem
from ..conversation.timeline import PutItem
from ..protocol.limits import LimitPassed
from ..protocol.values import Json
from ..surface.controls import Button, Field, Pending, PendingCall, PendingMatch
from ..surface.drafts import Draft, Match, private_path
from ..surface.tree import Tree
from .delivery_queue import drop_failed, is_backed_up, post_event, retry, stop
from .edits import edit, fields_named, find, touch
from .outbox import add_audit_entry, require_room
from .outcomes import STALE, Outcome, refused_by_limit
from .payloads import Payload, action_messages, data_models, mark_sent, payload_of
from .policy import ActionRequest, Decision, audit_entry
from .records import Edit, Matched, Pressed, SetState, Touch
from .state import Session


@dataclass(slots=True)
class Post:
    edits: dict[str, list[str]] = field(default_factory=dict)
    """Form texts, by the field's digest."""
    files: dict[str, Json] = field(default_factory=dict)
    """References to files that are stored already, by the field's digest."""
    touches: list[str] = field(default_factory=list)
    press: str | None = None
    token: str = ""
    """The same in a retry of a press, and different in a new press."""
    command: str = ""
    """For the chat: "say", or "stop:" or "retry:" and a delivery's id."""
    text: str = ""
    user: User | None = None
    """Who is signed in, where the application has a login of its own."""
    matches: dict[str, dict[str, Match]] = field(default_factory=dict)
    """By surface id, the results of the patterns that an earlier step of this post asked for."""

    def continued(self, matches: dict[str, dict[str, Match]] | None = None) -> "Post":
        """A post of the same press without the edits, to try it again once those are made."""
        return Post(press=self.press, token=self.token, user=self.user, matches=matches or {})


@dataclass(frozen=True, slots=True)
class CheckedPress:
    """A press that passed its checks, and waits for the policy's decision."""

    request: ActionRequest
    post: Post
    payload: Payload


@dataclass(frozen=True, slots=True)
class AwaitingCalls:
    """A press whose checks or context wait for answers from the agent."""

    surface_id: str
    pending_calls: list[PendingCall]


@dataclass(frozen=True, slots=True)
class AwaitingMatches:
    """A post whose edits are made, and whose page waits for patterns to be run on drafts."""

    pending_matches: dict[str, list[PendingMatch]]
    """By surface id."""
    outcome: Outcome | None
    """None while its press waits too."""


PostResult: TypeAlias = Outcome | CheckedPress | AwaitingCalls | AwaitingMatches


def take_post(session: Session, post: Post) -> PostResult:
    """Make a post's edits, and take its press or chat command as far as it can go at once."""
    session.view.settle()
    if (post.press or post.command) and post.token in session.presses:
        return Outcome()
    for surface_id, matches in post.matches.items():
        if surface_id in session.surfaces:
            session.apply(Matched(surface_id, matches))
    refused = edit(session, post.edits, post.files)
    for tree, touched in fields_named(session, post.touches).items():
        touch(session, tree, [*touched])
    session.view.draw_drafts()
    try:
        result = _act(session, post, refused)
    except LimitPassed as passed:
        result = refused_by_limit(session.id, passed)
    session.view.draw_drafts()
    if session.view.pending_matches and isinstance(result, Outcome):
        return AwaitingMatches(dict(session.view.pending_matches), result)
    return result


def conclude(session: Session, press: CheckedPress, decision: Decision, now: datetime) -> Outcome:
    """Record the decision, and with it the action if it is allowed and still means the same."""
    request, post, payload = press.request, press.post, press.payload
    session.view.settle()
    if post.token in session.presses:
        return Outcome()
    # The agent may have changed things while the host was being asked.
    found = find(session, post.press or "")
    if found is None:
        return STALE
    tree, button = found
    assert isinstance(button, Button)
    connected = tree.surface.creation.by_connected
    if decision.allowed and connected and is_backed_up(session):
        return Outcome("agent_busy")
    try:
        require_room(session, payload.size)
    except LimitPassed as passed:
        return refused_by_limit(session.id, passed)
    add_audit_entry(session, audit_entry(request, decision, now))
    if not decision.allowed:
        # A dialog's trigger did what the viewer wanted: the dialog opened.
        is_quiet = button.opens_dialog
        return Outcome() if is_quiet else Outcome(decision.notice, request.name)
    session.apply(Pressed(post.token))
    mark_sent(session, payload.drafts)
    message, masked = action_messages(tree, button, payload, now)
    event = OutboxEvent(message, msgspec.Raw(payload.metadata), request.user, None, connected)
    if payload.secrets:
        post_event(session, event, masked, sent=payload.secrets)
    else:
        post_event(session, event, masked)
    return Outcome(None, request.name)


def _act(session: Session, post: Post, refused: Outcome | None) -> PostResult:
    if post.command and session.config.connected:
        return _command(session, post)
    if refused:
        return refused
    if post.press is None:
        return Outcome()
    match find(session, post.press):
        case (tree, Button() as button):
            return _press(session, tree, button, post)
    return STALE


def _command(session: Session, post: Post) -> Outcome:
    verb, _, delivery_id = post.command.partition(":")
    if verb == "stop":
        stop(session, delivery_id)
    elif verb == "retry":
        retry(session, delivery_id)
    elif session.config.chat and post.text.strip():
        if is_backed_up(session):
            return Outcome("agent_busy")
        metadata, sent = data_models(session, None)
        require_room(session, len(metadata) + len(post.text))
        drop_failed(session)
        session.apply(PutItem(TextItem("viewer", post.text.lstrip("\n"))))
        user = post.user or session.config.user
        event = OutboxEvent(None, msgspec.Raw(metadata), user, post.text, True)
        post_event(session, event, item_id=session.timeline.last_id)
        mark_sent(session, sent)
    session.apply(Pressed(post.token))
    return Outcome()


def _press(session: Session, tree: Tree, button: Button, post: Post) -> PostResult:
    surface = tree.surface
    if button.sets:
        path, value = button.sets
        if button.sets_state:
            session.apply(SetState(surface.id, path, value))
        else:
            session.apply(Edit(surface.id, [(path, Draft(value))]))
        return Outcome()
    fields = tree.draft_layer.fields_at([*button.sends, *(button.checks or ())])
    controls: list[Field | Button] = [button, *fields]
    if awaiting := _awaiting_matches(
        tree, [one for control in controls for one in control.pending]
    ):
        return awaiting
    failing = [field for field in fields if field.failing]
    # A button's own checks are the whole rule. Without any, a primary one is a submit button.
    deciding = controls if button.checks is None and button.primary else [button]
    is_blocked = any(control.failing for control in deciding)
    if not is_blocked and (pending := [one for control in deciding for one in control.pending]):
        return AwaitingCalls(surface.id, _pending_calls(pending))
    if is_blocked or button.event is None:
        touch(session, tree, [button, *failing] if button.failing else [*failing])
        return Outcome("checks_failed")
    if button.checks is None:
        touch(session, tree, [*failing])
    elif (tried := private_path(button.digest)) in surface.drafts.touched:
        session.apply(Touch(surface.id, [tried], touched=False))
    if surface.creation.by_connected and is_backed_up(session):
        return Outcome("agent_busy")
    payload = payload_of(session, tree, button)
    if isinstance(payload, list):
        return _awaiting_matches(tree, payload) or AwaitingCalls(
            surface.id, _pending_calls(payload)
        )
    require_room(session, payload.size)
    request = ActionRequest(
        session.config.tenant,
        session.id,
        post.user or session.config.user,
        surface.id,
        button.component_id,
        button.event.name,
        msgspec.json.decode(payload.context),
    )
    return CheckedPress(request, post, payload)


def _awaiting_matches(tree: Tree, pending: list[Pending]) -> AwaitingMatches | None:
    pending_matches = [one for one in pending if isinstance(one, PendingMatch)]
    return AwaitingMatches({tree.surface.id: pending_matches}, None) if pending_matches else None


def _pending_calls(pending: list[Pending]) -> list[PendingCall]:
    return [one for one in pending if isinstance(one, PendingCall)]
