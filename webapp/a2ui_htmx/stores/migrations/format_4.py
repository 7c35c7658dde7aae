"""Format 4 has a timeline, in place of the list of remarks and the history in an agent's memory."""

from base64 import b64decode

import msgspec

from ...checkpoints import checkpoint
from ...protocol.values import Json
from ...protocol.versions import DIALECTS
from .stored_session import StoredSession


def upgrade(stored: StoredSession) -> None:
    snapshot = stored.snapshot
    snapshot["media"] = {
        "type": "media",
        "hosts": snapshot.pop("tenant_media_hosts", []),
        "agent_origins": snapshot.pop("agent_origins", []),
        "withdrawn": snapshot.pop("withdrawn_media_hosts", []),
    }
    items = [_item(remark, remark["serial"]) for remark in snapshot.pop("remarks")]
    for surface in snapshot["surfaces"]:
        surface_id = surface["creation"]["surface_id"]
        items.append({"type": "surface", "id": surface["serial"], "surface_id": surface_id})
    snapshot["items"] = sorted(items, key=lambda item: item["id"])
    _convert_journal(stored)
    if stored.has_remote_agent:  # An in-process agent's memory is its own, whatever its keys.
        _move_history(stored)


def _item(said: Json, serial: int) -> Json:
    if said["speaker"] == "note":
        return {"type": "notice", "id": serial, "key": said["text"]}
    return {"type": "text", "id": serial, "role": said["speaker"], "text": said["text"]}


def _convert_journal(stored: StoredSession) -> None:
    """Turn each "say" into a change to an item. That takes counting serials as the session did."""
    snapshot = stored.snapshot
    serial = snapshot["last_serial"]
    speaker = next((one.get("role") for one in snapshot["items"] if one["id"] == serial), None)
    versions = {s["creation"]["surface_id"]: s["creation"]["version"] for s in snapshot["surfaces"]}
    for entry in stored.journal:
        checkpoint()
        changes, entry[:] = list(entry), []
        for change in changes:
            if change["type"] != "say":
                entry.append(change)
                for step in change["messages"] if change["type"] == "together" else [change]:
                    if _takes_serial(step, versions):
                        serial, speaker = serial + 1, None
            elif change["continues"] and change["speaker"] == speaker:
                entry.append({"type": "append", "item_id": serial, "text": change["text"]})
            elif change["text"].strip():
                serial, speaker = serial + 1, change["speaker"]
                said = change | {"text": change["text"].lstrip("\n")}
                entry.append({"type": "item", "item": _item(said, serial)})


def _takes_serial(step: Json, versions: dict[str, str]) -> bool:
    """Whether a message makes a new surface. It keeps `versions`, by surface id, up to date."""
    if step["type"] not in ("create", "delete"):
        return False
    old = versions.pop(step["surface_id"], None)
    if step["type"] == "delete":
        return False
    new = versions[step["surface_id"]] = step["version"]
    return not (old == new and DIALECTS[new].creates_last)


def _move_history(stored: StoredSession) -> None:
    changes = (change for entry in reversed(stored.journal) for change in reversed(entry))
    holder = next((one for one in changes if one["type"] == "remember"), stored.snapshot)
    memory = msgspec.json.decode(b64decode(holder["memory"]))
    history = [("", message) for message in memory.pop("messages", [])]
    if unfinished := memory.pop("unfinished", None):
        turn, kept = unfinished["turn"], unfinished["memory"]
        added = _beyond([message for _, message in history], kept["messages"])
        history += [(turn, message) for message in added]
        if "state" in kept:
            memory["unfinished"] = {"turn": turn, "state": kept["state"]}
    holder["memory"] = msgspec.json.encode(memory)
    # Negative ids leave the serials as they are, which later journal entries rely on.
    stored.snapshot["items"] += [
        {"type": "history", "id": -number, "turn": turn, "message": message}
        for number, (turn, message) in enumerate(history, 1)
    ]


def _beyond(earlier: list[Json], later: list[Json]) -> list[Json]:
    """What a failed turn added to the history, whose oldest messages it may have dropped."""
    for dropped in range(len(earlier)):
        checkpoint()
        if later[: len(earlier) - dropped] == earlier[dropped:]:
            return later[len(earlier) - dropped :]
    return [] if earlier else later
