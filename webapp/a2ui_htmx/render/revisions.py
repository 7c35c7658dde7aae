"""What pages saw at recent revisions, from which a patch to the present is worked out."""

from collections import deque
from dataclasses import dataclass

from ..surface.instances import Fragment

# A page further behind than this is sent the whole current state.
_REVISIONS_KEPT = 128
_WEIGHT_KEPT = 16 * 1024 * 1024
_ENTRY_WEIGHT = 200


@dataclass(slots=True)
class _Step:
    replaced: dict[str, Fragment]
    is_exact: bool
    """Whether this worker had drawn the drafts at the revision before, as a page's worker had."""
    weight: int = 0


class RevisionHistory:
    def __init__(self) -> None:
        self._steps: deque[_Step] = deque()
        self.weight = 0

    def add(self, replaced: dict[str, Fragment], *, is_exact: bool) -> None:
        """Record a revision, by the fragments that it replaced."""
        self._steps.append(_Step({}, is_exact))
        self.amend(replaced)

    def amend(self, replaced: dict[str, Fragment]) -> None:
        """Add to the last revision what was drawn for it later."""
        if not self._steps:
            return
        last = self._steps[-1]
        weight = sum(map(_weight_of, replaced.values()))
        last.replaced = replaced | last.replaced if last.replaced else replaced
        last.weight += weight
        self.weight += weight
        while len(self._steps) > (1 if self.weight > _WEIGHT_KEPT else _REVISIONS_KEPT):
            self.weight -= self._steps.popleft().weight

    def reaches(self, behind: int) -> bool:
        """Whether it is known what a page has that is so many revisions behind."""
        return behind == 0 or (0 < behind <= len(self._steps) and self._steps[-behind].is_exact)

    def seen(self, behind: int) -> dict[str, Fragment]:
        """The fragments that such a page has, of those that may differ from today's."""
        seen: dict[str, Fragment] = {}
        for age in range(1, behind + 1):
            seen.update(self._steps[-age].replaced)
        return seen


def _weight_of(fragment: Fragment) -> int:
    return _ENTRY_WEIGHT + sum(one.__sizeof__() for one in (*fragment.parts, *fragment.slots))
