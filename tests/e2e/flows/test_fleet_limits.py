"""queue-ctl limit: a queue's rate and concurrency across all workers."""

import re

import pytest

from support.waiting import eventually, throughout, within


def limits(app, *arguments):
    return [(row["queue"], row["max_rate"], row["max_running"])
            for row in app.ctl("limit", "--json", *arguments).rows]


def script_calls(server):
    return server.client.info("commandstats")["cmdstat_evalsha"]["calls"]


def test_limits_are_set_shown_and_lifted_one_by_one(app, server):
    assert limits(app, "--queue=x", "--rate=100/1m", "--concurrency=5") == [("x", "100/1m", 5)]
    assert limits(app, "--queue=x", "--rate=5/s") == [("x", "5/1s", 5)]
    [status] = app.ctl("status", "--json").rows
    assert (status["max_rate"], status["max_running"], status["batches"]) == ("5/1s", 5, 0)

    assert limits(app, "--queue=x", "--concurrency=none") == limits(app) == [("x", "5/1s", None)]
    assert limits(app, "--queue=x", "--rate=none") == [("x", None, None)]
    assert server.leftovers() == []


@pytest.mark.parametrize(
    "flag, problem",
    [
        ("--rate=100", "not N/DURATION"),
        ("--rate=1.5/s", "not N/DURATION"),
        ("--rate=0/s", "queue-ctl pause"),
        ("--rate=5/0", "from 1ms"),
        ("--rate=5/400d", "to 366d"),
        ("--rate=5/fortnight", "fortnight"),
        ("--concurrency=0", "queue-ctl pause"),
        ("--concurrency=9999999999", "at most"),
    ],
)
def test_a_bad_limit_is_refused(app, server, flag, problem):
    assert problem in app.ctl("limit", flag, status=64).stderr
    assert server.leftovers() == []


def first_lease_ends(monitor, count):
    """They tell when Redis granted each job. A job's own clock would add its wait for a core."""
    ends = {}
    while len(ends) < count:
        command = monitor.next_command()["command"]
        if command.startswith("ZADD queues:default:reserved"):
            for end, job_id in re.findall(r' ([\d.]+) {.*?"uuid":"(.*?)"', command):
                ends.setdefault(job_id, float(end))
    return sorted(ends.values())


@pytest.mark.slow
def test_four_workers_keep_to_five_a_second_and_use_no_try_waiting(app, queue, server):
    app.job("noop")
    app.ctl("limit", "--rate=5/1s")
    app.dispatch("noop", "--lines", "--tries=1", feed=b"{}\n" * 50)

    with server.client.monitor() as monitor:
        workers = [
            app.worker("--stop-when-empty", "--concurrency=2", "--sleep=1h") for _ in range(4)
        ]
        times = first_lease_ends(monitor, 50)

    outcomes = [outcome for worker in workers for outcome in worker.finish().outcomes()]
    assert outcomes == [("success", 1)] * 50
    assert 0.998 < min(sixth - first for first, sixth in zip(times, times[5:])) < 1.5
    assert script_calls(server) < 600


def test_limited_jobs_stay_ready_in_order_and_nothing_spins(app, queue, server):
    app.job("noop")
    app.ctl("limit", "--rate=3/1h")
    queue.fill(10)
    worker = app.worker("--concurrency=8")
    worker.wait_for("success", 3)
    calls = script_calls(server)

    throughout(1, lambda: [job["uuid"] for job in queue.ready()] == list("3456789"))

    assert script_calls(server) - calls < 15
    assert queue.counts() == (7, 0, 0)


def test_raising_a_limit_wakes_the_workers_and_counts_the_starts_so_far(app, queue):
    app.job("noop")
    app.ctl("limit", "--rate=1/1h")
    queue.fill(5)
    worker = app.worker("--sleep=1h")
    worker.wait_for("success")

    app.ctl("limit", "--rate=3/1h")

    worker.wait_for("success", 3)
    throughout(0.2, lambda: queue.counts().ready == 2)


def test_a_limited_queue_does_not_hold_up_the_next(app, queue):
    app.job("noop")
    app.ctl("limit", "--rate=1/1h")
    queue.fill(3)
    other = app.dispatch("noop", "--queue=other", "--lines", feed=b"{}\n" * 3).lines

    assert app.work("--queue=default,other", "--max-jobs=4").succeeded() == ["0", *other]


def test_concurrency_holds_and_a_freed_slot_is_taken_at_once(app, queue, ledger, gate):
    app.held_job("noop", gate)
    app.ctl("limit", "--concurrency=3")
    queue.fill(40)
    for _ in range(3):
        app.worker("--concurrency=2", "--sleep=1h")
    ledger.wait_for("start", 3)
    throughout(0.2, lambda: queue.counts() == (37, 0, 3))

    gate.open()

    ledger.wait_for("done", 40)
    steps = [1 if event == "start" else -1 for event in ledger.events()]
    assert max(sum(steps[:count]) for count in range(len(steps))) == 3


def test_a_killed_workers_slot_is_free_when_its_lease_ends(app, queue, ledger, gate):
    app.held_job("noop", gate)
    app.ctl("limit", "--concurrency=1")
    queue.fill(2)
    victim = app.worker("--lease=1s", "--tries=2")
    ledger.wait_for("start")
    app.worker("--tries=2")

    victim.kill()
    gate.open()

    within(3, lambda: "1" in ledger.ids("done"))
    eventually(queue.is_empty)


def test_the_record_of_starts_stays_short_at_any_rate(app, queue, server):
    app.job("noop", ":")
    app.ctl("limit", "--rate=1000000/1h")
    queue.fill(150)

    app.drain("--quiet")

    starts = server.client.hget("queue-work:{default}:control", "starts").split()
    assert sum(int(start.split(b":")[1]) for start in starts) == 150
    assert len(starts) <= 51


@pytest.mark.parametrize("seconds", [7200, -7200])
def test_a_step_of_redis_clock_lets_no_more_jobs_start(app, new_server, seconds):
    server = new_server(steppable=True)
    app.use(server.url)
    app.ctl("limit", "--queue=default", "--rate=2/1h")
    app.dispatch("a", "--lines", feed=b"{}\n" * 6)
    worker = app.worker("--sleep=50ms", "--", "true")
    worker.wait_for("success", 2)

    server.step_clock(seconds)

    throughout(1, lambda: len(worker.succeeded()) == 2)
    app.ctl("limit", "--queue=default", "--rate=2/1s")
    worker.wait_for("success", 6)
