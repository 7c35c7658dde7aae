"""What each format version stored must open, whole, in every later release, and its chats go on.

`python -m tests.stores.write_fixture` writes the fixtures of a new format.
"""

import json
from functools import cache

import pytest

from a2ui_htmx.stores.base import FORMAT_VERSION

from .fixtures import DUMPS, STORED, SqliteData, continuation, observe, play, reopen, started

FORMATS = sorted(int(path.name) for path in STORED.iterdir() if path.is_dir())
DROPPED = "The previous request was not answered."


@cache
def recorded(version, kind):
    return json.loads((STORED / str(version) / f"{kind}.expected.json").read_text())


def cases(*parts):
    """Each stored session, with each of these parts that was recorded for it."""
    return [
        (version, kind, name, part)
        for version in FORMATS
        for kind in DUMPS
        for name, expected in recorded(version, kind)["expected"].items()
        for part in parts
        if part in expected
    ]


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """Plays each dump once for each step, however many tests look at the result."""

    @cache
    def played(version, kind, step):
        dump = (STORED / str(version) / DUMPS[kind]).read_text()
        sessions = recorded(version, kind)["sessions"]
        return play(kind, tmp_path_factory.mktemp("stored"), dump, sessions, step)

    return played


def test_the_current_format_has_fixtures():
    assert FORMAT_VERSION in FORMATS, "run python -m tests.stores.write_fixture"


@pytest.mark.parametrize(("version", "kind", "name", "part"), cases("opened"))
def test_a_stored_session_opens_whole(played, version, kind, name, part):
    expected = recorded(version, kind)["expected"][name][part]
    result = played(version, kind, "message")[name]
    assert result["opened"] == expected
    assert result["restarted"] == result["answered"]


@pytest.mark.parametrize(("version", "kind", "name", "step"), cases("retry", "message"))
def test_a_stored_chat_goes_on_as_it_would_have(played, version, kind, name, step):
    result = played(version, kind, step)[name]
    went_on, expected = continuation(result), recorded(version, kind)["expected"][name][step]
    assert went_on["sent"] == expected["sent"]
    assert result["restarted"] == result["answered"]
    assert went_on["sent_next"] == expected["sent_next"]
    # Earlier releases put the notice about a failed turn below the message that followed it.
    now, then = (sorted(one["transcript"], key=DROPPED.__eq__) for one in (went_on, expected))
    assert now == then


@pytest.mark.parametrize("kind", DUMPS)
@pytest.mark.parametrize("version", FORMATS)
def test_a_retry_has_the_ids_that_the_failed_run_had(played, version, kind):
    stored = recorded(version, kind)["sessions"]["agui"]
    sent = played(version, kind, "retry")["agui"]["sent"]
    assert sent["thread"] == stored["id"]
    assert sent["turn"] == stored["failed_turn"]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_form_in_an_early_sqlite_dump_opens_whole(tmp_path, version):
    """These dumps, of one form each, are all that there is of format 2."""
    store = SqliteData(tmp_path)
    store.restore((STORED / f"{version}.sql").read_text())
    kept = json.loads((STORED / f"{version}.json").read_text())
    with started(store) as server:
        seen = observe(reopen(server, {"tenant": "acme", "key": kept["key"], **kept["opened"]}))
    expected = kept["observed"]
    assert seen["transcript"] == expected["shown"]
    assert seen["drafts"] == [expected["draft"]]
    assert seen["state"] == expected["state"]
    assert seen["events"] == expected["events"]
    assert seen["files"] == [expected["file"]]
    assert seen["audit"] == expected["audit"]["entries"]
