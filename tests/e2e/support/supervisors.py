"""What a program meets under systemd, and as a container's PID 1."""

import os
import signal
import socket
import threading
import warnings
from collections import deque
from typing import Any

from . import procfs
from .runner import Runner
from .waiting import TIMEOUT, eventually, within

UNSHARE = ("unshare", "--map-root-user", "--pid", "--fork", "--mount-proc", "--kill-child")


class Systemd:
    """Hears a program that is given its `env`. An address that starts with @ is abstract."""

    def __init__(self, address: str) -> None:
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind("\0" + address[1:] if address.startswith("@") else address)
        self._heard: deque[str] = deque()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        self.env = {"NOTIFY_SOCKET": address, "WATCHDOG_USEC": 90_000}

    def _listen(self) -> None:
        """All the time, as a socket holds only a few datagrams and then loses the rest."""
        while message := self._socket.recv(4096):
            self._heard.append(message.decode())

    def hear(self, start: str) -> str:
        """Returns the next message, which must start so. The watchdog's may come before it."""
        __tracebackhide__ = True

        def has_news() -> bool:
            while self._heard and self._heard[0] == "WATCHDOG=1" != start:
                self._heard.popleft()
            return bool(self._heard)

        eventually(has_news)
        message = self._heard.popleft()
        assert message.startswith(start)
        return message

    def close(self) -> None:
        self._socket.shutdown(socket.SHUT_RDWR)
        self._listener.join(TIMEOUT)
        self._socket.close()


class Namespace:
    """Runs a command as PID 1 of a namespace. `init` is its id as seen from outside."""

    def __init__(self, runner: Runner, *command: Any, **options: Any) -> None:
        self._runner = runner
        self.process = runner.start(*UNSHARE, *command, **options)
        eventually(lambda: procfs.children(self.process.pid))
        [self.init] = procfs.children(self.process.pid)
        self.init_inside = 1

    def run(self, *command: Any) -> Any:
        __tracebackhide__ = True
        return self._runner.run(
            "nsenter", f"--target={self.init}", "--user", "--preserve-credentials", "--pid",
            "--mount", f"--wd={self._runner.folder}", *command,
        )

    def assert_reaps_orphans(self) -> None:
        """For a time when PID 1 starts no children of its own."""
        own = procfs.children(self.init)
        self.run("sh", "-c", "sleep 0.2 &")
        within(1, lambda: procfs.children(self.init) == own)


class StandIn:
    """The nearest to a Namespace without one: the command inherits a child from a shell."""

    def __init__(self, runner: Runner, *command: Any, **options: Any) -> None:
        self._orphan = runner.folder / "orphan"
        self.run = runner.run
        self.process = runner.start(
            "sh", "-c", 'sleep 600 & echo $! >orphan; exec "$@"', "sh", *command, **options)
        self.init = self.init_inside = self.process.pid

    def assert_reaps_orphans(self) -> None:
        orphan = int(self._orphan.read_text())
        assert orphan in procfs.children(self.init)
        os.kill(orphan, signal.SIGKILL)
        eventually(lambda: not os.path.exists(f"/proc/{orphan}"))


def hiding_processes(runner: Runner) -> tuple[str, ...]:
    """Words that give a command the /proc of systemd's ProtectProc=invisible."""
    words = (*UNSHARE, "sh", "-c", 'mount -t proc -o hidepid=2,gid=1 proc /proc && "$@"', "sh",
             "setpriv", "--bounding-set=-all")
    if runner.start(*words, "true").popen.wait(TIMEOUT) == 0:
        return words
    warnings.warn("user namespaces are refused here, so /proc hides no process")
    return ("sh", "-c", '"$@"; exit', "sh")


def contain(runner: Runner, *command: Any, **options: Any) -> Namespace | StandIn:
    """A chroot refuses user namespaces, and so do most containers."""
    if runner.start(*UNSHARE, "true").popen.wait(TIMEOUT) == 0:
        return Namespace(runner, *command, **options)
    warnings.warn("user namespaces are refused here, so the program is not really PID 1")
    return StandIn(runner, *command, **options)
