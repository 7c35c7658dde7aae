"""A Google ADK agent with a scripted model. It needs google-adk and a2ui-adk. Add `tokens` to
stream the model's answer as it is written."""

import json
import re
import sys

from a2a.types import AgentCapabilities, AgentCard
from a2ui.a2a import get_a2ui_agent_extension
from a2ui.adk import A2uiPartConverter
from a2ui.core.basic_catalog import BasicCatalog
from google.adk.a2a.converters.request_converter import convert_a2a_request_to_agent_run_request
from google.adk.a2a.executor.a2a_agent_executor import A2aAgentExecutor, A2aAgentExecutorConfig
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import LlmAgent
from google.adk.agents.run_config import StreamingMode
from google.adk.models import BaseLlm, LlmResponse
from google.genai import types

import script


class ScriptedModel(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        part = llm_request.contents[-1].parts[0]
        heard = part.text or part.inline_data.data.decode()
        context = re.search(r'"context": ?(\{.*?\})', heard)
        messages = script.confirmation(json.loads(context[1])) if context else script.FORM
        answer = (
            f"{'' if context else script.QUESTION}\n<a2ui-json>{json.dumps(messages)}</a2ui-json>"
        )
        for start in range(0, len(answer), 9) if stream else ():
            yield LlmResponse(content=types.ModelContent(answer[start : start + 9]), partial=True)
        yield LlmResponse(content=types.ModelContent(answer))


def to_run_request(context, convert_part):
    request = convert_a2a_request_to_agent_run_request(context, convert_part)
    if "tokens" in sys.argv:
        request.run_config.streaming_mode = StreamingMode.SSE
    return request


card = AgentCard(
    name="Booking",
    description="Books a table.",
    version="1",
    url=f"http://127.0.0.1:{script.port()}/",
    skills=[],
    default_input_modes=["text"],
    default_output_modes=["text"],
    capabilities=AgentCapabilities(streaming=True, extensions=[get_a2ui_agent_extension("0.9")]),
)
converter = A2uiPartConverter([BasicCatalog("v0.9")], version="0.9")
config = A2aAgentExecutorConfig(
    gen_ai_part_converter=converter.convert, request_converter=to_run_request
)
agent = LlmAgent(name="booking", model=ScriptedModel(model="scripted"))
script.serve(
    to_a2a(
        agent,
        agent_card=card,
        agent_executor_factory=lambda runner: A2aAgentExecutor(runner=runner, config=config),
    )
)
