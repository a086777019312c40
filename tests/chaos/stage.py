"""What a trial's faults strike: Redis, the workers, and the producers' way to Redis."""

import itertools
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, Iterator, Optional

from support.laravel import LaravelApp
from support.paths import BIN
from support.process import Process
from support.relay import Relay
from support.runner import Runner
from support.waiting import TIMEOUT

from .evidence import Effect, Fault, Job
from .setups import (
    ALL_QUEUES, CAPPED_QUEUE, GROUPED_QUEUES, LIMITED_QUEUE, ONE_SHOT_QUEUE, ORDERED_QUEUE,
    PHP_QUEUE, RESIDENT_QUEUES, SERIAL_QUEUE, TURNS_QUEUE, WIDE_QUEUES, Setup, WithPhp,
)

HERE = Path(__file__).parent
LEASE, LONG_LEASE = 4.0, 9.0  # Seconds.
MOST_STARTS_A_SECOND = 30  # On the limited queue.
MOST_RUNNING = {LIMITED_QUEUE: 4, SERIAL_QUEUE: 1, TURNS_QUEUE: 1}
GROUP_STARTS_A_SECOND = 6  # On the capped queue.
GROUP_RUNNING = {ORDERED_QUEUE: 1, CAPPED_QUEUE: 2}
GROUP_FLAGS = {
    ORDERED_QUEUE: ("--by=data.group", "--ordered"),
    CAPPED_QUEUE: (
        "--by=data.group", f"--group-concurrency={GROUP_RUNNING[CAPPED_QUEUE]}",
        f"--group-rate={GROUP_STARTS_A_SECOND}/1s",
    ),
    TURNS_QUEUE: ("--by=data.group",),
    PHP_QUEUE: ("--by=data.number",),  # A group for each job.
}


def resident(queues: tuple[str, ...], slots_each: int, *flags: str) -> tuple:
    return (
        f"--queue={','.join(queues)}", "--concurrency=48", *flags,
        "--resident", "--", sys.executable, "-IS", HERE / "resident.py", str(slots_each),
    )


WORKERS = [
    *2 * [resident(RESIDENT_QUEUES, 24)],
    *2 * [resident(RESIDENT_QUEUES, 48, "--weights=" + ",".join("1" * len(RESIDENT_QUEUES)))],
    *3 * [(f"--queue={ONE_SHOT_QUEUE}", "--concurrency=4", "--", HERE / "one-shot")],
]
PHP_WORKERS = [*3 * [("--concurrency=8",)], *2 * [("--concurrency=2", "--isolate")]]
WIDE_WORKER = resident(WIDE_QUEUES, 48)
WIDE_LATENCY = 0.005  # Seconds from that worker to Redis.
NEWCOMER = resident((WIDE_QUEUES[0], *RESIDENT_QUEUES), 48)


class Client:
    """Something with its own way to Redis. A fault holds `lock` while it is at work here."""

    def __init__(self, url: str, relay: Optional[Relay]) -> None:
        self.relay = relay
        self.url = relay.url if relay else url
        self.lock = threading.Lock()
        self.name = "producers"


class Seat(Client):
    """The place of one worker, and of those that replace it. `name` is the present one's."""

    guard_depths = (1,)  # How far below the worker its guards may be.

    def __init__(self, stage: "Stage", arguments: tuple, lease: float = LEASE) -> None:
        super().__init__(stage.setup.url, stage.new_relay())
        self.lease = lease
        self._stage = stage
        self._arguments = arguments
        self.fill()

    def fill(self) -> None:
        self.name, self.worker = self._stage.start_worker(
            f"--redis={self.url}", *self._arguments, lease=self.lease
        )


class PhpSeat(Seat):
    """The booted PHP and its guard stand between the worker and the handlers' guards."""

    guard_depths = (1, 3, 3)


