import pytest

from ..support.a2ui import bind, button, call, check, data, field, screen, template, text
from ..support.local import Local, problems


def value_of(expression, model=None, **session):
    """Sent as a context value, which keeps its type and is not Markdown."""
    local = Local(screen(button("b", {"v": expression}), model=model or {}), **session)
    local.press("b")
    return local.context["v"]


def result(name, value, session=None, **args):
    return value_of(call(name, value=bind("/v"), **args), {"v": value}, **(session or {}))


@pytest.mark.parametrize(
    ("name", "args", "passing", "failing"),
    [
        ("required", {}, ["x", " ", 0, False, [0], {}], [None, "", []]),
        (
            "email",
            {},
            ["a@b.co", "é+x@b.c.de"],
            ["a@b.c", None, "a@b", "a b@c.d", "a@b.co\n", "a@b..c"],
        ),
        ("length", {"min": 2, "max": 3}, ["ab", "abc", [1, 2], "😀", 123], [None, "a", "abcd"]),
        ("numeric", {"min": 0, "max": 9}, [0, 9, " 2.5 ", "1e0"], [None, "", "x", -1, "٣", True]),
        ("regex", {"pattern": r"^\d{2}$"}, ["12", 12], ["12\n", "١٢", "123", None]),
        ("regex", {"pattern": r"(?=.*\d)(?=.*[A-Z])"}, ["A1"], ["a1", "A"]),
        ("not", {}, [False, None, "", 0], [True, "x", [], {}]),
    ],
)
def test_checks(name, args, passing, failing):
    assert [result(name, value, **args) for value in passing] == [True] * len(passing)
    assert [result(name, value, **args) for value in failing] == [False] * len(failing)


def test_and_or():
    values = [bind("/yes"), call("not", value=bind("/yes"))]
    assert value_of(call("and", values=values), {"yes": True}) is False
    assert value_of(call("or", values=values), {"yes": True}) is True


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("${/t} ${/none}|${/two} ${/tiny} ${/huge}", "true |2 1e-7 1e+21"),
        ("${/o} ${/o/a}", '{"a":[1,null,"é"]} [1,null,"é"]'),
        (r"\${/t} $${/two} \n", r"${/t} $2 \n"),
        ("${ t }${${'x'}}${\"it's\"}${'a\\'b\\n'}${null}${}", "truexit'sa'b\n"),
        ("${-.5} ${007} ${1e3} ${false}", "-0.5 7 1000 false"),
        ("${formatNumber(value: ${/two}, decimals: 2)}", "2.00"),
        ("${pluralize(value:/two, one:'a}', other: formatNumber(value:1000))}", "1,000"),
    ],
)
def test_format_string(source, expected):
    model = {"t": True, "two": 2.0, "tiny": 1e-7, "huge": 1e21, "o": {"a": [1.0, None, "é"]}}
    assert value_of(template(source), model) == expected


@pytest.mark.parametrize(
    "source", ["${a", "${f(a 1)}", "${true false}", "${1.2.3}", "${'x}", "${" * 99]
)
def test_a_broken_template_says_what_was_expected(source):
    assert "expected" in problems(Local(screen(text("t", template(source)))).report.errors)[0][1]


def test_a_template_in_the_data_is_filled_once():
    model = {"template": "${/a} ${formatString(value: /template)}", "a": 1}
    assert value_of(template(bind("/template")), model) == f"1 {model['template']}"


def test_what_a_viewer_types_is_never_a_template():
    local = Local(screen(field("f", "/t"), text("t", template(bind("/t"))), model={"key": "k3y"}))
    local.type("${/key}")
    assert local.page.one(".a2-text").text() == "${/key}"


@pytest.mark.parametrize(
    ("value", "args", "language", "expected"),
    [
        (0.125, {"currency": "USD"}, "en-US", "$0.13"),
        (-1234.5, {"currency": "usd", "grouping": False}, "en-US", "-$1234.50"),
        (1234.5, {"currency": "JPY"}, "en-US", "¥1,235"),
        (1234.5, {"currency": "EUR"}, "de-DE", "1.234,50\xa0€"),
        ("12", {"currency": "CHF", "decimals": 0}, "en-US", "CHF\xa012"),
        (None, {"currency": "USD"}, "en-US", ""),
        (1234567.8915, {}, "en-IN", "12,34,567.892"),
        (2.5, {"decimals": 0}, "en-US", "3"),
        ("n/a", {}, "en-US", "n/a"),
    ],
)
def test_numbers_and_money(value, args, language, expected):
    name = "formatCurrency" if "currency" in args else "formatNumber"
    assert result(name, value, {"language": language}, **args) == expected


@pytest.mark.parametrize(
    ("value", "pattern", "expected"),
    [
        ("2026-01-16", "EEEE, MMM d", "Friday, Jan 16"),
        ("2026-01-16T00:30:00", "d HH:mm", "16 00:30"),
        ("2026-01-16T00:30:00Z", "d 'at' h:mm a", "15 at 4:30 PM"),
        ("2026-01-16T09:30:00+09:00", "d HH:mm", "15 16:30"),
        (1768523400000, "yyyy-MM-dd", "2026-01-15"),
        ("14:05", "h:mm a", "2:05 PM"),
        ("2024-12-30", "YYYY-MM-DD", "2024-12-30"),
        ("soon", "d", "soon"),
        (None, "d", ""),
    ],
)
def test_dates_follow_the_zone_only_if_they_name_an_instant(value, pattern, expected):
    session = {"timezone": "America/Los_Angeles"}
    assert result("formatDate", value, session, format=pattern) == expected


def test_plurals_follow_the_language():
    forms = {"one": "one", "few": "few", "other": "other"}
    assert [result("pluralize", n, **forms) for n in (0, 1, 1.0, 2)] == [
        "other",
        "one",
        "one",
        "other",
    ]
    polish = [result("pluralize", n, {"language": "pl"}, **forms) for n in (1, 3, 5)]
    assert polish == ["one", "few", "other"]


@pytest.mark.parametrize(
    ("pattern", "words"),
    [("^(a|aa)+$", "regex_ms"), ("(", "never matches"), ("(a{999}){999}", "too large")],
)
def test_an_unusable_pattern_fails_its_check_and_is_reported(pattern, words):
    local = Local(screen(button("b", checks=[check("regex", "/v", "No", pattern=pattern)])))
    errors = local.report.errors + local.send(data("/v", "a" * 60 + "!")).errors
    assert words in problems(errors)[-1][1]
    assert local.press("b").notice == "checks_failed"


def test_plurals_have_exact_forms_for_zero_and_two():
    texts = [result("pluralize", n, zero="none", two="pair", other="n") for n in (0, 2, 3)]
    assert texts == ["none", "pair", "n"]


def test_date_patterns_that_babel_lacks():
    assert (
        result("formatDate", "2027-01-02T04:00+01:00", format="ISO") == "2027-01-02T03:00:00.000Z"
    )
    assert "None" not in result("formatDate", "2027-01-02T03:00Z", format="HH:mm O")
