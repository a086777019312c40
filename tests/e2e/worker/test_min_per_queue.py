"""--min-per-queue keeps slots for each queue, and --nice lowers the priority of handlers."""

import os

import pytest

from support.queues import Queue
from support.waiting import eventually, throughout

# No poll comes within a test's timeout, so only a wake-up can start a job.
NO_POLLS = "--sleep=10m"


def send_many(app, count, *arguments):
    app.dispatch("--each", *arguments, "n={}", feed=b"x\n" * count)


@pytest.mark.parametrize("order", ["--queue=high,default", "--queue=default,high"])
@pytest.mark.parametrize("weights", [[], ["--weights=1,1"]])
def test_a_busy_queue_leaves_the_others_their_slots(app, ledger, gate, order, weights):
    app.held_job("slow", gate)
    app.job("quick", "note quick")
    send_many(app, 10, "slow")
    worker = app.worker(order, *weights, "--concurrency=5", "--min-per-queue=2", NO_POLLS)
    eventually(lambda: ledger.events().count("start") == 3)

    for count in range(1, 4):
        app.send("--queue=high", "quick")
        worker.wait_for("success", count)
    assert ledger.events().count("start") == 3

    send_many(app, 10, "--queue=high", "slow")
    eventually(lambda: ledger.events().count("start") == 5)
    throughout(0.2, lambda: ledger.events().count("start") == 5)
    gate.open()
    worker.wait_for("success", 23)

    app.send("quick")  # It is waited for again, now that its backlog has gone.
    worker.wait_for("success", 24)


def test_every_job_of_many_queues_runs_once(app, server):
    app.job("quick")
    names = [f"q{number}" for number in range(7)]
    for name in names:
        send_many(app, 12, f"--queue={name}", "quick")

    worker = app.drain("--queue=" + ",".join(names), "--concurrency=9", "--min-per-queue=1")

    assert len(set(worker.succeeded())) == len(worker.succeeded()) == 84
    assert all(Queue(server.client, name).counts().ready == 0 for name in names)


@pytest.mark.slow
def test_a_resident_handler_stays_ready_for_a_kept_slot(app, puppets):
    app.worker("--queue=high,default", "--concurrency=3", "--min-per-queue=1", NO_POLLS,
               *puppets.handler)
    handlers = [puppets.next(), puppets.next()]
    send_many(app, 10, "slow")
    handlers.append(puppets.next())
    eventually(lambda: sum(handler.has_input() for handler in handlers) == 2)
    [spare] = [handler for handler in handlers if not handler.has_input()]

    # That is longer than an idle handler is kept for.
    throughout(6.5, lambda: not spare.has_input() and not puppets.another_started())
    app.send("--queue=high", "quick")
    assert spare.take()["queue"] == "high"


def test_more_kept_slots_than_there_are_is_refused(app):
    app.job("quick")
    app.pools(mail={"queue": ["a", "b"], "concurrency": 3, "min-per-queue": 2})
    assert "--min-per-queue for each of 2 queues" in app.run("queue-work", status=78).stderr


def test_nice_is_added_to_the_workers_own(app, ledger, puppets):
    expected = min(19, os.getpriority(os.PRIO_PROCESS, 0) + 3)
    app.job("tell", 'note nice "$(nice)"')
    app.send("tell")
    app.drain("--nice=3")
    assert ledger.details("nice") == [str(expected)]

    app.worker("--nice=3", *puppets.handler)
    assert os.getpriority(os.PRIO_PROCESS, puppets.next().pid) == expected
