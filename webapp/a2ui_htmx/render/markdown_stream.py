"""Renders Markdown that grows, without parsing its finished part again.

The text is cut where no later character can change what came before: between blocks, and in a long
block between list items, table rows, lines of code or words. Parsing then resumes from the cut,
behind a short stand-in for the block's beginning. The HTML equals that of the whole text.
"""

import re
from dataclasses import dataclass

from markdown_it.token import Token
from markupsafe import Markup, escape

from ..protocol.limits import LimitPassed, Limits
from .markdown import BARE_MARKER, Parsed, parse
from .urls import UnsafeUrl, check_link

# A shorter block is parsed again whole, which costs less than cutting it.
_SHORTEST_CUT = 200
_LETTER = re.compile(r"[^\W\d_]")
_CJK = "[\u3040-\u30ff\u4e00-\u9fff]"
_LAST_GAP = re.compile(rf"(?s).*(?:[^\W_](?=[ \n][^\W\d_])|{_CJK}(?={_CJK}))")
# What later text could turn into emphasis, code, a link or an autolink.
_UNCLOSED = re.compile(r"(?:\*|~~|(?<![^\W_])_)(?!\s)|`|\[(?![^\[\]]*\])|\]\(|<[^\s<]*$")
_CLOSING_TAGS = re.compile(r"(?:</[uo]l>|</tbody>\n</table>|</code></pre>|</p>)\n$")


@dataclass(frozen=True, slots=True)
class _Cut:
    offset: int = 0
    html: str = ""
    """Of the text before `offset`."""
    tokens: int = 0
    """How many it took to make that, less those of the stand-in, which each parse makes again."""
    stand_in: str = ""
    """Markdown that opens the block which the cut is in."""
    stand_in_html: str = ""


class MarkdownStream:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._text = ""
        self._cut = self._block_start = _Cut()
        self._is_plain = False
        self.parsed_chars = 0
        """How much Markdown the last call to `render` parsed."""

    def render(self, text: str) -> Markup:
        """The HTML of the text so far. Too much Markdown is shown as plain text."""
        text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")
        if not text.startswith(self._text):
            self._cut, self._block_start, self._is_plain = _Cut(), _Cut(), False
        self._text, self.parsed_chars = text, 0
        if not (self._is_plain or BARE_MARKER.fullmatch(text)):
            try:
                self._advance()
                return Markup(self._render_rest().rstrip("\n"))
            except LimitPassed:
                self._is_plain = True
        return escape(text)

    def _render_rest(self) -> str:
        parsed = self._parse(self._cut.stand_in + self._text[self._cut.offset :])
        if parsed.defines_links:  # Any earlier block may use them.
            return self._parse(self._text).html()
        if not (html := parsed.html()).startswith(self._cut.stand_in_html):
            # The block has changed its kind, as a tight list does that becomes loose.
            self._cut = self._block_start
            return self._render_rest()
        return self._cut.html + html.removeprefix(self._cut.stand_in_html)

    def _advance(self) -> None:
        """Move the cut as far as the text allows."""
        rest = self._text[self._cut.offset :]
        lines, newline, last_line = rest.rpartition("\n")
        if not newline and len(rest) < _SHORTEST_CUT:
            return
        # A line's kind is settled by its first letter, unless a backtick can still undo a fence.
        is_settled = _LETTER.search(last_line) and "```" not in last_line
        source = self._cut.stand_in + (rest if is_settled else lines + newline)
        parsed = self._parse(source)
        tokens, starts = parsed.tokens, [0, *(end.end() for end in re.finditer("\n", source))]
        if parsed.defines_links or not tokens:
            return
        if index := _last_opening(tokens, level=0):
            if self._cut_at(starts[_line_of(tokens[index])], parsed, index):
                self._block_start = self._cut
                self._advance()
        elif len(rest) >= _SHORTEST_CUT:
            self._cut_block(parsed, source, starts)

    def _cut_block(self, parsed: Parsed, source: str, starts: list[int]) -> None:
        """Cut inside the one block that `source` holds."""
        tokens, block = parsed.tokens, parsed.tokens[0]
        first = _line_of(block)
        match block.type:
            case "bullet_list_open" | "ordered_list_open":
                index = _last_opening(tokens, level=1)
                offset, marker = starts[_line_of(tokens[index])], tokens[index].markup
                item = f"{marker} x\n" if block.tag == "ul" else f"1{marker} x\n"
                texts = [one for one in tokens if one.type == "paragraph_open" and one.level == 2]
                if index > 1 and texts and not source[offset].isspace():
                    stand_in = item if texts[0].hidden else f"{item}\n{item}"
                    self._cut_at(offset, parsed, index, stand_in)
            case "table_open":
                index = _last_opening(tokens, level=2)
                if (line := _line_of(tokens[index])) > first + 2:
                    head = source[starts[first] : starts[first + 2]]
                    self._cut_at(starts[line], parsed, index, f"{head}x\n")
            case "fence" if block.content.count("\n") == len(starts) - first - 2 > 0:
                opening = source[starts[first] : starts[first + 1]]
                self._cut_at(starts[-1], self._parse(source[: starts[-1]]), None, opening)
            case "paragraph_open" if gap := _LAST_GAP.match(source):
                # The paragraph may yet be a link's definition, and its last line a table's head.
                if "]:" in gap[0] or "|" in gap[0].rpartition("\n")[2]:
                    return
                before = self._parse(gap[0])
                if before.tokens[0].type != "paragraph_open":
                    return  # Only a later backtick keeps its first line from opening a fence.
                texts = [one for one in before.tokens[1].children or () if one.type == "text"]
                if not any(_UNCLOSED.search(one.content) for one in texts):
                    self._cut_at(gap.end(), before, None, "x")

    def _cut_at(self, offset: int, parsed: Parsed, index: int | None, stand_in: str = "") -> bool:
        """Finish the tokens before `index`, or with None all but the block's closing tags."""
        cut, html = self._cut, parsed.html(index)
        if offset <= len(cut.stand_in) or not html.startswith(cut.stand_in_html):
            return False
        if index is None:
            html = _CLOSING_TAGS.sub("", html)
        count = cut.tokens + _count(parsed.tokens[:index])
        if count > self._limits.markdown_parts:
            raise LimitPassed(self._limits, "markdown_parts", "The Markdown has too many parts")
        opened = self._parse(stand_in)
        self._cut = _Cut(
            cut.offset + offset - len(cut.stand_in),
            cut.html + html.removeprefix(cut.stand_in_html),
            count - _count(opened.tokens),
            stand_in,
            _CLOSING_TAGS.sub("", opened.html()),
        )
        return True

    def _parse(self, source: str) -> Parsed:
        self.parsed_chars += len(source)
        return parse(source, _safe_href, self._limits)


def _last_opening(tokens: list[Token], level: int) -> int:
    """The index of the last token that starts a block at this depth."""
    return max(at for at, one in enumerate(tokens) if one.level == level and one.nesting >= 0)


def _count(tokens: list[Token]) -> int:
    return sum(1 + len(one.children or ()) for one in tokens)


def _line_of(token: Token) -> int:
    assert token.map
    return token.map[0]


def _safe_href(url: str) -> str | None:
    try:
        return check_link(url).href
    except UnsafeUrl:
        return None
