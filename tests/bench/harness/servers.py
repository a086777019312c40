"""The private Redis, and the conditions under which a measurement may meet it."""
import socket
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path

import redis

from .bench import Bench, Server
from .processes import running, wait_until

SLOW_CALL_US = 1000
SLOW_LOG_LENGTH = 100_000

# Yields an empty server. Write another of these to measure on TLS, a cluster or a proxy.
Conditions = Callable[[Bench], AbstractContextManager[Server]]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def private_redis(folder: Path) -> Iterator[Server]:
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with running(command, folder) as fleet:
        fleet.wait_until(lambda: "Ready to accept" in fleet.output.read_text(), "Redis to start")
        url = f"redis://127.0.0.1:{port}"
        yield Server(redis.Redis(host="127.0.0.1", port=port), port, url, url)


def watch_calls(server: Server) -> None:
    """Starts Redis's slow log afresh."""
    server.client.config_set("slowlog-log-slower-than", SLOW_CALL_US)
    server.client.config_set("slowlog-max-len", SLOW_LOG_LENGTH)
    server.client.slowlog_reset()


def longest_call_ms(server: Server) -> float:
    """Since watch_calls. One that is too short for the log counts as its shortest.

    The benchmark's own calls that clear the server are left out.
    """
    calls = [call for call in server.client.slowlog_get(SLOW_LOG_LENGTH)
             if call["command"] not in (b"FLUSHALL", b"SLOWLOG RESET")]
    return float(max([SLOW_CALL_US, *(call["duration"] for call in calls)]) / 1000)


@contextmanager
def plain(bench: Bench) -> Iterator[Server]:
    bench.server.client.flushall()
    yield bench.server


@contextmanager
def append_only(bench: Bench) -> Iterator[Server]:
    """With Redis's default of one fsync a second."""
    with plain(bench) as server:
        server.client.config_set("auto-aof-rewrite-percentage", 0)
        server.client.config_set("appendonly", "yes")

        def file_is_open() -> bool:
            state = server.client.info("persistence")
            return not (state["aof_rewrite_in_progress"] or state["aof_rewrite_scheduled"])

        try:
            wait_until(file_is_open, "the append-only file")
            yield server
        finally:
            server.client.config_set("appendonly", "no")


@contextmanager
def one_millisecond_away(bench: Bench) -> Iterator[Server]:
    """Adds 1 ms to each of a worker's round trips."""
    command = [str(bench.tool("delay-relay")), str(bench.server.port), "500"]
    with plain(bench) as server, running(command, bench.scratch) as relay:
        relay.wait_until(relay.output.read_text, "the relay's port")
        yield replace(server, worker_url=f"redis://127.0.0.1:{int(relay.output.read_text())}")
