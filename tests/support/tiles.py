"""A source of map tiles on loopback, which wants a key."""

import base64
from contextlib import contextmanager

from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from .server import serving

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mO8c+3efwAIPQNO5tQ2mgAAAABJRU5ErkJggg=="
)


@contextmanager
def tile_server(key=""):
    async def tile(request):
        app.state.asked.append(request.url.path)
        if request.query_params["key"] != key:
            return Response(f"Bad key {request.query_params['key']}", 401)
        return Response(PIXEL, media_type="image/png")

    app = Starlette(routes=[Route("/{z}/{x}/{y}.png", tile)])
    with serving(app) as url:
        app.state.url, app.state.asked = url + "/{z}/{x}/{y}.png?key={key}", []
        yield app.state
