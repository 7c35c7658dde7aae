"""Fuzzes one target: `python -m tests.fuzzing.search url -max_total_time=60`."""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["a2ui_htmx"]):
    from . import targets

target = getattr(targets, sys.argv.pop(1))
with tempfile.TemporaryDirectory() as corpus:
    for number, seed in enumerate(targets.SEEDS[target]):
        Path(corpus, str(number)).write_bytes(seed)
    atheris.Setup([*sys.argv, "-timeout=10", "-artifact_prefix=.venv/fuzz/", corpus], target)
    atheris.Fuzz()
