"""A TCP relay on loopback that can go silent, as a network does, without closing anything."""

import asyncio
import threading
from contextlib import suppress

from tests.support.services import free_port


class Relay:
    def __init__(self, target_port):
        self.port = free_port()
        self.connections = 0  # how many it has accepted
        self._target_port = target_port
        self._is_cut = False
        self._carried = set()  # a token for each connection whose bytes still pass
        self._is_closed = threading.Event()
        self._is_listening = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()))
        self._thread.start()
        self._is_listening.wait()

    def in_place_of_target(self, url):
        return url.replace(f"127.0.0.1:{self._target_port}", f"127.0.0.1:{self.port}")

    def swallow_open_connections(self):
        self._carried.clear()

    def cut(self):
        """Swallows new connections too."""
        self._is_cut = True
        self.swallow_open_connections()

    def mend(self):
        self._is_cut = False

    def close(self):
        self._is_closed.set()
        self._thread.join()

    async def _serve(self):
        async with await asyncio.start_server(self._relay, "127.0.0.1", self.port) as server:
            self._is_listening.set()
            await asyncio.to_thread(self._is_closed.wait)
            server.close()

    async def _relay(self, from_client, to_client):
        self.connections += 1
        token = object()
        if not self._is_cut:
            self._carried.add(token)
        from_target, to_target = await asyncio.open_connection("127.0.0.1", self._target_port)
        try:
            await asyncio.gather(
                self._copy(token, from_client, to_target), self._copy(token, from_target, to_client)
            )
        except asyncio.CancelledError:
            pass  # the relay is closing
        finally:
            to_client.close()
            to_target.close()

    async def _copy(self, token, reader, writer):
        with suppress(ConnectionError):
            while data := await reader.read(65536):
                if token in self._carried:
                    writer.write(data)
        if token in self._carried:
            writer.close()
