"""The kinds of job that a trial runs, and the producers that push them.

A job's `steps` say how each of its attempts ends, and the last stands for all later ones: `done`,
`error`, `fail`, `hang` (until its timeout), `dither` (done or released, by the toss of a coin),
`balk` (the same with a hold), or `linger` (done once the fault that pushed it says so).
"""

import json
import math
import random
import re
import time
import uuid
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Callable, Iterator, NamedTuple, Optional

from support.process import Process
from support.waiting import TIMEOUT, eventually

from .evidence import Job
from .setups import (
    CAPPED_QUEUE, LIMITED_QUEUE, ONE_SHOT_QUEUE, ORDERED_QUEUE, PHP_QUEUE, RESIDENT_QUEUES,
    SERIAL_QUEUE, TURNS_QUEUE, WIDE_QUEUES,
)
from .stage import LEASE, Stage

*_, FIRST, SECOND = RESIDENT_QUEUES
JOB_ID = re.compile(r"^[0-9a-f-]{36}$", re.MULTILINE)
REFUSED, UNAVAILABLE, IN_DOUBT = 1, 69, 75
CALLBACKS = ("--then=on-then", "--catch=on-catch", "--finally=on-finally")


class Receipt(NamedTuple):
    """The ids of a push's first jobs, in order. Redis has certainly not got the rest."""

    accepted: list[str]
    in_doubt: list[str]


def receipt_of(process: Process) -> Receipt:
    status = process.popen.returncode
    assert status in (0, UNAVAILABLE, IN_DOUBT), process.summary()
    return Receipt(process.lines, JOB_ID.findall(process.stderr) if status == IN_DOUBT else [])


def push_singly(push: Callable[[dict], Receipt], jobs: list[dict]) -> Receipt:
    accepted: list[str] = []
    for data in jobs:
        receipt = push(data)
        accepted += receipt.accepted
        if not receipt.accepted:
            return Receipt(accepted, receipt.in_doubt)
    return Receipt(accepted, [])


@dataclass(frozen=True)
class Kind:
    """Jobs that `dispatch` pushes. A kind that is pushed in another way overrides `push`."""

    name: str
    share: float
    queue: str
    steps: str = "done"
    tries: int = 3
    seconds: tuple[float, float] = (0, 0.03)  # The least and the most that an attempt takes.
    flags: tuple[str, ...] = ()
    most: float = math.inf  # Jobs in a trial of any size.
    bunch: int = 1  # The fewest to push together, if there are that many.
    group_of: Optional[Callable[[int], object]] = None  # From a job's number.
    padding: int = 0  # Bytes added to the data.

    def data(self, number: int, chance: random.Random) -> dict:
        seconds = round(chance.uniform(*self.seconds), 3)
        group = {"group": self.group_of(number)} if self.group_of else {}
        padding = {"padding": "x" * self.padding} if self.padding else {}
        return {"number": number, "steps": self.steps, "seconds": seconds, **group, **padding}

    def push(self, stage: Stage, jobs: list[dict]) -> Receipt:
        """Pushes a job for each item, with that as its data."""
        return receipt_of(self.dispatch(stage, jobs, "--lines"))

    def dispatch(self, stage: Stage, jobs: list[dict], *flags: str) -> Process:
        return stage.dispatch(
            self.name, f"--queue={self.queue}", f"--tries={self.tries}", *self.flags, *flags,
            feed="".join(json.dumps(data) + "\n" for data in jobs).encode(),
        )


class Foreign(Kind):
    """Another producer's jobs. They have no `attempts`, so a worker must amend each reservation."""

    def push(self, stage: Stage, jobs: list[dict]) -> Receipt:
        ids = [str(uuid.uuid4()) for _ in jobs]
        payloads = [
            json.dumps({"uuid": job_id, "job": self.name, "maxTries": self.tries, "data": data})
            for job_id, data in zip(ids, jobs)
        ]
        return Receipt(ids, []) if stage.setup.push_raw(self.queue, payloads) else Receipt([], ids)


