"""A private Redis server."""

import os
import re
import signal
import subprocess
from pathlib import Path
from typing import Optional, Sequence
from urllib.parse import quote, urlencode

import redis

from .certificates import Identity
from .ports import Port
from .stepped_clock import SteppedClock
from .waiting import TIMEOUT, eventually

BOOKKEEPING = rb"}:holder:|:(stats|steps|done|figures|names|candidates)$|{fleet}:"
QUICK_REPLICATION = ("--repl-diskless-sync", "no")  # Else a primary waits 5 s for more replicas.

# Debian's redis-py names these when a Unix socket is reset, and would raise AttributeError.
redis.UnixDomainSocketConnection.host, redis.UnixDomainSocketConnection.port = "socket", 0


def make_url(
    hosts: str, password: Optional[str] = None, tls: Optional[Identity] = None, kind: str = "",
    path: str = "", **query: object,
) -> str:
    login = f":{quote(password, safe='')}@" if password else ""
    if tls:
        query["cacert"] = tls.authority
    ending = f"?{urlencode(query, quote_via=quote)}" if query else ""
    return f"{'rediss' if tls else 'redis'}{kind}://{login}{hosts}{path}{ending}"


class RedisServer:
    """Listens on a loopback port and a Unix socket, which stay its own while it is stopped.

    `flags` go last on its command line. `first` goes first, as a sentinel's file must.
    Only a `steppable` one has `step_clock`.
    """

    def __init__(
        self, folder: Path, password: Optional[str] = None, database: int = 0,
        append_only: bool = False, tls: Optional[Identity] = None, flags: Sequence[str] = (),
        first: Sequence[str] = (), steppable: bool = False,
    ) -> None:
        folder.mkdir(exist_ok=True)
        self._reservation = Port(with_bus="--cluster-enabled" in flags)
        self.port = self._reservation.number
        self.address = f"127.0.0.1:{self.port}"
        self.socket_path = folder / "socket"
        self.url = make_url(self.address, password, tls, path=f"/{database}" if database else "")
        self.client = redis.Redis(
            unix_socket_path=str(self.socket_path), password=password, db=database,
            socket_timeout=TIMEOUT,
        )
        self.clock = SteppedClock(folder / "clock") if steppable else None
        self._log = folder / "log"
        self._command = [
            os.environ.get("REDIS_SERVER", "redis-server"), *first,
            "--bind", "127.0.0.1", "--unixsocket", str(self.socket_path),
            "--dir", str(folder), "--logfile", str(self._log), "--save", "",
            *QUICK_REPLICATION,
            *(tls.server_flags(self.port) if tls else ["--port", str(self.port)]),
            *os.environ.get("REDIS_SERVER_FLAGS", "").split(),
        ]
        if password:
            self._command += ["--requirepass", password, "--masterauth", password]
        if append_only:
            self._command += ["--appendonly", "yes", "--appendfsync", "always"]
        self._command += flags
        self.start()

    def start(self) -> None:
        environment = os.environ | (self.clock.environment if self.clock else {})
        self._process = subprocess.Popen(self._command, stdin=subprocess.DEVNULL, env=environment)
        self._is_frozen = False
        eventually(self._answers)

    def stop(self) -> None:
        """Kills it. Only an append-only server has its data at the next start."""
        self._process.kill()
        self._process.wait()
        self.client.connection_pool.disconnect()

    def is_up(self) -> bool:
        """Whether it is neither stopped nor frozen."""
        return self._process.poll() is None and not self._is_frozen

    def freeze(self) -> None:
        """Its connections stay open, and new ones are accepted, but nothing is answered."""
        self._process.send_signal(signal.SIGSTOP)
        self._is_frozen = True

    def thaw(self) -> None:
        self._process.send_signal(signal.SIGCONT)
        self._is_frozen = False

    def close(self) -> None:
        self.stop()
        self._reservation.close()

    def now(self) -> float:
        seconds, microseconds = self.client.time()
        return seconds + microseconds / 1e6

    def step_clock(self, seconds: float) -> None:
        """Moves its wall clock ahead, or back if negative. Steps add up, and outlast a restart."""
        assert self.clock, "the server is not steppable"
        self.clock.step(seconds)

    def is_primary(self) -> bool:
        return self.client.info("replication")["role"] == "master"

    def follow(self, primary: "RedisServer") -> None:
        """Becomes a replica, and waits until it is in step."""
        self.client.execute_command("REPLICAOF", "127.0.0.1", primary.port)
        self.wait_for_copy(primary)

    def wait_for_copy(self, primary: "RedisServer") -> None:
        """Waits until this replica has all that the primary has now, and gets what follows."""
        offset = primary.client.info("replication")["master_repl_offset"]

        def has_copy() -> bool:
            state = self.client.info("replication")
            return state.get("master_link_status") == "up" and state["slave_repl_offset"] >= offset

        eventually(has_copy)

    def other_clients(self) -> int:
        return self.client.info("clients")["connected_clients"] - 1

    def drop_clients(self) -> None:
        self.client.client_kill_filter(_type="normal", skipme=True)

    def script_calls(self) -> int:
        return count_script_calls(self.client.info("commandstats"))

    def leftovers(self) -> list[bytes]:
        """The keys that remain, but for bookkeeping that expires, such as statistics."""
        return [
            key for key in self.client.keys()
            if not re.search(BOOKKEEPING, key) or self.client.pttl(key) == -1
        ]

    def _answers(self) -> bool:
        assert self._process.poll() is None, f"Redis exited:\n{self._log.read_text()}"
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False


def count_script_calls(commandstats: dict) -> int:
    names = ("cmdstat_eval", "cmdstat_evalsha")
    return sum(commandstats[name]["calls"] for name in names if name in commandstats)
