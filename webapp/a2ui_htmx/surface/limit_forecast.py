"""Predicts that drawing will pass a limit, so that a message is rejected early.

A trial draws one waiting instance at random, then one of its children, and so on down, and scales
each by how many it was chosen from (Knuth's estimate of a tree's size). The trials' mean is the
true total, so they can be run as a sequential test. By Ville's inequality, such a test refuses a
page that is within its limit with a chance of less than one in `_CERTAIN`, however uneven its rows.
"""

from collections.abc import Callable
from itertools import product
from random import Random
from time import thread_time
from typing import TypeAlias

from ..catalog.expressions import Rows
from ..checkpoints import checkpoint
from ..protocol.limits import Limits
from .evaluation import EvalContext
from .incremental_redraw import Drawing, Outlet, weight_of_instance
from .instances import UNDRAWN, Instance

_Draw: TypeAlias = Callable[[Instance], tuple[Drawing, EvalContext]]

FEWEST_INSTANCES = 50
"""With fewer instances waiting to be drawn, sampling saves little."""

_LIMITS = ("instances", "html_chars", "page_bytes", "draw_seconds")
_CERTAIN = 10**6
_UNLIKELY = 1 / 20
# The share of the evidence bet on each trial. 1 suits even rows, and 0.5 survives a light one.
_STAKES = (1, 0.5)
# A trial may be slow by chance, so none can settle the matter nearly alone.
_STRONGEST_TRIAL = 32
_MOST_TRIALS = 200
_MOST_LOOKED_AHEAD = 300


def forecast(waiting: list[Instance], draw: _Draw, limits: Limits) -> tuple[int, str | None]:
    """Estimate the weight that drawing `waiting` adds, and name a limit that it is sure to pass."""
    rng, gains = Random(), []
    evidence = dict.fromkeys(product(_LIMITS, _STAKES), 1.0)
    for _ in range(min(_MOST_TRIALS, len(waiting) // 2)):
        chosen = rng.choice(waiting)
        totals = _trial(chosen, len(waiting), draw, limits, rng)
        gains.append(totals["page_bytes"] - chosen.weight * len(waiting))
        for name, stake in evidence:
            ratio = totals[name] / getattr(limits, name)
            evidence[name, stake] *= min(1 - stake + stake * ratio, _STRONGEST_TRIAL)
            if evidence[name, stake] >= _CERTAIN:
                return 0, name
        if max(evidence.values()) < _UNLIKELY:
            break
    return max(int(sum(gains) / len(gains)), 0), None


def _trial(
    start: Instance, count: int, draw: _Draw, limits: Limits, rng: Random
) -> dict[str, float]:
    """The total for each limit if all of `count` instances were like `start`."""
    instance, totals = start, dict.fromkeys(_LIMITS, 0.0)
    while instance.depth <= limits.graph_depth:
        checkpoint()
        started = thread_time()
        drawing, evaluation = draw(instance)
        totals["draw_seconds"] += count * (thread_time() - started)
        totals["instances"] += count
        totals["html_chars"] += count * sum(map(len, drawing.parts))
        totals["page_bytes"] += count * weight_of_instance(drawing, evaluation)
        sizes = [children.count for children, _ in drawing.outlets]
        if start.fragment is not UNDRAWN or not any(sizes):
            break
        (outlet,) = rng.choices(drawing.outlets, sizes)
        instance = _random_child(instance, outlet, rng)
        count *= sum(sizes)
    return totals


def _random_child(parent: Instance, outlet: Outlet, rng: Random) -> Instance:
    """Make a child for a trial. It reuses its parent's id, since it is never put on the page."""
    children, within = outlet
    index = rng.randrange(children.count)
    if isinstance(children, Rows):
        component_id, scope = children.repeat.component_id, children.scope_of(index)
    else:
        component_id, scope = children.ids[index], children.row or parent.scope
    place = (scope, within, parent.parent_id, parent.depth + 1)
    return Instance(parent.id, parent.stem, component_id, *place)


def least_size(component_id: str, evaluation: EvalContext, sizes: dict[str, int]) -> int:
    """Count the instances that a component expands to, without templates over relative paths.

    Those are no larger than the data, but lists over one absolute path multiply.
    """
    if component_id not in sizes:
        sizes[component_id] = size = 1
        definition = evaluation.surface.definitions.get(component_id)
        references = definition.references if definition and len(sizes) < _MOST_LOOKED_AHEAD else []
        for child in references:
            if isinstance(child, str):
                size += least_size(child, evaluation, sizes)
            elif child.array.absolute and (count := evaluation.rows(child).count):
                size += count * least_size(child.component_id, evaluation, sizes)
        sizes[component_id] = size
    return sizes[component_id]
