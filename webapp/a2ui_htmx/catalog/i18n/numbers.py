"""Numbers, money and plurals as `Intl` gives them, from Babel's locale data.

Babel's own formatter rounds half to even and ignores native digits, currency spacing and
minimum grouping, so the pieces are put together here.
"""

import unicodedata
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache

import babel
from babel.numbers import get_currency_precision, get_currency_symbol
from msgspec import Struct

MOST_DECIMALS = 100

_ROUNDING = Context(prec=500, rounding=ROUND_HALF_UP)

# CLDR's minimumGroupingDigits, which Babel leaves out: these write 1234 but 12 345.
_LATE_GROUPING = {"be", "bg", "es", "et", "hu", "hy", "ia", "it", "ka", "lv", "pl", "sl", "sq"}
_SPAIN_AND_THE_LIKE = {None, "ES", "EA", "GQ", "IC", "PH"}

_ZERO_DIGITS = {
    "arab": "٠",
    "arabext": "۰",
    "beng": "০",
    "deva": "०",
    "mymr": "၀",
    "olck": "᱐",
    "tibt": "༠",
}


class NumberFormat(Struct, frozen=True):
    positive: tuple[str, str]
    """The prefix and the suffix."""
    negative: tuple[str, str]
    step: Decimal
    keeps_zeros: bool
    group_sizes: tuple[int, int]
    group_from: int
    symbols: dict[int, str]

    def __call__(self, number: float) -> str:
        rounded = _round(number, self.step)
        whole, _, fraction = format(rounded.copy_abs(), "f").partition(".")
        if not self.keeps_zeros:
            fraction = fraction.rstrip("0")
        if len(whole) >= self.group_from:
            last, others = self.group_sizes
            ends = range(len(whole) - last, 0, -others)
            groups = [whole[max(end - others, 0) : end] for end in reversed(ends)]
            whole = ",".join([*groups, whole[-last:]])
        digits = f"{whole}.{fraction}" if fraction else whole
        prefix, suffix = self.negative if rounded.is_signed() else self.positive
        return prefix + digits.translate(self.symbols) + suffix


@lru_cache(maxsize=1024)
def number_format(
    language: str, currency: str | None, decimals: int | None, grouping: bool
) -> NumberFormat:
    cldr = babel.Locale.parse(language, sep="-")
    system = cldr.default_numbering_system if digits_of(cldr) else "latn"
    symbols = {**cldr.number_symbols["latn"], **cldr.number_symbols.get(system, {})}
    point, separator = symbols["decimal"], symbols["group"]
    if currency is None:
        pattern, sign, places = cldr.decimal_formats[None], "", 3
    else:
        pattern, sign = cldr.currency_formats["standard"], get_currency_symbol(currency, cldr)
        places = get_currency_precision(currency)
        point = symbols.get("currencyDecimal", point)
        separator = symbols.get("currencyGroup", separator)

    def affix(text: str, edge: int) -> str:
        """`edge` is the end of the text that meets the digits."""
        if text and text[edge] == "¤" and unicodedata.category(sign[edge])[0] not in "SZ":
            text = f"{text}\xa0" if edge else f"\xa0{text}"
        return text.replace("-", symbols["minusSign"]).replace("¤", sign)

    return NumberFormat(
        positive=(affix(pattern.prefix[0], -1), affix(pattern.suffix[0], 0)),
        negative=(affix(pattern.prefix[1], -1), affix(pattern.suffix[1], 0)),
        step=Decimal(1).scaleb(-(places if decimals is None else decimals)),
        keeps_zeros=currency is not None or decimals is not None,
        group_sizes=pattern.grouping,
        group_from=pattern.grouping[0] + (2 if _groups_late(cldr) else 1),
        symbols={**digits_of(cldr), ord("."): point, ord(","): separator if grouping else ""},
    )


def digits_of(cldr: babel.Locale) -> dict[int, str]:
    """A table for `str.translate` to the locale's digits; empty where they are 0 to 9."""
    zero = _ZERO_DIGITS.get(cldr.default_numbering_system)
    return {ord("0") + digit: chr(ord(zero) + digit) for digit in range(10)} if zero else {}


def plural_category(cldr: babel.Locale, number: float) -> str:
    shown = _round(abs(number), Decimal("0.001"))
    return str(cldr.plural_form(int(shown) if shown == int(shown) else shown.normalize()))


def _round(number: float, step: Decimal) -> Decimal:
    # From the shortest decimal form, so that 1.005 rounds up as it reads.
    return Decimal(repr(number)).quantize(step, context=_ROUNDING)


def _groups_late(cldr: babel.Locale) -> bool:
    if cldr.language == "es":
        return cldr.territory in _SPAIN_AND_THE_LIKE
    return cldr.language in _LATE_GROUPING or (cldr.language, cldr.territory) == ("pt", "PT")
