"""An A2A 1.0 agent. It needs a2a-sdk[http-server] 1.x. Add `blocking` to not stream, or `0.3` to
serve the older protocol."""

import sys

from a2a.helpers import get_data_parts, new_data_part, new_task_from_user_message, new_text_part
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentExtension, AgentInterface
from starlette.applications import Starlette

import script

EXTENSION = "https://a2ui.org/a2a-extension/a2ui/v0.9.1"
VERSION = "0.3" if "0.3" in sys.argv else "1.0"

card = AgentCard(
    name="Booking",
    description="Books a table.",
    version="1",
    supported_interfaces=[
        AgentInterface(
            url=f"http://127.0.0.1:{script.port()}/rpc",
            protocol_binding="JSONRPC",
            protocol_version=VERSION,
        )
    ],
    capabilities=AgentCapabilities(
        streaming="blocking" not in sys.argv, extensions=[AgentExtension(uri=EXTENSION)]
    ),
)


class Booking(AgentExecutor):
    async def execute(self, context, queue):
        task = new_task_from_user_message(context.message)
        await queue.enqueue_event(task)
        updater = TaskUpdater(queue, task.id, task.context_id)
        actions = [data["action"] for data in get_data_parts(context.message.parts)]
        parts = [] if actions else [new_text_part(script.QUESTION)]
        if EXTENSION in context.requested_extensions:
            parts.append(
                new_data_part(
                    script.confirmation(actions[0]["context"]) if actions else script.FORM
                )
            )
            parts[-1].metadata["mimeType"] = "application/a2ui+json"
        await updater.add_artifact(parts)
        await updater.complete()

    async def cancel(self, context, queue):
        await TaskUpdater(queue, context.task_id, context.context_id).cancel()


handler = DefaultRequestHandler(Booking(), InMemoryTaskStore(), card)
routes = create_jsonrpc_routes(handler, "/rpc", enable_v0_3_compat=VERSION == "0.3")
script.serve(Starlette(routes=[*create_agent_card_routes(card), *routes]))
