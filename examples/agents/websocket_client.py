"""An agent on a WebSocket to a running server: websocket_client.py SERVER_URL API_KEY"""

import asyncio
import json
import sys

from websockets.asyncio.client import connect

import script
from a2ui_htmx import Client


async def main(url, key):
    async with Client(url, key) as client:
        session = await client.open_session(actions=["book"])
    address = f"{url.replace('http', 'ws', 1)}/api/sessions/{session.id}/socket"
    headers = {"Authorization": f"Bearer {session.agent_token}"}
    async with connect(address, additional_headers=headers) as socket:
        await socket.send(json.dumps(script.FORM))
        print(session.url, flush=True)
        async for frame in socket:
            if action := json.loads(frame).get("message", {}).get("action"):
                await socket.send(json.dumps(script.confirmation(action["context"])))


asyncio.run(main(*sys.argv[1:]))
