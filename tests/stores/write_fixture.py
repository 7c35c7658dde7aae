"""Writes the fixtures of this checkout's stored format: `python -m tests.stores.write_fixture`.

They go to `tests/stored/<format>/`, or to the folder that is named, and are never changed. To
write those of an earlier release, copy this file and fixtures.py into a checkout of it.

Agents and viewers both write `**`, which only an agent's text shows as bold. So a transcript also
tells who spoke.
"""

import json
import sys
import tempfile
from pathlib import Path

from a2ui_htmx.stores.base import FORMAT_VERSION

from ..support.a2ui import (
    bind,
    button,
    column,
    component,
    components,
    create,
    data,
    delete,
    field,
    flatten,
    screen,
    text,
)
from ..support.catalogs import CUSTOM, catalog, prop, schema
from ..support.server import eventually
from ..support.wire import wire
from .fixtures import (
    DUMPS,
    FINISHED,
    STORED,
    agent_settings,
    continuation,
    empty_store,
    ending,
    observe,
    play,
    press_status_button,
    started,
    token,
    words,
)


def take_snapshot(session):
    """Fill the journal through the surface "s", which makes a snapshot due."""
    session.send(data("/pad", "x" * 70_000), data("/pad", "in the snapshot"))
    session.send(data("/after", "in the journal"))


def type_draft(session, value):
    name = f"a:{session.page().field()}"
    session.post({f"was:{name}": "", name: value}).raise_for_status()


def once_shown(session, shown, then=None):
    """A step of a stream that waits for its text so far, so that the rest is stored apart."""

    def wait():
        eventually(lambda: session.page().transcript[-1].endswith(shown))
        if then:
            then(session)

    return wait


def form(tenant):
    parts = {"X": [text("root", prop("name"))]}
    own = catalog(X=schema(name="DynamicString"))
    tenant.upload({"catalog": own, "compositions": parts, "extends": "data"})
    upload = component("file", "FileUpload", label="File", value=bind("/file"))
    checked = field("f", "/f", validationRegexp="^a d")
    fields = [component("x", "X", name=bind("/pad")), checked, upload]
    session = tenant.open(screen(*fields, button("send", {"file": bind("/file")}), catalog=CUSTOM))
    take_snapshot(session)
    session.upload("a.txt", b"content")
    type_draft(session, "a draft")
    return session


def tool_call(call_id, name, arguments):
    return [
        {"type": "TOOL_CALL_START", "toolCallId": call_id, "toolCallName": name},
        {"type": "TOOL_CALL_ARGS", "toolCallId": call_id, "delta": json.dumps(arguments)},
        {"type": "TOOL_CALL_END", "toolCallId": call_id},
    ]


def state(**values):
    return {"type": "STATE_SNAPSHOT", "snapshot": values}


def agui(tenant, agent, snapshot):
    """Ends in a failed turn. A snapshot falls in the middle of that turn's text."""
    session = tenant.open()
    parts = flatten(column("root", field("who", "/who"), button("go", {"who": bind("/who")})))
    agent.answers = [
        [
            words("Let me ", "m1"),
            once_shown(session, "Let me"),
            words("**look**.", "m1"),
            *tool_call("c1", "find", {"seats": 2}),
            {"type": "TOOL_CALL_RESULT", "toolCallId": "c1", "content": "table 7"},
            *tool_call("c2", "render_a2ui", {"surfaceId": "s", "components": parts}),
            words("Who for?", "m2"),
            state(step=1),
            FINISHED,
        ],
        [words("Booked.", "m3"), state(step=2), FINISHED],
        [
            state(step=3),
            words("Once upon", "m4"),
            once_shown(session, "Once upon", press_status_button),
        ],
        [
            state(step=4),
            words("It is **ten", "m5"),
            once_shown(session, "ten", take_snapshot if snapshot else None),
            words("** euros", "m5"),
            once_shown(session, "euros"),
            words(", or", "m5"),
            *tool_call("c3", "never_answered", {}),
            {"type": "RUN_ERROR", "message": "no"},
        ],
    ]
    session.say("A **table**")
    type_draft(session, "Ada")
    session.post({"press": session.page().button("go")}).raise_for_status()
    session.settled()
    session.say("A story")
    session.say("The bill")
    type_draft(session, "Grace")
    return session


def agui_stopped(tenant, agent):
    """Ends in a stopped turn, so has nothing to retry."""
    session = tenant.open()
    stop = once_shown(session, "Once upon", press_status_button)
    agent.answers = [[state(step=1), words("Once upon", "m1"), stop]]
    session.say("A story")
    return session