class Scattered(Foreign):
    """Each goes to another of the wide worker's queues."""

    def push(self, stage: Stage, jobs: list[dict]) -> Receipt:
        def push_one(data: dict) -> Receipt:
            queue = WIDE_QUEUES[data["number"] * 101 % len(WIDE_QUEUES)]
            return Foreign.push(replace(self, queue=queue), stage, [data])

        return push_singly(push_one, jobs)


class Batch(Kind):
    """Each push is a batch. Its jobs' ids are not printed, so BATCH/NUMBER stands in for each."""

    def push(self, stage: Stage, jobs: list[dict]) -> Receipt:
        process = self.dispatch(stage, jobs, "--lines", "--batch", *CALLBACKS)
        status = process.popen.returncode
        assert status in (0, REFUSED, UNAVAILABLE, IN_DOUBT), process.summary()
        stage.batches |= dict.fromkeys(process.lines, status == 0)
        ids = [f"{batch}/{data['number']}" for batch in process.lines for data in jobs]
        return Receipt(ids, []) if status == 0 else Receipt([], ids)


class Chain(Kind):
    def push(self, stage: Stage, jobs: list[dict]) -> Receipt:
        flags = ("--data=-", *CALLBACKS, "--then=on-then-too")
        return push_singly(lambda data: receipt_of(self.dispatch(stage, [data], *flags)), jobs)


class Unique(Kind):
    """Give it one length in `seconds`, so that its data never changes."""

    def push(self, stage: Stage, jobs: list[dict]) -> Receipt:
        return receipt_of(self.dispatch(stage, jobs, "--lines", "--unique"))


class Doubled(Unique):
    def push(self, stage: Stage, jobs: list[dict]) -> Receipt:
        super().push(stage, jobs)
        return super().push(stage, jobs)


def few_at_a_time(number: int) -> int:
    """Each group gets jobs from several pushes, and a long run has thousands of groups."""
    return number // 5000 * 2 + number % 2


def mostly_one(number: int) -> str:
    return "flood" if number % 20 < 14 else f"quiet {number % 3}"


# Such a job is known only once it has started, so none may run out of tries before that.
MANY = 50
CALLBACK = Kind("callback", 0, FIRST, tries=MANY)

KINDS = [
    Kind("plain", 0.50, FIRST),
    Kind("once", 0.30, SECOND, tries=1),
    Kind("delayed", 0.05, FIRST, flags=("--delay=300ms",)),
    Kind("flaky", 0.04, FIRST, "error done"),
    Kind("backing-off", 0.03, SECOND, "error error done", flags=("--backoff=50ms,200ms",)),
    Kind("dithering", 0.03, SECOND, "dither", tries=1),
    Kind("hopeless", 0.005, FIRST, "error", tries=2),
    Kind("refusing", 0.005, SECOND, "fail"),
    Kind("long", 0.0003, FIRST, seconds=(LEASE + 3, LEASE + 3.5)),
    Kind("bulky", 0.003, FIRST, "error done", most=500, padding=70_000),
    Kind("bulky-long", 0.0003, SECOND, seconds=(LEASE + 3, LEASE + 3.5), most=100, padding=70_000),
    Kind("hanging", 0.0001, SECOND, "hang done", flags=("--timeout=3",)),
    Foreign("foreign", 0.03, SECOND, tries=2),
    Scattered("scattered", 0.05, WIDE_QUEUES[0], tries=MANY, most=3000),
    Batch("batch", 0.03, FIRST, "error done", MANY),
    Batch("failing-batch", 0.003, SECOND, "fail", MANY),
    Chain("chain", 0.003, FIRST, tries=MANY, most=500),
    Chain("failing-chain", 0.001, SECOND, "fail", MANY, most=200),
    Doubled("unique", 0.01, SECOND, tries=MANY, seconds=(0.05, 0.05)),
    Kind("limited", 0.02, LIMITED_QUEUE, seconds=(0.02, 0.1), most=600),
    Kind("ordered", 0.01, ORDERED_QUEUE, tries=MANY, group_of=few_at_a_time),
    Foreign("ordered-foreign", 0.01, ORDERED_QUEUE, "dither", MANY, group_of=few_at_a_time),
    Kind(
        "ordered-flaky", 0.004, ORDERED_QUEUE, "error done", MANY, flags=("--backoff=50ms",),
        group_of=few_at_a_time,
    ),
    Kind("ordered-hopeless", 0.002, ORDERED_QUEUE, "error", tries=2, group_of=few_at_a_time),
    Foreign("capped", 0.01, CAPPED_QUEUE, bunch=30, group_of=few_at_a_time),
    Kind("holding", 0.003, CAPPED_QUEUE, "balk", group_of=few_at_a_time),
    Kind(
        "taking-turns", 0.02, TURNS_QUEUE, tries=1, seconds=(0, 0), most=10_000, bunch=40,
        group_of=mostly_one,
    ),
    Kind("script", 0.004, ONE_SHOT_QUEUE, tries=1, seconds=(0, 0.2)),
    Kind("flaky-script", 0.002, ONE_SHOT_QUEUE, "error done", seconds=(0, 0.2)),
    Kind("hanging-script", 0.0001, ONE_SHOT_QUEUE, "hang done", flags=("--timeout=3",)),
]

