"""A TCP relay on loopback that stands for a slow or unreliable network."""

import asyncio
import threading
from contextlib import contextmanager, suppress


class Relay:
    def __init__(self, target_url, latency):
        self.target_url, self.latency = target_url, latency
        self.is_down = False
        self.answers_to_lose = 0
        """Posts reach the server, but this many answers to them do not come back."""
        self._writers = set()
        self._loop = asyncio.new_event_loop()

    def to(self, url):
        return url.replace(self.target_url, self.url)

    def cut(self):
        self.is_down = True
        asyncio.run_coroutine_threadsafe(self._drop_all(), self._loop).result()

    async def _drop_all(self):
        for writer in self._writers:
            writer.transport.abort()

    async def _connect(self, reader, writer):
        if self.is_down:
            return writer.transport.abort()
        port = int(self.target_url.rpartition(":")[2])
        server_reader, server_writer = await asyncio.open_connection("127.0.0.1", port)
        self._writers |= {writer, server_writer}
        await asyncio.gather(self._pump(reader, server_writer), self._pump(server_reader, writer))
        self._writers -= {writer, server_writer}
        return None

    async def _pump(self, reader, writer):
        queue = asyncio.Queue()

        async def deliver():
            while True:
                due, chunk = await queue.get()
                await asyncio.sleep(due - self._loop.time())
                if not chunk or writer.is_closing():
                    return writer.close()
                writer.write(chunk)

        delivery = asyncio.create_task(deliver())
        with suppress(OSError):
            while chunk := await reader.read(65536):
                if self.answers_to_lose and b"a2ui-revision" in chunk:
                    self.answers_to_lose -= 1
                    break
                queue.put_nowait((self._loop.time() + self.latency / 2, chunk))
        queue.put_nowait((0, b""))
        await delivery

    async def _close(self, server):
        server.close()
        await self._drop_all()
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})


@contextmanager
def relay_to(server, latency=0.0):
    """`latency` is added to each round trip, in seconds."""
    relay = Relay(server.url, latency)
    loop = relay._loop
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    starting = asyncio.start_server(relay._connect, "127.0.0.1", 0)
    listener = asyncio.run_coroutine_threadsafe(starting, loop).result()
    relay.url = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
    try:
        yield relay
    finally:
        asyncio.run_coroutine_threadsafe(relay._close(listener), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
