"""A stand-in for Codis: it routes and moves keys as that does by default, over real servers."""

import socket
import socketserver
import threading
import zlib
from contextlib import suppress
from typing import BinaryIO, Optional

from .server import RedisServer

SLOTS = 1024
REFUSED = (b"CLUSTER", b"BLPOP", b"SCRIPT", b"SCAN", b"TIME", b"WAIT", b"MULTI")


def slot_of(key: bytes) -> int:
    inside, is_closed, _ = key.partition(b"{")[2].partition(b"}")
    return zlib.crc32(inside if is_closed else key) % SLOTS


def read_message(stream: BinaryIO) -> list[bytes]:
    """One message of Redis's protocol, as its lines and strings with their endings."""
    line = stream.readline()
    if not line:
        raise ConnectionResetError
    size = int(line[1:]) if line[:1] in b"$*" else -1
    if line.startswith(b"$") and size >= 0:
        return [line, stream.read(size + 2)]
    return [line, *(part for _ in range(size) for part in read_message(stream))]


class Codis(socketserver.ThreadingTCPServer):
    """The first of `groups`, which stay the caller's, starts with every slot."""

    daemon_threads = True

    def __init__(self, groups: list[RedisServer]) -> None:
        super().__init__(("127.0.0.1", 0), Session)
        self.groups = groups
        self.url = f"redis://127.0.0.1:{self.server_address[1]}"
        self._lock = threading.Lock()  # For all that follows.
        self._owners = [groups[0]] * SLOTS
        self._sources: dict[int, RedisServer] = {}
        self._streams = {}
        for group in groups:
            with socket.create_connection(("127.0.0.1", group.port)) as connection:
                self._streams[group] = connection.makefile("rwb")
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        for stream in self._streams.values():
            stream.close()

    def begin_move(self, key: str, target: RedisServer) -> None:
        slot = slot_of(key.encode())
        with self._lock:
            self._sources[slot], self._owners[slot] = self._owners[slot], target

    def finish_moves(self) -> None:
        """The keys that are still on a slot's old server replace those on its new one."""
        with self._lock:
            for slot, source in self._sources.items():
                if keys := [key for key in source.client.keys() if slot_of(key) == slot]:
                    port = self._owners[slot].port
                    source.client.migrate("127.0.0.1", port, keys, 0, 30000, replace=True)
            self._sources.clear()

    def answer(self, request: list[bytes]) -> bytes:
        words = [part[:-2] for part in request[2::2]]
        command = words[0].upper()
        if command in REFUSED:
            return b"-ERR handle request, command '%s' is not allowed\r\n" % command
        if command == b"HELLO":
            return b"-ERR unknown command 'HELLO'\r\n"
        if command == b"SLOTSMAPPING":
            rows = (
                f"*2\r\n+{slot}\r\n+{group.address}\r\n" for slot, group in enumerate(self._owners)
            )
            return f"*{SLOTS}\r\n{''.join(rows)}".encode()
        index = 3 if command.startswith(b"EVAL") else 1
        with self._lock:
            stream = self._streams[self._route(words[index] if index < len(words) else None)]
            stream.write(b"".join(request))
            stream.flush()
            return b"".join(read_message(stream))

    def _route(self, key: Optional[bytes]) -> RedisServer:
        slot = slot_of(key or b"")
        source = self._sources.get(slot)
        return source if source and key and source.client.exists(key) else self._owners[slot]


class Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(OSError):
            while True:
                self.wfile.write(self.server.answer(read_message(self.rfile)))
