"""An agent that puts exactly the given answers on the wire, and records what it was sent."""

import json
from contextlib import contextmanager

from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from .server import serving


class Wire:
    def __init__(self):
        self.answers, self.bodies, self.headers, self.card = [], [], [], None
        self.urls, self.card_refusals = [], []

    async def _answer(self, request):
        """A list is a stream of events, in which a function is called instead of sent."""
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
        events = (
            (one() and ": \n\n") or "" if callable(one) else f"data: {json.dumps(one)}\n\n"
            for one in answer
        )
        return StreamingResponse(events, media_type="text/event-stream")


@contextmanager
def wire():
    agent = Wire()
    with serving(
        Starlette(routes=[Route("/{path:path}", agent._answer, methods=["GET", "POST"])])
    ) as url:
        agent.url = url
        yield agent
