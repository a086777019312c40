"""When a worker starts, how much it takes, and when it stops."""

import time

import pytest

from support.paths import BIN, NO_OP_HANDLER
from support.queues import Counts
from support.waiting import eventually, throughout

either_kind = pytest.mark.parametrize("handler", [("--", "true"), NO_OP_HANDLER])


def test_with_no_way_to_run_a_job_it_refuses_and_shows_the_forms(app, queue):
    queue.push("send")

    result = app.run("queue-work", status=78)

    assert all(form in result.stderr for form in ("--jobs", "--resident", "--allow-commands"))
    assert queue.counts() == Counts(ready=1)


@pytest.mark.parametrize("flags, named", [
    (["--no-such-flag"], "no-such-flag"),
    (["--tries=-1"], "tries"),
    (["--timeout=soon"], "soon"),
    (["--memory=lots"], "lots"),
    (["--concurrency=0"], "concurrency"),
    (["--lease=0"], "lease"),
    (["--queue=a,b", "--weights=3"], "weights"),
    (["--queue=a,,b"], "queue"),
    (["--queue=mail:reserved"], "reserved"),
    (["--resident"], "resident"),
])
def test_misuse_is_explained_and_takes_no_job(app, queue, flags, named):
    app.job("send")
    queue.push("send")

    assert named in app.run("queue-work", *flags, status=64).stderr
    assert queue.counts() == Counts(ready=1)


@pytest.mark.parametrize("flags", [
    ["--jobs=absent"],
    ["--", "./absent"],
    ["--resident", "--", "./absent"],
    ["--log=absent/queue.log", "--", "true"],
])
def test_a_missing_path_is_reported_before_any_job_is_taken(app, queue, flags):
    queue.push("send")

    assert "absent" in app.run("queue-work", *flags, status=78).stderr
    assert [job["attempts"] for job in queue.ready()] == [0]


def test_jobs_are_not_picked_up_from_a_world_writable_folder(app, queue, ledger):
    app.job("send")
    app.folder.chmod(0o777)
    queue.push("send")

    app.run("queue-work", "--once", status=78)
    assert ledger.events() == []

    app.work("--once", "--jobs=jobs")
    assert ledger.events() == ["done"]


def test_artisans_flags_are_accepted(app, queue):
    job_id = queue.push("send")

    worker = app.work(
        "--daemon", "--force", "--name=mailer", "--queue=default", "--tries=3", "--backoff=1,5,30",
        "--timeout=60", "--memory=128", "--sleep=3", "--rest=0", "--max-jobs=0", "--max-time=0",
        "--stop-when-empty", "--", "true",
    )

    assert worker.succeeded() == [job_id]


@either_kind
def test_once_runs_one_job(app, queue, handler):
    queue.fill(3)

    assert app.work("--once", "--concurrency=3", *handler).succeeded() == ["0"]
    assert queue.counts() == Counts(ready=2)


@either_kind
@pytest.mark.parametrize("flag", ["--once", "--stop-when-empty", "--drain"])
def test_an_empty_queue_ends_a_short_run(app, server, flag, handler):
    assert app.work(flag, *handler).outcomes() == []
    assert server.leftovers() == []


@either_kind
def test_max_jobs_takes_no_more_than_that(app, queue, handler):
    queue.fill(20)

    assert len(app.work("--max-jobs=7", "--concurrency=5", *handler).succeeded()) == 7
    assert [job["attempts"] for job in queue.ready()] == [0] * 13


def test_max_time_lets_the_running_job_finish(app, queue, ledger, gate):
    app.held_job("slow", gate)
    queue.fill(2, "slow")
    worker = app.worker("--max-time=4")
    ledger.wait_for("start")
    throughout(5, worker.is_running)

    gate.open()

    assert worker.finish().succeeded() == ["0"]
    assert queue.counts() == Counts(ready=1)


def test_max_time_ends_an_idle_worker(app):
    started = time.monotonic()

    app.work("--max-time=500ms", "--sleep=600", "--", "true")

    assert time.monotonic() - started >= 0.5


def test_rest_spaces_jobs_out(app, queue, ledger):
    app.job("stamp", 'note done "$(date +%s.%N)"')
    queue.fill(3, "stamp")

    app.drain("--rest=300ms")

    first, second, third = map(float, ledger.details("done"))
    assert second - first >= 0.29 and third - second >= 0.29


def test_stop_when_empty_takes_what_is_due_or_expired_and_leaves_the_rest(app, queue, server):
    def payload(name, attempts):
        return '{"uuid":"%s","job":"any","data":{},"attempts":%d}' % (name, attempts)

    later = server.now() + 3600
    server.client.zadd(queue.delayed_key, {payload("due", 0): 1, payload("later", 0): later})
    server.client.zadd(queue.reserved_key, {payload("expired", 1): 1, payload("held", 1): later})

    worker = app.work("--stop-when-empty", "--tries=2", "--", "true")

    assert sorted(worker.succeeded()) == ["due", "expired"]
    assert queue.counts() == Counts(delayed=1, reserved=1)


def test_stop_when_empty_runs_what_a_running_job_adds(app, queue):
    app.job("parent", f"sleep 0.3; {BIN}/dispatch child")
    app.job("child")
    queue.push("parent")

    assert len(app.work("--stop-when-empty", "--concurrency=2").succeeded()) == 2


def test_drain_waits_for_another_workers_job(app, queue, ledger, gate):
    app.held_job("slow", gate)
    queue.push("slow")
    app.worker()
    ledger.wait_for("start")
    draining = app.worker("--drain", "--sleep=100ms")

    throughout(1, draining.is_running)
    gate.open()

    assert draining.finish().outcomes() == []


@pytest.mark.parametrize("flags, running", [([], 1), (["--concurrency=4"], 4)])
def test_only_jobs_that_can_start_are_reserved(app, queue, ledger, gate, flags, running):
    app.held_job("slow", gate)
    queue.fill(10, "slow")
    app.worker(*flags)

    ledger.wait_for("start", running)
    throughout(0.5, lambda: queue.counts() == Counts(ready=10 - running, reserved=running))

    gate.open()
    eventually(queue.is_empty)
    assert sorted(ledger.ids("done")) == [str(number) for number in range(10)]


def test_no_job_waits_behind_a_slow_one(app, queue, gate):
    app.held_job("slow", gate)
    app.job("quick")
    queue.push("slow")
    queue.fill(20, "quick")

    app.worker("--concurrency=2").wait_for("success", 20)

    eventually(lambda: queue.counts() == Counts(reserved=1))


def test_an_idle_worker_on_a_terminal_says_where_jobs_wait(app, terminal):
    app.send("--queue=invoices", "send")

    app.start("queue-work", "--", "true", **terminal.streams)

    terminal.wait_for("invoices")
