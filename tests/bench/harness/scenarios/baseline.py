"""What a change costs plain jobs: two builds take turns at a drain, a bulk add and a single add.

BENCH_BASELINE  the build to compare with: a commit, or a folder of built programs
BENCH_SUBJECT   the build to judge, named in the same way (default: this tree)
"""
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from ..bench import ROOT, Bench
from ..commands import single_push
from ..latency import MEDIAN
from ..processes import Command, run
from ..registry import RATE, Entrant, Metric, Ratio, Row, Scenario, register
from ..results import Sample
from ..systems.base import Stage
from ..systems.queue_work import QUEUE_WORK, QueueWork
from ..throughput import Drain, bulk_add

# A few per cent is less than one round's noise, so there are many short rounds.
ROUNDS = 21
ROUND_SHARE = 0.35  # of a usual round's length


@dataclass(frozen=True)
class OtherBuild(QueueWork):
    source: Path | str = ""  # a folder of programs, or a commit
    ours: bool = False

    def checkout(self, bench: Bench) -> Path:
        return bench.tool(f"commit-{self.source}")

    def install(self, bench: Bench) -> None:
        if isinstance(self.source, Path):
            return
        checkout = self.checkout(bench)
        if not checkout.exists():
            run(["git", "clone", "--shared", "--no-checkout", ROOT, checkout])
        run(["git", "-C", checkout, "checkout", self.source])
        run([checkout / "deploy/build", checkout / "build"])

    def version(self, bench: Bench) -> str:
        return f"from {self.source}"

    def program(self, bench: Bench, name: str) -> Path:
        if isinstance(self.source, Path):
            return self.source / name
        return self.checkout(bench) / "build/bin" / name


def source_of(text: str) -> Path | str:
    if Path(text, "queue-work").is_file():
        return Path(text).resolve()
    return run(["git", "-C", ROOT, "rev-parse", "--short", text]).strip()


def single_add(system: QueueWork) -> Entrant:
    def command(stage: Stage) -> Command:
        return system.dispatch(stage, "default", f"--data={stage.workload.first_data}")

    return single_push(system.name, command, system)


def in_short_rounds(entrant: Entrant) -> Entrant:
    def measure(bench: Bench, last: Sample) -> Sample:
        return entrant.measure(replace(bench, seconds=bench.seconds * ROUND_SHARE), last)

    return replace(entrant, measure=measure, rounds=ROUNDS)


def compare(subject: QueueWork, baseline: QueueWork) -> None:
    def add(name: str, label: str, metric: Metric, enter: Callable[[QueueWork], Entrant]) -> None:
        entrants = [in_short_rounds(enter(each)) for each in (subject, baseline)]
        register(Scenario(name, "baseline", entrants, [Row(label, metric, Ratio(0.97))]))

    add("baseline-drain", "Drain no-op jobs, C handler", RATE, Drain().by)
    add("baseline-add", "Add jobs in bulk", RATE, bulk_add)
    add("baseline-one", "Add one job, whole process", MEDIAN, single_add)


if earlier := os.environ.get("BENCH_BASELINE"):
    later = os.environ.get("BENCH_SUBJECT")
    compare(OtherBuild(source=source_of(later), ours=True) if later else QUEUE_WORK,
            OtherBuild("baseline", source=source_of(earlier)))
