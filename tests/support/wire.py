"""An agent that puts exactly the given answers on the wire, and records what it was sent."""

import json
from contextlib import contextmanager

from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from .server import serving


class Wire:
    def __init__(self):
        self.answers = []
        """One for each POST, in order. The last is repeated."""
        self.card = None
        self.card_refusals = []
        """Statuses with which to answer the first requests for the card."""
        self.urls, self.headers, self.bodies = [], [], []

    async def _answer(self, request):
        """Send the next answer: a `Response`, a JSON document, or a list as a stream of events."""
        if request.method == "GET":
            if self.card_refusals:
                return Response(status_code=self.card_refusals.pop(0))
            is_card = self.card and request.url.path == "/.well-known/agent.json"
            return JSONResponse(self.card) if is_card else Response(status_code=404)
        self.bodies.append(await request.json())
        self.urls.append(str(request.url))
        self.headers.append(request.headers)
        answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        if not isinstance(answer, list):
            return answer if isinstance(answer, Response) else JSONResponse(answer)
        return StreamingResponse(map(_event, answer), media_type="text/event-stream")


def _event(item):
    """A function among the events is called at that point of the stream, and sends nothing."""
    if callable(item):
        item()
        return ""
    return f"data: {json.dumps(item)}\n\n"


@contextmanager
def wire():
    agent = Wire()
    route = Route("/{path:path}", agent._answer, methods=["GET", "POST"])
    with serving(Starlette(routes=[route])) as url:
        agent.url = url
        yield agent
