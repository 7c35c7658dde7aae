"""Dumps and restores a store, and reads its sessions over HTTP.

The writer of a fixture and the test of it both call `play`, so the test compares what this
release does with what the writing release did. This file is also run in checkouts of earlier
releases, so it must use none of the server's internals.
"""

import json
import re
import sqlite3
from base64 import b64decode, b64encode
from contextlib import closing, contextmanager
from copy import deepcopy
from pathlib import Path

import redis

from ..support.programs import Redis
from ..support.server import Remote, running
from ..support.wire import wire

STORED = Path(__file__).parents[1] / "stored"
DUMPS = {"sqlite": "sqlite.sql", "redis": "redis.json"}
SECRET_KEY = "the fixture's key"
FINISHED = {"type": "RUN_FINISHED"}

# A journal entry of this size is the padding that made a snapshot due.
_PADDING_BYTES = 50_000
_RANDOM = re.compile(r"[0-9a-f]{24,32}|\d{4}-\d\d-\d\dT[\d:.]+Z")


class SqliteData:
    def __init__(self, folder):
        self.settings = {"data_dir": folder}
        self._path = folder / "a2ui.sqlite3"

    def dump(self):
        """As SQL, without a session's padding and the journal before that."""
        with closing(sqlite3.connect(self._path)) as db:
            db.execute(
                "DELETE FROM journal WHERE revision <= (SELECT max(revision) FROM journal AS padded"
                " WHERE padded.session = journal.session AND length(padded.entry) > ?)",
                (_PADDING_BYTES,),
            )
            (version,) = db.execute("PRAGMA user_version").fetchone()
            return "\n".join([*db.iterdump(), f"PRAGMA user_version = {version};\n"])

    def restore(self, dump):
        with closing(sqlite3.connect(self._path)) as db:
            db.executescript(dump)


class RedisData:
    def __init__(self, folder, url, client):
        self.settings = {"data_dir": folder, "store": url}
        self._client = client

    def dump(self):
        """As JSON, without a session's padding and the journal before that."""
        keys = sorted(key.decode() for key in self._client.scan_iter())
        return json.dumps({key: self._read(key) for key in keys}, indent=1) + "\n"

    def restore(self, dump):
        for key, typed in json.loads(dump).items():
            match typed:
                case {"string": value}:
                    self._client.set(key, _bytes(value))
                case {"list": values}:
                    for value in values:
                        self._client.rpush(key, _bytes(value))
                case {"hash": fields}:
                    self._client.hset(key, mapping={k: _bytes(v) for k, v in fields.items()})
                case {"zset": scores}:
                    self._client.zadd(key, scores)
                case _:
                    raise ValueError(typed)

    def _read(self, key):
        match kind := self._client.type(key).decode():
            case "string":
                value = _text(self._client.get(key))
            case "list":
                value = []
                for entry in self._client.lrange(key, 0, -1):
                    value = [] if len(entry) > _PADDING_BYTES else [*value, _text(entry)]
            case "hash":
                value = {k.decode(): _text(v) for k, v in self._client.hgetall(key).items()}
            case "zset":
                scores = self._client.zrange(key, 0, -1, withscores=True)
                value = {member.decode(): score for member, score in scores}
            case _:
                raise ValueError(kind)
        return {kind: value}


def _text(value):
    return value.decode() if value.isascii() else f"base64:{b64encode(value).decode()}"


def _bytes(text):
    return b64decode(text.removeprefix("base64:")) if text.startswith("base64:") else text.encode()


@contextmanager
def empty_store(kind, folder):
    if kind == "sqlite":
        yield SqliteData(folder)
    else:
        with Redis(folder / "redis") as server, redis.Redis.from_url(server.url) as client:
            yield RedisData(folder, server.url, client)


def started(store, in_process=None):
    return running(
        agent=in_process, secret_key=SECRET_KEY, session_seconds=10**10, **store.settings
    )


def agent_settings(tenant_name, url):
    """The tenants of a fixture. Only "own" has its turns answered in the server's process."""
    return {
        "acme": {},
        "own": {},
        "agui": {"agent": {"url": url, "transport": "agui"}},
        "model": {"agent": {"url": f"{url}/v1", "model": "m"}},
    }[tenant_name]


def words(text, message_id):
    return {"type": "TEXT_MESSAGE_CONTENT", "messageId": message_id, "delta": text}


def token(text):
    return {"choices": [{"delta": {"content": text}}]}


