"""Turns what goes wrong below the routes into answers: JSON for the API, a page for a viewer."""

import logging

from fastapi import FastAPI, Request, Response
from starlette.requests import ClientDisconnect

from ..render.bundle import CatalogError
from ..sessions.keeper import NoSuchSession, TooMany
from ..sessions.receipts import KeyReused
from ..stores.base import StoreUnavailable
from ..tenants.models import BadSettings, NotAllowed, NotFound
from .bodies import Json
from .documents import problem_page

_STATUSES: dict[type[Exception], int] = {
    NotFound: 404,
    NotAllowed: 409,
    BadSettings: 422,
    CatalogError: 422,
    KeyReused: 422,
    TooMany: 429,
}

logger = logging.getLogger(__name__)


def handle_failures(app: FastAPI) -> None:
    app.add_exception_handler(NoSuchSession, _no_session)
    app.add_exception_handler(StoreUnavailable, _unavailable)
    app.add_exception_handler(ClientDisconnect, _gone)
    for kind in _STATUSES:
        app.add_exception_handler(kind, _refused)


async def _refused(request: Request, error: Exception) -> Response:
    headers = {"Retry-After": "1"} if isinstance(error, TooMany) else None
    return Json({"detail": str(error)}, _STATUSES[type(error)], headers)


async def _no_session(request: Request, _: Exception) -> Response:
    return await _answer(request, 404, "There is no such session.", "session_ended")


async def _unavailable(request: Request, error: Exception) -> Response:
    logger.error("The store is unavailable: %s", error)
    response = await _answer(request, 503, "The store is unavailable; try again.", "service_down")
    response.headers["Retry-After"] = "1"
    return response


async def _gone(request: Request, _: Exception) -> Response:
    return Response(status_code=400)


async def _answer(request: Request, status: int, detail: str, problem: str) -> Response:
    if not request.scope["route"].path.startswith(("/s/", "/embed/")):
        return Json({"detail": detail}, status)
    return await problem_page(request, problem, status)
