"""An agent inside an existing FastAPI app, behind that app's login. Open /assistant/."""

from typing import Annotated

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBasic, HTTPBasicCredentials

import script
from a2ui_htmx import ActionRequest, Turn, User, mount

app = FastAPI()


def current_user(login: Annotated[HTTPBasicCredentials, Depends(HTTPBasic())]) -> User:
    return User(login.username)  # Your own login goes here; this one takes any password.


def may(request: ActionRequest) -> bool:
    return request.context["guests"] <= 6 or request.user.id == "manager"


async def agent(turn: Turn) -> None:
    if turn.action:
        await turn.send(*script.confirmation(turn.action.context))
    else:
        await turn.say(script.QUESTION)
        await turn.send(*script.FORM)


mount(app, "/assistant", agent=agent, login=current_user, authorize=may, actions=["book"])
script.serve(app, "/assistant/")
