"""The studio's routes, under /studio."""

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse

from ..protocol.limits import Limits
from ..web.bodies import Body
from ..web.form_data import first, read_form
from . import inspector, workbench
from .auth import refuse_other_sites, sign_in, sign_out
from .responses import page

_SIGN_IN_LIMITS = Limits(form_bytes=4096)

router = APIRouter(
    prefix="/studio", include_in_schema=False, dependencies=[Depends(refuse_other_sites)]
)


@router.get("/")
async def enter() -> Response:
    return RedirectResponse("compose", 303)


@router.get("/sign-in")
async def ask_for_key(request: Request) -> Response:
    return await page(request, "sign-in")


@router.post("/sign-in")
async def take_key(request: Request) -> Response:
    async with read_form(request, Body(request), _SIGN_IN_LIMITS) as (form, _):
        key = first(form, "key").strip()
    response = RedirectResponse("compose", 303)
    if await sign_in(request, key, response):
        return response
    return await page(request, "sign-in", 401, is_refused=True)


@router.post("/sign-out")
async def leave(request: Request) -> Response:
    await sign_out(request, response := RedirectResponse("sign-in", 303))
    return response


router.include_router(inspector.router)
router.include_router(workbench.router)
