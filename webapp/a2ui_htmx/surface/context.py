"""What the surfaces of one session share: instances by DOM id, the locale and the budgets."""

from dataclasses import dataclass, field
from hashlib import blake2b
from time import monotonic, thread_time

import msgspec

from ..catalog.i18n.locales import Locale
from ..catalog.regex_matching import Matcher
from ..protocol.limits import Limits
from ..protocol.weight import weight_of
from .instances import UNDRAWN, Fragment, Instance, Shown

_encode_sorted = msgspec.json.Encoder(order="sorted").encode


@dataclass(slots=True)
class RenderContext:
    limits: Limits
    salt: bytes
    locale: Locale
    instances: dict[str, Instance] = field(default_factory=dict)
    """Drawn from the agent's data alone. All that the agent is told comes from these."""
    shown: Shown = field(init=False)
    hidden: set[str] = field(default_factory=set)
    """The ids of `instances` that a draft has taken off the page, with all inside them."""
    replaced: dict[str, Fragment] = field(default_factory=dict)
    """The fragments that pages last saw, for the instances changed or removed since."""
    html_chars: int = 0
    weight: int = 0
    weight_before: int = 0
    """Before this change. A page that is past its limit may change if it does not grow."""
    expected_weight: int = 0
    """While a large change is drawn, about what the page will weigh after it."""
    shown_weight: int = 0
    """Of the instances that drafts bear on."""
    enforces_limits: bool = True
    matcher: Matcher = field(init=False)
    _started: tuple[float, float] = (0, 0)
    _digests: dict[int, str] = field(default_factory=dict)
    _weights: dict[int, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.shown = Shown(self.instances)
        self.matcher = Matcher(self.limits)

    @property
    def is_overdue(self) -> bool:
        """Whether this change has used up `draw_seconds`. Time spent paused does not count."""
        (wall, processor), most = self._started, self.limits.draw_seconds
        return monotonic() - wall > most and thread_time() - processor > most

    def begin(self, *, enforce_limits: bool) -> None:
        """Start on one change. State that was accepted once is redrawn without limits."""
        self.enforces_limits, self.weight_before = enforce_limits, self.weight
        self._started = (monotonic(), thread_time())
        self._digests.clear()
        self._weights.clear()

    def set_fragment(self, instance: Instance, fragment: Fragment) -> None:
        """Give one of `instances` its new HTML, and note what open pages have in its place."""
        if instance.fragment is not UNDRAWN:
            self.replaced.setdefault(instance.id, self.shown.get(instance.id, instance).fragment)
            self.html_chars -= sum(map(len, instance.fragment.parts))
        self.html_chars += sum(map(len, fragment.parts))
        instance.fragment = fragment

    def is_on_page(self, dom_id: str) -> bool:
        while self.hidden and dom_id:
            if dom_id in self.hidden:
                return False
            dom_id = self.shown[dom_id].parent_id
        return True

    def digest(self, *facts: object) -> str:
        # Keyed, or a page would let its viewer guess the hidden values in a context.
        return blake2b(_encode_sorted(facts), digest_size=6, key=self.salt).hexdigest()

    def digest_once(self, value: object) -> str:
        """The digest of part of a data model, kept for this redraw, as many rows may send it."""
        if id(value) not in self._digests:
            self._digests[id(value)] = self.digest(value)
        return self._digests[id(value)]

    def weigh_once(self, value: object) -> int:
        """The weight of part of a data model, kept for this redraw."""
        if id(value) not in self._weights:
            self._weights[id(value)] = weight_of(value)
        return self._weights[id(value)]
