"""The changes that make, alter and remove a session's surfaces."""

from __future__ import annotations

from typing import TYPE_CHECKING

import msgspec

from ..protocol import versions
from ..protocol.diagnostics import Diagnostic, MessageRejected, invalid, quote, suggest
from ..protocol.limits import LimitPassed
from ..protocol.messages import (
    Answer,
    CreateSurface,
    DeleteSurface,
    Together,
    UpdateComponents,
    UpdateDataModel,
)
from ..protocol.values import ABSENT
from ..render.compiled_catalog import BASIC
from ..surface.data import lookup
from ..surface.drafts import private_path
from ..surface.state import Invalidation, Surface
from ..surface.tree import Tree
from ..surface.undo import Undo
from .records import Asked, Change, Edit, Matched, Sent, SetState, Touch

if TYPE_CHECKING:
    from .state import Session

PRESSED_CALL = "press-"
"""Starts the id of a call that a press made. Nothing waits for its answer."""


def change_surface(
    session: Session,
    change: Change,
    undo: Undo,
    diagnostics: list[Diagnostic],
    invalidation: Invalidation,
) -> Tree | None:
    """Returns the tree that needs redrawing, having noted in `damage` where."""
    match change:
        case UpdateDataModel(surface_id, path, value, is_initial):
            tree = _tree(session, surface_id)
            if is_initial and lookup(tree.surface.data, path) is not ABSENT:
                return tree
            tree.surface.update_data(path, value, undo, invalidation)
        case UpdateComponents(surface_id, components, catalogs):
            tree = _tree(session, surface_id)
            tree.surface.mix_in(catalogs, session.catalog, undo)
            invalidation.components += [None] * bool(catalogs)
            invalidation.components += tree.surface.update_components(components, undo, diagnostics)
        case Together(steps):
            trees = [
                change_surface(session, step, undo, diagnostics, invalidation) for step in steps
            ]
            return trees[-1] if trees else None
        case Asked(surface_id, call_id, forgotten):
            tree = _tree(session, surface_id)
            for one in forgotten:
                tree.surface.forget_answer(one, undo)
            tree.surface.await_answer(call_id, undo)
            tree.close_call(call_id)
            return None
        case Answer():
            return _answer(session, change, undo, invalidation)
        case Edit(surface_id, drafts):
            tree = _tree(session, surface_id)
            tree.surface.drafts.enter(drafts, undo)
            invalidation.drafts += [path for path, _ in drafts]
        case Touch(surface_id, paths, touched):
            tree = _tree(session, surface_id)
            tree.surface.drafts.touch(paths, touched, undo)
            invalidation.drafts += paths
        case Matched(surface_id, matches):
            tree = _tree(session, surface_id)
            invalidation.drafts += map(private_path, tree.surface.drafts.remember(matches))
        case Sent(surface_id, paths):
            _tree(session, surface_id).surface.drafts.mark_sent(paths)
            return None
        case SetState(surface_id, path, value):
            tree = _tree(session, surface_id)
            tree.surface.set_state(path, value, undo)
            invalidation.paths.append(path)
        case CreateSurface():
            return _create(session, change, undo, diagnostics)
        case DeleteSurface(surface_id):
            _tree(session, surface_id)
            if not (diagnostics and session.config.strict):
                session.view.remove(surface_id)
            return None
        case _:
            raise TypeError(change)
    return tree


def _answer(
    session: Session, answer: Answer, undo: Undo, invalidation: Invalidation
) -> Tree | None:
    for tree in session.view.trees.values():
        if answer.call_id in tree.surface.answers:
            tree.surface.set_answer(answer, undo)
            invalidation.paths.append(private_path(answer.call_id))
            return tree
    if not answer.call_id.startswith(PRESSED_CALL):
        problem = f"No call has the id {quote(answer.call_id)}."
        raise MessageRejected(invalid(("functionCallId",), problem))
    return None


def pin_catalogs(session: Session, change: Change) -> None:
    """Write into a message the present version of each catalog that it names."""
    match change:
        case Together(steps):
            for step in steps:
                pin_catalogs(session, step)
        case UpdateComponents(catalog_versions=named) if named:
            change.catalog_versions = {
                one: _pin(session, one) for one in named if one in session.offered
            }
        case CreateSurface(catalog_id=catalog_id):
            has_none = not catalog_id and versions.DIALECTS[change.version].mixes_catalogs
            change.catalog_version = _pin(session, BASIC if has_none else catalog_id)


def _pin(session: Session, catalog_id: str) -> str:
    compiled = session.offered.get(catalog_id)
    if compiled is None:
        known = ", ".join(
            dict.fromkeys(compiled.catalog.id for compiled in session.offered.values())
        )
        problem = f"The catalog {quote(catalog_id)} is not supported. Use: {known}"
        raise MessageRejected(invalid(("catalogId",), problem))
    session.catalogs[compiled.version] = compiled
    return compiled.version


def _create(
    session: Session, creation: CreateSurface, undo: Undo, diagnostics: list[Diagnostic]
) -> Tree:
    limits = session.config.limits
    if old := session.view.trees.get(creation.surface_id):
        if creation.version == old.surface.creation.version and old.surface.dialect.creates_last:
            return _begin_again(session, old.surface, creation, undo, diagnostics)
        if not (creation.by_connected and old.surface.creation.by_connected):
            problem = f"The surface {quote(creation.surface_id)} already exists."
            raise MessageRejected(
                invalid(("surfaceId",), f"{problem} Update it, or delete it first.")
            )
        # Agents create a surface again after a retry, or in a later turn: the newest stands.
        _take_down(session, old.surface, undo)
    if len(session.view.trees) >= limits.surfaces:
        raise LimitPassed(limits, "surfaces", "The session has too many surfaces")
    undo.later(setattr, session, "last_serial", session.last_serial)
    session.last_serial += 1
    catalog, context = session.catalog(creation.catalog_version), session.view.context
    surface = Surface(creation, session.last_serial, catalog, context, diagnostics)
    surface.require_room(undo)
    tree = session.view.add(surface, session.catalogs)
    undo.later(session.view.remove, surface.id)
    return tree


def _begin_again(
    session: Session,
    old: Surface,
    creation: CreateSurface,
    undo: Undo,
    diagnostics: list[Diagnostic],
) -> Tree:
    """v0.8 names a surface's root and catalog after its components, and may name them anew."""
    record = msgspec.structs.replace(old.record(), creation=creation)
    surface = Surface.restore(record, session.catalog, session.view.context, diagnostics)
    surface.check_whole_graph()
    _take_down(session, old, undo)
    surface.require_room(undo)
    undo.later(session.view.remove, old.id)
    return session.view.add(surface, session.catalogs)


def _tree(session: Session, surface_id: str) -> Tree:
    tree = session.view.trees.get(surface_id)
    if tree is None:
        hint = suggest(surface_id, session.view.trees) or " Send createSurface first."
        problem = f"There is no surface {quote(surface_id)}.{hint}"
        raise MessageRejected(invalid(("surfaceId",), problem))
    return tree


def _take_down(session: Session, surface: Surface, undo: Undo) -> None:
    session.view.remove(surface.id)
    undo.room += surface.weight
    undo.later(session.view.add, surface, session.catalogs)
