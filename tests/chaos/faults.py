"""What goes wrong. A fault strikes one target, lasts a while, and leaves that in service again."""

import os
import random
import signal
import time
from contextlib import contextmanager, suppress
from typing import Callable, Iterator

from support import procfs
from support.server import RedisServer
from support.waiting import TIMEOUT, eventually

from .evidence import NOT_SETTLED, Effect, Fault
from .recipes import Missed, fault
from .setups import QUEUES, Replicated, Setup, Sharded, Single, Watched
from .stage import LEASE, Client, Seat, Stage


def workers(stage: Stage) -> list[Seat]:
    return stage.seats


def relayed(stage: Stage) -> list[Client]:
    return [client for client in stage.clients() if client.relay]


def relayed_workers(stage: Stage) -> list[Seat]:
    return [seat for seat in stage.seats if seat.relay]


def servers(kind: type) -> Callable[[Stage], list]:
    return lambda stage: [stage.setup] if isinstance(stage.setup, kind) else []


def short_or_long(chance: random.Random) -> float:
    """Mostly too short to risk a lease. Else long enough for others to reclaim it."""
    return chance.uniform(0.05, 0.5) if chance.random() < 0.85 else LEASE + chance.uniform(0, 2)


def is_asked_at_start(pid: int) -> bool:
    """Whether it is a PHP that a new worker waits for. Without its answer, the worker exits."""
    words = set(procfs.read(pid, "cmdline").split(b"\0"))
    return bool(words & {b"locate", b"last-restart", b"horizon-plan"})


@contextmanager
def descendant(seat: Seat, depth: int, chance: random.Random) -> Iterator[tuple[int, Callable]]:
    """The pid of a guard (1) or handler (2), and a way to signal it and no heir to its pid."""
    family = [(0, seat.worker.pid)]
    for _ in range(chance.choice(seat.guard_depths) + depth - 1):
        family = [(pid, child) for _, pid in family for child in procfs.children(pid)]
    if not family:
        raise Missed
    parent, pid = chance.choice(family)
    try:
        handle = os.pidfd_open(pid)
    except ProcessLookupError:
        raise Missed from None

    def send(number: int) -> None:
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(handle, number)

    with open(handle, "rb", buffering=0):
        if pid not in procfs.children(parent) or is_asked_at_start(pid):
            raise Missed
        yield pid, send


def kill_descendant(seat: Seat, depth: int, chance: random.Random, record: Fault) -> None:
    with descendant(seat, depth, chance) as (record.pid, send):
        send(signal.SIGKILL)
        eventually(lambda: procfs.all_gone(record.pid))


def freeze(send: Callable[[int], None], seconds: float) -> None:
    send(signal.SIGSTOP)
    time.sleep(seconds)
    send(signal.SIGCONT)


def replace_worker(seat: Seat, record: Fault, *signals: int) -> None:
    """A worker that has only just started may not have caught the signals yet."""
    for number in signals:
        seat.worker.signal(number)
    status = record.status = seat.worker.popen.wait(TIMEOUT)
    assert status in (0, NOT_SETTLED) or -status in signals, seat.worker.summary()
    seat.fill()


@fault(8, Effect.KILLS_WORKER, workers)
def kill_worker(seat: Seat, chance: random.Random, record: Fault) -> None:
    replace_worker(seat, record, signal.SIGKILL)


@fault(2, Effect.STOPS_WORKER, workers)
def stop_worker(seat: Seat, chance: random.Random, record: Fault) -> None:
    replace_worker(seat, record, signal.SIGTERM)


@fault(4, Effect.FORCES_STOP, workers)
def force_stop(seat: Seat, chance: random.Random, record: Fault) -> None:
    replace_worker(seat, record, signal.SIGTERM, signal.SIGINT)


@fault(8, Effect.KILLS_PROCESS, workers)
def kill_guard(seat: Seat, chance: random.Random, record: Fault) -> None:
    kill_descendant(seat, 1, chance, record)


@fault(8, Effect.KILLS_PROCESS, workers)
def kill_handler(seat: Seat, chance: random.Random, record: Fault) -> None:
    kill_descendant(seat, 2, chance, record)


@fault(8, Effect.SILENCES_WORKER, workers)
def freeze_worker(seat: Seat, chance: random.Random, record: Fault) -> None:
    freeze(seat.worker.signal, short_or_long(chance))


@fault(3, Effect.FREEZES_PROCESS, workers)
def freeze_guard(seat: Seat, chance: random.Random, record: Fault) -> None:
    with descendant(seat, 1, chance) as (_, send):
        freeze(send, short_or_long(chance))


@fault(4, Effect.FREEZES_PROCESS, workers)
def freeze_handler(seat: Seat, chance: random.Random, record: Fault) -> None:
    with descendant(seat, 2, chance) as (_, send):
        freeze(send, short_or_long(chance))


@fault(8, Effect.SILENCES_WORKER, relayed)
def cut_connections(client: Client, chance: random.Random, record: Fault) -> None:
    client.relay.drop()


@fault(4, Effect.SILENCES_WORKER, relayed_workers)
def refuse_connections(seat: Seat, chance: random.Random, record: Fault) -> None:
    seat.relay.refuse()
    time.sleep(short_or_long(chance))
    seat.relay.end_refusal()


