"""A job's times count from its own push, and jobs for one time keep their order."""

import time

import pytest

from support.paths import BIN
from support.waiting import eventually

YEAR_2099 = 4070908800


def pipe(app, before, flags, after=""):
    command = f"{before} | {BIN}/dispatch --each {flags} j n={{}} {after}"
    return app.runner.start("sh", "-c", command)


def stream_two(app, queue, gate, flags):
    """Dispatches two lines, the second a while after the first has been queued."""
    process = pipe(app, f"(echo a; {gate}; echo b)", flags)
    eventually(lambda: not queue.is_empty())
    time.sleep(0.2)
    gate.open()
    process.finish()


@pytest.mark.parametrize("flags", ["", "--batch"])
def test_a_streamed_job_gets_its_whole_duration(app, queue, gate, flags):
    stream_two(app, queue, gate, f"--retry-until=2s {flags}")

    spans = [job["retryUntil"] - job["createdAt"] for job in queue.ready()]
    assert spans == pytest.approx([2, 2], abs=0.002)


def test_a_streamed_job_is_first_due_at_the_time_given(app, queue, gate):
    stream_two(app, queue, gate, f"--at={YEAR_2099}")

    dues = [job["createdAt"] + job["delayedFor"] for job, _ in queue.delayed()]
    assert dues == pytest.approx([YEAR_2099] * 2, abs=0.002)


def test_a_slow_reader_of_the_ids_costs_jobs_none_of_their_time(app, queue, gate):
    process = pipe(app, "seq 6000", "--retry-until=1h", f"| ({gate}; cat)")
    eventually(lambda: queue.counts().ready >= 2000)  # Their ids are more than a pipe holds.
    time.sleep(0.5)
    queued, opened = queue.counts().ready, time.time()
    gate.open()
    ids = process.finish().lines

    jobs = queue.ready()
    assert [(job["id"], job["data"]["n"]) for job in jobs] == list(
        zip(ids, map(str, range(1, 6001)), strict=True)
    )
    assert min(job["createdAt"] for job in jobs[queued:]) > opened - 0.1
    assert min(job["retryUntil"] for job in jobs[queued:]) > opened + 3599.9


def test_the_next_job_of_a_chain_gets_the_whole_duration(app, queue):
    app.job("step", "sleep 0.1")
    app.send("step", "--retry-until=1h", "--then=step,last")

    app.work("--max-jobs=2")

    [last] = queue.ready()
    assert last["retryUntil"] - last["createdAt"] == pytest.approx(3600, abs=0.002)


def numbers(jobs):
    return [int(job["data"]["n"]) for job in jobs]


@pytest.mark.parametrize("ahead", [3600, YEAR_2099 - 1_800_000_000])
def test_jobs_for_one_time_keep_their_order_across_commands(app, queue, ahead):
    at = int(time.time()) + ahead
    for lines in ("1 9500", "9501 9501", "9502 9502", "9503 12000"):
        pipe(app, f"seq {lines}", f"--at={at}").finish()

    jobs, dues = zip(*queue.delayed())
    assert numbers(jobs) == list(range(1, 12001))
    assert at == dues[0] < dues[-1] < at + 0.02


def test_a_job_does_not_wait_behind_those_for_later_times(app, queue):
    queue.fill(5000, due=YEAR_2099)
    pipe(app, "seq 3000", f"--at={YEAR_2099}").finish()

    ours = [(job, due) for job, due in queue.delayed() if job["job"] == "j"]
    assert numbers(job for job, _ in ours) == list(range(1, 3001))
    assert ours[-1][1] < YEAR_2099 + 0.02


def test_a_job_pushed_after_its_time_overtakes_none_pushed_before(app, queue, ledger):
    app.job("j", 'note done "$JOB_DATA_n"')
    at = int(time.time()) + 2
    pipe(app, "seq 1 3", f"--at={at}").finish()
    eventually(lambda: time.time() > at)
    pipe(app, "seq 4 6", f"--at={at}").finish()

    app.drain()

    assert ledger.details("done") == list("123456")
