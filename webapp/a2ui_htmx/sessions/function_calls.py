"""v1.0's function calls, in both directions. A call to the agent is authorized like an action."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import msgspec

from ..catalog.compiler import Compiler, Unrenderable
from ..conversation.events import OutboxEvent, User
from ..protocol import versions
from ..protocol.diagnostics import Diagnostic, MessageRejected, invalid, quote
from ..protocol.limits import LimitPassed
from ..protocol.messages import Answer, CallFunction, CreateSurface
from ..protocol.outgoing import function_call
from ..protocol.values import Json, to_text
from ..surface.controls import PendingCall
from ..surface.dependencies import DependencyIndex
from ..surface.drafts import private_path
from ..surface.evaluation import MASK, EvalContext
from ..surface.state import Surface
from ..surface.tree import Tree
from .delivery_queue import is_backed_up, post_event
from .outbox import add_audit_entry, add_event, require_room
from .policy import ActionRequest, Decision, audit_entry
from .records import Asked, AuditEntry
from .state import Session


@dataclass(frozen=True, slots=True)
class CallGroup:
    """Calls to one function from one component, of which the policy is asked about the first."""

    request: ActionRequest
    pending: list[PendingCall]
    by_press: bool = False


def next_calls(session: Session) -> CallGroup | None:
    """Calls that the page needs and that can be made now."""
    for tree in session.view.trees_with_calls():
        if not (tree.surface.creation.by_connected and is_backed_up(session)):
            first, *others = tree.pending_calls.values()
            place = (first.name, first.component_id)
            alike = [one for one in others if (one.name, one.component_id) == place]
            return CallGroup(_request(session, tree, first, session.config.user), [first, *alike])
    return None


def call_for_press(
    session: Session, surface_id: str, call: PendingCall, user: User | None
) -> CallGroup | None:
    """A call that a press waits for, or None if it has been made or is no longer needed."""
    if (tree := _still_open(session, surface_id, call)) is None:
        return None
    return CallGroup(_request(session, tree, call, user or session.config.user), [call], True)


def make_calls(session: Session, calls: CallGroup, decision: Decision, now: datetime) -> None:
    """Record the decision, and send the call if it is allowed."""
    # A name that is not granted is denied whatever its arguments, so one entry stands for all.
    decided = calls.pending if decision.notice == "not_granted" else calls.pending[:1]
    entry: AuditEntry | None = audit_entry(calls.request, decision, now)
    for call in decided:
        if (tree := _still_open(session, calls.request.surface_id, call)) is None:
            continue
        tree.close_call(call.id)
        try:
            require_room(session, len(call.call))
            forgotten = _answers_to_forget(tree)
        except LimitPassed as passed:
            _give_up(session, tree, passed.diagnostic)
            return
        if entry:
            add_audit_entry(session, entry)
            entry = None
        if decision.notice == "check_failed":
            return  # No one said no, so it is asked again when it is next needed.
        session.apply(Asked(tree.surface.id, call.id, forgotten))
        if decision.allowed:
            _send(session, tree, call, calls)
        else:
            with suppress(LimitPassed):
                session.apply(Answer(call.id, None, "it is not allowed in this session"))


def _request(session: Session, tree: Tree, call: PendingCall, user: User | None) -> ActionRequest:
    arguments = msgspec.json.decode(call.call)["args"]
    place = (tree.surface.id, call.component_id)
    return ActionRequest(session.config.tenant, session.id, user, *place, call.name, arguments)


def _send(session: Session, tree: Tree, call: PendingCall, calls: CallGroup) -> None:
    creation = tree.surface.creation
    message = partial(tree.surface.dialect.call_message, tree.surface.id, call.id)
    event = OutboxEvent(
        message(msgspec.Raw(call.call)),
        user=calls.request.user,
        for_connected=creation.by_connected,
    )
    may_hold_secret = calls.by_press and tree.draft_layer.evaluation(()).secrets_at(())
    masked = message(function_call(call.name, MASK)) if may_hold_secret else None
    post_event(session, event, masked)


def _answers_to_forget(tree: Tree) -> list[str]:
    """The answers that make room for one more. Raises `LimitPassed` if all are shown."""
    answers, limits = tree.surface.answers, tree.surface.limits
    if len(answers) < limits.agent_calls:
        return []
    if unread := [one for one in answers if not _is_read(tree, one)]:
        return unread
    raise LimitPassed(limits, "agent_calls", "The surface shows too many answers")


def _give_up(session: Session, tree: Tree, diagnostic: Diagnostic) -> None:
    creation = tree.surface.creation
    tree.close_calls()
    with suppress(LimitPassed):
        require_room(session)
        error = tree.surface.dialect.error_message(tree.surface.id, diagnostic)
        add_event(session, OutboxEvent(error, for_connected=creation.by_connected))


def _is_read(tree: Tree, call_id: str) -> bool:
    return next(tree.dependencies.readers(private_path(call_id)), None) is not None


def _still_open(session: Session, surface_id: str, call: PendingCall) -> Tree | None:
    tree = session.view.trees.get(surface_id)
    if tree is None or tree.surface.serial != call.serial:
        return None
    return None if call.id in tree.surface.answers else tree


def run_for_agent(session: Session, call: CallFunction, *, connected: bool) -> None:
    """Run a catalog function that the agent has called, and send it the response."""
    respond = partial(versions.DIALECTS[call.version].response_message, call.call_id)
    try:
        message = respond(value=_run(session, call))
    except _Failed as failure:
        code, text = failure.args
        message = respond(error={"code": code, "message": text})
    require_room(session, len(msgspec.json.encode(message)))
    if connected and is_backed_up(session):
        raise MessageRejected(
            invalid((), "Too many turns are waiting; call it again in a later one.")
        )
    post_event(session, OutboxEvent(message, user=session.config.user, for_connected=connected))


class _Failed(Exception):
    """An agent's call failed. Its arguments are a code and a message."""


def _run(session: Session, call: CallFunction) -> Json:
    name, catalog_id = to_text(call.call.get("call")), to_text(call.call.get("catalogId"))
    compiled = session.surfaces.offered.get(catalog_id)
    function = compiled.catalog.functions.get(name) if compiled else None
    if not (compiled and function and function.run and function.callers != "rendererOnly"):
        problem = f"The catalog {quote(catalog_id)} has no {quote(name)} that an agent may call."
        raise _Failed("INVALID_FUNCTION_CALL", problem)
    limits, context = session.config.limits, session.view.context
    # A surface of its own, with the agent's data but none of the viewer's typing.
    surface = Surface(
        CreateSurface("", call.version, "", {}, False), 0, compiled.catalog, context, []
    )
    if call.surface_id is not None:
        if call.surface_id not in session.surfaces:
            raise _Failed("INVALID_FUNCTION_CALL", f"There is no surface {quote(call.surface_id)}.")
        surface.data = session.surfaces[call.surface_id].data
    evaluation = EvalContext(surface, context, DependencyIndex(), ())
    context.begin(enforce_limits=True)
    try:
        compiler = Compiler(compiled.catalog.functions, limits, context.matcher, [])
        arguments = compiler.arguments_of(function, call.call.get("args", {}), ())
    except Unrenderable as error:
        raise _Failed("INVALID_FUNCTION_CALL", error.message) from error
    try:
        return msgspec.to_builtins(function.run(evaluation, arguments.evaluate(evaluation)))
    except Exception as error:
        raise _Failed("EXECUTION_ERROR", f"{name} raised {type(error).__name__}.") from error
