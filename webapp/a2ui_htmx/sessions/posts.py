"""What a viewer posts: edits to fields, and at most one press.

The browser only names controls. Paths, checks and context all come from the server's own state.
"""

import secrets
from dataclasses import dataclass, field
from datetime import datetime

import msgspec

from ..protocol import versions
from ..protocol.limits import LimitPassed
from ..protocol.paths import Path
from ..protocol.values import Json
from ..surface.controls import Button, Field, Question
from ..surface.state import Draft, private_path
from ..surface.tree import Tree
from .conversation import is_backed_up, post_event, retry, stop
from .edits import edit, fields_named, find, touch
from .policy import ActionRequest, Decision, audit_entry
from .records import Edit, Event, Pressed, Say, Touch, User
from .session import Session
from .surfaces import PRESSED_CALL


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


@dataclass(frozen=True, slots=True)
class Outcome:
    notice: str | None = None
    """The key of the string that tells the viewer what was refused."""
    action: str | None = None
    """The name of the action that was sent or denied."""


@dataclass(frozen=True, slots=True)
class Attempt:
    """A press that passed its checks, and waits for the policy's decision."""

    request: ActionRequest
    post: Post
    context: bytes
    metadata: bytes
    user_message: str | None


@dataclass(frozen=True, slots=True)
class Undecided:
    """A press whose checks or context wait for answers from the agent."""

    surface_id: str
    questions: list[Question]


_STALE = Outcome("stale")


def take_post(session: Session, post: Post) -> Outcome | Attempt | Undecided:
    if (post.press or post.command) and post.token in session.presses:
        return Outcome()
    refused = edit(session, post.edits, post.files)
    for tree, touched in fields_named(session, post.touches).items():
        touch(session, tree, [*touched])
    if post.command and session.terms.connected:
        return _command(session, post)
    if refused:
        return Outcome(refused)
    if post.press is None:
        return Outcome()
    match find(session, post.press):
        case (tree, Button() as button):
            return _press(session, tree, button, post)
    return _STALE


def conclude(session: Session, attempt: Attempt, decision: Decision, now: datetime) -> Outcome:
    """Record the decision, and with it the action if it is allowed and still means the same."""
    request, post = attempt.request, attempt.post
    if post.token in session.presses:
        return Outcome()
    # The agent may have changed things while the host was being asked.
    found = find(session, post.press or "")
    if found is None:
        return _STALE
    tree, button = found
    assert isinstance(button, Button)
    session.uncommitted.audit.append(audit_entry(request, decision, now))
    if not decision.allowed:
        # A dialog's trigger did what the viewer wanted: the dialog opened.
        is_quiet = button.opens_dialog
        return Outcome() if is_quiet else Outcome(decision.notice, request.name)
    session.apply(Pressed(post.token), [])
    message, connected = _message(tree, button, attempt, now), tree.surface.creation.by_connected
    post_event(
        session, Event(message, msgspec.Raw(attempt.metadata), request.user, None, connected)
    )
    return Outcome(None, request.name)


def _message(tree: Tree, button: Button, attempt: Attempt, now: datetime) -> Json:
    request, context = attempt.request, msgspec.Raw(attempt.context)
    version = tree.surface.creation.version
    if button.event and (catalog_id := button.event.catalog_id):
        call = {"@call": request.name, "catalogId": catalog_id, "args": context}
        call_id = PRESSED_CALL + secrets.token_hex(8)
        return versions.call_message(version, request.surface_id, call_id, call)
    action = {
        "name": request.name,
        "surfaceId": request.surface_id,
        "sourceComponentId": request.component_id,
        "timestamp": versions.timestamp(now),
        "context": context,
    }
    if attempt.user_message is not None:
        action["userMessage"] = attempt.user_message
    return versions.action_message(version, action)


def _command(session: Session, post: Post) -> Outcome:
    verb, _, delivery_id = post.command.partition(":")
    if verb == "stop":
        stop(session, delivery_id)
    elif verb == "retry":
        retry(session, delivery_id)
    elif session.terms.chat and post.text.strip():
        if is_backed_up(session):
            return Outcome("agent_busy")
        try:
            session.apply(Say("viewer", post.text), [])
        except LimitPassed:
            return Outcome("too_large")
        metadata = _metadata(session, connected=True)
        post_event(session, Event(None, metadata, post.user or session.terms.user, post.text, True))
    session.apply(Pressed(post.token), [])
    return Outcome()


def _press(
    session: Session, tree: Tree, button: Button, post: Post
) -> Outcome | Attempt | Undecided:
    if button.sets:
        return _set(session, tree, *button.sets)
    fields = _fields_behind(tree, button)
    failing = [field for field in fields if field.failing]
    # A button's own checks are the whole rule. Without any, a primary one is a submit button.
    gates: list[Field | Button] = [button, *fields * (button.checks is None and button.primary)]
    is_blocked = any(control.failing for control in gates)
    if not is_blocked and (questions := [one for control in gates for one in control.questions]):
        return Undecided(tree.surface.id, questions)
    if is_blocked or button.event is None:
        touch(session, tree, [button, *failing] if button.failing else [*failing])
        return Outcome("checks_failed")
    if button.checks is None:
        touch(session, tree, [*failing])
    elif (tried := private_path(button.digest)) in tree.surface.touched:
        session.apply(Touch(tree.surface.id, [tried], touched=False), [])
    creation = tree.surface.creation
    if creation.by_connected and is_backed_up(session):
        return Outcome("agent_busy")
    reading = tree.reading(button.scope)
    reading.hides_secrets = False
    session.view.stage.begin(enforce_limits=False)
    context = msgspec.json.encode(button.event.context.evaluate(reading))
    if reading.questions:
        return Undecided(tree.surface.id, reading.questions)
    request = ActionRequest(
        session.terms.tenant,
        session.id,
        post.user or session.terms.user,
        tree.surface.id,
        button.component_id,
        button.event.name,
        msgspec.json.decode(context),
    )
    metadata = _metadata(session, creation.version, connected=creation.by_connected)
    words = button.event.user_message
    said = words.evaluate(tree.reading(button.scope)) if words else None
    return Attempt(request, post, context, msgspec.json.encode(metadata), said)


def _set(session: Session, tree: Tree, path: Path, value: str) -> Outcome:
    try:
        session.apply(Edit(tree.surface.id, [(path, Draft(value))]), [])
    except LimitPassed:
        return Outcome("too_large")
    return Outcome()


def _fields_behind(tree: Tree, button: Button) -> list[Field]:
    """The fields whose values a button sends or checks."""
    paths = [*button.sends, *(button.checks or ())]
    bound = {field for path in paths for field in tree.wiring.fields.overlapping(path)}
    return [
        control
        for path in sorted(bound)
        for instance in tree.wiring.fields[path]
        for control in instance.controls
        if isinstance(control, Field) and control.path == path
    ]


def _metadata(session: Session, version: str | None = None, *, connected: bool) -> Json:
    """The data of the surfaces that asked to send it, for the agent that created them alone."""
    surfaces = [
        tree.surface
        for tree in session.view.trees.values()
        if tree.surface.creation.send_data_model and tree.surface.creation.by_connected == connected
    ]
    if not surfaces:
        return {}
    models = {surface.id: surface.value_at(()) for surface in surfaces}
    return versions.data_model_metadata(version or surfaces[-1].creation.version, models)
