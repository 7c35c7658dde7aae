"""A catalog's CSS: parsed, kept from loading anything, and confined to its own surfaces."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Any, TypeAlias

import tinycss2

Node: TypeAlias = Any

_LOADING_FUNCTIONS = {"url", "src", "image", "image-set", "-webkit-image-set", "cross-fade"}
_GROUPING_RULES = {"media", "supports", "container", "layer", "starting-style"}
_HARMLESS_RULES = {*_GROUPING_RULES, "keyframes", "-webkit-keyframes", "property", "scope"}
_OF_THE_PAGE = re.compile(r"(:root|html|body|main)(?![\w-])")
_OF_THE_SURFACE = re.compile(r"\.a2-surface(?![\w-])")
# CSS reads an escaped surrogate as U+FFFD; tinycss2 keeps it, and it cannot be encoded.
_SURROGATE = re.compile("[\ud800-\udfff]")
_DEEPEST = 40


def scoped(css: str, scope: str, *, trusted: bool) -> str:
    """Confine CSS to `scope`, except rules for the page itself. Raises `ValueError`."""
    tokens = tinycss2.parse_component_value_list(css, skip_comments=True)
    check_tokens(tokens, trusted=trusted)
    return style_text(_scope_rules(tokens, scope))


def check_tokens(tokens: Iterable[Node], *, trusted: bool = False, depth: int = 0) -> None:
    for token in tokens:
        if token.type == "error":
            raise _error(token, f"{token.message}.")
        if depth > _DEEPEST:
            raise _error(token, f"This nests too deeply; at most {_DEEPEST} levels may.")
        loads = token.type == "url" or getattr(token, "lower_name", "") in _LOADING_FUNCTIONS
        if loads and not trusted:
            raise _error(token, "This would load something, which is not allowed here.")
        if token.type == "at-keyword" and token.lower_value not in _HARMLESS_RULES and not trusted:
            raise _error(token, f"@{token.lower_value[:40]} is not allowed here.")
        inner = getattr(token, "content", None) or getattr(token, "arguments", ())
        check_tokens(inner, trusted=trusted, depth=depth + 1)


def style_text(css: str) -> str:
    """Escape CSS for a style element, which a "</style>" in a string would otherwise end."""
    return _SURROGATE.sub("\ufffd", css).replace("</", "<\\/")


def _scope_rules(tokens: list[Node], scope: str) -> str:
    rules = []
    for rule in tinycss2.parse_rule_list(tokens, skip_whitespace=True):
        if rule.type == "error":
            raise _error(rule, f"{rule.message}.")
        prelude = tinycss2.serialize(rule.prelude)
        if rule.type == "qualified-rule":
            selectors = ",".join(_scope_selector(one, scope) for one in _selectors(rule.prelude))
            rules.append(f"{selectors}{{{tinycss2.serialize(rule.content)}}}")
        elif rule.type == "at-rule" and rule.lower_at_keyword in _GROUPING_RULES and rule.content:
            inner = _scope_rules(rule.content, scope)
            rules.append(f"@{rule.lower_at_keyword}{prelude}{{{inner}}}")
        else:
            rules.append(rule.serialize())
    return "".join(rules)


def _selectors(prelude: list[Node]) -> list[str]:
    groups = groupby(prelude, lambda token: token == ",")
    return [tinycss2.serialize(tokens).strip() for is_comma, tokens in groups if not is_comma]


def _scope_selector(selector: str, scope: str) -> str:
    if _OF_THE_PAGE.match(selector):
        return selector
    return f":where({scope}){'' if _OF_THE_SURFACE.match(selector) else ' '}{selector}"


def _error(node: Node, problem: str) -> ValueError:
    return ValueError(f"line {node.source_line}, column {node.source_column}: {problem}")