class Stage:
    """A fault that involves several of its parts holds `lock`, and may wait for theirs."""

    def __init__(self, folder: Path, setup: Setup, worker_program: Path) -> None:
        self.setup = setup
        self.lock = threading.Lock()
        self.ledger = folder / "ledger"
        self.ledger.touch()
        self.sightings = folder / "ledger-flows"
        self.sightings.touch()
        self.workers: dict[str, Process] = {}  # All that there have been, by name.
        self.jobs: dict[str, Job] = {}  # By id.
        self.spare_numbers = itertools.count(10**9)  # For jobs beyond those that were planned.
        self.faults: list[Fault] = []  # Those that are over.
        self.batches: dict[str, bool] = {}  # By id: whether `dispatch` said that all went well.
        self.push_locks = {queue: threading.Lock() for queue in GROUPED_QUEUES}
        self.is_called_off = False
        self._worker_program = worker_program
        self._worker_numbers = itertools.count(1)
        self._start_lock = threading.Lock()
        self._stack = ExitStack()

        (folder / "output").mkdir()
        environment = {"REDIS_URL": setup.url, "LEDGER": str(self.ledger)}
        self.runner = Runner(folder, folder / "output", environment)
        self.limit(LIMITED_QUEUE, f"--rate={MOST_STARTS_A_SECOND}/1s")
        for queue, most in MOST_RUNNING.items():
            self.limit(queue, f"--concurrency={most}")
        for queue, flags in GROUP_FLAGS.items():
            self.limit(queue, *flags)
        self.producers = Client(setup.url, self.new_relay())
        self.seats = [Seat(self, arguments) for arguments in WORKERS]
        self.seats.append(wide := Seat(self, WIDE_WORKER, LONG_LEASE))
        if wide.relay:
            wide.relay.latency = WIDE_LATENCY
        if isinstance(setup, WithPhp):
            application = LaravelApp(self.runner, setup.deployment)
            application.configure(REDIS_PREFIX="")
            common = (f"--laravel={application.folder}", f"--queue={PHP_QUEUE}")
            self.seats += [PhpSeat(self, common + flags) for flags in PHP_WORKERS]

    def close(self) -> None:
        with self._stack:
            self.runner.close()

    @contextmanager
    def threads(self, count: int) -> Iterator[ThreadPoolExecutor]:
        """An exception, such as Ctrl-C's, calls off what they have yet to do."""
        with ThreadPoolExecutor(count) as pool:
            try:
                yield pool
            except BaseException:
                self.is_called_off = True
                raise

    @contextmanager
    def recording(
        self, name: str, effect: Effect, worker: str = "", is_part: bool = True
    ) -> Iterator[Fault]:
        """The fault lasts as long as the block. If that raises, there was none."""
        record = Fault(name, effect, time.time(), 0, worker, is_part=is_part)
        yield record
        record.end = time.time()
        self.faults.append(record)
        with (self.runner.folder / "faults").open("a") as journal:
            print(record, file=journal)

    def clients(self) -> list[Client]:
        return [*self.seats, self.producers]

    def check_not_called_off(self) -> None:
        assert not self.is_called_off, "the trial is called off"

    def new_relay(self) -> Optional[Relay]:
        port = self.setup.only_port
        return self._stack.enter_context(closing(Relay(port))) if port else None

    def start_worker(self, *arguments: Any, lease: float = LEASE) -> tuple[str, Process]:
        name = f"worker{next(self._worker_numbers)}"
        self.workers[name] = self._start(
            self._worker_program, "--quiet", f"--lease={lease}", *arguments,
            env={"CHAOS_WORKER": name},
        )
        return name, self.workers[name]

    def dispatch(self, *arguments: str, feed: bytes) -> Process:
        """Runs it to its end, whatever that is."""
        replicas = [f"--replicas={self.setup.replicas}"] if self.setup.replicas else []
        process = self._start(
            BIN / "dispatch", f"--redis={self.producers.url}", *replicas, *arguments,
            stdin=subprocess.PIPE,
        )
        process.popen.communicate(feed, 2 * TIMEOUT)
        return process

    def ctl(self, *arguments: str) -> Process:
        queues = f"--queue={','.join(ALL_QUEUES)}"
        return self._start(BIN / "queue-ctl", *arguments, queues).finish()

    def lift_limits(self) -> None:
        queues = ",".join(MOST_RUNNING | GROUP_FLAGS)
        self.limit(queues, "--rate=none", "--concurrency=none", "--by=none")

    def limit(self, queue: str, *flags: str) -> None:
        self._start(BIN / "queue-ctl", "limit", f"--queue={queue}", *flags).finish()

    def _start(self, *command: Any, **options: Any) -> Process:
        self.check_not_called_off()
        with self._start_lock:
            return self.runner.start(*command, **options)
