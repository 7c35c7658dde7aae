"""Turns what goes wrong below the routes into answers: JSON for the API, a page for a viewer."""

import logging

from fastapi import FastAPI, Request, Response
from starlette.requests import ClientDisconnect

from ..sessions.keeper import NoSuchSession
from ..sessions.store import StoreUnavailable
from .bodies import Json
from .documents import problem_page

logger = logging.getLogger(__name__)


def handle_failures(app: FastAPI) -> None:
    app.add_exception_handler(NoSuchSession, _no_session)
    app.add_exception_handler(StoreUnavailable, _unavailable)
    app.add_exception_handler(ClientDisconnect, _gone)


async def _no_session(request: Request, _: Exception) -> Response:
    return _answer(request, 404, "There is no such session.", "session_ended")


async def _unavailable(request: Request, error: Exception) -> Response:
    logger.error("The store is unavailable: %s", error)
    response = _answer(request, 503, "The store is unavailable; try again.", "service_down")
    response.headers["Retry-After"] = "1"
    return response


async def _gone(request: Request, _: Exception) -> Response:
    return Response(status_code=400)


def _answer(request: Request, status: int, detail: str, problem: str) -> Response:
    if request.scope["route"].path.startswith("/api/"):
        return Json({"detail": detail}, status)
    return problem_page(request, problem, status)
