"""The jobs' own record of their starts: the proof that each ran once, and the only clock.

A ledger is a file of pairs of native doubles: the job's number, and CLOCK_MONOTONIC in seconds.
Workers append to $BENCH_LEDGER in large blocks, so keeping it costs each the same few nanoseconds.
Timing from it leaves out every worker's boot and shutdown alike.
"""
from array import array
from collections import Counter
from pathlib import Path

from .processes import BenchError


class Ledger:
    def __init__(self, path: Path) -> None:
        self.path = path
        path.write_bytes(b"")

    @property
    def environment(self) -> dict[str, str]:
        return {"BENCH_LEDGER": str(self.path)}

    def starts(self) -> dict[float, float]:
        """When each job that is noted so far last started, under its number."""
        entries = array("d", self.path.read_bytes())
        return dict(zip(entries[::2], entries[1::2]))

    def checked_entries(self, jobs: int, starts_each: int) -> "array[float]":
        entries = array("d", self.path.read_bytes())
        starts = Counter(entries[::2])
        wrong = [number for number in range(jobs) if starts[number] != starts_each]
        if wrong:
            raise BenchError(f"{len(wrong):,} of {jobs:,} jobs did not start {starts_each} "
                             f"time(s): job {wrong[0]} started {starts[wrong[0]]}")
        if len(starts) != jobs:
            raise BenchError(f"{len(starts) - jobs:,} jobs ran that were never queued")
        return entries

    def time_of_each(self, jobs: int) -> list[float]:
        entries = self.checked_entries(jobs, 1)
        return [seconds for _, seconds in sorted(zip(entries[::2], entries[1::2]))]

    def rate(self, jobs: int, starts_each: int = 1, warm_up: float = 0,
             job_seconds: float = 0) -> float:
        """Jobs a second until the last one ends, leaving out the share that warm_up names."""
        times = sorted(self.checked_entries(jobs, starts_each)[1::2])
        del times[:int(len(times) * warm_up)]
        return (len(times) - 1) / starts_each / (times[-1] + job_seconds - times[0])
