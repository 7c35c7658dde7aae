"""An AG-UI agent. It needs ag-ui-protocol and ag-ui-a2ui-toolkit."""

import json
from uuid import uuid4

from ag_ui import core
from ag_ui.encoder import EventEncoder
from ag_ui_a2ui_toolkit import wrap_as_operations_envelope
from fastapi import FastAPI
from fastapi.responses import StreamingResponse

import script

app = FastAPI()


def events(run):
    yield core.RunStartedEvent(thread_id=run.thread_id, run_id=run.run_id)
    text_id, call_id = str(uuid4()), str(uuid4())
    if run.messages[-1].role == "tool":
        action = json.loads(run.messages[-2].tool_calls[0].function.arguments)
        operations = script.confirmation(action["context"])
    else:
        operations = script.FORM
        yield core.TextMessageStartEvent(message_id=text_id)
        yield core.TextMessageContentEvent(message_id=text_id, delta=script.QUESTION)
        yield core.TextMessageEndEvent(message_id=text_id)
    yield core.ToolCallStartEvent(tool_call_id=call_id, tool_call_name="generate_a2ui")
    yield core.ToolCallEndEvent(tool_call_id=call_id)
    result = wrap_as_operations_envelope(operations)
    yield core.ToolCallResultEvent(message_id=str(uuid4()), tool_call_id=call_id, content=result)
    yield core.RunFinishedEvent(thread_id=run.thread_id, run_id=run.run_id)


@app.post("/")
def run_agent(run: core.RunAgentInput):
    return StreamingResponse(
        map(EventEncoder().encode, events(run)), media_type="text/event-stream"
    )


script.serve(app)
