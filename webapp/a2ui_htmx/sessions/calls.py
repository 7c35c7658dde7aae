"""v1.0's function calls, in both directions. A call to the agent is authorized like an action."""

from datetime import datetime

import msgspec

from ..catalog.compiler import Compiler, Unrenderable
from ..protocol import versions
from ..protocol.faults import quote
from ..protocol.limits import LimitPassed
from ..protocol.messages import Answer, CallFunction, CreateSurface
from ..protocol.values import Json, to_text
from ..surface.controls import Question
from ..surface.reading import Reading
from ..surface.state import Surface, private_path
from ..surface.tree import Tree
from ..surface.wiring import Wiring
from .conversation import is_backed_up, post_event
from .policy import ActionRequest, Decision, audit_entry
from .records import Asked, Event, User
from .session import Session


def open_questions(session: Session) -> list[tuple[str, Question]]:
    """The calls that the page needs and that can be made now, each with its surface's id."""
    return [
        (surface_id, question)
        for surface_id, tree in session.view.trees.items()
        if tree.questions and not (tree.surface.creation.by_connected and is_backed_up(session))
        for question in tree.questions.values()
        if question.id not in tree.surface.answers
    ]


def request_for(
    session: Session, surface_id: str, question: Question, user: User | None = None
) -> ActionRequest | None:
    """None for a call that has been made already, or is no longer needed."""
    if _still_open(session, surface_id, question) is None:
        return None
    terms, call = session.terms, question.call
    return ActionRequest(
        terms.tenant,
        session.id,
        user or terms.user,
        surface_id,
        question.component_id,
        call["@call"],
        call["args"],
    )


def ask(
    session: Session, request: ActionRequest, question: Question, decision: Decision, now: datetime
) -> None:
    """Record the decision, and send the call if it is allowed."""
    if (tree := _still_open(session, request.surface_id, question)) is None:
        return
    tree.questions.pop(question.id, None)
    creation, limits = tree.surface.creation, session.terms.limits
    is_full = len(tree.surface.answers) >= limits.agent_calls
    unread = [one for one in tree.surface.answers if not _is_read(tree, one)] if is_full else []
    if is_full and not unread:
        fault = LimitPassed(limits, "agent_calls", "The surface shows too many answers").fault
        error = versions.error_message(creation.version, tree.surface.id, fault)
        session.uncommitted.events.append(Event(error, for_connected=creation.by_connected))
        tree.questions.clear()
        return
    session.uncommitted.audit.append(audit_entry(request, decision, now))
    if decision.notice == "check_failed":
        return  # No one said no, so it is asked again when it is next needed.
    session.apply(Asked(request.surface_id, question.id, unread), [])
    if decision.allowed:
        message = versions.call_message(
            creation.version, tree.surface.id, question.id, question.call
        )
        post_event(session, Event(message, user=request.user, for_connected=creation.by_connected))
    else:
        session.apply(Answer(question.id, None, "it is not allowed in this session"), [])


def _is_read(tree: Tree, call_id: str) -> bool:
    return next(tree.wiring.readers(private_path(call_id)), None) is not None


def _still_open(session: Session, surface_id: str, question: Question) -> Tree | None:
    tree = session.view.trees.get(surface_id)
    if tree is None or tree.surface.serial != question.serial:
        return None
    return None if question.id in tree.surface.answers else tree


def run_for_agent(session: Session, call: CallFunction, *, connected: bool) -> None:
    try:
        message = versions.response_message(call, value=_run(session, call))
    except _Failed as failure:
        code, text = failure.args
        message = versions.response_message(call, error={"code": code, "message": text})
    post_event(session, Event(message, user=session.terms.user, for_connected=connected))


class _Failed(Exception):
    """Takes a code and a message."""


def _run(session: Session, call: CallFunction) -> Json:
    name, catalog_id = to_text(call.call.get("call")), to_text(call.call.get("catalogId"))
    kit = session.offered.get(catalog_id)
    function = kit.catalog.functions.get(name) if kit else None
    if not (kit and function and function.run and function.callers != "rendererOnly"):
        problem = f"The catalog {quote(catalog_id)} has no {quote(name)} that an agent may call."
        raise _Failed("INVALID_FUNCTION_CALL", problem)
    limits, stage = session.terms.limits, session.view.stage
    # A surface of its own, with the agent's data but none of the viewer's typing.
    surface = Surface(CreateSurface("", call.version, "", {}, False), 0, kit.catalog, limits, [])
    if call.surface_id is not None:
        if call.surface_id not in session.view.trees:
            raise _Failed("INVALID_FUNCTION_CALL", f"There is no surface {quote(call.surface_id)}.")
        surface.data = session.view.trees[call.surface_id].surface.data
    reading = Reading(surface, stage, Wiring(), ())
    stage.begin(enforce_limits=True)
    try:
        compiler = Compiler(kit.catalog.functions, limits, [])
        arguments = compiler.arguments_of(function, call.call.get("args", {}), ())
    except Unrenderable as error:
        raise _Failed("INVALID_FUNCTION_CALL", error.message) from error
    try:
        return msgspec.to_builtins(function.run(reading, arguments.evaluate(reading)))
    except Exception as error:
        raise _Failed("EXECUTION_ERROR", f"{name} raised {type(error).__name__}.") from error
