"""What a viewer posts: edits to fields, and at most one press.

The browser only names controls. Paths, checks and context all come from the server's own state.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

import msgspec

from ..protocol import v0_9
from ..protocol.faults import Refusal
from ..protocol.limits import LimitPassed
from ..protocol.paths import Path
from ..protocol.values import Json
from ..surface.controls import Button, Field
from ..surface.inputs import Moment
from ..surface.state import Draft, private_path
from ..surface.tree import Tree
from .conversation import is_backed_up, post_event, retry, stop
from .policy import ActionRequest, Decision
from .records import AuditEntry, Edit, Event, Pressed, Say, Touch, User
from .session import Session


@dataclass(slots=True)
class Post:
    edits: dict[str, list[str]] = field(default_factory=dict)
    """Form texts, by the field's digest."""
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


_STALE = Outcome("stale")


def take_post(session: Session, post: Post) -> Outcome | Attempt:
    if (post.press or post.command) and post.token in session.presses:
        return Outcome()
    refused = _edit(session, post.edits)
    for tree, touched in _fields_named(session, post.touches).items():
        _touch(session, tree, [*touched])
    if post.command and session.terms.connected:
        return _command(session, post)
    if refused:
        return refused
    if post.press is None:
        return Outcome()
    match _find(session, post.press):
        case (tree, Button() as button):
            return _press(session, tree, button, post)
    return _STALE


def conclude(session: Session, attempt: Attempt, decision: Decision, now: datetime) -> Outcome:
    """Record the decision, and with it the action if it is allowed and still means the same."""
    request, post = attempt.request, attempt.post
    if post.token in session.presses:
        return Outcome()
    # The agent may have changed things while the host was being asked.
    found = _find(session, post.press or "")
    if found is None:
        return _STALE
    tree, button = found
    message = v0_9.action_message(
        tree.surface.creation.version,
        request.surface_id,
        request.component_id,
        request.name,
        msgspec.Raw(attempt.context),
        now,
    )
    session.uncommitted.audit.append(
        AuditEntry(
            message["action"]["timestamp"],
            session.id,
            request.user,
            request.surface_id,
            request.component_id,
            request.name,
            decision.allowed,
            decision.rule,
        )
    )
    if not decision.allowed:
        # A dialog's trigger did what the viewer wanted: the dialog opened.
        is_quiet = isinstance(button, Button) and button.opens_dialog
        return Outcome() if is_quiet else Outcome(decision.notice, request.name)
    session.apply(Pressed(post.token), [])
    connected = tree.surface.creation.by_connected
    post_event(
        session, Event(message, msgspec.Raw(attempt.metadata), request.user, None, connected)
    )
    return Outcome(None, request.name)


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


def _find(session: Session, digest: str) -> tuple[Tree, Field | Button] | None:
    for tree in session.view.trees.values():
        if control := tree.wiring.control(digest):
            return tree, control
    return None


def _fields_named(session: Session, digests: Iterable[str]) -> dict[Tree, list[Field]]:
    found: dict[Tree, list[Field]] = {}
    for digest in digests:
        match _find(session, digest):
            case (tree, Field() as control):
                found.setdefault(tree, []).append(control)
    return found


def _edit(session: Session, edits: dict[str, list[str]]) -> Outcome | None:
    """Keeps every edit that it can, and returns the refusal of any other."""
    named = _fields_named(session, edits)
    refused = _STALE if sum(map(len, named.values())) < len(edits) else None
    for tree, fields in named.items():
        drafts: dict[Path, Draft] = {}
        for control in fields:
            try:
                drafts[control.path] = _draft(tree, control, edits[control.digest], drafts)
            except ValueError:
                refused = Outcome("not_accepted")
            except LimitPassed:
                refused = Outcome("too_large")
        try:
            if drafts:
                session.apply(Edit(tree.surface.id, list(drafts.items())), [])
        except LimitPassed:
            refused = Outcome("too_large")
    return refused


def _draft(tree: Tree, control: Field, texts: list[str], earlier: dict[Path, Draft]) -> Draft:
    limits, path, kind = tree.surface.limits, control.path, control.input
    if sum(map(len, texts)) > limits.text_chars:
        raise LimitPassed(limits, "text_chars", "The value is too long")
    if isinstance(kind, Moment) and len(tree.wiring.fields[path]) > 1:
        # A date input and a time input on one path each change their own half of it.
        now = earlier[path].value if path in earlier else tree.surface.value_at(path)
        kind, texts = kind.completed(texts, now)
    return Draft(kind.parse(texts, control.seed), secret=bool(tree.reading(()).secrets_at(path)))


def _touch(session: Session, tree: Tree, controls: list[Field | Button]) -> None:
    paths = [c.path if isinstance(c, Field) else private_path(c.digest) for c in controls]
    if fresh := [path for path in paths if path not in tree.surface.touched]:
        try:
            session.apply(Touch(tree.surface.id, fresh), [])
        except Refusal:
            return  # The page is at its size limit; the checks hold even unseen.


def _press(session: Session, tree: Tree, button: Button, post: Post) -> Outcome | Attempt:
    failing = [field for field in _fields_behind(tree, button) if field.failing]
    # A button's own checks are the whole rule. Without any, a primary one is a submit button.
    is_blocked = button.failing or (button.checks is None and button.primary and bool(failing))
    if is_blocked or button.event is None:
        _touch(session, tree, [button, *failing] if button.failing else [*failing])
        return Outcome("checks_failed")
    if button.checks is None:
        _touch(session, tree, [*failing])
    elif (tried := private_path(button.digest)) in tree.surface.touched:
        session.apply(Touch(tree.surface.id, [tried], touched=False), [])
    creation = tree.surface.creation
    if creation.by_connected and is_backed_up(session):
        return Outcome("agent_busy")
    reading = tree.reading(button.scope)
    reading.hides_secrets = False
    session.view.stage.begin(enforce_limits=False)
    context = msgspec.json.encode(button.event.context.evaluate(reading))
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
    return Attempt(request, post, context, msgspec.json.encode(metadata))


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
    return v0_9.data_model_metadata(version or surfaces[-1].creation.version, models)
