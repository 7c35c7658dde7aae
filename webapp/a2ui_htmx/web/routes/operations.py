"""What those who run the server call: health, readiness, metrics and the API's reference."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from markupsafe import Markup
from prometheus_client import CONTENT_TYPE_LATEST

from ... import metrics
from ...render.partials import templates
from ...render.styles import built_in_css, page_policy
from ..auth.credentials import OPERATOR_BEHIND_LOGIN
from ..auth.login import Viewer
from ..responses import JsonResponse
from ..services import services_of

router = APIRouter()


@router.get("/healthz")
async def health() -> dict[str, str]:
    """The process is alive. It does not ask the store."""
    return {"status": "ok"}


@router.get("/readyz")
async def readiness(request: Request) -> dict[str, str]:
    """503 while the store cannot be read. It answers only once a thread has run."""
    storage = services_of(request).storage
    await storage.store.owner("")
    await storage.scheduler.run("", lambda: None)
    return {"status": "ok"}


@router.get("/metrics", response_class=Response, dependencies=OPERATOR_BEHIND_LOGIN)
async def read_metrics() -> Response:
    """The metrics, for Prometheus."""
    return Response(metrics.exposition(), media_type=CONTENT_TYPE_LATEST)


@router.get("/openapi.json", include_in_schema=False)
async def openapi(request: Request, _: Viewer) -> JsonResponse:
    root = request.scope.get("root_path", "").rstrip("/")
    return JsonResponse(request.app.openapi() | ({"servers": [{"url": root}]} if root else {}))


@router.get("/docs", include_in_schema=False)
async def reference(request: Request, _: Viewer) -> Response:
    """The API's reference. FastAPI's own pages would load scripts from another site."""
    css = built_in_css()
    template = templates().get_template("reference.html")
    html = template.render(
        language="en", direction="ltr", css=Markup(css), api=request.app.openapi()
    )
    return HTMLResponse(html, headers={"Content-Security-Policy": page_policy(css)})