@fault(4, Effect.SILENCES_WORKER, relayed_workers)
def swallow_connections(seat: Seat, chance: random.Random, record: Fault) -> None:
    """It lasts until the worker has given up waiting, which takes a third of a lease."""
    seat.relay.swallow()
    time.sleep(seat.lease / 3)


@fault(4, Effect.NONE, relayed)
def add_latency(client: Client, chance: random.Random, record: Fault) -> None:
    usual = client.relay.latency
    client.relay.latency += chance.uniform(0.01, 0.15)
    time.sleep(chance.uniform(0.5, 2))
    client.relay.latency = usual


@fault(20, Effect.SILENCES_WORKER, relayed)
def lose_reply(client: Client, chance: random.Random, record: Fault) -> None:
    """Redis runs a request, and the connection ends in place of the reply."""
    relay, before = client.relay, client.relay.lost_replies
    lose, mark = chance.choice([
        (relay.lose_reply_to, "EVALSHA"),
        (relay.lose_reply_to, "\r\nZREM\r\n"),
        (relay.lose_reply_to, "\r\nretry\r\n"),
        (relay.lose_reply_to, "\r\namend\r\n"),
        (relay.lose_reply_with, '"lease":'),
    ] if isinstance(client, Seat) else [(relay.lose_reply_to, "EVALSHA")])
    lose(mark)
    for _ in range(50):
        record.start = time.time()
        time.sleep(0.01)
        if relay.lost_replies > before:
            return
    relay.lose_no_reply()
    if relay.lost_replies == before:
        raise Missed


@fault(3, Effect.OUTAGE, servers(Single))
def restart_redis(setup: Setup, chance: random.Random, record: Fault) -> None:
    setup.deployment.stop()
    time.sleep(short_or_long(chance))
    setup.deployment.start()


@fault(2, Effect.OUTAGE, servers(Setup))
def freeze_redis(setup: Setup, chance: random.Random, record: Fault) -> None:
    """What its clients gave up on meanwhile still runs afterwards."""
    server = setup.primaries[chance.choice(QUEUES)]
    server.freeze()
    time.sleep(short_or_long(chance))
    server.thaw()


@fault(2, Effect.OUTAGE, servers(Setup))
def drop_clients(setup: Setup, chance: random.Random, record: Fault) -> None:
    setup.primaries[chance.choice(QUEUES)].drop_clients()


@fault(2, Effect.NONE, servers(Setup))
def flush_scripts(setup: Setup, chance: random.Random, record: Fault) -> None:
    setup.primaries[chance.choice(QUEUES)].client.script_flush()


@fault(2, Effect.NONE, servers(Setup))
def fill_redis(setup: Setup, chance: random.Random, record: Fault) -> None:
    """It refuses whatever would take more memory, however much the workers free."""
    client = setup.primaries[chance.choice(QUEUES)].client
    client.config_set("maxmemory", 1)
    time.sleep(max(1, short_or_long(chance)))
    client.config_set("maxmemory", 0)


@contextmanager
def failover(
    setup: Replicated, chance: random.Random, record: Fault
) -> Iterator[tuple[RedisServer, RedisServer]]:
    """A primary and the replica to replace it. Only what is written from now on is at risk."""
    primary = setup.primaries[chance.choice(QUEUES)]
    replica = setup.replica_of(primary)
    record.start = time.time()
    replica.wait_for_copy(primary)
    yield primary, replica
    setup.demote(primary, replica)


@fault(2, Effect.REWIND, servers(Replicated))
def kill_primary(setup: Replicated, chance: random.Random, record: Fault) -> None:
    """Its replica has been cut off for a moment, so writes that it confirmed are really lost."""
    with failover(setup, chance, record) as (primary, replica):
        replica.freeze()
        primary.client.client_kill_filter(_type="slave")
        time.sleep(chance.uniform(0, 0.3))
        primary.stop()
        replica.thaw()
        setup.promote(replica)
        setup.locate_queues()
        primary.start()


@fault(1, Effect.REWIND, servers(Watched))
def depose_primary(setup: Watched, chance: random.Random, record: Fault) -> None:
    """The former primary goes on taking writes, which are lost."""
    with failover(setup, chance, record) as (_, replica):
        setup.promote(replica)
        setup.locate_queues()


@fault(1, Effect.OUTAGE, servers(Sharded))
def hand_over(setup: Sharded, chance: random.Random, record: Fault) -> None:
    """A planned failover, which loses no write and so excuses nothing."""
    with failover(setup, chance, record) as (primary, replica):
        if primary in setup.voted_on:
            raise Missed
        setup.voted_on |= {primary, replica}
        setup.deployment.fail_over(replica)
        setup.locate_queues()


@fault(3, Effect.OUTAGE, servers(Sharded))
def reshard(setup: Sharded, chance: random.Random, record: Fault) -> None:
    """A queue's keys lie on two shards for a while."""
    cluster, queue = setup.deployment, chance.choice(QUEUES)
    others = [node for node in cluster.primaries() if node is not setup.primaries[queue]]
    move = cluster.begin_move(queue, chance.choice(others))
    move.carry(chance.randint(1, 10))
    time.sleep(short_or_long(chance))
    move.finish()
    setup.locate_queues()
