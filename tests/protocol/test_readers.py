import json

import pytest

from a2ui_htmx.protocol.diagnostics import Diagnostic
from a2ui_htmx.protocol.limits import Limits
from a2ui_htmx.protocol.readers import Document, MessageReader, Splitter

from ..support.a2ui import bind, screen, text

MESSAGES = screen(text("t", bind("/a")), model={"a": "é\u2028", "rows": [{"version": "1"}]})
LINES = [json.dumps(message, ensure_ascii=False) for message in MESSAGES]

FORMS = {
    "json lines": "\n".join(LINES),
    "crlf and blank lines": "\r\n\r\n".join(LINES) + "\r\n",
    "carriage returns": "\r".join(LINES),
    "fence": "```jsonl\n" + "\n".join(LINES) + "\n```\n",
    "tags": f"<a2ui-json>{json.dumps(MESSAGES)}</a2ui-json>",
    "commas": ",\n".join(LINES),
    "byte-order mark": "\ufeff" + "\n".join(LINES),
    "indented lines": "\n".join(f"  {line}" for line in LINES),
    "array": json.dumps(MESSAGES),
    "pretty array": json.dumps(MESSAGES, indent=2),
    "array with no indent": json.dumps(MESSAGES, indent=0),
    "array with a message a line": "[\n" + ",\n".join(LINES) + "\n]",
    "wrapper": json.dumps({"messages": MESSAGES}),
    "wrapper with a message a line": '{"name": "x", "messages": [\n' + ",\n".join(LINES) + "\n]}",
    "pretty messages in a row": "\n".join(json.dumps(m, indent=2) for m in MESSAGES),
}


def read(body, chunk=10**9, **limits):
    reader, body = MessageReader(Limits(**limits)), body.encode(errors="surrogateescape")
    chunks = (body[start : start + chunk] for start in range(0, len(body), chunk))
    return [item for piece in chunks for item in reader.feed(piece)] + list(reader.close())


@pytest.mark.parametrize("chunk", [1, 7, 10**9])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_messages_however_it_is_cut(form, chunk):
    assert read(FORMS[form], chunk) == MESSAGES


@pytest.mark.parametrize("form", FORMS)
def test_a_file_takes_every_form_that_a_body_does(form):
    assert [entry.envelope for entry in Document(FORMS[form]).entries] == MESSAGES


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ("1,}}", "no comma after the last item"),
        ("'s'}}", "plain double quotes"),
        ("None}}", "lower case"),
        ('"a\nb"}}', "must end on the line"),
        ("1}", "ends before the JSON does"),
    ],
)
def test_broken_json_has_the_same_cause_wherever_it_is_read(broken, cause):
    source = '{"deleteSurface": {"surfaceId": ' + broken
    (in_body,), (in_answer,) = read(source), Splitter().feed(source, last=True)
    for diagnostic in (in_body, in_answer, Document(source).entries[0].envelope):
        assert cause in diagnostic.message


@pytest.mark.parametrize("chunk", [1, 10**9])
@pytest.mark.parametrize("gap", [" ", "\n"])
def test_a_brace_too_many_does_not_turn_a_write_into_a_removal(gap, chunk):
    (diagnostic,) = read('{"updateDataModel": {"path": "/a"}},' + gap + '"value": 1}}', chunk)
    assert isinstance(diagnostic, Diagnostic)


def test_a_broken_message_in_a_saved_answer_is_reported_and_its_prose_is_not():
    document = Document(f"Here it is:\n```json\n{{version: 1}}\n{LINES[0]}\n```\n[1] A note")
    assert [entry.line for entry in document.entries] == [3, 4]
    assert document.messages == MESSAGES[:1]


def test_a_line_is_read_as_soon_as_it_ends():
    assert list(MessageReader(Limits()).feed(f"{LINES[0]}\n{{".encode())) == MESSAGES[:1]


def test_a_line_cut_anywhere_costs_only_itself():
    for length in range(1, len(LINES[1])):
        first, diagnostic, last = read("\n".join([LINES[0], LINES[1][:length], LINES[2]]))
        assert first == MESSAGES[0]
        assert last == MESSAGES[2]
        assert "line 2" in diagnostic.message


@pytest.mark.parametrize(
    "bad", ["hello", '{"a": NaN}', '{"a": "\udcff"}', '"\\ud800"', "1e999", "9" * 310]
)
def test_what_is_not_json_is_an_error(bad):
    diagnostic, message = read(f"{bad}\n{LINES[0]}")
    assert isinstance(diagnostic, Diagnostic)
    assert message == MESSAGES[0]


@pytest.mark.parametrize("chunk", [1, 5, 10**9])
def test_blank_lines_count_towards_an_errors_line_number(chunk):
    _, diagnostic = read(f"\n \r\n{LINES[0]}\n\n\t\n\n  oops\n\n", chunk)
    assert "line 7" in diagnostic.message


def test_a_long_run_of_digits_may_be_text_or_a_fraction():
    digits = "1" * 400
    assert read(f'{{"a": "n: {digits}", "b": 0.{digits}}}') == [{"a": f"n: {digits}", "b": 1 / 9}]


def test_endless_nesting_names_its_limit():
    (diagnostic,) = read("[" * 200_000)
    assert "json_depth" in diagnostic.message


def test_an_oversized_message_names_its_limit_and_keeps_what_came_before():
    reader = MessageReader(Limits(message_bytes=200))
    message, diagnostic = reader.feed(f"{LINES[0]}\n{'x' * 201}\n{LINES[0]}\n".encode())
    assert message == MESSAGES[0]
    assert "message_bytes" in diagnostic.message


MESSAGE = '{"version": "v0.9", "deleteSurface": {"surfaceId": "s"}}'


@pytest.mark.parametrize("space", ["\xa0", "\u3000", "\u2009"])
@pytest.mark.parametrize("wrapping", ["{}", "Here:\n```json\n{}\n```"])
def test_pasted_spaces_around_a_message_are_spaces(space, wrapping):
    document = Document(wrapping.format(f"{space}{MESSAGE}{space}\n{space}{MESSAGE}"))
    assert [entry.envelope for entry in document.entries] == [json.loads(MESSAGE)] * 2


@pytest.mark.parametrize("broken", [f"/* data */ {MESSAGE}", MESSAGE[2:]])
def test_a_broken_message_in_a_saved_answer_is_reported(broken):
    document = Document(f"Here:\n```json\n{MESSAGE}\n{broken}\n```")
    assert document.messages[0] == json.loads(MESSAGE)
    assert not document.is_readable


@pytest.mark.parametrize("prose", ['{"name": "Ann"}', '"value": a text', "{name} is", "[ ] todo"])
def test_what_only_looks_like_json_in_a_saved_answer_is_prose(prose):
    document = Document(f"Here:\n{prose}\n```json\n{MESSAGE}\n```\n{prose}")
    assert [entry.envelope for entry in document.entries] == [json.loads(MESSAGE)]
