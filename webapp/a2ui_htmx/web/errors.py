"""Turns what goes wrong below the routes into answers: JSON for the API, a page for a viewer."""

import logging

from fastapi import FastAPI, Request, Response
from starlette.requests import ClientDisconnect

from ..exceptions import (
    BadSettings,
    CatalogError,
    KeyReused,
    NoSuchSession,
    NotAllowed,
    NotFound,
    StoreUnavailable,
    TooMany,
)
from .documents import problem_page
from .responses import JsonResponse, too_many

_STATUSES: dict[type[Exception], int] = {
    NotFound: 404,
    NotAllowed: 409,
    BadSettings: 422,
    CatalogError: 422,
    KeyReused: 422,
}

logger = logging.getLogger(__name__)


def handle_errors(app: FastAPI) -> None:
    app.add_exception_handler(NoSuchSession, _no_session)
    app.add_exception_handler(StoreUnavailable, _unavailable)
    app.add_exception_handler(ClientDisconnect, _gone)
    app.add_exception_handler(TooMany, _too_many)
    for kind in _STATUSES:
        app.add_exception_handler(kind, _refused)


async def _refused(request: Request, error: Exception) -> Response:
    return JsonResponse({"detail": str(error)}, _STATUSES[type(error)])


async def _too_many(request: Request, error: Exception) -> Response:
    assert isinstance(error, TooMany)
    if "text/html" not in request.headers.get("accept", "") or "hx-request" in request.headers:
        return too_many(error)
    response = await _answer(request, 429, str(error), "service_down")
    response.headers["Retry-After"] = "1"
    return response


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
        return JsonResponse({"detail": detail}, status)
    return await problem_page(request, problem, status)
