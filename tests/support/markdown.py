"""Seeded Markdown, well formed and not, and long answers of one shape each."""

PIECES = [
    *["word ", "more words ", "Ünï ", "中文字", "😀", "snake_case ", "5 * 3 "] * 3,
    *["a & b ", "&amp;", "<b> "],
    *["\n", "\n\n"] * 6,
    *["\n- ", "\n1. ", "\n* ", "\n  - ", "\n   ", "\n> ", "\n# ", "\n2) ", "\n-\n", "\r\n", "  \n"],
    *["**bold** ", "*it* ", "`code` ", "[link](https://example.com/a) ", "[1] ", "~~gone~~ "] * 2,
    *["*", "**", "_", "`", "[", "]", "](", ")", "|", "\\", '"', "<https://example.com/", ">", "!"],
    *["\n```\n", "\n```py\n", "\n~~~\n", "\n===\n", "\n---\n", "\n|a|b|\n|-|-:|\n", "|c|d|\n"],
    *["\n[1]: https://example.com/ref", "\0", "\t", "\n--|--\n"],
]  # fmt: skip

SHAPES = {
    "paragraphs": ("", "Some **bold** words, and a few more that follow them here.\n\n"),
    "one paragraph": ("", "Some **bold** words, a_name and [1] that follow them. "),
    "unspaced": ("", "これは長い文章です。"),
    "list": ("", "- An item with *some* words\n"),
    "loose list": ("", "1. An item with words\n\n   - and one inside\n\n"),
    "table": ("| Name | Sum |\n|---|--:|\n", "| A `name` | 12.50 |\n"),
    "code": ("```python\n", "def f(x: list[int]) -> list[int]:\n    return x\n\n"),
}


def random_markdown(rng, count):
    pieces = rng.sample(PIECES, rng.randint(3, 25)) + ["word "] * rng.randint(0, 20)
    return "".join(rng.choices(pieces, k=count))


def long_answer(shape, length):
    head, unit = SHAPES[shape]
    return (head + unit * (length // len(unit) + 1))[:length]


def growing(rng, text):
    """Ever longer starts of a text."""
    end = 0
    while end < len(text):
        yield text[: (end := end + rng.choice([1, 1, 2, 5, 12, 40]))]
