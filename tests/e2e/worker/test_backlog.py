"""Reserving from a known backlog takes a shortcut, which must miss no change."""

import pytest

from support.paths import NO_OP_HANDLER
from support.queues import Counts, Queue
from support.waiting import eventually, throughout


@pytest.fixture
def midway(app, queue, puppets):
    """A handler in the middle of a backlog, and the job in its hand."""
    queue.fill(100)
    app.worker("--queue=high,default", *puppets.handler)
    handler = puppets.next()
    for _ in range(10):
        handler.answer(handler.take())
    return handler, handler.take()


def test_a_backlog_is_reserved_by_the_shortcut(app, queue, server):
    queue.fill(500)

    worker = app.drain("--queue=high,default", *NO_OP_HANDLER)

    assert "cmdstat_setrange" in server.client.info("commandstats")  # Nothing else uses it.
    assert worker.succeeded() == [str(number) for number in range(500)]
    assert server.leftovers() == []


def test_the_last_serial_still_expires(midway, server):
    [last_serial] = server.client.keys("queue-work:{default}:holder:*")

    assert server.client.ttl(last_serial) > 0


@pytest.mark.parametrize("due", [0, 1], ids=["ready", "due"])
def test_an_urgent_job_is_the_very_next(midway, server, due):
    handler, job = midway

    Queue(server.client, "high").fill(1, due=due)
    handler.answer(job)

    assert handler.take()["queue"] == "high"


@pytest.mark.parametrize("order", [["pause"], ["limit", "--concurrency=1"]], ids=" ".join)
def test_a_command_holds_back_the_very_next_job(app, queue, server, midway, order):
    handler, job = midway
    server.client.zadd(queue.reserved_key, {"another worker's job": 1e10})

    app.ctl(*order, "--queue=default")
    handler.answer(job)

    eventually(lambda: queue.counts() == Counts(ready=89, reserved=1))
    throughout(0.1, lambda: not handler.has_input())