# None may fail, as the checks do not read the application's failed store.
PHP_JOB = r"App\Jobs\Chaotic@handle"
PHP_KINDS = [
    Kind(PHP_JOB, 0.25, PHP_QUEUE, tries=MANY, seconds=(0, 0.3), most=50_000),
    Kind(PHP_JOB, 0.03, PHP_QUEUE, "error done", MANY, most=5000),
    Kind(PHP_JOB, 0.003, PHP_QUEUE, "hang done", MANY, flags=("--timeout=3",), most=200),
]

# These have no share, as faults push them.
LINGERING = [
    Unique("lingering-unique", 0, SECOND, "linger", 1, (0, 0)),
    Unique("lingering-unique-script", 0, ONE_SHOT_QUEUE, "linger", MANY, (0, 0)),
    Kind("lingering-serial", 0, SERIAL_QUEUE, "linger", MANY),
    Kind("lingering-script", 0, ONE_SHOT_QUEUE, "linger", 1),
]
LINGERING_WIDE = Kind("lingering-wide", 0, WIDE_QUEUES[0], "linger", 1)


class Order(NamedTuple):
    """Jobs for a producer to get accepted."""

    kind: Kind
    numbers: range


def deal_orders(kinds: list[Kind], jobs: int, waves: int, chance: random.Random) -> Iterator[Order]:
    """Each kind has its share of the jobs, one at least, and spreads it over the waves."""
    counts = [math.ceil(min(kind.share * jobs, kind.most)) for kind in kinds]
    counts[0] = max(0, counts[0] + jobs - sum(counts))
    first = 0

    def dealt_before(wave: int, kind: Kind, count: int) -> int:
        pushes = max(1, count // kind.bunch)
        return count * math.ceil(pushes * wave / waves) // pushes

    for wave in range(waves):
        for kind, count in chance.sample(list(zip(kinds, counts)), len(kinds)):
            if size := dealt_before(wave + 1, kind, count) - dealt_before(wave, kind, count):
                yield Order(kind, range(first, first + size))
                first += size


def produce(stage: Stage, order: Order) -> None:
    """Pushes until every number is accepted. One that was in doubt is sent again, as a new job."""
    kind, numbers = order
    chance = random.Random(numbers.start)

    def is_all_accepted() -> bool:
        nonlocal numbers
        stage.check_not_called_off()
        with stage.push_locks.get(kind.queue, nullcontext()):  # So that their order is known.
            sent = time.time()
            accepted, in_doubt = kind.push(stage, [kind.data(n, chance) for n in numbers])
            confirmed = time.time()
        for index, job_id in enumerate(accepted + in_doubt):
            # A duplicate gets the id of the unique job that is there, which was sent earlier.
            first_sent = stage.jobs[job_id].sent if job_id in stage.jobs else sent
            stage.jobs[job_id] = Job(
                kind, numbers[index], index < len(accepted), first_sent, confirmed
            )
        numbers = numbers[len(accepted):]
        if numbers:
            time.sleep(0.1)
        return not numbers

    eventually(is_all_accepted, 2 * TIMEOUT)
