"""Our own programs."""
import time
from dataclasses import dataclass
from pathlib import Path

from ..bench import PROGRAMS, ROOT, Bench
from ..payloads import Shape
from ..processes import Command, run
from ..workload import reference
from .base import Setup, Stage
from .laravel import LaravelFormat, paced


@dataclass(frozen=True)
class QueueWork(LaravelFormat):
    name: str = "queue-work"
    handler: str = "c"  # or "node" or "one-shot"
    flags: tuple[str, ...] = ("--quiet",)
    dispatch_flags: tuple[str, ...] = ()
    limit_flags: tuple[str, ...] = ()
    limits_first: bool = False  # sets those before the fill, so workers sort the jobs into groups
    shape: Shape | None = None  # None: as dispatch writes jobs
    guessed_drain_rate: float = 120_000

    ours = True
    setups = (Setup(1, 100),)
    guessed_add_rate = 300_000

    def install(self, bench: Bench) -> None:
        run([ROOT / "deploy/build", bench.build])

    def version(self, bench: Bench) -> str:
        return run([bench.product("queue-work"), "--version"]).split()[-1]

    def program(self, bench: Bench, name: str) -> Path:
        return bench.product(name)

    def dispatch(self, stage: Stage, queue: str, *arguments: str) -> Command:
        delay = [f"--delay={stage.workload.delay_ms}ms"] if stage.workload.delay_ms else []
        return [self.program(stage.bench, "dispatch"), "--quiet", f"--queue={queue}", *delay,
                "noop", *self.dispatch_flags, *arguments]

    def limit(self, stage: Stage, *flags: str) -> None:
        run([self.program(stage.bench, "queue-ctl"), "limit", *flags,
             f"--queue={','.join(stage.workload.queue_names)}"], stage.environment)

    def fill(self, stage: Stage, jobs: int) -> float:
        if self.limit_flags and self.limits_first:
            self.limit(stage, *self.limit_flags)
        seconds = super().fill(stage, jobs)
        if self.limit_flags and not self.limits_first:
            self.limit(stage, *self.limit_flags)
        return seconds

    def add(self, stage: Stage, jobs: int) -> float:
        """Unlike a peer's time, this includes starting the process and reading the file."""
        if self.shape:
            return self.add_shaped(stage, jobs, self.shape)
        files = stage.data_files(jobs)
        start = time.monotonic()
        for queue, file in files.items():
            run(self.dispatch(stage, queue, "--lines"), stage.environment, file, file.parent)
        return time.monotonic() - start

    def trickle(self, stage: Stage, queue: str, jobs: int, gap_seconds: float) -> list[float]:
        """A job for now comes from a connected stock producer, a delayed one from dispatch."""
        if not stage.workload.delay_ms:
            return super().trickle(stage, queue, jobs, gap_seconds)
        commands = [self.dispatch(stage, queue, f"ref={reference(n)}") for n in range(jobs)]
        return paced(commands, lambda each: run(each, stage.environment, cwd=stage.bench.scratch),
                     gap_seconds)

    def worker_command(self, stage: Stage, concurrency: int) -> Command:
        handlers: dict[str, Command] = {
            "c": ["--resident", "--", stage.bench.tool("counting-handler")],
            "node": ["--resident", "--", "node", PROGRAMS / "counting-handler.js"],
            "one-shot": ["--", stage.bench.tool("counting-job")],
        }
        return [self.program(stage.bench, "queue-work"), "--tries=3",
                f"--concurrency={concurrency}", f"--queue={','.join(stage.workload.queue_names)}",
                *self.flags, *handlers[self.handler]]


QUEUE_WORK = QueueWork()
