"""The basic catalog's functions. `formatString` is syntax, so the compiler handles it.

Arguments arrive as the data holds them: possibly null, possibly of another type.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from ..protocol.diagnostics import Diagnostic, quote
from ..protocol.values import Json, is_truthy, to_number, to_text
from .expressions import FunctionKind, Navigation, Scope
from .i18n.dates import format_moment, parse_moment
from .i18n.numbers import MOST_DECIMALS, number_format, plural_category

Arguments: TypeAlias = dict[str, Json]
Implementation: TypeAlias = Callable[[Scope, Arguments], Any]

NUMBER_CHARS = 2
"""What formatting a number adds to `Scope.selectable_chars`, for timing padding."""

_EMAIL = re.compile(r"[^\s@]+@(?:[^\s@.]+\.)+[^\s@.]{2,}")
# Four times what mail allows. Matching takes a hundred times the memory of the text.
_LONGEST_EMAIL = 1000
_EXACT_FORMS: dict[float | None, str] = {0: "zero", 1: "one", 2: "two"}
_CURRENCY_CODE = re.compile("[A-Z]{3}")


def required(scope: Scope, args: Arguments) -> bool:
    return args["value"] not in (None, "", [])


def regex(scope: Scope, args: Arguments) -> bool:
    return scope.matches(to_text(args["pattern"]), to_text(args["value"]))


def length(scope: Scope, args: Arguments) -> bool:
    value = args["value"]
    if isinstance(value, list):
        return _within(len(value), args)
    # JavaScript counts UTF-16 units, so an emoji is two.
    return _within(len(to_text(value).encode("utf-16-le")) // 2, args)


def numeric(scope: Scope, args: Arguments) -> bool:
    number = to_number(args["value"])
    return number is not None and _within(number, args)


def email(scope: Scope, args: Arguments) -> bool:
    text = to_text(args["value"])
    return len(text) <= _LONGEST_EMAIL and _EMAIL.fullmatch(text) is not None


def format_number(scope: Scope, args: Arguments) -> str:
    return _format(scope, args, None)


def format_currency(scope: Scope, args: Arguments) -> str:
    currency = to_text(args["currency"]).strip().upper()
    if _CURRENCY_CODE.fullmatch(currency):
        return _format(scope, args, currency)
    amount = _format(scope, args, None)
    if not (currency and amount):
        return amount
    _warn(scope, f"formatCurrency needs a three-letter code, not {quote(currency)}.")
    return f"{currency}\xa0{amount}"


def format_date(scope: Scope, args: Arguments) -> str:
    value, pattern = args["value"], to_text(args["format"])
    scope.selectable_chars += len(pattern)
    scope.selectable_texts.append(pattern)
    if value in (None, ""):
        return ""
    moment = parse_moment(value, scope.locale.zone)
    if moment is None:
        _warn(scope, f"formatDate needs ISO 8601 or milliseconds, not {quote(value)}.")
        return to_text(value)
    try:
        return format_moment(moment, pattern, scope.locale)
    except ValueError as error:
        _warn(scope, f"formatDate cannot use the format {quote(pattern)}: {error}.")
        return to_text(value)


def pluralize(scope: Scope, args: Arguments) -> str:
    number = to_number(args["value"])
    scope.selectable_texts += (to_text(args[name]) for name in args if name != "value")
    text = args.get(_EXACT_FORMS.get(number, ""))
    if text is None and number is not None:
        text = args.get(plural_category(scope.locale.cldr, number))
    return to_text(args["other"] if text is None else text)


def open_url(scope: Scope, args: Arguments) -> Navigation:
    return Navigation(to_text(args["url"]))


def all_of(scope: Scope, args: Arguments) -> bool:
    return isinstance(args["values"], list) and all(_truths(args["values"]))


def any_of(scope: Scope, args: Arguments) -> bool:
    return isinstance(args["values"], list) and any(_truths(args["values"]))


def negate(scope: Scope, args: Arguments) -> bool:
    return not is_truthy(args["value"])


BASIC_FUNCTIONS: Mapping[str, Implementation] = {
    "required": required,
    "regex": regex,
    "length": length,
    "numeric": numeric,
    "email": email,
    "formatNumber": format_number,
    "formatCurrency": format_currency,
    "formatDate": format_date,
    "pluralize": pluralize,
    "openUrl": open_url,
    "and": all_of,
    "or": any_of,
    "not": negate,
}


ARGUMENTS_WITHOUT_DRAFTS: Mapping[Implementation, str] = {regex: "pattern", format_date: "format"}
"""The arguments that ignore drafts: they are compiled and cached, which an agent could time."""


def kind_of_function(run: Implementation, returns: str) -> FunctionKind:
    if run in (all_of, any_of, negate):
        return "logic"
    if run in (format_number, format_currency, format_date, pluralize):
        return "formatter"
    return "test" if returns == "boolean" else "other"


def _truths(values: list[Json]) -> list[bool]:
    """Test every value, since stopping at the first would show in the time taken."""
    return [is_truthy(value) for value in values]


def _within(number: float, args: Arguments) -> bool:
    low, high = to_number(args.get("min")), to_number(args.get("max"))
    return (low is None or number >= low) and (high is None or number <= high)


def _format(scope: Scope, args: Arguments, currency: str | None) -> str:
    value = args["value"]
    number = to_number(value)
    scope.selectable_chars += NUMBER_CHARS
    if number is None:
        if value not in (None, ""):
            _warn(scope, f"{quote(value)} is not a number, so it is shown unformatted.")
        return to_text(value)
    wanted = to_number(args.get("decimals"))
    decimals = None if wanted is None else min(max(int(wanted), 0), MOST_DECIMALS)
    grouping = args.get("grouping") is not False
    # What a draft left in the cache, the agent could find by timing its own numbers.
    make_format = number_format.__wrapped__ if scope.sees_drafts else number_format
    return make_format(scope.locale.language, currency, decimals, grouping)(number)


def _warn(scope: Scope, message: str) -> None:
    scope.report(Diagnostic("FUNCTION_FAILED", message, harmless=True))
