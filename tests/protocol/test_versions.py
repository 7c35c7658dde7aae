"""Only `protocol` knows a version of A2UI."""

import ast
import re
from pathlib import Path

import a2ui_htmx

PACKAGE = Path(a2ui_htmx.__file__).parent
VERSION = re.compile(r"(?<![\w.])(v0[._][89]|v1[._]0|0\.[89](\.1)?$|1\.0$)")
WIRE_NAMES = re.compile(r"@(path|call|catalogId)$|beginRendering|surfaceUpdate|dataModelUpdate")


def strings_in(path):
    """The string literals of a module, less its docstrings."""
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    literals = (node for node in nodes if isinstance(node, ast.Constant) and node not in docstrings)
    return {node.value for node in literals if isinstance(node.value, str)}


def test_no_other_package_names_a_version_or_its_wire_form():
    found = set()
    for path in PACKAGE.rglob("*.py"):
        name = path.relative_to(PACKAGE).as_posix()
        strings = set() if name.startswith("protocol/") else strings_in(path)
        if name.startswith("agents/a2a/"):
            strings.discard("1.0")  # A2A's own version.
        found |= {(name, one) for one in strings if VERSION.search(one) or WIRE_NAMES.match(one)}
    assert found == set()
