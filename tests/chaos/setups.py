"""The deployments of Redis that a trial can run on. Every server syncs each write to its disk."""

import threading
from contextlib import closing
from pathlib import Path
from typing import Any, Optional

import redis

from support.cluster import Cluster
from support.groups import group_keys
from support.queues import Queue
from support.sentinel import Sentinels
from support.server import RedisServer
from support.waiting import eventually

LIMITED_QUEUE = "limited"
SERIAL_QUEUE = "serial"  # One job at a time.
ORDERED_QUEUE = "ordered"
CAPPED_QUEUE = "capped"  # Each of its groups has a rate and a concurrency limit.
TURNS_QUEUE = "turns"  # One job at a time in all, so that the ledger shows whose turn it was.
GROUPED_QUEUES = (ORDERED_QUEUE, CAPPED_QUEUE, TURNS_QUEUE)
RESIDENT_QUEUES = (SERIAL_QUEUE, LIMITED_QUEUE, *GROUPED_QUEUES, "first", "second")
ONE_SHOT_QUEUE = "scripts"
QUEUES = (*RESIDENT_QUEUES, ONE_SHOT_QUEUE)
WIDE_QUEUES = tuple(f"wide{number}" for number in range(300))  # One worker has them all.
PHP_QUEUE = "php"
ALL_QUEUES = (*QUEUES, *WIDE_QUEUES, PHP_QUEUE)
SERVER_OPTIONS = {"append_only": True, "steppable": True}
FLOW_KEYS = ("flows", "expiries", "batches")


class Setup:
    """A fault holds `lock` while it is at work on the servers, and leaves them all in service."""

    only_port: Optional[int] = None  # Set if clients need no other, so a relay can stand between.
    replicas = 0  # That must have a job before it counts as accepted.

    def __init__(self, deployment: Any) -> None:
        self.deployment = deployment
        self.url: str = deployment.url
        self.lock = threading.Lock()
        self.locate_queues()

    def close(self) -> None:
        self.deployment.close()

    def locate_queues(self) -> None:
        self.primaries = {queue: self._find_primary(queue) for queue in ALL_QUEUES}

    def push_raw(self, name: str, payloads: list[str]) -> bool:
        """Returns whether the jobs are accepted. If not, they may be queued all the same."""
        address = str(self.primaries[name].socket_path)
        try:
            with closing(redis.Redis(unix_socket_path=address)) as client:
                commands = client.pipeline(transaction=False)  # WAIT would not wait in one.
                self._queue(client, name).add_push(commands, *payloads).wait(self.replicas, 1000)
                return commands.execute()[-1] >= self.replicas
        except redis.RedisError:
            return False

    def has_jobs(self, name: str) -> bool:
        """Asks in one command, as a job may move between two."""
        queue = self._queue(self.primaries[name].client, name)
        return bool(queue.client.exists(queue.ready_key, queue.delayed_key, queue.reserved_key))

    def has_ready_jobs(self, name: str) -> bool:
        """Those that wait in their groups count too."""
        queue = self._queue(self.primaries[name].client, name)
        return queue.counts().ready + queue.client.zcount(queue.delayed_key, 2**52, "+inf") > 0

    def lasting_group_keys(self) -> list[str]:
        """Groups with no jobs may only remember their recent starts and holds, which expire."""
        return [
            key.decode() for server in set(self.primaries.values())
            for key in group_keys(server) if server.client.pttl(key) == -1
        ]

    def leftover_keys(self) -> list[str]:
        """A finished batch stays listed until it expires, but no unique key may be left."""
        leftovers = set(self.deployment.leftovers())
        for queue, primary in self.primaries.items():
            flows, *others = (f"queue-work:{{{queue}}}:{name}".encode() for name in FLOW_KEYS)
            leftovers -= {key for key in (flows, *others) if primary.client.ttl(key) > 0}
            leftovers |= {field for field, _ in primary.client.hscan_iter(flows, "u:*", 1000)}
        return [key.decode() for key in leftovers]

    def _find_primary(self, queue: str) -> RedisServer:
        raise NotImplementedError

    def _queue(self, client: redis.Redis, name: str) -> Queue:
        return Queue(client, name)


class Single(Setup):
    def __init__(self, folder: Path) -> None:
        short_log = ("--auto-aof-rewrite-min-size", "8mb")  # Keeps its restarts quick.
        super().__init__(RedisServer(folder, flags=short_log, **SERVER_OPTIONS))
        self.only_port = self.deployment.port

    def _find_primary(self, queue: str) -> RedisServer:
        return self.deployment


class WithPhp(Single):
    """A Laravel application has workers there too, which fork their handlers."""


class Replicated(Setup):
    """Each primary has a replica. A failover can lose the last writes, so producers wait for it."""

    replicas = 1

    def replica_of(self, primary: RedisServer) -> RedisServer:
        """Returns it once it could be promoted."""
        raise NotImplementedError

    def promote(self, replica: RedisServer) -> None:
        """Does so without asking its primary."""
        raise NotImplementedError

    def demote(self, former: RedisServer, primary: RedisServer) -> None:
        raise NotImplementedError


class Watched(Replicated):
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        super().__init__(Sentinels(folder, **SERVER_OPTIONS))

    def replica_of(self, primary: RedisServer) -> RedisServer:
        self.deployment.wait_until_ready()
        return self.deployment.replica()

    def promote(self, replica: RedisServer) -> None:
        self.deployment.fail_over()

    def demote(self, former: RedisServer, primary: RedisServer) -> None:
        """As the sentinels would, after some seconds."""
        former.follow(primary)

    def _find_primary(self, queue: str) -> RedisServer:
        return self.deployment.primary()


class Sharded(Replicated):
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self.voted_on: set[RedisServer] = set()  # A shard has one election in some node timeouts.
        super().__init__(Cluster(folder, replicated=True, **SERVER_OPTIONS))

    def locate_queues(self) -> None:
        self.deployment.wait_until_ready()
        super().locate_queues()

    def replica_of(self, primary: RedisServer) -> RedisServer:
        return self.deployment.replica(primary)

    def promote(self, replica: RedisServer) -> None:
        self.deployment.fail_over(replica, "TAKEOVER")

    def demote(self, former: RedisServer, primary: RedisServer) -> None:
        eventually(lambda: not former.is_primary())
        former.wait_for_copy(primary)
        self.deployment.wait_until_ready()

    def _find_primary(self, queue: str) -> RedisServer:
        return self.deployment.owner(queue)

    def _queue(self, client: redis.Redis, name: str) -> Queue:
        return Queue(client, f"{{{name}}}")


SETUPS = {"single": Single, "sentinel": Watched, "cluster": Sharded, "php": WithPhp}
