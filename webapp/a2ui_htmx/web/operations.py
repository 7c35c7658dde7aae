"""What those who run the server call: health, readiness, metrics and the API's reference."""

import time

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from markupsafe import Markup
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..render.partials import templates
from ..render.styles import built_in_css, page_policy
from ..sessions import metrics
from .credentials import OPERATOR_BEHIND_LOGIN
from .login import Viewer
from .responses import Json
from .services import services_of

router = APIRouter()


@router.get("/healthz")
async def health() -> dict[str, str]:
    """The process is alive. It does not ask the store."""
    return {"status": "ok"}


@router.get("/readyz")
async def readiness(request: Request) -> dict[str, str]:
    """503 while the store cannot be read. It answers only once a thread has run."""
    keeper = services_of(request).sessions.keeper
    await keeper.store.owner("")
    await keeper.scheduler.run("", lambda: None)
    return {"status": "ok"}


@router.get("/metrics", response_class=Response, dependencies=OPERATOR_BEHIND_LOGIN)
async def read_metrics() -> Response:
    """For Prometheus."""
    return Response(metrics.exposition(), media_type=CONTENT_TYPE_LATEST)


@router.get("/openapi.json", include_in_schema=False)
async def openapi(request: Request, _: Viewer) -> Json:
    root = request.scope.get("root_path", "").rstrip("/")
    return Json(request.app.openapi() | ({"servers": [{"url": root}]} if root else {}))


@router.get("/docs", include_in_schema=False)
async def reference(request: Request, _: Viewer) -> Response:
    """FastAPI's own pages load their scripts from another site; this one has none."""
    css = built_in_css()
    template = templates().get_template("reference.html")
    html = template.render(
        language="en", direction="ltr", css=Markup(css), api=request.app.openapi()
    )
    return HTMLResponse(html, headers={"Content-Security-Policy": page_policy(css)})


class Timing:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def send_timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "name", "none")
                metrics.REQUESTS.labels(route, message["status"]).observe(
                    time.perf_counter() - started
                )
            await send(message)

        await self._app(scope, receive, send_timed)
