"""An A2A 0.3 agent. It needs a2ui-a2a and a2a-sdk[http-server]. Add `blocking` to not stream."""

import sys

from a2a.server.agent_execution import AgentExecutor
from a2a.server.apps import A2AStarletteApplication
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, Part, TaskState, TextPart
from a2a.utils import new_task
from a2ui.a2a import (
    create_a2ui_part,
    get_a2ui_agent_extension,
    is_a2ui_part,
    try_activate_a2ui_extension,
)

import script

card = AgentCard(
    name="Booking",
    description="Books a table.",
    version="1",
    url=f"http://localhost:{script.port()}/",
    skills=[],
    default_input_modes=["text"],
    default_output_modes=["text"],
    capabilities=AgentCapabilities(
        streaming="blocking" not in sys.argv, extensions=[get_a2ui_agent_extension("0.9")]
    ),
)


class Booking(AgentExecutor):
    async def execute(self, context, queue):
        task = context.current_task or new_task(context.message)
        if not context.current_task:
            await queue.enqueue_event(task)
        updater = TaskUpdater(queue, task.id, task.context_id)
        actions = [part.root.data["action"] for part in context.message.parts if is_a2ui_part(part)]
        parts = [] if actions else [Part(root=TextPart(text=script.QUESTION))]
        if try_activate_a2ui_extension(context, card):
            parts += map(
                create_a2ui_part,
                script.confirmation(actions[0]["context"]) if actions else script.FORM,
            )
        await updater.update_status(TaskState.working, updater.new_agent_message(parts))
        await (updater.complete() if actions else updater.requires_input(final=True))

    async def cancel(self, context, queue):
        await TaskUpdater(queue, context.task_id, context.context_id).cancel()


handler = DefaultRequestHandler(Booking(), InMemoryTaskStore())
script.serve(A2AStarletteApplication(card, handler).build())
