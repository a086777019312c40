"""Stopping, pausing and reloading a worker by signal."""

import os
import signal
import time

import pytest

from support import procfs
from support.queues import Counts
from support.waiting import eventually, throughout, within


@pytest.fixture
def busy_worker(app, queue, ledger, gate):
    """Starts a worker and leaves it in the middle of a job, whose id is `held`."""
    def start(*flags):
        app.job("slow", f"trap 'note signalled' TERM INT QUIT HUP; note start; {gate}; note done")
        queue.push("slow", uuid="held")
        worker = app.worker(*flags)
        ledger.wait_for("start")
        return worker

    return start


def signal_and_wait(worker, number):
    """Returns once the worker has logged something about the signal."""
    rows = len(worker.rows)
    os.killpg(worker.pid, number)  # To the whole group, as a terminal does.
    eventually(lambda: len(worker.rows) > rows)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGQUIT])
def test_a_stop_takes_nothing_new_and_leaves_running_jobs_untouched(
    busy_worker, queue, ledger, gate, number
):
    worker = busy_worker("--concurrency=2")

    signal_and_wait(worker, number)
    queue.push("slow")
    throughout(0.3, worker.is_running)
    gate.open()

    worker.finish()
    assert ledger.events() == ["start", "done"]
    assert queue.counts() == Counts(ready=1)


def test_an_idle_worker_stops_at_once(app, queue):
    queue.push("first")
    worker = app.worker("--sleep=600", "--", "true")
    worker.wait_for("success")

    worker.signal(signal.SIGTERM)

    within(0, lambda: not worker.is_running())
    worker.finish()


@pytest.mark.slow
def test_a_stop_waits_out_a_job_with_its_own_longer_timeout(app, server, ledger):
    app.job("slow", "note start; sleep 8; note done")
    app.send("slow", "--timeout=20")
    worker = app.worker("--timeout=2")
    ledger.wait_for("start")
    time.sleep(1)

    worker.stop()

    assert ledger.events() == ["start", "done"]
    assert worker.outcomes() == [("success", 1)]
    assert server.leftovers() == []


@pytest.mark.parametrize("flags, signals", [([], 2), (["--grace=500ms"], 1)])
def test_a_forced_stop_hands_jobs_back_without_using_a_try(
    app, busy_worker, ledger, gate, flags, signals
):
    worker = busy_worker(*flags)

    for _ in range(signals):
        signal_and_wait(worker, signal.SIGTERM)

    worker.finish()
    assert procfs.all_gone(ledger.entries("start")[0].pid)
    gate.open()
    assert app.work("--stop-when-empty", "--tries=1").outcomes() == [("success", 1)]


def test_a_stopping_worker_names_the_jobs_that_it_could_not_settle(busy_worker, server, gate):
    worker = busy_worker("--lease=2")
    server.stop()
    gate.open()

    worker.signal(signal.SIGTERM)

    assert "held" in worker.finish(status=75).stderr


def test_a_stop_ends_a_resident_handler_that_ignores_end_of_file(app, queue, puppets):
    queue.push("send")
    worker = app.worker(*puppets.handler)
    handler = puppets.next()
    handler.answer(handler.take())

    worker.stop()

    assert procfs.all_gone(handler.pid)
    assert queue.is_empty()


def test_usr2_pauses_and_cont_resumes(busy_worker, queue, gate):
    worker = busy_worker()

    signal_and_wait(worker, signal.SIGUSR2)
    queue.push("slow")
    gate.open()
    eventually(lambda: queue.counts() == Counts(ready=1))
    throughout(1.2, lambda: queue.counts() == Counts(ready=1))

    worker.signal(signal.SIGCONT)
    worker.wait_for("success", 2)


def test_hup_replaces_resident_handlers_between_jobs(app, queue, puppets):
    ids = [queue.push("first"), queue.push("second")]
    worker = app.worker(*puppets.handler)
    old = puppets.next()
    job = old.take()

    worker.signal(signal.SIGHUP)
    throughout(0.3, lambda: procfs.is_alive(old.pid))
    old.answer(job)
    old.retire()

    new = puppets.next()
    new.answer(new.take())
    worker.wait_for("success", 2)
    assert worker.succeeded() == ids


def test_hup_leaves_a_one_shot_job_alone(busy_worker, ledger, gate):
    worker = busy_worker()

    os.killpg(worker.pid, signal.SIGHUP)
    throughout(0.3, worker.is_running)
    gate.open()

    worker.wait_for("success")
    assert ledger.events() == ["start", "done"]