def model(tenant, agent, snapshot):
    """Ends in a failed turn. A snapshot holds all of it."""
    session = tenant.open()
    surface = "\n".join(map(json.dumps, screen(text("t", "Soup"))))
    agent.answers = [
        [
            token("The "),
            once_shown(session, "The"),
            token(f"**menu**:\n<a2ui-json>\n{surface}\n</a2ui-json>\nEnjoy."),
            ending(),
        ],
        [token("It has **leeks** and"), ending("length")],
    ]
    session.say("A **menu**")
    session.say("What is in it?")
    if snapshot:
        take_snapshot(session)
    return session


def old_text(component_id, value):
    return {"id": component_id, "component": {"Text": {"text": {"literalString": value}}}}


def begin(root):
    return {"beginRendering": {"surfaceId": "old", "root": root}}


async def own_agent(turn):
    """Its memory has the keys that the transports used for their own."""
    turn.memory["messages"] = [*turn.memory.get("messages", ()), turn.text]
    turn.memory["state"] = {"turns": len(turn.memory["messages"])}
    if turn.text == "Show":
        roots = [old_text("a", "First root"), old_text("b", "Second root")]
        await turn.say("**One**")
        await turn.send({"surfaceUpdate": {"surfaceId": "old", "components": roots}}, begin("a"))
        await turn.say("Two")
        await turn.send(create(), components(text("root", "Created once")))
        await turn.say("Three")
        await turn.send(create("gone"), components(text("root", "Deleted"), surface="gone"))
        await turn.say("Four")
    elif turn.text == "Change":
        await turn.say("Five")
        await turn.send(begin("b"))
        await turn.say(" and more")
        await turn.send(create(), components(text("root", "Created twice")))
        await turn.say("Six")
        await turn.send(delete("gone"))
        await turn.pause()
        await turn.say("Seven")
    else:
        await turn.say("Eight")
        raise RuntimeError


def own(tenant, snapshot):
    """Surfaces come and go between texts. A snapshot falls between their coming and going."""
    session = tenant.open()
    session.say("Show")
    if snapshot:
        take_snapshot(session)
    session.say("Change")
    session.say("**Fail**")
    return session


def write_sessions(store):
    """Returns how to reach each session, and what it showed before it was dumped."""
    sessions, shown = {}, {}

    def keep(name, tenant, session):
        retry = session.page().all(".a2-status.failed button")
        sessions[name] = {
            "tenant": tenant.name,
            "key": tenant.key,
            "id": session.id,
            "agentToken": session.token,
            "failed_turn": retry[0].attributes["value"].removeprefix("retry:") if retry else None,
        }
        shown[name] = observe(session)

    with wire() as agent:
        with started(store) as server:
            tenant = server.tenant("acme")
            keep("form", tenant, form(tenant))
        with started(store, own_agent) as server:
            tenant = server.tenant("agui", **agent_settings("agui", agent.url))
            keep("agui", tenant, agui(tenant, agent, snapshot=False))
            keep("agui_snapshot", tenant, agui(tenant, agent, snapshot=True))
            keep("agui_stopped", tenant, agui_stopped(tenant, agent))
            tenant = server.tenant("model", **agent_settings("model", agent.url))
            keep("model", tenant, model(tenant, agent, snapshot=False))
            keep("model_snapshot", tenant, model(tenant, agent, snapshot=True))
            tenant = server.tenant("own")
            keep("own", tenant, own(tenant, snapshot=False))
            keep("own_snapshot", tenant, own(tenant, snapshot=True))
    return sessions, shown


def write(kind, target, scratch):
    with empty_store(kind, Path(tempfile.mkdtemp(dir=scratch))) as store:
        sessions, shown = write_sessions(store)
        dump = store.dump()
    expected = {name: {"opened": shown[name]} for name in sessions}
    for step in ("retry", "message"):
        results = play(kind, Path(tempfile.mkdtemp(dir=scratch)), dump, sessions, step)
        for name, result in results.items():
            assert result["opened"] == shown[name], f"the dump has lost part of {name}"
            if "sent" in result:
                expected[name][step] = continuation(result)
    (target / DUMPS[kind]).write_text(dump)
    recorded = {"sessions": sessions, "expected": expected}
    (target / f"{kind}.expected.json").write_text(as_lines(recorded, depth=4) + "\n")


def as_lines(value, depth, indent=""):
    """JSON with a line for each key down to `depth`. Indenting all of it would double its size."""
    if depth == 0 or not isinstance(value, dict):
        return json.dumps(value, separators=(",", ":"))
    inner = f"{indent} "
    lines = (f'{inner}"{key}": {as_lines(one, depth - 1, inner)}' for key, one in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else STORED / str(FORMAT_VERSION)
    folder.mkdir()
    with tempfile.TemporaryDirectory() as temporary:
        for store_kind in DUMPS:
            write(store_kind, folder, temporary)
