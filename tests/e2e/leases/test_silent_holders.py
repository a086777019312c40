"""An expired lease is taken over only when nothing but its holder's death explains it."""

import time

import pytest

from support.queues import Counts, Queue
from support.relay import Relay
from support.waiting import eventually, throughout


def start_held_jobs(app, queue, ledger, gate, count):
    app.held_job("slow", gate)
    for _ in range(count):
        queue.push("slow")
    ledger.wait_for("start", count)


def assert_all_end_well(app, queue, ledger, gate, count):
    gate.open()
    eventually(queue.is_empty)
    assert ledger.attempts("start") == ledger.attempts("done") == [1] * count
    assert app.failed() == []


def all_renewed(queue, server, count):
    """Whether that many jobs are reserved, with leases of the default length still to run."""
    now = server.now()
    return sum(now < end <= now + 16 for _, end in queue.reserved()) == count


@pytest.mark.slow
def test_a_worker_that_joins_as_a_silent_outage_ends_harms_no_job(
    app, queue, server, relay, ledger, gate
):
    app.held_job("slow", gate)
    for _ in range(3):
        app.worker(f"--redis={relay.url}")
    start_held_jobs(app, queue, ledger, gate, 3)

    relay.silence()
    eventually(lambda: all(end < server.now() for _, end in queue.reserved()))
    # The worst moment: each holder has just begun to wait on a connection that will stay silent.
    relay.drop()
    throughout(1, lambda: queue.counts() == Counts(reserved=3))
    relay.restore()
    app.worker(f"--redis={relay.url}")

    eventually(lambda: all_renewed(queue, server, 3) or app.failed())
    assert_all_end_well(app, queue, ledger, gate, 3)


@pytest.mark.slow
@pytest.mark.parametrize("steps, workers", [([20], 1), ([3600], 3), ([-3600, 3600], 2)])
def test_a_step_of_redis_clock_harms_no_job(app, new_server, ledger, gate, steps, workers):
    server = new_server(steppable=True)
    queue = Queue(server.client)
    app.use(server.url)
    app.held_job("slow", gate)
    running = [app.worker("--concurrency=5") for _ in range(workers)]
    start_held_jobs(app, queue, ledger, gate, 4)
    throughout(3, lambda: queue.counts() == Counts(reserved=4))

    for seconds in steps:
        server.step_clock(seconds)
        eventually(lambda: all_renewed(queue, server, 4) or app.failed())

    assert_all_end_well(app, queue, ledger, gate, 4)
    assert [worker.logged("lost") for worker in running] == [[]] * workers


@pytest.mark.slow
def test_a_worker_that_joins_after_a_step_waits_for_a_long_lease_to_be_renewed(
    app, new_server, ledger, gate
):
    server = new_server(steppable=True)
    queue = Queue(server.client)
    app.use(server.url)
    app.held_job("slow", gate)
    app.worker("--lease=1h", "--sleep=1h")
    start_held_jobs(app, queue, ledger, gate, 1)
    dead = app.worker("--lease=1")
    queue.push("slow")
    ledger.wait_for("start", 2)
    dead.kill()

    server.step_clock(7200)
    app.worker("--lease=1")

    [record] = eventually(app.failed)
    assert record["id"] == ledger.ids("start")[1]
    throughout(1, lambda: queue.counts() == Counts(reserved=1))


@pytest.mark.slow
def test_a_dead_workers_jobs_are_taken_over_in_order_from_a_distant_redis(
    app, queue, server, ledger, gate, cleanup
):
    app.held_job("slow", gate)
    ids = [queue.push("slow") for _ in range(6)]
    dead = app.worker("--lease=1", "--concurrency=6")
    ledger.wait_for("start", 6)
    dead.kill()
    app.ctl("pause")
    distant = cleanup(Relay(server.port))
    distant.latency = 0.7

    app.worker(f"--redis={distant.url}")

    eventually(lambda: queue.counts() == Counts(ready=6))
    assert [job["uuid"] for job in queue.ready()] == ids


@pytest.mark.slow
def test_a_worker_that_seldom_polls_takes_a_lease_over_as_it_expires(
    app, queue, server, ledger, gate
):
    app.held_job("slow", gate)
    dead = app.worker()
    start_held_jobs(app, queue, ledger, gate, 1)
    dead.kill()
    [(_, lease_end)] = queue.reserved()

    app.worker("--sleep=1h", "--tries=2")

    ledger.wait_for("start", 2)
    assert time.time() - lease_end < 5  # Had it not watched, it would wait 7.25 s more.


def test_an_idle_day_is_no_loss_of_writes(app, queue, server, ledger):
    app.job("quick")
    worker = app.worker()
    queue.push("quick")
    worker.wait_for("success")
    [serial] = server.client.keys("queue-work:{default}:holder:*")
    server.client.pexpire(serial, 1)
    eventually(lambda: not server.client.exists(serial))

    queue.push("quick")

    worker.wait_for("success", 2)
    assert [row for row in worker.rows if row["level"] != "info"] == []
