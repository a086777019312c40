"""A private Redis Cluster."""

import re
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path
from typing import Any, Optional

from redis.crc import key_slot

from .certificates import Identity
from .queues import Queue
from .server import RedisServer, make_url
from .waiting import eventually

SLOTS = 16384


def ask(node: RedisServer, *words: object) -> Any:
    return node.client.execute_command("CLUSTER", *words)


def id_of(node: RedisServer) -> str:
    return ask(node, "MYID").decode()


def epochs(node: RedisServer) -> dict[bytes, bytes]:
    """The epoch of each primary, in the node's view."""
    rows = (line.split() for line in ask(node, "NODES").splitlines())
    return {row[0]: row[6] for row in rows if b"master" in row[2]}


def politics(node: RedisServer) -> tuple:
    """What a vote depends on: the present epoch, each primary's, and whose replica is which."""
    rows = (line.split() for line in ask(node, "NODES").splitlines())
    epoch = re.search(rb"cluster_current_epoch:(\d+)", ask(node, "INFO"))[1]
    return epoch, epochs(node), {row[0]: row[3] for row in rows}


def slot_of(queue: str) -> int:
    return key_slot(queue.encode())


class Cluster:
    """`nodes` has the first primaries, then a replica of each if asked for.

    Other options are RedisServer's. A shard that is down leaves the others in service.
    No node is taken for dead, however busy the machine, before `notice_failures`.
    """

    def __init__(
        self, folder: Path, shards: int = 3, replicated: bool = False,
        password: Optional[str] = None, tls: Optional[Identity] = None, **options: Any,
    ) -> None:
        flags = [
            "--cluster-enabled", "yes", "--cluster-node-timeout", "60000",
            "--cluster-require-full-coverage", "no", "--cluster-replica-validity-factor", "0",
            "--cluster-allow-replica-migration", "no", "--repl-ping-replica-period", "1",
        ]
        with ExitStack() as stack:
            self.nodes = [
                stack.enter_context(closing(RedisServer(
                    folder / str(index), password=password, tls=tls, flags=flags, **options
                )))
                for index in range(shards * (1 + replicated))
            ]
            for node in self.nodes:
                node.client.tags_queues = True
            self._form(shards)
            self._stack = stack.pop_all()
        self.url = make_url(",".join(node.address for node in self.nodes), password, tls)

    def close(self) -> None:
        self._stack.close()

    def primaries(self) -> list[RedisServer]:
        return [node for node in self.nodes if node.is_up() and node.is_primary()]

    def owner(self, queue: str) -> RedisServer:
        """The node that has the queue, in the view of the first node that is up."""
        up_node = next(node for node in self.nodes if node.is_up())
        [name] = [row[2][2] for row in ask(up_node, "SLOTS") if row[0] <= slot_of(queue) <= row[1]]
        return self._by_id[name]

    def replica(self, primary: RedisServer) -> RedisServer:
        return eventually(lambda: [
            node for node in self.nodes
            if node.is_up() and node.client.info("replication").get("master_port") == primary.port
        ])[0]

    def queue(self, name: str = "default", prefix: str = "") -> Queue:
        """The queue on the node that has it now."""
        return Queue(self.owner(name).client, name, prefix)

    def name_on(self, node: RedisServer, stem: str = "q") -> str:
        """A name for a queue that the node has."""
        return next(name for n in count() if self.owner(name := f"{stem}{n}") is node)

    def leftovers(self) -> list[bytes]:
        return [key for node in self.primaries() for key in node.leftovers()]

    def wait_until_ready(self) -> None:
        """Waits until the nodes that are up all serve, and agree on who has which slots."""
        def view(node: RedisServer) -> tuple:
            return tuple(sorted((row[0], row[1], row[2][2]) for row in ask(node, "SLOTS")))

        nodes = [node for node in self.nodes if node.is_up()]
        eventually(lambda: all(b"cluster_state:ok" in ask(node, "INFO") for node in nodes))
        eventually(lambda: len(set(map(view, nodes))) == 1)

    def notice_failures(self) -> None:
        """From now on, a node that is silent for a second is taken for dead."""
        for node in filter(RedisServer.is_up, self.nodes):
            node.client.config_set("cluster-node-timeout", 1000)

    def fail_over(self, replica: RedisServer, *how: str) -> None:
        """Promotes the replica. Without FORCE or TAKEOVER, no write is lost."""
        if "TAKEOVER" not in how:
            # A voter whose news is old denies its vote, and the next election is minutes away.
            voters = self.primaries()
            eventually(lambda: all(politics(node) == politics(replica) for node in voters))
        ask(replica, "FAILOVER", *how)
        eventually(replica.is_primary)

    def begin_move(self, queue: str, target: RedisServer) -> "Move":
        return Move(self, queue, target)

    def move(self, queue: str, target: RedisServer) -> None:
        """Moves the queue's slot, as `redis-cli --cluster reshard` does."""
        self.begin_move(queue, target).finish()

    def _form(self, shards: int) -> None:
        primaries, replicas = self.nodes[:shards], self.nodes[shards:]
        for index, node in enumerate(primaries):
            ask(node, "ADDSLOTS", *range(index * SLOTS // shards, (index + 1) * SLOTS // shards))
        for index, node in enumerate(self.nodes):
            ask(node, "SET-CONFIG-EPOCH", index + 1)
        for index, node in enumerate(self.nodes):
            for other in self.nodes[:index]:
                ask(node, "MEET", "127.0.0.1", other.port)
        ids = self._by_id = {id_of(node).encode(): node for node in self.nodes}
        eventually(lambda: all(each in ask(node, "NODES") for node in self.nodes for each in ids))
        for primary, replica in zip(primaries, replicas):
            ask(replica, "REPLICATE", id_of(primary))
        for primary, replica in zip(primaries, replicas):
            replica.wait_for_copy(primary)
        eventually(lambda: all(
            ask(node, "NODES").count(b"slave ") == len(replicas) for node in self.nodes
        ))
        self.wait_until_ready()


class Move:
    """A slot on its way to another node, of a cluster without a password."""

    def __init__(self, cluster: Cluster, queue: str, target: RedisServer) -> None:
        self._cluster = cluster
        self._slot = slot_of(queue)
        self._source = cluster.owner(queue)
        self._target = target
        # Or the source's claim to the slot could outrank the target's.
        source = id_of(self._source).encode()
        eventually(lambda: epochs(target).get(source) == epochs(self._source).get(source))
        ask(target, "SETSLOT", self._slot, "IMPORTING", id_of(self._source))
        ask(self._source, "SETSLOT", self._slot, "MIGRATING", id_of(target))

    def carry(self, most: int = 100) -> int:
        """Moves some keys, and returns how many."""
        keys = ask(self._source, "GETKEYSINSLOT", self._slot, most)
        if keys:
            self._source.client.execute_command(
                "MIGRATE", "127.0.0.1", self._target.port, "", 0, 30000, "REPLACE", "KEYS", *keys
            )
        return len(keys)

    def finish(self) -> None:
        while self.carry():
            pass
        others = [node for node in self._cluster.primaries() if node is not self._target]
        for node in (self._target, *others):
            ask(node, "SETSLOT", self._slot, "NODE", id_of(self._target))
