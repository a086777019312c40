"""A guard or a worker that is stopped for a while changes no job's limits or outcome."""

import os
import signal
import time

import pytest

from support import procfs
from support.waiting import eventually

TIMEOUT = 5  # Seconds, in which a test must have frozen the worker and ended its job.


def freeze(pid):
    os.kill(pid, signal.SIGSTOP)
    eventually(lambda: procfs.status(pid)["State"].startswith("T"))


def test_a_job_that_stops_its_guard_still_times_out(app, queue):
    app.job("sly", "kill -STOP $PPID; sleep 600")
    job_id = queue.push("sly")

    app.drain("--timeout=300ms")

    assert "timed out" in app.show(job_id)["reason"]


def test_a_stopped_guard_still_ends_the_job_of_a_killed_worker(app, queue, ledger, gate):
    app.held_job("slow", gate)
    queue.push("slow")
    worker = app.worker()
    handler = ledger.wait_for("start").pid
    guard = procfs.parent(handler)
    freeze(worker.pid)
    freeze(guard)

    worker.kill()

    eventually(lambda: procfs.all_gone(handler, guard))


@pytest.mark.parametrize("status, outcome", [(0, "success"), (7, "failed")])
def test_a_job_that_ends_in_time_under_a_frozen_worker_has_not_timed_out(
    app, queue, ledger, gate, status, outcome
):
    app.job("quick", f"note start; {gate}; exit {status}")
    queue.push("quick")
    worker = app.worker(f"--timeout={TIMEOUT}")
    handler = ledger.wait_for("start").pid
    freeze(worker.pid)
    gate.open()
    eventually(lambda: procfs.all_gone(handler))
    time.sleep(TIMEOUT)

    worker.signal(signal.SIGCONT)

    assert eventually(worker.outcomes) == [(outcome, 1)]
    assert "timed out" not in worker.stdout


def test_an_answer_in_time_to_a_frozen_worker_stands(app, queue, puppets):
    job_id = queue.push("quick")
    worker = app.worker(f"--timeout={TIMEOUT}", "--tries=3", *puppets.handler)
    handler = puppets.next()
    job = handler.take()
    freeze(worker.pid)
    handler.answer(job, "fail", "no such user")
    time.sleep(TIMEOUT)

    worker.signal(signal.SIGCONT)

    assert eventually(worker.outcomes) == [("failed", 1)]
    assert app.show(job_id)["reason"] == "no such user"
