"""The receipts that a session keeps of recent requests with an `Idempotency-Key`."""

from collections.abc import Iterable
from itertools import islice

from msgspec.structs import replace

from ..protocol.values import ABSENT
from ..protocol.weight import weight_of
from .records import Receipt

_KEPT = 1000
# Only a recent request is likely to be sent again, and needs its whole report.
_KEPT_WHOLE = 20
_ERRORS_IN_OLDER = 3


class Receipts(dict[str, Receipt]):
    """The receipts by key, oldest first."""

    def __init__(self, receipts: Iterable[Receipt]) -> None:
        self.weight = 0
        for receipt in receipts:
            self._put(receipt)

    def keep(self, receipt: Receipt) -> None:
        if older := next(islice(reversed(self.values()), _KEPT_WHOLE, None), None):
            most = _ERRORS_IN_OLDER
            self._put(replace(older, errors=older.errors[:most], warnings=older.warnings[:most]))
        self._put(receipt)
        if len(self) > _KEPT:
            self.weight -= weight_of(self.pop(next(iter(self))))

    def _put(self, receipt: Receipt) -> None:
        self.weight += weight_of(receipt) - weight_of(self.get(receipt.key, ABSENT))
        self[receipt.key] = receipt
