"""What must run alone is suspended before its lease can lapse. Any other job runs on."""

import signal

import pytest

from support import procfs
from support.queues import Counts
from support.waiting import eventually, throughout

pytestmark = pytest.mark.slow


@pytest.fixture(params=["unique", "limited"])
def alone(request, app):
    """The flags for dispatch that make a job run alone."""
    if request.param == "limited":
        app.ctl("limit", "--queue=default", "--concurrency=1")
    return ["--unique"] if request.param == "unique" else []


def test_a_job_that_is_cut_off_never_runs_beside_its_next_copy(app, relay, ledger, gate, alone):
    app.job("tick", f"""
        note start
        [ "$JOB_ATTEMPT" = 1 ] || {{ {gate}; exit; }}
        trap 'note tick' TERM
        while :; do note tick; sleep 0.05; done
    """)
    app.send("tick", "--tries=2", *alone)
    cut_off = app.worker(f"--redis={relay.url}", "--lease=3")
    first = ledger.wait_for("start").pid
    app.worker("--lease=3")

    relay.silence()
    ledger.wait_for("start", 2)
    assert procfs.is_stopped(first)
    relay.restore()

    cut_off.wait_for("lost")
    assert procfs.all_gone(first)
    assert ledger.events()[-1] == "start"
    assert any("suspended" in row.get("message", "") for row in cut_off.rows)


def test_it_goes_on_after_an_outage_with_its_timeout_intact(app, queue, relay, ledger, gate, alone):
    app.held_job("slow", gate)
    app.send("slow", "--timeout=6", *alone)
    worker = app.worker(f"--redis={relay.url}", "--lease=1")
    job = ledger.wait_for("start").pid

    relay.refuse()
    eventually(lambda: procfs.is_stopped(job))
    throughout(6, lambda: procfs.is_stopped(job))
    relay.restore()

    eventually(lambda: not procfs.is_stopped(job))
    gate.open()
    worker.wait_for("success")
    assert ledger.events() == ["start", "done"]


def test_a_resident_handler_is_suspended_only_while_it_has_such_a_job(app, relay, puppets):
    worker = app.worker(f"--redis={relay.url}", "--lease=1", "--concurrency=2", *puppets.handler)
    handler = puppets.next("ready 2")
    app.send("plain", "--timeout=9")
    app.send("alone", "--unique")
    plain, alone = handler.take(), handler.take()

    relay.refuse()
    eventually(lambda: procfs.is_stopped(handler.pid))
    throughout(9, lambda: procfs.is_stopped(handler.pid))
    relay.restore()
    handler.answer(alone)
    worker.wait_for("success")
    throughout(1, lambda: not procfs.is_stopped(handler.pid))
    relay.refuse()
    throughout(2, lambda: not procfs.is_stopped(handler.pid))
    relay.restore()

    handler.answer(plain)
    worker.wait_for("success", 2)
    assert worker.outcomes() == [("success", 1)] * 2


def test_a_frozen_workers_job_is_suspended_under_a_limit_that_came_later(app, queue, ledger, gate):
    app.held_job("slow", gate)
    queue.push("slow")
    worker = app.worker("--lease=3")
    job = ledger.wait_for("start").pid
    app.ctl("limit", "--queue=default", "--concurrency=1")
    for _ in range(2):  # The second renewal shows that the worker has read the reply to the first.
        before = queue.reserved()
        eventually(lambda: queue.reserved() != before)

    worker.signal(signal.SIGSTOP)
    eventually(lambda: procfs.is_stopped(job))
    worker.signal(signal.SIGCONT)

    gate.open()
    worker.wait_for("success")


def test_a_plain_job_runs_on_without_redis(app, queue, relay, ledger, gate):
    app.held_job("slow", gate)
    queue.push("slow")
    worker = app.worker(f"--redis={relay.url}", "--lease=1")
    job = ledger.wait_for("start").pid

    relay.refuse()
    throughout(2, lambda: not procfs.is_stopped(job))
    gate.open()
    ledger.wait_for("done")
    relay.restore()

    worker.wait_for("success")
    assert queue.counts() == Counts()


def test_a_php_job_keeps_its_sleep_and_its_timeout_through_a_suspension(laravel, ledger):
    app = laravel.as_home()
    app.ctl("limit", "--queue=default", "--concurrency=1")
    laravel.act("sleep:600")
    worker = app.worker("--lease=1", "--timeout=5")
    php = ledger.wait_for("php-start").pid

    worker.signal(signal.SIGSTOP)
    eventually(lambda: procfs.is_stopped(php))
    throughout(5, lambda: procfs.is_stopped(php))
    worker.signal(signal.SIGCONT)

    eventually(lambda: not procfs.is_stopped(php))
    throughout(1, lambda: ledger.events() == ["php-start"])
    assert ledger.wait_for("php-failed").pid == php  # By Laravel's own handler of the alarm.
    assert ledger.entries("php-done") == []
