"""A running job is not started again, and a dead worker's or handler's job is."""

import os
import signal
import socket
import time
from collections import Counter

import pytest

from support import procfs
from support.paths import python_handler
from support.queues import Counts
from support.waiting import eventually, throughout, within


def test_the_default_lease_is_fifteen_seconds_and_names_the_worker(app, queue, server, gate):
    app.held_job("slow", gate)
    queue.push("slow")
    before = server.now()

    worker = app.worker()

    [(payload, lease_end)] = eventually(queue.reserved)
    assert before - 0.002 <= lease_end - 15 <= server.now() + 0.002
    assert str(worker.pid) in payload["lease"]
    assert payload["attempts"] == 1


def test_a_killed_workers_job_dies_whole_and_starts_again_elsewhere(app, queue, ledger, gate):
    app.job("tree", f"""
        sleep 600 & note child $!
        setsid sleep 600 & note child $!
        note start; {gate}
    """)
    queue.push("tree")
    victim = app.worker("--lease=4", "--tries=2")
    tree = [ledger.wait_for("start").pid, *map(int, ledger.details("child"))]
    app.worker("--lease=4", "--tries=2")
    throughout(4 + 1, lambda: ledger.attempts("start") == [1])

    victim.kill()

    within(4, lambda: ledger.attempts("start") == [1, 2])
    assert procfs.all_gone(*tree)


def test_with_one_try_a_killed_workers_job_fails_naming_that_worker(app, queue, ledger, gate):
    app.held_job("slow", gate)
    job_id = queue.push("slow")
    victim = app.worker("--lease=1")
    ledger.wait_for("start")

    victim.kill()
    app.drain()

    assert ledger.events() == ["start"]
    assert f"worker {socket.gethostname()}:{victim.pid} was lost" in app.show(job_id)["reason"]


def test_a_killed_handlers_job_is_retried_without_waiting_for_the_lease(app, queue, ledger, gate):
    app.job("slow", f'note start; [ "$JOB_ATTEMPT" = 2 ] && exit 1; {gate}')
    job_id = queue.push("slow")
    app.worker("--lease=600", "--sleep=600", "--tries=2")

    os.kill(ledger.wait_for("start").pid, signal.SIGKILL)

    within(0, lambda: ledger.attempts("start") == [1, 2])
    eventually(app.failed)
    assert "killed by signal 9 (SIGKILL)" in app.show(job_id)["attempts"][0]["cause"]


def test_a_worker_whose_job_was_reclaimed_stops_its_copy(app, queue, ledger, gate):
    app.held_job("slow", gate)
    queue.push("slow")
    frozen = app.worker("--lease=2", "--tries=2")
    first_copy = ledger.wait_for("start").pid
    frozen.signal(signal.SIGSTOP)
    app.worker("--tries=2")
    ledger.wait_for("start", 2)

    frozen.signal(signal.SIGCONT)

    frozen.wait_for("lost")
    eventually(lambda: procfs.all_gone(first_copy))
    assert queue.counts() == Counts(reserved=1)
    gate.open()
    eventually(queue.is_empty)
    assert ledger.attempts("done") == [2]
    assert frozen.outcomes() == [("lost", 1)]


def test_a_late_failure_of_a_reclaimed_job_settles_nothing(app, queue, server, ledger, gate):
    app.job("slow", f'note start; [ "$JOB_ATTEMPT" = 2 ] && exit; {gate}; exit 1')
    queue.push("slow")
    frozen = app.worker("--lease=2", "--tries=3")
    first_copy = ledger.wait_for("start").pid
    frozen.signal(signal.SIGSTOP)
    gate.open()
    eventually(lambda: procfs.all_gone(first_copy))
    app.drain("--tries=3")

    frozen.signal(signal.SIGCONT)

    frozen.wait_for("lost")
    frozen.stop()
    assert ledger.attempts("start") == [1, 2]
    assert server.leftovers() == []


@pytest.mark.slow
def test_no_job_is_lost_while_workers_are_killed_ten_times_a_second(app, queue, server, ledger):
    jobs, slots = 10_000, 10
    flags = ("--tries=0", "--lease=2", "--quiet", f"--concurrency={slots}")
    handler = ("--resident", "--", *python_handler("recorder"), str(slots), "0.0002", "0")
    queue.fill(jobs)
    in_flight, kills = set(), 0

    while queue.counts().ready > slots:
        size = ledger.path.stat().st_size
        worker = app.worker(*flags, *handler)
        eventually(lambda: ledger.path.stat().st_size > size)
        time.sleep(0.1)
        worker.kill()
        kills += 1
        eventually(lambda: server.other_clients() == 0)
        in_flight |= {(job["uuid"], job["lease"]) for job, _ in queue.reserved()}
    app.drain(*flags, *handler)

    completions = Counter(ledger.ids("done"))
    numbers = Counter(map(str, range(jobs)))
    assert completions.keys() == numbers.keys()
    assert completions - numbers <= Counter(job_id for job_id, _ in in_flight)
    assert 0 < len(in_flight) <= kills * slots
    assert server.leftovers() == []
