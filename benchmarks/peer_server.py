"""The least that an official renderer needs from a server: its page, its bundle, and a relay.

It validates and stores nothing. Run under uvicorn by `benchmarks.browser`.
"""

import asyncio
from collections import defaultdict
from functools import cache
from pathlib import Path

import brotli
from starlette.applications import Starlette
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

PAGE = b"""<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<script type="module" src="../bundle.js"></script><main></main>
<script id="messages" type="application/json">%b</script>"""

pages, queues = {}, defaultdict(asyncio.Queue)


def compressed(body, media_type):
    return Response(body, media_type=media_type, headers={"Content-Encoding": "br"})


@cache
def built(peer):
    return brotli.compress((Path(__file__).parent / f"peers/dist/{peer}.js").read_bytes())


async def bundle(request):
    return compressed(built(request.path_params["peer"]), "text/javascript")


async def page(request):
    if request.method == "PUT":
        built(request.path_params["peer"])
        pages[request.url.path] = brotli.compress(PAGE % await request.body(), quality=9)
        return Response()
    return compressed(pages[request.url.path], "text/html")


async def relay(request):
    queue, rest = queues[request.path_params["session"]], b""
    async for chunk in request.stream():
        *lines, rest = (rest + chunk).split(b"\n")
        queue.put_nowait(b"".join(b"data: %b\n\n" % line for line in lines))
    return Response()


async def stream(request):
    async def events():
        yield b": open\n\n"
        while True:
            yield await queues[request.path_params["session"]].get()

    return StreamingResponse(events(), media_type="text/event-stream")


app = Starlette(
    routes=[
        Route("/{peer}/bundle.js", bundle),
        Route("/{peer}/{session}/", page, methods=["GET", "PUT"]),
        Route("/{peer}/{session}/messages", relay, methods=["POST"]),
        Route("/{peer}/{session}/stream", stream),
    ]
)
