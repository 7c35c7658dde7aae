"""Other people's test data, read from beside the checkout where it is present."""

import json
from pathlib import Path

import jsonschema_rs
import pytest

from .a2ui import create

SHARED = Path(__file__).parents[3] / "shared"
OFFICIAL = SHARED / "a2ui" / "v0_9_1"

needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="the official schemas and examples (../shared) are not here"
)


def read(path):
    return json.loads(path.read_text("utf-8"))


def each(folder, pattern="*.json"):
    """Parametrizes `path` over a folder's files; with no folder, the test is skipped."""
    paths = sorted(folder.glob(pattern)) or [pytest.param(folder, marks=needs_shared)]
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


def stream(path):
    """A file's messages, with a `createSurface` put in front of a fragment."""
    document = read(path)
    messages = document["messages"] if isinstance(document, dict) else document
    if any("createSurface" in message for message in messages):
        return messages
    bodies = [body for message in messages for body in message.values() if isinstance(body, dict)]
    return [*map(create, dict.fromkeys(body["surfaceId"] for body in bodies)), *messages]


def official_validator(name):
    return jsonschema_rs.validator_for(
        read(OFFICIAL / "schemas" / name), validate_formats=True, offline=True
    )
