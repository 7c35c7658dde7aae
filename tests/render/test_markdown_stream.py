"""Streamed Markdown ends up as the whole text would, and is parsed and sent only once."""

import random

import pytest
from selectolax.lexbor import LexborHTMLParser

from a2ui_htmx.conversation.items import TextItem
from a2ui_htmx.conversation.timeline import AppendText, PutItem
from a2ui_htmx.protocol.limits import Limits
from a2ui_htmx.render import markdown_stream
from a2ui_htmx.render.markdown import BARE_MARKER, parse
from a2ui_htmx.render.markdown_stream import MarkdownStream

from ..support.follower import patched
from ..support.local import Local
from ..support.markdown import SHAPES, growing, long_answer, random_markdown


def whole(text):
    return parse(text, markdown_stream._safe_href, Limits()).html().rstrip("\n")


@pytest.fixture
def cut_everywhere(monkeypatch):
    monkeypatch.setattr(markdown_stream, "_SHORTEST_CUT", 1)


@pytest.fixture
def parsed(monkeypatch):
    """Each text that is given to the parser."""
    texts = []

    def recorded(text, *arguments):
        texts.append(text)
        return parse(text, *arguments)

    monkeypatch.setattr(markdown_stream, "parse", recorded)
    return texts


def patches_of(text, step=40):
    local = Local(connected=True)
    local.apply(PutItem(TextItem("agent", text[:step])))
    for start in range(step, len(text), step):
        local.apply(AppendText(1, text[start : start + step]))
        yield local.patch


@pytest.mark.usefixtures("cut_everywhere")
@pytest.mark.parametrize("seed", range(6))
def test_each_start_of_a_text_renders_as_it_would_whole(seed):
    rng = random.Random(seed)
    for _ in range(40):
        stream = MarkdownStream(Limits())
        for text in growing(rng, random_markdown(rng, 30)):
            assert BARE_MARKER.fullmatch(text) or stream.render(text) == whole(text), text


@pytest.mark.usefixtures("cut_everywhere")
@pytest.mark.parametrize(
    "text",
    [
        "- a\n- b\n- c\n\n- makes the list loose\n- e",
        "Many words here\nand more of them\n===\nafter a heading",
        "Some words | and a head\n--|--\nc|d",
        "See [it] and [it].\n\nMore.\n\n[it]: https://example.com\n\nEnd.",
        'One *two three four* five `six seven` [eight nine](https://example.com "ten more")',
        "[it]: x y z",
        "```no fence at all```\nbut code",
        "Text\n```not a `fence` after all\nmore",
    ],
)
def test_later_text_can_change_what_came_before(text):
    stream = MarkdownStream(Limits())
    for end in range(2, len(text) + 1):
        assert BARE_MARKER.fullmatch(text[:end]) or stream.render(text[:end]) == whole(text[:end])


@pytest.mark.usefixtures("cut_everywhere")
@pytest.mark.parametrize("seed", range(4))
def test_a_page_with_its_patches_is_a_fresh_render(seed):
    rng = random.Random(seed)
    for _ in range(10):
        local, said = Local(connected=True), "x"
        local.apply(PutItem(TextItem("agent", said)))
        html, shown = local.page.html, local.session.revision
        for text in growing(rng, random_markdown(rng, 40)):
            local.apply(AppendText(1, text[len(said) - 1 :]))
            said = f"x{text}"
            if rng.random() < 0.7:  # Otherwise the page falls behind.
                html, shown = patched(html, local.patch_since(shown)), local.session.revision
                assert html == LexborHTMLParser(local.page.html).body.html, said
        assert list(local.fresh_renders()) == [local.view.render()] * 2


@pytest.mark.parametrize("shape", SHAPES)
def test_ten_times_the_text_costs_at_most_twelve_times_as_much(shape, parsed):
    costs = []
    for length in (2_000, 20_000):
        parsed.clear()
        sent = sum(map(len, patches_of(long_answer(shape, length))))
        costs.append((sent, sum(map(len, parsed))))
    (few_sent, few_parsed), (sent, parsed_chars) = costs
    assert sent < 12 * few_sent
    assert parsed_chars < 12 * few_parsed


def test_a_finished_block_is_neither_parsed_nor_sent_again(parsed):
    patches = patches_of("The FIRST block.\n\nThe second block, " + "which goes on. " * 5, step=10)
    for _ in range(2):
        next(patches)
    parsed.clear()
    assert not any("FIRST" in patch for patch in patches)
    assert parsed
    assert not any("FIRST" in text for text in parsed)


def test_a_stored_answer_is_parsed_about_once_when_it_is_loaded(parsed):
    local, text = Local(connected=True), long_answer("paragraphs", 5_000)
    local.apply(PutItem(TextItem("agent", text[0])))
    for start in range(1, len(text), 20):
        local.apply(AppendText(1, text[start : start + 20]))
    parsed.clear()
    assert len(list(local.fresh_copies())) == 2
    assert sum(map(len, parsed)) < 2 * 1.1 * len(text)


def test_the_limit_counts_a_streamed_tables_head_once():
    text, stream = long_answer("table", 2_000), MarkdownStream(Limits(markdown_parts=1_400))
    for end in range(0, len(text), 20):
        stream.render(text[:end])
    assert stream.render(text) == whole(text)


def test_a_long_head_counts_as_parsed_with_each_row():
    text, stream = "| " + "*a* " * 500 + "|\n|-|\n" + "|b|\n" * 100, MarkdownStream(Limits())
    stream.render(text)
    stream.render(f"{text}|c|\n")
    assert stream.parsed_chars > 2_000


def test_too_much_markdown_is_shown_as_text_however_it_arrives():
    text, limits = "- *a*\n" * 100, Limits(markdown_parts=300)
    stream = MarkdownStream(limits)
    for end in range(0, len(text), 30):
        stream.render(text[:end])
    assert stream.render(text) == text
    assert MarkdownStream(limits).render(text) == text
