"""An agent that calls a running server: http_client.py SERVER_URL API_KEY"""

import asyncio
import sys

import script
from a2ui_htmx import Client


async def main(url, key):
    async with Client(url, key) as client:
        session = await client.open_session(actions=["book"])
        await client.send(session.id, *script.FORM)
        print(session.url, flush=True)
        async for event in client.follow(session.id):
            if action := event.message.get("action"):
                await client.send(session.id, *script.confirmation(action["context"]))


asyncio.run(main(*sys.argv[1:]))
