"""Tells from a sample that drawing would pass a limit, long before it gets there.

A trial draws one waiting instance at random, then one of its children, and so on down, and scales
each by how many it was chosen from (Knuth's estimate of a tree's size). The trials' mean is the
true total, so they can be run as a sequential test. By Ville's inequality, such a test refuses a
page that is within its limit with a chance of less than one in `_CERTAIN`, however uneven its rows.
"""

from dataclasses import dataclass
from itertools import product
from random import Random
from time import thread_time

from ..catalog.expressions import Children, Rows
from ..checkpoints import checkpoint
from .context import RenderContext
from .dependencies import DependencyIndex
from .evaluation import EvalContext
from .instances import UNDRAWN, Instance
from .layer import ComponentRenderer, Outlet, weight_of_instance
from .state import Surface

FEWEST_INSTANCES = 50
"""With fewer waiting, a sample saves little."""

_LIMITS = ("instances", "html_chars", "page_bytes", "draw_seconds")
_CERTAIN = 10**6
_UNLIKELY = 1 / 20
# The share of the evidence that rides on a trial. All suits even rows; half survives a light one.
_STAKES = (1, 0.5)
# A trial may be slow by chance, so none can settle the matter nearly alone.
_STRONGEST_TRIAL = 32
_MOST_TRIALS = 200


@dataclass(frozen=True, slots=True)
class Forecast:
    weight: int
    """About what the waiting instances will add to the page."""
    passed_limit: str | None = None


class Sampler:
    def __init__(
        self,
        surface: Surface,
        context: RenderContext,
        dependencies: DependencyIndex,
        renderer: ComponentRenderer,
    ) -> None:
        self._surface, self._context, self._wiring, self._renderer = (
            surface,
            context,
            dependencies,
            renderer,
        )

    def forecast(self, waiting: list[Instance]) -> Forecast:
        """For instances that are all about to be drawn, with any new ones inside them."""
        # Patterns have a budget for the whole request, which trials must neither use nor multiply.
        with self._context.matcher.suspended():
            return self._test(waiting)

    def _test(self, waiting: list[Instance]) -> Forecast:
        rng, gains = Random(), []
        evidence = dict.fromkeys(product(_LIMITS, _STAKES), 1.0)
        for _ in range(min(_MOST_TRIALS, len(waiting) // 2)):
            chosen = rng.choice(waiting)
            totals = self._trial(chosen, len(waiting), rng)
            gains.append(totals["page_bytes"] - chosen.weight * len(waiting))
            for name, stake in evidence:
                ratio = totals[name] / getattr(self._context.limits, name)
                evidence[name, stake] *= min(1 - stake + stake * ratio, _STRONGEST_TRIAL)
                if evidence[name, stake] >= _CERTAIN:
                    return Forecast(0, name)
            if max(evidence.values()) < _UNLIKELY:
                break
        return Forecast(max(int(sum(gains) / len(gains)), 0))

    def _trial(self, instance: Instance, count: int, rng: Random) -> dict[str, float]:
        """By limit, the totals if each of `count` instances were like this one."""
        totals, is_new = dict.fromkeys(_LIMITS, 0.0), instance.fragment is UNDRAWN
        while instance.depth <= self._context.limits.graph_depth:
            checkpoint()
            evaluation = EvalContext(self._surface, self._context, self._wiring, instance.scope)
            started = thread_time()
            drawing = self._renderer.draw(instance, evaluation)
            totals["draw_seconds"] += count * (thread_time() - started)
            totals["instances"] += count
            totals["html_chars"] += count * sum(map(len, drawing.parts))
            totals["page_bytes"] += count * weight_of_instance(drawing, evaluation)
            sizes = [_size(outlet) for outlet, _ in drawing.outlets]
            if not (is_new and any(sizes)):
                break
            (outlet,) = rng.choices(drawing.outlets, sizes)
            instance, count = _random_child(instance, outlet, rng), count * sum(sizes)
        return totals


def _size(children: Children | Rows) -> int:
    return len(children) if isinstance(children, Rows) else len(children.ids)


def _random_child(parent: Instance, outlet: Outlet, rng: Random) -> Instance:
    """It takes its parent's id, since it is never placed on the page."""
    children, within = outlet
    index = rng.randrange(_size(children))
    if isinstance(children, Rows):
        component_id, scope = children.repeat.component_id, children.scope_of(index)
    else:
        component_id, scope = children.ids[index], children.row or parent.scope
    place = (scope, within, parent.parent_id, parent.depth + 1)
    return Instance(parent.id, parent.stem, component_id, *place)
