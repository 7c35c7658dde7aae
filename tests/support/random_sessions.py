"""Seeded random traffic for the property tests: agents' messages and viewers' posts."""

from . import a2ui
from .a2ui import bind, call, component, template

IDS = ["root", *"abcdefgh"]
PATHS = [
    "/x",
    "/y",
    "/o",
    "/o/x",
    "/rows",
    "/rows/0",
    "/rows/1/x",
    "/rows/0/rows",
    "/rows/3/y",
    "/",
]
RELATIVE = ["x", "y", ".", "rows"]
SCALARS = ["", "a", "b", "**c**\n- d", "<i>&", "https://x.example/i", 0, 1, 2.5, True, False, None]


def value(rng, depth=0):
    roll = rng.random()
    if roll < 0.4 or depth > 2:
        return rng.choice(SCALARS)
    if roll < 0.7:
        return [value(rng, depth + 1) for _ in range(rng.randint(0, 4))]
    keys = rng.sample(["x", "y", "o", "rows", "id"], rng.randint(0, 4))
    return {key: value(rng, depth + 1) for key in keys}


def path(rng):
    return rng.choice(PATHS + RELATIVE * 2)


def dynamic(rng):
    number = call("formatNumber", value=bind(path(rng)))
    joined = template(f"${{{path(rng)}}}-${{{path(rng)}}}")
    return rng.choice([bind(path(rng)), bind(path(rng)), joined, number, "fixed"])


def definition(rng, id):
    # Mostly later ids, so that most graphs have no cycle.
    later = IDS[IDS.index(id) + 1 :] if rng.random() < 0.95 else IDS
    child, other = rng.choices(later or ["missing"], k=2)
    listed = rng.choices(later or ["missing"], k=rng.randint(0, 4))
    repeated = {"path": rng.choice(["/rows", "rows", "/x"]), "componentId": child}
    checks = [{"condition": bind(path(rng)), "message": "no"}] * rng.randint(0, 1)
    action = {"event": {"name": "go", "context": {"v": dynamic(rng)}}}
    bound = {"label": dynamic(rng), "value": bind(path(rng)), "checks": checks}
    containers = [
        ("Column", {"children": listed}),
        ("Row", {"children": listed, "justify": rng.choice(["start", "end"])}),
        ("List", {"children": repeated}),
        ("Column", {"children": repeated}),
        ("Card", {"child": child}),
        ("Tabs", {"tabs": [{"title": dynamic(rng), "child": one} for one in [child, *listed]]}),
        ("Modal", {"trigger": child, "content": other}),
    ]
    leaves = [
        ("Text", {"text": dynamic(rng), "variant": rng.choice(["body", "h2"])}),
        ("Text", {"text": dynamic(rng), "weight": rng.choice([1, 2.5])}),
        ("Image", {"url": dynamic(rng)}),
        ("Button", {"child": child, "action": action, "checks": checks}),
        ("TextField", {**bound, "variant": rng.choice(["shortText", "longText", "obscured"])}),
        ("TextField", bound),
        ("CheckBox", bound),
        ("ChoicePicker", {**bound, "options": [{"label": o, "value": o} for o in "ab"]}),
        ("Nonsense", {}),
    ]
    kind, props = rng.choice(containers if rng.random() > IDS.index(id) / 6 else leaves)
    return component(id, kind, **props)


def message(rng):
    surface, roll = rng.choice("sssst"), rng.random()
    if roll < 0.3:
        ids = rng.sample(IDS, rng.choice([1, 1, 2, 9]))
        return a2ui.components([definition(rng, id) for id in ids], surface=surface)
    if roll < 0.45:
        return a2ui.data("/rows", [value(rng, 1) for _ in range(rng.randint(0, 5))], surface)
    if roll < 0.85:
        return a2ui.data(rng.choice(PATHS), value(rng), surface)
    if roll < 0.92:
        return a2ui.remove(rng.choice(PATHS), surface)
    return a2ui.create(surface) if roll < 0.98 else a2ui.delete(surface)


def opening(rng):
    return [a2ui.create(), a2ui.components([definition(rng, id) for id in IDS])]


def viewer_step(rng, local):
    page = local.page
    fields, buttons = page.all('[name^="was:"]'), page.all("[name=press]")
    if buttons and rng.random() < 0.3:
        local.post(press=rng.choice(buttons).attributes["value"])
    elif fields:
        digest = page.field(rng.randrange(len(fields)))
        local.post({digest: [rng.choice(["a", "b", "typed"])]}, [digest] * rng.randint(0, 1))
