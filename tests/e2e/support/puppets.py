"""Resident handlers that a test moves line by line, so that it reads as the conversation."""

import json
import select
import socket
import uuid

from .paths import python_handler
from .waiting import TIMEOUT


class Puppet:
    """The test's end of one handlers/puppet.py."""

    def __init__(self, connection: socket.socket) -> None:
        connection.settimeout(TIMEOUT)
        with connection:
            self._strings = connection.makefile("rwb")
        self.pid = int(self._strings.readline())

    def say(self, line: str) -> None:
        """Writes a line to the worker, which may kill the handler before it can confirm that."""
        self._order("peek")  # It must be alive until now.
        self._send(f"say {line}")
        self._strings.readline()

    def answer(self, job: dict, verb: str = "done", rest: str = "") -> None:
        self.say(f"{verb} {job['tag']} {rest}".rstrip())

    def read_line(self) -> bytes:
        """Reads exactly one line from the worker; empty at end of file."""
        return self._order("read")

    def take(self) -> dict:
        """Reads a job."""
        line = self.read_line()
        assert line, "the worker closed the socket"
        return json.loads(line)

    def has_input(self) -> bool:
        """Whether a job is waiting to be read."""
        return self._order("peek") == b"yes"

    def print(self, line: str) -> None:
        self._order(f"print {line}")

    def grow(self, megabytes: int) -> None:
        """Allocates that much, without waiting to see whether it survives."""
        self._send(f"grow {megabytes}")

    def exit(self, status: int = 0) -> None:
        self._send(f"exit {status}")

    def retire(self) -> None:
        """Expects end of file, and exits as a handler should."""
        assert self.read_line() == b""
        self.exit()

    def close(self) -> None:
        self._strings.close()

    def _send(self, order: str) -> None:
        self._strings.write(order.encode() + b"\n")
        self._strings.flush()

    def _order(self, order: str) -> bytes:
        self._send(order)
        reply = self._strings.readline()
        assert reply, "the handler is dead"
        return reply[:-1]


class Puppets:
    """Start a worker with `*puppets.handler`, then call `next` for each handler that it starts."""

    def __init__(self) -> None:
        name = uuid.uuid4().hex
        self._listener = socket.create_server("\0" + name, family=socket.AF_UNIX)
        self._listener.settimeout(TIMEOUT)
        self._puppets: list[Puppet] = []
        self.handler = ["--resident", "--", *python_handler("puppet"), name]

    def next(self, greeting: str = "ready") -> Puppet:
        puppet = Puppet(self._listener.accept()[0])
        self._puppets.append(puppet)
        if greeting:
            puppet.say(greeting)
        return puppet

    def another_started(self) -> bool:
        return bool(select.select([self._listener], [], [], 0)[0])

    def close(self) -> None:
        self._listener.close()
        for puppet in self._puppets:
            puppet.close()
