"""A viewer's edits: finding the fields that a post names, and making drafts of its texts."""

from collections.abc import Iterable

from ..protocol.faults import Refusal
from ..protocol.limits import LimitPassed
from ..protocol.paths import Path
from ..protocol.values import Json
from ..surface.controls import Button, Field
from ..surface.inputs import Moment
from ..surface.state import Draft, private_path
from ..surface.tree import Tree
from .records import Edit, Touch
from .session import Session


def find(session: Session, digest: str) -> tuple[Tree, Field | Button] | None:
    for tree in session.view.trees.values():
        if control := tree.wiring.control(digest):
            return tree, control
    return None


def fields_named(session: Session, digests: Iterable[str]) -> dict[Tree, list[Field]]:
    found: dict[Tree, list[Field]] = {}
    for digest in digests:
        match find(session, digest):
            case (tree, Field() as control):
                found.setdefault(tree, []).append(control)
    return found


def edit(session: Session, texts: dict[str, list[str]], files: dict[str, Json]) -> str | None:
    """Keeps every edit that it can, and returns the notice for any other."""
    edits = texts | files
    named = fields_named(session, edits)
    refused = "stale" if sum(map(len, named.values())) < len(edits) else None
    for tree, fields in named.items():
        drafts: dict[Path, Draft] = {}
        for control in fields:
            if control.digest in files:
                drafts[control.path] = Draft(files[control.digest])
                continue
            try:
                drafts[control.path] = _draft(tree, control, edits[control.digest], drafts)
            except ValueError:
                refused = "not_accepted"
            except LimitPassed:
                refused = "too_large"
        try:
            if drafts:
                session.apply(Edit(tree.surface.id, list(drafts.items())), [])
        except LimitPassed:
            refused = "too_large"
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


def touch(session: Session, tree: Tree, controls: list[Field | Button]) -> None:
    paths = [c.path if isinstance(c, Field) else private_path(c.digest) for c in controls]
    if fresh := [path for path in paths if path not in tree.surface.touched]:
        try:
            session.apply(Touch(tree.surface.id, fresh), [])
        except Refusal:
            return  # The page is at its size limit; the checks hold even unseen.
