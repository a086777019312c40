"""Large numbers of jobs: batched calls, bounded scripts and a flat worker."""

import json
import time
from typing import NamedTuple

import pytest

from support import procfs
from support.paths import NO_OP_HANDLER
from support.queues import Counts
from support.server import count_script_calls
from support.waiting import LONG, eventually

HALF_A_MILLION = 500_000
BATCHED = ("--concurrency=100", *NO_OP_HANDLER)


class Sample(NamedTuple):
    script_calls: int
    counts: Counts


def sample(queue):
    commands = queue.client.pipeline().info("commandstats")
    commands.llen(queue.ready_key).zcard(queue.delayed_key).zcard(queue.reserved_key)
    stats, *counts = commands.execute()
    return Sample(count_script_calls(stats), Counts(*counts))


def watch(queue, start_program):
    """Samples Redis from before a program starts until it has exited."""
    samples = [sample(queue)]
    process = start_program()
    deadline = time.monotonic() + LONG
    while process.is_running() and time.monotonic() < deadline:
        time.sleep(0.01)
        samples.append(sample(queue))
    process.finish()
    return samples + [sample(queue)]


def longest_step(samples):
    """The delayed jobs that a script took, on average, in the worst interval."""
    return max(
        (before.counts.delayed - after.counts.delayed) / (after.script_calls - before.script_calls)
        for before, after in zip(samples, samples[1:])
        if after.script_calls > before.script_calls
    )


def succeeded_numbers(log):
    with log.open("rb") as lines:
        rows = map(json.loads, lines)
        return sorted(int(row["id"]) for row in rows if row.get("status") == "success")


@pytest.mark.slow
def test_a_backlog_drains_in_far_fewer_script_calls_than_jobs(app, queue, server):
    queue.fill(200_000)

    app.drain("--log=queue.log", *BATCHED, timeout=LONG)

    assert server.script_calls() < 200_000 / 10
    assert succeeded_numbers(app.folder / "queue.log") == list(range(200_000))
    assert server.leftovers() == []


@pytest.mark.slow
def test_an_avalanche_of_due_jobs_moves_in_short_steps(app, queue, server):
    queue.fill(HALF_A_MILLION, due=int(server.now()) - 1)

    samples = watch(queue, lambda: app.worker("--drain", "--log=queue.log", *BATCHED))

    assert succeeded_numbers(app.folder / "queue.log") == list(range(HALF_A_MILLION))
    assert any(each.counts.delayed and sum(each.counts) < HALF_A_MILLION for each in samples)
    assert 0 < longest_step(samples) <= 1000
    assert server.leftovers() == []


@pytest.mark.slow
def test_clearing_a_huge_queue_takes_short_steps(app, queue, server):
    queue.fill(HALF_A_MILLION, due=int(server.now()) + 3600)

    samples = watch(queue, lambda: app.start("queue-ctl", "clear", "--queue=default", "--force"))

    assert 0 < longest_step(samples) <= 1000
    assert server.leftovers() == []


def files_after(jobs, queue, worker):
    """Counts them once it has all its connections, of which two wait: for jobs and for commands."""
    queue.fill(jobs)
    eventually(queue.is_empty, LONG)
    eventually(lambda: queue.client.info("clients")["blocked_clients"] == 2)
    return len(procfs.open_files(worker.pid))


@pytest.mark.slow
def test_a_worker_stays_flat_over_a_million_jobs(app, queue):
    worker = app.worker("--log=/dev/null", *BATCHED)
    first_files = files_after(100_000, queue, worker)
    first_mb = procfs.peak_memory_mb(worker.pid)

    for _ in range(9):
        files_after(100_000, queue, worker)

    assert procfs.peak_memory_mb(worker.pid) - first_mb < 2 + procfs.SANITIZER_OVERHEAD_MB
    eventually(lambda: len(procfs.open_files(worker.pid)) <= first_files)
    assert app.failed() == []


def test_one_shot_jobs_leave_no_descriptors_or_zombies(app, queue):
    worker = app.worker("--", "true")
    settled = files_after(10, queue, worker)

    files_after(500, queue, worker)

    eventually(lambda: len(procfs.open_files(worker.pid)) <= settled)
    eventually(lambda: len(procfs.children(worker.pid)) <= 1)


def test_competing_workers_run_each_job_once(app, queue, server):
    queue.fill(20_000)

    workers = [app.worker("--drain", "--sleep=100ms", *BATCHED) for _ in range(3)]

    ids = [job_id for worker in workers for job_id in worker.finish().succeeded()]
    assert sorted(map(int, ids)) == list(range(20_000))
    assert server.leftovers() == []
