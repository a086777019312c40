"""What a measurement needs to know of a queue system."""
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

from ..bench import Bench, Server
from ..ledger import Ledger
from ..processes import BenchError, Command, Fleet, running
from ..workload import Workload


class Setup(NamedTuple):
    processes: int
    concurrency: int  # in each

    def __str__(self) -> str:
        plural = "es" * (self.processes > 1)
        return f"{self.processes} process{plural} of concurrency {self.concurrency}"


@dataclass(frozen=True)
class Stage:
    """Where one measurement takes place, and with what jobs."""
    bench: Bench
    server: Server
    workload: Workload

    @property
    def environment(self) -> dict[str, str]:
        return {"REDIS_URL": self.server.url} | self.workload.environment

    def data_files(self, jobs: int) -> dict[str, Path]:
        return {queue: self.workload.write_data(self.bench.scratch / f"{queue}.jsonl", numbers)
                for queue, numbers in self.workload.deal(jobs).items()}

    def new_ledger(self, name: str = "starts") -> Ledger:
        return Ledger(self.bench.scratch / name)


class System(ABC):
    name: str
    ours = False
    setups: ClassVar[tuple[Setup, ...]]  # those among which the fastest is looked for
    tuning_workload: ClassVar[Workload] = Workload()  # with which it is
    # Jobs a second, roughly. They only size a first round.
    guessed_drain_rate: float
    guessed_add_rate: float

    def install(self, bench: Bench) -> None:
        """Gets what Debian's packages and the build do not supply. Quick when all is there."""

    @abstractmethod
    def version(self, bench: Bench) -> str:
        ...

    @abstractmethod
    def keys(self, queue: str) -> list[str]:
        """Those that exist only while they hold unfinished jobs, the ready list first."""

    @abstractmethod
    def add(self, stage: Stage, jobs: int) -> float:
        """Queues the jobs in bulk, and returns the seconds that it took."""

    @abstractmethod
    def worker_command(self, stage: Stage, concurrency: int) -> Command:
        """A worker that keeps the ledger, and ends on SIGTERM."""

    def trickle(self, stage: Stage, queue: str, jobs: int, gap_seconds: float) -> list[float]:
        """Queues the jobs one by one, and returns the moment just before each push."""
        raise NotImplementedError

    def worker_environment(self, stage: Stage) -> dict[str, str]:
        return stage.environment | {"REDIS_URL": stage.server.worker_url}

    def fill(self, stage: Stage, jobs: int) -> float:
        """add(), checked."""
        seconds = self.add(stage, jobs)
        self.expect_ready(stage, 0 if stage.workload.delay_ms else jobs)
        return seconds

    def expect_ready(self, stage: Stage, jobs: int) -> None:
        lists = [self.keys(queue)[0] for queue in stage.workload.queue_names]
        ready = sum(map(stage.server.client.llen, lists))
        if ready != jobs:
            raise BenchError(f"{ready:,} jobs are ready instead of {jobs:,}")

    @contextmanager
    def working(self, stage: Stage, setup: Setup, ledger: Ledger) -> Iterator[Fleet]:
        command = self.worker_command(stage, setup.concurrency)
        environment = self.worker_environment(stage) | ledger.environment
        with running(command, stage.bench.scratch, environment, setup.processes) as fleet:
            yield fleet

    def wait_until_drained(self, stage: Stage, fleet: Fleet) -> None:
        keys = [key for queue in stage.workload.queue_names for key in self.keys(queue)]
        # A cluster takes one EXISTS per slot, and any() stops at the first key that is there.
        fleet.wait_until(lambda: not any(map(stage.server.client.exists, reversed(keys))),
                         "the queues to empty")


def operands(files: dict[str, Path]) -> list[str]:
    """QUEUE FILE QUEUE FILE…, as the peers' producers take them."""
    return [str(word) for pair in files.items() for word in pair]
