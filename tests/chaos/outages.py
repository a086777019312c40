"""Faults that involve several parts of the stage: a host cut off, or trouble for everybody."""

import random
import signal
import time
from contextlib import ExitStack, contextmanager
from typing import Callable, Iterator

from .evidence import Effect, Fault
from .lingering import Lingering
from .recipes import Missed, fault
from .setups import GROUPED_QUEUES, QUEUES
from .stage import GROUP_FLAGS, LEASE, LONG_LEASE, NEWCOMER, Seat, Stage
from .workloads import LINGERING, LINGERING_WIDE

CUT = LEASE + 2.5  # Seconds: enough for others to take over a lease and start its job.
STEADY_CLOCK = 3.0  # Seconds after each step.
TIME_TO_START = 5.0  # Seconds. A job that has not started by then plays no part in its fault.


def any_stage(stage: Stage) -> list[Stage]:
    return [stage]


def relayed_stage(stage: Stage) -> list[Stage]:
    return [stage] if stage.producers.relay else []


@contextmanager
def holders(jobs: Lingering) -> Iterator[list[Seat]]:
    """The seats whose workers run those jobs, with their locks held."""
    seats: list[Seat] = []
    deadline = time.monotonic() + TIME_TO_START
    with ExitStack() as locks:
        while time.monotonic() < deadline and not set(found := jobs.holders()) <= set(seats):
            for seat in found:
                if seat and seat not in seats and seat.lock.acquire(blocking=False):
                    locks.callback(seat.lock.release)
                    seats.append(seat)
            time.sleep(0.05)
        if not seats:
            raise Missed
        yield seats


def isolate_host(
    stage: Stage, record: Fault, isolate: Callable[[Seat], None], rejoin: Callable[[Seat], None]
) -> None:
    """The host has the workers of some jobs that must run alone, and of one that need not.

    Duplicates of the unique ones are pushed all the while, and all may end before the host is back.
    """
    with Lingering(stage, LINGERING) as jobs, holders(jobs) as seats, ExitStack() as cuts:
        record.start = time.time()
        for seat in seats:
            cuts.enter_context(stage.recording(record.name, Effect.SILENCES_WORKER, seat.name))
            isolate(seat)
            cuts.callback(rejoin, seat)
        while time.time() < record.start + CUT:
            time.sleep(0.5)
            jobs.push_duplicates()
        jobs.end()
        time.sleep(0.3)


@fault(2, Effect.NONE, relayed_stage)
def cut_off_host(stage: Stage, chance: random.Random, record: Fault) -> None:
    isolate_host(
        stage, record, lambda seat: seat.relay.silence(), lambda seat: seat.relay.end_silence()
    )


@fault(1, Effect.NONE, any_stage)
def freeze_host(stage: Stage, chance: random.Random, record: Fault) -> None:
    """Only its workers stop. Their guards and handlers run on."""
    isolate_host(
        stage, record, lambda seat: seat.worker.signal(signal.SIGSTOP),
        lambda seat: seat.worker.signal(signal.SIGCONT),
    )


def keep_silent(stage: Stage, seconds: float) -> None:
    """It ends at the worst moment: all have just connected anew, and will wait in vain."""
    relays = [client.relay for client in stage.clients()]
    for relay in relays:
        relay.silence()
    time.sleep(seconds)
    for relay in relays:
        relay.drop()
    time.sleep(0.4)
    for relay in relays:
        relay.end_silence()


def visit(stage: Stage, seconds: float) -> None:
    """A new worker, which finds every lease expired and knows of no outage."""
    name, worker = stage.start_worker(*NEWCOMER)
    time.sleep(seconds)
    with stage.recording("kill-worker", Effect.KILLS_WORKER, name):
        assert worker.is_running(), worker.summary()
        worker.kill()


@fault(1, Effect.OUTAGE, relayed_stage)
def silence_balancer(stage: Stage, chance: random.Random, record: Fault) -> None:
    keep_silent(stage, chance.uniform(LEASE / 2, LEASE + 2))


@fault(0.5, Effect.NONE, relayed_stage)
def join_after_silence(stage: Stage, chance: random.Random, record: Fault) -> None:
    """One holder has a longer lease than the newcomer, and so a slower way back."""
    with Lingering(stage, [LINGERING_WIDE]) as jobs, holders(jobs):
        with stage.recording(record.name, Effect.OUTAGE):
            keep_silent(stage, LONG_LEASE)
        visit(stage, LONG_LEASE / 3 + 1)


@fault(1, Effect.NONE, any_stage)
def join_after_freeze(stage: Stage, chance: random.Random, record: Fault) -> None:
    with stage.setup.lock, stage.recording(record.name, Effect.OUTAGE):
        server = stage.setup.primaries[chance.choice(QUEUES)]
        server.freeze()
        time.sleep(LEASE + chance.uniform(0, 1))
        server.thaw()
    visit(stage, LEASE / 2 + 1)


@fault(1.5, Effect.STEPS_CLOCK, any_stage)
def step_clock(stage: Stage, chance: random.Random, record: Fault) -> None:
    """Ahead and back, or back and ahead. Mostly by enough to make every lease look expired."""
    kinds = [*LINGERING, LINGERING_WIDE]
    size = LONG_LEASE + chance.uniform(1, 4) if chance.random() < 0.8 else chance.uniform(1, LEASE)
    record.step = chance.choice((size, -size))
    with Lingering(stage, kinds) as jobs, holders(jobs), stage.setup.lock:
        server = stage.setup.primaries[chance.choice(kinds).queue]
        record.start = time.time()
        for seconds in (record.step, -record.step):
            server.step_clock(seconds)
            time.sleep(STEADY_CLOCK)


@fault(3, Effect.REGROUPS, any_stage)
def regroup(stage: Stage, chance: random.Random, record: Fault) -> None:
    """A queue loses its groups, or gets one for each job. No failover may undo the way back."""
    record.queue = chance.choice(GROUPED_QUEUES)
    with stage.setup.lock:
        record.start = time.time()
        stage.limit(record.queue, chance.choice(("--by=none", "--by=none", "--by=data.number")))
        time.sleep(chance.uniform(0, 0.3))
        stage.limit(record.queue, *GROUP_FLAGS[record.queue])
