"""The tests mirror the packages, and share code only through `support`."""

import re
from pathlib import Path

TESTS = Path(__file__).parent
SOURCE = TESTS.parent / "webapp/a2ui_htmx"
NOT_MIRRORS = {"browser", "fuzzing", "support"}


def packages_in(folder):
    return {file.parent.name for file in folder.glob("*/__init__.py")}


def test_the_tests_have_a_folder_for_each_package():
    # The demo is a page, so its test is among the browser's.
    assert packages_in(TESTS) - NOT_MIRRORS == packages_in(SOURCE) - {"demo"}


def test_no_module_imports_a_test_module():
    importing = re.compile(r"(?m)^\s*(?:from|import) .*\btest_\w")
    files = [*TESTS.rglob("*.py"), *(TESTS.parent / "benchmarks").glob("*.py")]
    assert [file.name for file in files if importing.search(file.read_text("utf-8"))] == []
