"""A worker serves every one of its queues, however many there are."""

import pytest

from support.queues import Queue
from support.waiting import eventually


def queue_flag(count):
    return "--queue=" + ",".join(f"q{number}" for number in range(count))


@pytest.mark.parametrize("count, flags", [(130, []), (700, ["--sleep=10ms"])])
def test_the_last_queue_is_served_from_a_distance(app, server, relay, count, flags):
    last = Queue(server.client, f"q{count - 1}")
    last.fill(20)
    relay.latency = 0.005

    worker = app.worker(f"--redis={relay.url}", queue_flag(count), *flags, "--", "true")

    worker.wait_for("success", 20)
    last.fill(1, first=20)
    worker.wait_for("success", 21)


def test_the_last_queue_is_served_when_each_needs_a_call_of_its_own(app, new_cluster):
    cluster = new_cluster()
    app.use(cluster.url)
    last = cluster.queue("q299")
    last.fill(20)

    app.worker(queue_flag(300), "--sleep=10ms", "--", "true")

    eventually(last.is_empty)


def test_stop_when_empty_ends_though_polls_overlap(app, server, relay):
    Queue(server.client, "q1999").fill(3)
    relay.latency = 0.02

    worker = app.work(f"--redis={relay.url}", queue_flag(2000), "--sleep=10ms",
                      "--stop-when-empty", "--", "true")

    assert len(worker.succeeded()) == 3
