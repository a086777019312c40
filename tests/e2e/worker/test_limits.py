"""Time and memory limits, enforced from outside on a handler's whole process tree."""

import os
import re
import shlex
from collections import Counter

import pytest

from support import procfs
from support.paths import python_handler
from support.waiting import LONG, eventually, throughout, within

ALLOCATE = shlex.join(python_handler("allocate"))
FLOOD = shlex.join(python_handler("flood"))
SMALL_MB = 48 + procfs.SANITIZER_OVERHEAD_MB


def memory_figures(reason):
    """What a handler reached and what its limit was, in MB."""
    match = re.search(r"memory reached (\d+) MB, over the limit of (\d+) MB", reason)
    assert match, reason
    return int(match[1]), int(match[2])


def test_a_timeout_ends_a_tree_that_ignores_term(app, queue, ledger):
    os.mkfifo(app.folder / "fifo")
    app.job("stuck", """
        trap '' TERM
        setsid sleep 600 &
        note start $!
        read -r line < fifo
    """)
    app.job("next")
    stuck = queue.push("stuck")
    queue.push("next")
    app.worker("--timeout=2")
    start = ledger.wait_for("start")
    short_grace = 3

    within(2 + short_grace, lambda: procfs.all_gone(start.pid, int(start.detail)))

    ledger.wait_for("done")
    assert "timed out after 2s" in app.show(stuck)["reason"]


def test_a_timed_out_handler_cannot_turn_it_into_a_success(app, queue):
    app.job("polite", "trap 'exit 0' TERM; sleep 600 & wait")
    queue.push("polite")

    app.drain("--timeout=500ms")

    assert "timed out" in app.failed()[0]["reason"]


def test_a_handler_over_its_memory_is_killed_early(app, queue, ledger):
    app.job("greedy", f"{ALLOCATE} 1024 600 && note finished")
    app.job("next")
    greedy = queue.push("greedy")
    queue.push("next")

    app.drain("--memory=64")

    reached, limit = memory_figures(app.show(greedy)["reason"])
    assert limit == 64 <= reached < 1024
    assert ledger.events() == ["done"]


def test_memory_is_summed_over_the_tree(app, queue):
    app.job("one", f"{ALLOCATE} 32 1")
    app.job("three", f"{ALLOCATE} 32 600 & (setsid {ALLOCATE} 32 600 &); {ALLOCATE} 32 600")
    one, three = queue.push("one"), queue.push("three")

    worker = app.drain("--memory=96MB", "--concurrency=2")

    assert worker.succeeded() == [one]
    assert memory_figures(app.show(three)["reason"])[1] == 96


def test_a_leaking_resident_handler_is_replaced_between_jobs(app, queue, ledger):
    queue.fill(200)

    worker = app.drain(
        "--memory=48", "--resident", "--", *python_handler("recorder"), "1", "0.01", "1"
    )

    assert ledger.ids("done") == [str(number) for number in range(200)]
    assert worker.outcomes() == [("success", 1)] * 200
    jobs_by_handler = Counter(entry.pid for entry in ledger.entries("done"))
    assert 3 <= len(jobs_by_handler) <= 20


def test_a_resident_handler_over_its_memory_finishes_the_job_in_hand(app, queue, puppets):
    first, second = queue.push("first"), queue.push("second")
    worker = app.worker("--memory=64", *puppets.handler)
    handler = puppets.next()
    job = handler.take()

    handler.grow(80)
    assert not handler.has_input()  # It answers once it has grown.
    throughout(3, lambda: procfs.is_alive(handler.pid))
    handler.answer(job)

    handler.retire()
    assert puppets.next().take()["payload"]["uuid"] == second
    assert worker.wait_for("success")[0]["id"] == first


@pytest.mark.parametrize("flags, limit", [
    (["--memory=32"], 64),
    (["--memory=32", "--memory-kill=48"], 48),
    (["--memory-kill=48"], 48),
])
def test_a_resident_handler_is_killed_mid_job_at_the_hard_limit(app, queue, puppets, flags, limit):
    queue.push("greedy")
    app.worker(*flags, *puppets.handler)
    handler = puppets.next()
    handler.take()

    handler.grow(limit + 8)

    assert memory_figures(eventually(app.failed)[0]["reason"])[1] == limit
    assert procfs.all_gone(handler.pid)


@pytest.mark.slow
def test_a_gigabyte_without_a_newline_leaves_the_worker_small_and_responsive(app, queue, ledger):
    app.job("flood", f"note flooding; {FLOOD} 1024; note flooded")
    app.job("other", "note other")
    queue.push("flood")
    worker = app.start("queue-work", "--concurrency=2", "--log=/dev/null")
    ledger.wait_for("flooding")

    queue.push("other")

    within(0, lambda: ledger.entries("other"))
    eventually(queue.is_empty, LONG)
    assert ledger.events() == ["flooding", "other", "flooded"]
    assert procfs.peak_memory_mb(worker.pid) < SMALL_MB


def test_an_endless_answer_leaves_the_worker_small(app, queue):
    app.job("flood", f"{FLOOD} 128 >&3")
    queue.push("flood")
    worker = app.worker()

    eventually(worker.outcomes)

    assert procfs.peak_memory_mb(worker.pid) < SMALL_MB


def test_unread_input_holds_nothing_up(app, queue, ledger, gate):
    app.held_job("deaf", gate)
    app.job("other", "true")
    deaf = queue.push("deaf", data="x" * (10 << 20))
    worker = app.worker("--concurrency=2")
    ledger.wait_for("start")

    other = queue.push("other")

    within(0, worker.succeeded)
    gate.open()
    worker.wait_for("success", 2)
    assert worker.succeeded() == [other, deaf]
    assert procfs.peak_memory_mb(worker.pid) < SMALL_MB + 5 * 10
