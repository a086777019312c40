"""A TCP relay between a program and its Redis, which fails on request."""

import select
import socket
import threading
import time
from collections import deque
from contextlib import ExitStack, suppress
from typing import Callable, Iterator, Optional

from .server import RedisServer


class Link:
    """One relayed connection. It has no `server` if it was accepted in a silence."""

    def __init__(self, client: socket.socket, server: Optional[socket.socket]) -> None:
        self.client = client
        self.server = server
        self.swallowing = server is None
        self._ends = [end for end in (client, server) if end]
        for end in self._ends:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def cut(self) -> None:
        self.swallowing = True  # What has arrived already can still be read.
        for end in self._ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


class Relay:
    """Each order to lose a reply loses one, however many connections and replies match it.

    A mark is only recognised inside one read, so use marks with small requests and replies.
    """

    def __init__(self, server_port: int) -> None:
        self.server_port = server_port  # For the next connection.
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.url = f"redis://{self.address}"
        self.reply_delay = 0.0  # Seconds for each read of replies, one after another.
        self.latency = 0.0  # Seconds added to a round trip, half each way, as by distance.
        self._hold_up: Optional[tuple[bytes, float, float]] = None
        self._lock = threading.RLock()  # For all that follows.
        self.lost_replies = 0
        self.request_reads = 0  # At least one for each round trip.
        self._links: set[Link] = set()
        self._refusing = False
        self._silent = False
        self._refuses_after_loss = False
        self._request_mark: Optional[bytes] = None
        self._reply_mark: Optional[bytes] = None
        self._marked: set[Link] = set()  # Those that have forwarded a request with the mark.
        threading.Thread(target=self._accept, daemon=True).start()

    @property
    def connections(self) -> int:
        return len(self._links)

    def drop(self) -> None:
        """Closes the open connections."""
        with self._lock:
            for link in self._links:
                link.cut()

    def refuse(self) -> None:
        """Closes the open connections, and every new one until `restore`."""
        with self._lock:
            self._refusing = True
            self.drop()

    def silence(self) -> None:
        """Accepts connections and answers none until `restore`, as a balancer with no server does.

        Those that are open now, or are opened meanwhile, stay open and silent for ever.
        """
        with self._lock:
            self._silent = True
            self.swallow()

    def restore(self) -> None:
        """New connections work again."""
        with self._lock:
            self._refusing = self._silent = False

    def end_refusal(self) -> None:
        with self._lock:
            self._refusing = False

    def end_silence(self) -> None:
        with self._lock:
            self._silent = False

    def swallow(self, refuse_new: bool = False) -> None:
        """The open connections stay open but carry nothing more. New ones work, unless refused."""
        with self._lock:
            self._refusing |= refuse_new
            for link in self._links:
                link.swallowing = True

    def lose_reply_to(self, mark: str, then_refuse: bool = False) -> None:
        """Forwards the next request with this text, and closes in place of its reply."""
        self._aim(request_mark=mark.encode(), then_refuse=then_refuse)

    def lose_reply_with(self, mark: str, then_refuse: bool = False) -> None:
        """Closes in place of the next reply with this text, and perhaps refuses from then on."""
        self._aim(reply_mark=mark.encode(), then_refuse=then_refuse)

    def hold_up(self, mark: bytes, request_seconds: float, reply_seconds: float) -> None:
        """Stops reading for a while at a request with this text, and delays replies from then."""
        self._hold_up = mark, request_seconds, reply_seconds

    def lose_no_reply(self) -> None:
        self._aim()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self.refuse()

    def _aim(
        self, request_mark: Optional[bytes] = None, reply_mark: Optional[bytes] = None,
        then_refuse: bool = False,
    ) -> None:
        with self._lock:
            self._request_mark, self._reply_mark = request_mark, reply_mark
            self._refuses_after_loss = then_refuse
            self._marked.clear()

    def _accept(self) -> None:
        with self._listener, suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        """Closes the sockets only once no thread can use them, as their numbers are reused."""
        address = ("127.0.0.1", self.server_port)
        with client, suppress(ConnectionError), ExitStack() as stack:
            server = None
            if not self._silent:
                server = stack.enter_context(socket.create_connection(address))
            link = Link(client, server)
            with self._lock:
                if self._refusing:
                    return
                link.swallowing |= self._silent
                self._links.add(link)
            replies = threading.Thread(target=self._pump_replies, args=(link,), daemon=True)
            replies.start()
            self._pump(link, client, self._pass_request)
            link.cut()
            replies.join()
            with self._lock:
                self._links.remove(link)

    def _pump_replies(self, link: Link) -> None:
        if link.server:
            self._pump(link, link.server, self._pass_reply)
        if not link.swallowing:  # Else the client does not even learn that the server has gone.
            link.cut()

    def _pump(
        self, link: Link, source: socket.socket, forward: Callable[[Link, bytes], None]
    ) -> None:
        with suppress(OSError):
            for data in self._arrivals(source):
                if not link.swallowing:
                    forward(link, data)

    def _arrivals(self, source: socket.socket) -> Iterator[bytes]:
        """Yields each read once it is half the latency old, and goes on reading meanwhile."""
        in_flight: deque[tuple[float, bytes]] = deque()
        readable = select.poll()
        readable.register(source, select.POLLIN)
        while True:
            wait = in_flight[0][0] - time.monotonic() if in_flight else None
            if wait is not None and wait <= 0:
                if not (data := in_flight.popleft()[1]):
                    return
                yield data
            elif wait is None or readable.poll(wait * 1000):
                if not (data := source.recv(1 << 16)):
                    readable.unregister(source)
                in_flight.append((time.monotonic() + self.latency / 2, data))

    def _pass_request(self, link: Link, data: bytes) -> None:
        if self._hold_up and self._hold_up[0] in data:
            _, seconds, self.reply_delay = self._hold_up
            time.sleep(seconds)
        with self._lock:
            self.request_reads += 1
            if self._request_mark and self._request_mark in data:
                self._marked.add(link)
                link.server.sendall(data)  # Before an earlier request's reply can cut the link.
                return
        link.server.sendall(data)

    def _pass_reply(self, link: Link, data: bytes) -> None:
        with self._lock:
            # After NOSCRIPT a request has yet to run, and it may be the marked one.
            is_marked = link in self._marked and b"-NOSCRIPT" not in data
            if is_marked or (self._reply_mark and self._reply_mark in data):
                self._refusing |= self._refuses_after_loss
                self.lose_no_reply()
                self.lost_replies += 1
                link.cut()
                return
        if self.reply_delay:
            time.sleep(self.reply_delay)
        link.client.sendall(data)


class Stepper(Relay):
    """Calls `move` with a count before it passes each request on, so nothing is left to timing."""

    def __init__(self, server: RedisServer, move: Callable[[int], None]) -> None:
        super().__init__(server.port)
        self.move, self.count = move, 0

    def _pass_request(self, link: Link, data: bytes) -> None:
        if data.startswith(b"*"):
            self.count += 1
            self.move(self.count)
        super()._pass_request(link, data)
