"""Stands in for a model at an OpenAI-compatible endpoint. Its first answer is wrong."""

import json

from fastapi import FastAPI
from fastapi.responses import StreamingResponse

import script

app = FastAPI()


def answer(heard):
    if "Context: " in heard:
        words, messages = "", script.confirmation(json.loads(heard.partition("Context: ")[2]))
    elif "Did you mean 'TextField'" in heard:
        words, messages = "", script.FORM
    else:
        words, messages = (
            script.QUESTION,
            json.loads(json.dumps(script.FORM).replace("TextField", "TextFeld")),
        )
    return "\n".join([words, "<a2ui-json>", *map(json.dumps, messages), "</a2ui-json>"])


def chunks(text):
    deltas = [{"delta": {"content": text[at : at + 5]}} for at in range(0, len(text), 5)]
    for choice in [*deltas, {"delta": {}, "finish_reason": "stop"}]:
        yield f"data: {json.dumps({'choices': [{'index': 0, **choice}]})}\n\n"
    yield "data: [DONE]\n\n"


@app.get("/v1/models")
def models():
    return {"data": [{"id": "scripted"}]}


@app.post("/v1/chat/completions")
def complete(request: dict):
    text = answer(request["messages"][-1]["content"])
    return StreamingResponse(chunks(text), media_type="text/event-stream")


script.serve(app, "/v1")
