"""Seeded comparisons with Node's `Intl` and `RegExp`."""

import json
import random
import re
import subprocess
from importlib.resources import files

import pytest

from a2ui_htmx.catalog.i18n.locales import locale_for
from a2ui_htmx.catalog.i18n.numbers import number_format, plural_category
from a2ui_htmx.catalog.regex_syntax import compile_pattern
from a2ui_htmx.protocol.values import to_text

# Playwright brings a Node along, so its version and its locale data are pinned with it.
NODE = str(files("playwright") / "driver" / "node")

LANGUAGES = [
    "en-US",
    "en-IN",
    "de-DE",
    "fr-FR",
    "es-ES",
    "es-MX",
    "pt-BR",
    "pl-PL",
    "ru-RU",
    "sv-SE",
    "ja-JP",
    "hi-IN",
    "ar-EG",
]
CURRENCIES = [None, None, "USD", "EUR", "JPY", "GBP", "CHF", "INR", "KWD"]


def node(function, cases):
    script = f"""const cases = JSON.parse(require("fs").readFileSync(0));
        console.log(JSON.stringify(cases.map({function})))"""
    done = subprocess.run(
        [NODE, "-e", script], input=json.dumps(cases), capture_output=True, text=True, check=True
    )
    return json.loads(done.stdout)


def disagreements(cases, ours, function):
    pairs = zip(cases, node(function, cases), strict=True)
    results = ((case, ours(*case), theirs) for case, theirs in pairs)
    return [result for result in results if visible(result[1]) != visible(result[2])][:10]


def visible(result):
    """Negative amounts in Arabic digits have their direction marks in another order."""
    return re.sub("[\u200f\u061c]", "", str(result))


def number(rng):
    magnitude = rng.uniform(0, 10 ** rng.randint(0, 9))
    tie = (rng.randint(0, 9999) + 0.5) / 10 ** rng.randint(0, 3)
    picks = [rng.randint(0, 120), round(magnitude), round(magnitude, 2), magnitude, tie, 1e21]
    return rng.choice(picks) * rng.choice([1, 1, -1])


@pytest.mark.parametrize("language", LANGUAGES)
def test_numbers_and_money(language):
    rng = random.Random(language)
    cases = [
        (
            language,
            rng.choice(CURRENCIES),
            rng.choice([None, 0, 1, 4]),
            rng.random() < 0.8,
            number(rng),
        )
        for _ in range(500)
    ]
    intl = """([language, currency, decimals, grouping, n]) => new Intl.NumberFormat(language, {
        ...(currency && {style: "currency", currency}),
        minimumFractionDigits: decimals ?? undefined,
        maximumFractionDigits: decimals ?? undefined,
        ...(!grouping && {useGrouping: false}),
    }).format(n)"""
    assert disagreements(cases, lambda *case: number_format(*case[:4])(case[4]), intl) == []


def test_plurals():
    rng = random.Random(1)
    numbers = [n for n in (number(rng) for _ in range(300)) if abs(n) < 1e15]
    cases = [(language, n) for language in LANGUAGES for n in numbers]
    intl = "([language, n]) => new Intl.PluralRules(language).select(n)"
    assert disagreements(cases, lambda tag, n: plural_category(locale_for(tag).cldr, n), intl) == []


def test_numbers_as_text():
    rng = random.Random(2)
    cases = [(rng.uniform(-9, 9) * 10.0 ** rng.randint(-12, 25),) for _ in range(1000)]
    assert disagreements([*cases, (-0.0,), (1e21,), (100.0,)], to_text, "([n]) => String(n)") == []


ATOMS = r"""a b A 1 é 😀 - . \. \d \D \w \W \s \S \n \x41 \u00e9 \u{1F600} \cJ \/ \p{L} \P{Lu}
    [a-c] [^a] [\d-] [\w.] [^\s@] [\D] [^\W] [] [^] [+*] [[] [\]] [a&&b] [a|b] [\b]""".split()
ALPHABET = "aabA1٣é😀-. \n\r\xa0\x85\x1c\ufeff_[]&|@/"


def pattern(rng, depth=0):
    parts = []
    for _ in range(rng.randint(1, 3)):
        roll = rng.random()
        if roll < 0.2:
            parts.append(rng.choice(["^", "$", r"\b"]))
        elif roll < 0.3 and depth < 2:
            parts.append(f"({rng.choice(['?=', '?!', '?<=a', '?<!a'])}{pattern(rng, 2)})")
        else:
            group = (
                f"({rng.choice(['', '?:'])}{pattern(rng, 2)}|{pattern(rng, 2)})"
                if depth < 2
                else ""
            )
            atom = group if roll < 0.45 and group else rng.choice(ATOMS)
            parts.append(atom + rng.choice(["", "", "*", "+", "?", "{2}", "{1,2}", "+?"]))
    return "".join(parts)


def test_regular_expressions():
    rng = random.Random(3)
    sources = [pattern(rng) for _ in range(600)] + [r"(a)|\1b", r"(?<x>a)\k<x>", r"^(a)?\1$"]
    cases = [
        (source, "".join(rng.choices(ALPHABET, k=rng.randint(0, 5))))
        for source in sources
        for _ in range(12)
    ]

    def ours(source, text):
        return compile_pattern(source).search(text) is not None

    # V8 also tries a match between the halves of a surrogate pair; the prefix keeps it from that.
    theirs = "([source, text]) => new RegExp(`^[^]*?(?:${source})`, 'u').test(text)"
    assert disagreements(cases, ours, theirs) == []


def test_patterns_that_only_work_without_the_unicode_flag():
    sources = [r"\-", r"[\w-.]", "a{", "a{,2}", "a{e<=1}", r"\A", r"\Z", "]", "[[:alpha:]]"]
    texts = ["-", "a{", "a{,2}", "aa", "b", "A", "Z", "]", "a]", "."]
    cases = [(source, text) for source in sources for text in texts]

    def ours(source, text):
        return compile_pattern(source).search(text) is not None

    assert disagreements(cases, ours, "([source, text]) => new RegExp(source).test(text)") == []
