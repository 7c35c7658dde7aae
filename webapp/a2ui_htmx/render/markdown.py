"""Markdown with no raw HTML and no images, and with links that meet the URL policy."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from markupsafe import Markup, escape

from ..checkpoints import checkpoint
from ..protocol.limits import LimitPassed, Limits
from ..surface.timing_padding import INLINE_SYNTAX

LinkCheck = Callable[[str], str | None]

_BLOCK_START = re.compile(r"\s*(?:(?:#{1,6}|[-+>]|[0-9]{1,9}[.)])\s+\S|---)")
# "+", "*" or "1." by itself is a label, not an empty list.
BARE_MARKER = re.compile(r"\s*(?:[-+*]|[0-9]+[.)])\s*")
_HEADING_MARKS = re.compile(r"\A\s*#{1,6}\s+")
_LINK_CHARS = 4
_TOKEN_WEIGHT = 500


@dataclass(frozen=True, slots=True)
class Parsed:
    tokens: list[Token]
    env: dict[str, Any]

    @property
    def defines_links(self) -> bool:
        return bool(self.env.get("references"))

    def html(self, stop: int | None = None) -> str:
        """The HTML of its tokens, or of those before an index."""
        return str(_parser.renderer.render(self.tokens[:stop], _parser.options, self.env))


def parse(text: str, check_link: LinkCheck, limits: Limits) -> Parsed:
    """Parse block Markdown. Raises `LimitPassed`."""
    env = _env(text, check_link, limits)
    return Parsed(_parser.parse(text, env), env)


def render_blocks(text: str, check_link: LinkCheck, limits: Limits) -> Markup:
    """Render a component's text. Plain text gets no paragraph. Raises `LimitPassed`."""
    is_plain = not (INLINE_SYNTAX.search(text) or _BLOCK_START.match(text))
    if is_plain or BARE_MARKER.fullmatch(text):
        return escape(text)
    return Markup(parse(text, check_link, limits).html().rstrip("\n"))


def render_inline(text: str, check_link: LinkCheck, limits: Limits) -> Markup:
    """Render a heading or a label, where a list or a second heading has no place."""
    if "#" in text:
        text = _HEADING_MARKS.sub("", text)
    if not INLINE_SYNTAX.search(text):
        return escape(text)
    return Markup(_parser.renderInline(text.strip(), _env(text, check_link, limits)))


def link_chars(text: str) -> int:
    """How many characters' worth of parsing a value could add, by naming a link's definition."""
    return _LINK_CHARS * text.count("[") if "]:" in text else 0


def _env(text: str, check_link: LinkCheck, limits: Limits) -> dict[str, Any]:
    return {
        "check_link": check_link,
        "open_links": [],
        # One definition can serve many references, so links could far outgrow their text.
        "room": 10 * len(text) + 1000,
        "counter": _TokenCounter(len(text), limits),
    }


class _TokenCounter:
    """Stops a parse that makes too many tokens, before they take the memory."""

    def __init__(self, length: int, limits: Limits) -> None:
        self._limits, self._count = limits, 0
        # A table's short rows are filled out, so its cells too could far outgrow their text.
        self._most = min(limits.markdown_parts, 4 * length + 1000)

    def add(self) -> None:
        self._count += 1
        checkpoint(self._count * _TOKEN_WEIGHT)
        if self._count > self._most:
            problem = "The Markdown has too many parts, in all or for its length"
            raise LimitPassed(self._limits, "markdown_parts", problem)


class _CountedTokens(list[Token]):
    def __init__(self, counter: _TokenCounter) -> None:
        self._counter = counter

    def append(self, token: Token) -> None:
        self._counter.add()
        super().append(token)


def _count_blocks(state: StateCore) -> None:
    state.tokens = _CountedTokens(state.env["counter"])


def _count_inlines(state: StateCore) -> None:
    for token in state.tokens:
        if token.type == "inline":
            token.children = _CountedTokens(state.env["counter"])


class _Renderer(RendererHTML):
    def link_open(self, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
        # A link inside a link, as an autolink can be, would be torn apart by the browser.
        outer, url = env["open_links"], str(tokens[index].attrs["href"])
        env["room"] -= len(url)
        href = None if any(outer) or env["room"] < 0 else env["check_link"](url)
        outer.append(href)
        return f'<a href="{escape(href)}" target="_blank" rel="noreferrer">' if href else ""

    def link_close(self, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
        return "</a>" if env["open_links"].pop() else ""

    def image(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return str(escape(self.renderInlineAsText(tokens[idx].children, options, env)))

    def th_open(self, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
        # The parser aligns cells with a style attribute, which the page's policy forbids.
        cell = tokens[index]
        side = str(cell.attrs.get("style", "")).removeprefix("text-align:")
        return f'<{cell.tag} class="{side}">' if side else f"<{cell.tag}>"

    td_open = th_open


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Accept every link here, so that the URL policy sees it and its label still shows."""
        return True


_parser = (
    _Parser("commonmark", {"html": False, "breaks": True}, renderer_cls=_Renderer)
    .enable(["table", "strikethrough"])
    .disable("code")
)
_parser.core.ruler.before("block", "count_blocks", _count_blocks)
_parser.core.ruler.before("inline", "count_inlines", _count_inlines)