def ending(reason="stop"):
    return {"choices": [{"delta": {}, "finish_reason": reason}]}


def press_status_button(session):
    """Press Stop or Retry."""
    button = session.page().one(".a2-status button")
    session.post({"chat": button.attributes["value"]}).raise_for_status()


def reopen(server, stored):
    """A stored session, through a new link."""
    tenant = server.as_tenant(stored["tenant"], stored["key"])
    link = tenant.http.post(f"/api/sessions/{stored['id']}/links").raise_for_status().json()
    return Remote(tenant.http, stored | link)


def observe(session):
    """All that a session's viewer, agent and host can read of it."""
    page, get = session.page(), session.http.get
    contexts = [action["context"] for action in session.actions()]
    file_ids = [context["file"]["fileId"] for context in contexts if "file" in context]
    return {
        "transcript": page.transcript,
        "drafts": [field.attributes["value"] for field in page.all(".a2-surface [type=text]")],
        "state": get(session.path).json(),
        "events": session.events(),
        "files": [get(f"{session.path}/files/{file_id}").text for file_id in file_ids],
        "audit": [
            entry
            for entry in get("/api/audit").json()["entries"]
            if entry["sessionId"] == session.id
        ],
    }


class Answerer:
    """Answers one turn of any tenant's chat, and tells what the agent was sent for it."""

    def __init__(self, agent):
        self._agent = agent

    async def in_process(self, turn):
        sent = {"turn": turn.id, "text": turn.text, "memory": deepcopy(turn.memory)}
        self._agent.bodies.append(sent)
        turn.memory["messages"] = [*turn.memory.get("messages", ()), turn.text]
        await turn.say(self._text)

    def take_turn(self, session, tenant_name, message, answer):
        """Send `message`, or with None press Retry."""
        self._text, self._agent.bodies = answer, []
        change = {"op": "add", "path": "/answer", "value": answer}
        run = [words(answer, answer), {"type": "STATE_DELTA", "delta": [change]}, FINISHED]
        self._agent.answers = [[token(answer), ending()] if tenant_name == "model" else run]
        if message is None:
            press_status_button(session)
            session.settled()
        else:
            session.say(message)
        (body,) = self._agent.bodies
        if tenant_name == "model":
            return {"messages": body["messages"][1:]}  # The first is this release's prompt.
        if tenant_name == "agui":
            return {
                "thread": body["threadId"],
                "turn": body["runId"],
                "state": body["state"],
                "messages": body["messages"],
            }
        return body


def play(kind, folder, dump, sessions, step):
    """Open a dump, take one turn in each chat, restart, and take another.

    The first turn is a "message", or a "retry" in only the chats that have failed. Returns, for
    each session, what it showed and what its agent was sent.
    """
    if step == "retry":
        sessions = {name: one for name, one in sessions.items() if one["failed_turn"]}
    chats = {name: one for name, one in sessions.items() if one["tenant"] != "acme"}
    results = {name: {} for name in sessions}

    def observe_all(server, moment):
        for name, stored in sessions.items():
            results[name][moment] = observe(reopen(server, stored))

    def take_turns(server, moment, message, answer):
        for name, stored in chats.items():
            session = reopen(server, stored)
            results[name][moment] = answerer.take_turn(session, stored["tenant"], message, answer)

    with empty_store(kind, folder) as store, wire() as agent:
        store.restore(dump)
        answerer = Answerer(agent)
        with started(store, answerer.in_process) as server:
            for name in {one["tenant"] for one in chats.values()}:
                settings = agent_settings(name, agent.url)
                server.admin.put(f"/api/tenants/{name}", json=settings).raise_for_status()
            observe_all(server, "opened")
            message = None if step == "retry" else "Something else"
            take_turns(server, "sent", message, "Gladly.")
            observe_all(server, "answered")
        with started(store, answerer.in_process) as server:
            observe_all(server, "restarted")
            take_turns(server, "sent_next", "And then?", "No more.")
            observe_all(server, "last")
    return results


def continuation(result):
    """How a chat went on in `play`. Random ids and times are numbered as they first appear."""
    numbers = {}

    def number(match):
        return f"#{numbers.setdefault(match[0], len(numbers))}"

    went_on = {
        "sent": result["sent"],
        "sent_next": result["sent_next"],
        "transcript": result["last"]["transcript"],
    }
    return json.loads(_RANDOM.sub(number, json.dumps(went_on, sort_keys=True)))
