"""Finds the fields that a viewer's post names, and makes drafts of what was entered."""

from collections.abc import Iterable

from ..catalog.regex_matching import match_drafts
from ..checkpoints import checkpoint
from ..protocol.limits import LimitPassed, Limits
from ..protocol.paths import Path
from ..protocol.values import Json, to_text
from ..surface.controls import Button, Field, PendingMatch
from ..surface.drafts import Draft, Match, private_path
from ..surface.inputs import Choices, Moment, OneOf
from ..surface.tree import Tree
from .outcomes import STALE, Outcome, refused_by_limit
from .records import Edit, Touch
from .state import Session


def find(session: Session, digest: str) -> tuple[Tree, Field | Button] | None:
    """The control with a digest. The newest surface is searched first, as the likeliest."""
    for tree in reversed(session.view.trees.values()):
        if control := tree.draft_layer.control(digest):
            return tree, control
    return None


def fields_named(session: Session, digests: Iterable[str]) -> dict[Tree, list[Field]]:
    """The fields on the page that have these digests, in the order given."""
    wanted = {digest: position for position, digest in enumerate(dict.fromkeys(digests))}
    found: dict[Tree, list[Field]] = {}
    for tree in reversed(session.view.trees.values()):
        if not wanted:
            break
        indexes = (tree.dependencies, tree.draft_layer.dependencies)
        own = {digest for index in indexes for digest in index.controls.keys() & wanted.keys()}
        for digest in sorted(own, key=wanted.pop):
            checkpoint()
            if isinstance(control := tree.draft_layer.control(digest), Field):
                found.setdefault(tree, []).append(control)
    return found


def edit(session: Session, texts: dict[str, list[str]], files: dict[str, Json]) -> Outcome | None:
    """Keep every edit that is valid. Returns why any other was refused."""
    edits = texts | files
    named = fields_named(session, edits)
    refused = STALE if sum(map(len, named.values())) < len(edits) else None
    for tree, fields in named.items():
        drafts: dict[Path, Draft] = {}
        for control in fields:
            if control.digest in files:
                drafts[control.path] = Draft(files[control.digest])
                continue
            try:
                drafts[control.path] = _draft(tree, control, edits[control.digest], drafts)
            except ValueError:
                refused = Outcome("not_accepted")
            except LimitPassed as passed:
                refused = refused_by_limit(session.id, passed)
        try:
            if drafts:
                session.apply(Edit(tree.surface.id, list(drafts.items())))
        except LimitPassed as passed:
            refused = refused_by_limit(session.id, passed)
    return refused


def _draft(tree: Tree, control: Field, texts: list[str], earlier: dict[Path, Draft]) -> Draft:
    limits, path, kind = tree.surface.limits, control.path, control.input
    if sum(map(len, texts)) > limits.text_chars:
        raise LimitPassed(limits, "text_chars", "The value is too long")
    evaluation = tree.draft_layer.evaluation(())
    if isinstance(kind, Moment) and len(tree.draft_layer.fields_at([path])) > 1:
        # A date input and a time input on one path each change their own half of it.
        now = evaluation.as_shown(path, control.seed)
        kind, texts = kind.completed(texts, earlier[path].value if path in earlier else now)
    value, is_secret = kind.parse(texts, control.seed), bool(evaluation.secrets_at(path))
    options = kind.options if isinstance(kind, Choices | OneOf) else []
    longest = max((len(to_text(option)) for option in options), default=0)
    return Draft(value, is_secret, option_chars=longest * max(len(set(texts)), 1))


def touch(session: Session, tree: Tree, controls: list[Field | Button]) -> None:
    paths = [c.path if isinstance(c, Field) else private_path(c.digest) for c in controls]
    if fresh := [path for path in paths if path not in tree.surface.drafts.touched]:
        session.apply(Touch(tree.surface.id, fresh))


def run_patterns(
    pending: dict[str, list[PendingMatch]], limits: Limits
) -> dict[str, dict[str, Match]]:
    """Run patterns on drafts. The session must not be locked, or its agent could time them."""
    # Rows that match the same data share one run.
    runs = dict.fromkeys(
        (one.source, one.pattern, one.text) for some in pending.values() for one in some
    )
    found = match_drafts([(pattern, text) for _, pattern, text in runs], limits)
    results = dict(zip(runs, found, strict=True))
    return {
        surface_id: {
            one.key: Match(one.digest, results[one.source, one.pattern, one.text]) for one in some
        }
        for surface_id, some in pending.items()
    }
