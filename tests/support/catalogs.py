"""Short ways to write custom catalogs."""

import json

from a2ui_htmx.render.bundle import Bundle
from a2ui_htmx.render.kit import build_kit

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


def local_with(bundle, *messages, **session):
    bundle = Bundle(**bundle) if isinstance(bundle, dict) else bundle
    kit = build_kit(bundle, bundle.version)
    return Local(*messages, kits=dict.fromkeys(kit.ids, kit), **session)


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder
