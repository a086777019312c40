"""A minute of a Laravel schedule with many `job()` events: queue-schedule beside `schedule:run`.

LARAVEL_VENDOR names a Composer install to measure on, in place of Debian's Laravel.
"""
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .. import servers
from ..bench import Bench
from ..processes import Command, process_tree, run, running
from ..registry import AtMost, Entrant, Metric, Ratio, Row, Scenario, register
from ..results import Sample
from ..stock import expect
from ..systems.laravel import LARAVEL
from .php import Bridged

EVENTS = 200
LEAD_SECONDS = 6  # for `work` to start in, before its minute
CPU = Metric("cpu", "s")
LAST_START = Metric("last_start", "s")
LATER = Metric("later", "s")


@contextmanager
def one_minute(bench: Bench, lead: float) -> Iterator[tuple[dict[str, str], Sample]]:
    """Gives the variables of a clock on which a minute begins in `lead` seconds."""
    [faketime] = Path("/usr/lib").glob("*/faketime/libfaketime.so.1")
    last_start = bench.scratch / "last-start"
    last_start.write_text("")
    sample: Sample = {}
    with servers.plain(bench) as server:
        begin = time.monotonic() + lead
        yield {
            "REDIS_URL": server.url, "EVENTS": str(EVENTS), "LAST_START": str(last_start),
            "LD_PRELOAD": str(faketime), "FAKETIME": f"+{-(time.time() + lead) % 60:.3f}",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1", "FAKETIME_DISABLE_SHM": "1",
        }, sample
        expect("jobs", server.client.llen("queues:default"), EVENTS)
    sample[LAST_START.key] = int(last_start.read_text()) / 1e9 - begin


def from_cron(bench: Bench, command: Command) -> Sample:
    with one_minute(bench, -0.01) as (variables, sample):
        before = os.times()
        run(command, variables, cwd=bench.tool("laravel"))
        sample[CPU.key] = sum(os.times()[2:4]) - sum(before[2:4])
    return sample


def stock(bench: Bench, _: Sample) -> Sample:
    return from_cron(bench, LARAVEL.artisan(bench, "schedule:run"))


def ours_from_cron(bench: Bench, _: Sample) -> Sample:
    return from_cron(bench, [bench.product("queue-schedule"), "run"])


def tree_cpu_seconds(pid: int) -> float:
    """With the processes that have ended."""
    stats = [Path(f"/proc/{each}/stat").read_text() for each in process_tree(pid)]
    ticks = [int(field) for stat in stats for field in stat.rpartition(")")[2].split()[11:15]]
    return sum(ticks) / os.sysconf("SC_CLK_TCK")


def ours(bench: Bench, last: Sample) -> Sample:
    command: Command = [bench.product("queue-schedule"), "work"]
    with one_minute(bench, LEAD_SECONDS) as (variables, sample):
        with running(command, bench.tool("laravel"), variables) as fleet:
            time.sleep(LEAD_SECONDS - 0.5)
            before = tree_cpu_seconds(fleet.processes[0].pid)
            fleet.wait_until(lambda: fleet.output.read_text().count(" done ") >= EVENTS,
                             "the events", poll=0.5)
            time.sleep(0.5)
            sample[CPU.key] = tree_cpu_seconds(fleet.processes[0].pid) - before
    return sample | {LATER.key: sample[LAST_START.key] - stock(bench, last)[LAST_START.key]}


register(Scenario(
    "php-schedule", "php",
    [Entrant("queue-work", ours, Bridged("file")),
     Entrant("from cron", ours_from_cron, Bridged("file")), Entrant("Laravel", stock, LARAVEL)],
    [Row("200 scheduled `job()` events in a minute, CPU", CPU, Ratio(0.67)),
     Row("The same under `queue-schedule run`, CPU", CPU, subject="from cron"),
     Row("The last of them starts after", LAST_START),
     Row("That is later than under `schedule:run` by", LATER, AtMost(1))]))
