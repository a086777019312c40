"""Every command and dashboard view, at ten times the usual size and at a small one."""
import tempfile
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, chdir
from functools import partial
from pathlib import Path

from .. import servers, stock
from ..bench import Bench
from ..registry import AtMost, Entrant, Metric, Row, Scenario, register
from ..results import Sample
from ..stopwatch import LONGEST_CALL, Site, Step, requested, started, take_steps, typed
from ..systems.queue_work import QUEUE_WORK

Stock = Callable[[Site, int], AbstractContextManager[None]]


def add(name: str, subject: str, fill: Stock, sizes: tuple[int, int], steps: Sequence[Step],
        conditions: servers.Conditions = servers.plain) -> None:
    def measure(size: int, bench: Bench, _: Sample) -> Sample:
        with (conditions(bench) as server, tempfile.TemporaryDirectory(dir=bench.scratch) as folder,
              chdir(folder)):
            site = Site(bench, server, Path(folder))
            with fill(site, max(small, round(size * bench.seconds))):
                return take_steps(site, steps)

    large, small = sizes
    rival = f"with {small}:"
    entrants = [Entrant(QUEUE_WORK.name, partial(measure, large), QUEUE_WORK, rounds=1),
                Entrant(rival, partial(measure, small), QUEUE_WORK, rounds=1)]
    targets = {step.label: step.target_ms for step in steps} | {LONGEST_CALL: 20}
    rows = [Row(f"{large:,} {subject}: {key}", Metric(key, "ms"), AtMost(ms) if ms else None,
                rival=rival, has_ratio=False) for key, ms in targets.items()]
    register(Scenario(f"cmd-{name}", "commands", entrants, rows))


once = partial(typed, is_repeatable=False)

add("jobs", "jobs", stock.jobs_to_send, (1_000_000, 100), [
    once("dispatch noop --lines", "to send them", stdin=stock.JOBS_FILE),
    typed("dispatch noop"),
    typed("queue-work --once -- true"),
    typed("queue-ctl status"),
    typed("queue-ctl jobs"),
    typed("queue-ctl jobs --json"),
    typed("queue-ctl jobs --text=nowhere"),
    typed("queue-ctl show unknown", status=1),
    once("queue-ctl cancel --force ID", "the middle one", needs=stock.middle_job),
    typed("queue-ctl cancel --force unknown", status=1),
    once("queue-ctl cancel --force BATCH", "a tenth more, at the front", target_ms=1900),
    once("queue-ctl clear --force"),
])

add("csv", "rows", stock.rows_to_send, (1_000_000, 100), [
    once("dispatch noop --csv", stdin=stock.ROWS_FILE),
    once("dispatch noop --csv --queue=tagged --tag=user:{user}", stdin=stock.ROWS_FILE),
])

add("failed", "failed", stock.failed_jobs, (200_000, 100), [
    typed("queue-ctl failed"),
    typed("queue-ctl failed --json"),
    typed("queue-ctl failed --text=nowhere"),
    typed("queue-ctl show ID"),
    typed("queue-ctl prune --force", "none old enough"),
    requested("GET /api/causes?queue=default", to_the_end=True),
    once("queue-ctl retry ID"),
    once("queue-ctl retry --all", needs=stock.all_failed_again, target_ms=1870),
    once("queue-ctl forget --force --all", needs=stock.all_failed_again),
    requested("POST /api/retry?queue=default&until=NOW", to_the_end=True, is_repeatable=False,
              needs=stock.all_failed_again),
])

view = partial(requested, target_ms=300)

# A search asks each list for its first slice, and goes on from there.
add("views", "waiting and a fifth as many failed", stock.every_state, (1_000_000, 100), [
    view("GET /api/overview"),
    view("GET /api/history?queue=default"),
    view("GET /api/names?range=1d&series=1"),
    view("GET /api/batches"),
    view("GET /api/workers"),
    view("GET /api/tasks"),
    view("GET /metrics"),
    view("GET /api/jobs?queue=default"),
    view("GET /api/jobs?queue=default&text=nowhere"),
    view("GET /api/jobs?queue=default&tag=nowhere"),
    view("GET /api/jobs?queue=default&state=done"),
    view("GET /api/jobs?queue=default&state=done&text=nowhere"),
    view("GET /api/failed?queue=default"),
    view("GET /api/failed?queue=default&text=nowhere"),
    view("GET /api/causes?queue=default"),
    view("GET /api/failure?queue=default&id=FAILED"),
    view("GET /api/job?id=FAILED"),
    view("GET /api/job?id=DONE"),
    view("GET /api/job?id=ID", needs=stock.middle_job),
    requested("GET /api/job?id=ID", to_the_end=True),
    view("GET /api/groups?queue=default", needs=stock.in_groups),
    view("GET /api/jobs?queue=default&group=7"),
    view("GET /api/jobs?queue=default&state=ready"),
    typed("queue-ctl groups"),
])

ACROSS_QUEUES = [
    typed("queue-ctl status"),
    typed("queue-ctl monitor"),
    typed("queue-ctl doctor", status=1),
    typed("queue-ctl batches"),
    typed("queue-ctl limit"),
    typed("queue-ctl jobs"),
    typed("queue-ctl failed"),
    typed("queue-ctl show FAILED"),
    typed("queue-ctl wait FAILED", status=1),
    once("queue-ctl retry RETRIED"),
    once("queue-ctl forget --force FORGOTTEN"),
    once("queue-ctl cancel --force WAITING"),
    typed("queue-ctl prune --force", "none old enough"),
    typed("queue-ctl pause --queue=ALL"),
    typed("queue-ctl resume --queue=ALL"),
    started("queue-ctl serve --listen=0"),
    requested("GET /api/overview"),
    requested("GET /api/history"),
    requested("GET /api/batches"),
    requested("GET /metrics"),
]
add("queues", "queues", stock.busy_queues, (1000, 1), ACROSS_QUEUES)
add("far", "queues, 1 ms away", stock.busy_queues, (1000, 1), ACROSS_QUEUES,
    servers.one_millisecond_away)

add("pool", "queues in a pool", stock.idle_queues, (1000, 1), [
    typed("queue-work --stop-when-empty"),
    once("queue-ctl start"),
    typed("queue-ctl start", "already running"),
    typed("queue-ctl health"),
    typed("queue-ctl workers"),
    typed("queue-ctl status --queue=q0000"),
    requested("GET /api/workers"),
    typed("queue-ctl restart"),
    typed("queue-ctl down"),
    typed("queue-ctl up"),
    once("queue-ctl stop"),
])

add("tasks", "tasks", stock.timetable, (10_000, 10), [
    started("queue-schedule work"),
    typed("queue-schedule run", "none due"),
    typed("queue-schedule list"),
    typed("queue-schedule test t0"),
    typed("queue-schedule history"),
    typed("queue-schedule pause t0"),
    typed("queue-schedule resume t0"),
    typed("queue-schedule interrupt"),
    typed("queue-schedule lock t0 -- true"),
    typed("queue-schedule unlock t0"),
    typed("queue-schedule next @daily"),
    typed("queue-ctl status"),
    typed("dispatch noop"),
    requested("GET /api/tasks"),
    requested("GET /api/runs"),
])
