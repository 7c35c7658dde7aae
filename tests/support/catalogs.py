"""Short ways to write custom catalogs."""

import json

from a2ui_htmx.render.catalog_source import CatalogSource
from a2ui_htmx.render.compiled_catalog import compile_catalog

from .local import Local

CUSTOM = "https://example.com/catalog"


def ref(name):
    return {"$ref": f"common_types.json#/$defs/{name}"}


def prop(name):
    return {"prop": name}


def schema(required=(), checkable=False, **properties):
    """A string stands for the common type of that name."""
    return {
        "type": "object",
        "allOf": [ref("ComponentCommon"), *[ref("Checkable")] * checkable],
        "properties": {k: ref(v) if isinstance(v, str) else v for k, v in properties.items()},
        "required": list(required),
        "unevaluatedProperties": False,
    }


def catalog(**components):
    return {"catalogId": CUSTOM, "components": components}


def local_with(source, *messages, **session):
    source = CatalogSource(**source) if isinstance(source, dict) else source
    compiled = compile_catalog(source, source.version)
    return Local(*messages, catalogs=dict.fromkeys(compiled.ids, compiled), **session)


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder
