"""The studio's routes, under /studio."""

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse

from ..web.form_data import first, read_form
from ..web.services import services_of
from . import inspector, workbench
from .access import refuse_other_sites, sign_in
from .layout import page

router = APIRouter(
    prefix="/studio", include_in_schema=False, dependencies=[Depends(refuse_other_sites)]
)


@router.get("/")
async def enter() -> Response:
    return RedirectResponse("compose", 303)


@router.get("/sign-in")
async def ask_for_key(request: Request) -> Response:
    return page(request, "sign-in")


@router.post("/sign-in")
async def take_key(request: Request) -> Response:
    form, _ = await read_form(request, services_of(request).settings.limits)
    response = RedirectResponse("compose", 303)
    if await sign_in(request, first(form, "key").strip(), response):
        return response
    return page(request, "sign-in", 401, is_refused=True)


router.include_router(inspector.router)
router.include_router(workbench.router)
