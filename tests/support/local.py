"""A session with no server or store around it, for tests of the core."""

from datetime import UTC, datetime

import msgspec
from selectolax.lexbor import LexborHTMLParser

from a2ui_htmx.render.compiled_catalog import by_catalog_id
from a2ui_htmx.render.partial_context import RenderSettings
from a2ui_htmx.render.translations import Translations
from a2ui_htmx.sessions.actions import AwaitingMatches, CheckedPress, Post, conclude, take_post
from a2ui_htmx.sessions.config import SessionConfig
from a2ui_htmx.sessions.edits import run_patterns
from a2ui_htmx.sessions.ingest import end_turn, receive
from a2ui_htmx.sessions.journal import Uncommitted, read_entry
from a2ui_htmx.sessions.policy import Decision
from a2ui_htmx.sessions.records import Snapshot
from a2ui_htmx.sessions.state import Session

CATALOGS = by_catalog_id()
SETTINGS = RenderSettings(Translations())


class Page:
    """HTML as it stood at one moment."""

    def __init__(self, html):
        self.html = str(html)
        self.dom = LexborHTMLParser(self.html)

    @property
    def text(self):
        return " ".join(self.dom.body.text(separator=" ").split())

    def all(self, selector):
        return self.dom.css(selector)

    def one(self, selector):
        (node,) = self.all(selector)
        return node

    def field(self, index=0):
        return self.all('[name^="was:"]')[index].attributes["name"].rpartition(":")[2]

    def button(self, label, index=0):
        buttons = [node for node in self.all("[name=press]") if node.text() == label]
        return buttons[index].attributes["value"]

    @property
    def transcript(self):
        shown = self.all(".a2-remark > .a2-text, .a2-surface, .a2-status.failed > span")
        return [" ".join(node.text().split()) for node in shown]

    @property
    def errors(self):
        return [node.text() for node in self.all(".a2-errors p")]


class Local:
    def __init__(self, *messages, language="en-US", timezone="UTC", catalogs=CATALOGS, **config):
        self.origin = Snapshot(
            config=SessionConfig(tenant="t", **config), salt=b"salt", locale=(language, timezone)
        )
        self.session = Session("id", self.origin, {}, SETTINGS)
        self.session.surfaces.offered = catalogs
        self.session.catch_up([], 0)
        self.view = self.session.view
        self.journal, self.events, self.audit = [], [], []
        self.is_watched = True
        """Whether a page is open, for which the drafts are drawn at each revision."""
        self.report = self.send(*messages)

    def send(self, *messages):
        flat = [one for m in messages for one in (m if isinstance(m, list) else [m])]
        report = receive(self.session, flat)
        report.add(end_turn(self.session, report.rebuilt))
        self.commit()
        return report

    def apply(self, change):
        self.session.apply(change)
        self.commit()

    def post(self, edits=None, touches=(), press=None, token=None):
        post = Post(edits or {}, {}, list(touches), press, token or f"press-{len(self.journal)}")
        result = take_post(self.session, post)
        while isinstance(result, AwaitingMatches):
            self.commit()
            outcome, matches = (
                result.outcome,
                run_patterns(result.pending_matches, self.origin.config.limits),
            )
            result = take_post(
                self.session, Post(matches=matches) if outcome else post.continued(matches)
            )
            result = outcome or result
        if isinstance(result, CheckedPress):
            self.commit()
            result = conclude(self.session, result, Decision("test"), datetime.now(UTC))
        self.commit()
        return result

    def type(self, value, index=0):
        return self.post({self.page.field(index): value if isinstance(value, list) else [value]})

    def press(self, label, index=0):
        return self.post(press=self.page.button(label, index))

    def commit(self):
        done, self.session.uncommitted = self.session.uncommitted, Uncommitted()
        self.journal.append(done.journal_entry())
        self.events += map(msgspec.json.decode, done.events)
        self.audit += map(msgspec.json.decode, done.audit)
        self.session.advance()
        if self.is_watched:
            self.view.settle()

    @property
    def page(self):
        self.view.settle()
        return Page(self.view.render().html)

    @property
    def patch(self):
        """What the last step sent to an open page."""
        return self.patch_since(self.session.revision - 1)

    def patch_since(self, revision):
        self.view.settle()
        return self.view.patch(self.session.revision - revision).decode()

    @property
    def context(self):
        return self.events[-1]["message"]["action"]["context"]

    def fresh_renders(self):
        return (session.view.render() for session in self.fresh_copies())

    def fresh_copies(self):
        """Made from nothing: once from a snapshot, and once by replaying the journal."""
        snapshot = msgspec.json.decode(msgspec.json.encode(self.session.snapshot()), type=Snapshot)
        for start, journal in (
            (snapshot, []),
            (self.origin, list(map(read_entry, self.journal))),
        ):
            session = Session("id", start, self.session.surfaces.catalogs, SETTINGS)
            session.catch_up(journal, 0)
            session.view.settle()
            yield session


def problems(entries):
    return [(entry["error"].get("path"), entry["error"]["message"]) for entry in entries]
