"""Reads and mends the list of messages that an AG-UI run leaves."""

from ...protocol.values import Json, to_text


def added(snapshot: list[Json], earlier: list[Json], opening: list[Json]) -> list[Json]:
    """What a snapshot has beyond what the run was sent. Agents may give messages new ids."""
    ids = {one.get("id") for one in (*earlier, *opening)} - {None}
    ours = [at for at, one in enumerate(snapshot) if _gist(one) == _gist(opening[-1])]
    # Words that were said before as well do not mark where this run began.
    if len(ours) > sum(_gist(one) == _gist(opening[-1]) for one in earlier) or any(
        snapshot[at].get("id") == opening[-1]["id"] for at in ours[-1:]
    ):
        return [one for one in snapshot[ours[-1] + 1 :] if one.get("id") not in ids]
    gists = set(map(_gist, (*earlier, *opening)))
    return [one for one in snapshot if one.get("id") not in ids and _gist(one) not in gists]


def without_open_calls(history: list[Json]) -> list[Json]:
    """A model refuses a history in which a tool call has no result."""
    answered = {one.get("toolCallId") for one in history}
    mended = []
    for message in history:
        calls = [call for call in message.get("toolCalls") or () if call["id"] in answered]
        rest = {key: value for key, value in message.items() if key != "toolCalls"}
        if calls:
            mended.append({**rest, "toolCalls": calls})
        elif message.get("role") != "assistant" or message.get("content"):
            mended.append(rest)
    return mended


def _gist(message: Json) -> str:
    calls = [call["id"] for call in message.get("toolCalls") or ()]
    content = message.get("content") or ""
    return to_text([message.get("role"), content, message.get("toolCallId"), calls])
