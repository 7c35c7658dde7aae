"""Translates JavaScript regular expressions for the `regex` package, which can time out."""

import re

import regex

LONGEST_PATTERN = 2_000
# `regex` unrolls a counted repeat when it compiles, and no timeout covers that.
_LARGEST_UNROLLED = 20_000
# The compiled size of a word boundary and of a set, where a plain character is one unit.
_BOUNDARY_SIZE = 10
_SET_CHARACTERS_PER_UNIT = 3

_SPACE = r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
_WORD = "[0-9A-Za-z_]"
_CLASSES = {"d": "0-9", "w": _WORD[1:-1], "s": _SPACE}
_OUTSIDE_A_SET = {
    "$": r"\Z",
    ".": r"[^\n\r\u2028\u2029]",
    r"\b": f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))",
    r"\B": f"(?:(?<={_WORD})(?={_WORD})|(?<!{_WORD})(?!{_WORD}))",
    "[]": "(?!)",
    "[^]": r"[\x00-\U0010ffff]",
    "{": r"\{",
    "}": r"\}",
}

_ESCAPE = r"""\\(?: [pP]\{[\w=]+\} | u\{[0-9a-fA-F]+\} | u[0-9a-fA-F]{4} | x[0-9a-fA-F]{2}
    | c[A-Za-z] | k<\w+> | [1-9][0-9]* | . )"""
_TOKEN = re.compile(
    rf"{_ESCAPE} | \[(?:\\.|[^\]\\])*\] | \{{[0-9]+(?:,[0-9]*)?\}} | .", re.VERBOSE | re.DOTALL
)
_SET_MEMBER = re.compile(rf"({_ESCAPE} | .) (?: - ({_ESCAPE} | .) )?", re.VERBOSE | re.DOTALL)
_NOT_JAVASCRIPT = re.compile(r"\((?:\*|\?(?![:=!<]|[ims]+[:)]))")


def compiled_size(source: str) -> int:
    """A measure of a pattern's memory: its parts, with counted repeats written out."""
    return _unrolled_size(_TOKEN.findall(source))


def compile_pattern(source: str) -> regex.Pattern[str]:
    """Compile a JavaScript pattern. Raises `ValueError` if it is invalid or too large."""
    if len(source) > LONGEST_PATTERN:
        raise ValueError(f"it is longer than {LONGEST_PATTERN:,} characters")
    tokens = _TOKEN.findall(source)
    if _NOT_JAVASCRIPT.search("".join(token[0] for token in tokens)):
        raise ValueError("it has a kind of group that JavaScript lacks")
    if _unrolled_size(tokens) > _LARGEST_UNROLLED:
        raise ValueError("its repeat counts are too large")
    try:
        return regex.compile("".join(map(_translate, tokens)), regex.V1, cache_pattern=False)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(getattr(error, "msg", "it is too complex")) from error


def _translate(token: str) -> str:
    if token in _OUTSIDE_A_SET:
        return _OUTSIDE_A_SET[token]
    if token[0] == "[" and len(token) > 1:
        negation = "^" if token[1] == "^" else ""
        members = _SET_MEMBER.findall(token[1 + len(negation) : -1])
        return f"[{negation}{''.join(_set_member(*member) for member in members)}]"
    if token.startswith(r"\k<"):
        return _backreference(token[3:-1])
    if token[0] == "\\" and token[1:].isdigit() and token != r"\0":
        return _backreference(token[1:])
    return _character(token) if token[0] == "\\" and len(token) > 1 else token


def _backreference(group: str) -> str:
    # In JavaScript a group that took no part matches nothing, instead of failing.
    return rf"(?({group})\g<{group}>)"


def _set_member(first: str, last: str) -> str:
    low = _character(first)
    if not last:
        return low
    high = _character(last)
    is_range = not any(end.startswith(("[", r"\p", r"\P")) for end in (low, high))
    return f"{low}-{high}" if is_range else rf"{low}\-{high}"


def _character(token: str) -> str:
    """Translate a character or class so that it means the same inside and outside a set."""
    if len(token) == 1:
        return _literal(ord(token))
    letter, rest = token[1], token[2:]
    if letter.lower() in _CLASSES:
        return f"[{'^' if letter.isupper() else ''}{_CLASSES[letter.lower()]}]"
    if letter in "pP" and rest:
        return token
    if letter in "ux" and rest:
        return _literal(int(rest.strip("{}"), 16))
    if letter == "c" and rest:
        return _literal(ord(rest) % 32)
    controls = {"t": 9, "n": 10, "v": 11, "f": 12, "r": 13, "b": 8, "0": 0}
    return _literal(controls.get(letter, ord(letter)))


def _literal(code_point: int) -> str:
    return rf"\U{code_point:08x}"


def _unrolled_size(tokens: list[str]) -> int:
    sizes, last = [0], 0
    for token in tokens:
        if token == "(":
            sizes.append(0)
        elif token[0] == "{" and len(token) > 1:
            repeats = max(int(token[1:-1].partition(",")[0]), 1)
            sizes[-1] += last * (repeats - 1)
            last *= repeats
        elif token == "+":
            sizes[-1] += last
        else:
            last = sizes.pop() if token == ")" and len(sizes) > 1 else _size(token)
            sizes[-1] += last
    return sum(sizes)


def _size(token: str) -> int:
    if token in (r"\b", r"\B"):
        return _BOUNDARY_SIZE
    return 1 + len(token) // _SET_CHARACTERS_PER_UNIT
