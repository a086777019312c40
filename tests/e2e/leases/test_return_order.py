"""Jobs that go back to their queue keep their order."""

import signal

import pytest

from support.waiting import eventually


def test_jobs_that_a_stopping_worker_kills(app, queue, ledger, gate):
    app.held_job("held", gate)
    ids = [queue.push("held") for _ in range(10)]
    worker = app.worker("--concurrency=8", "--grace=0")
    ledger.wait_for("start", 8)

    worker.stop()

    assert [job["uuid"] for job in queue.ready()] == ids


@pytest.mark.parametrize("endings", [(0, 1, 2, 3), (1, 3, 0, 2), (2, 0, 3, 1)])
def test_jobs_that_come_back_one_at_a_time(app, queue, puppets, endings):
    ids = [queue.push("job") for _ in range(6)]
    worker = app.worker("--concurrency=4", *puppets.handler)
    handlers = []
    for _ in range(4):
        handlers.append(puppets.next())
        eventually(handlers[-1].has_input)
    worker.signal(signal.SIGTERM)
    eventually(lambda: "stopping" in worker.stdout + worker.stderr)

    for count, index in enumerate(endings, 1):
        handlers[index].exit()  # Its job is unread, and so has not started.
        worker.wait_for("released", count)

    assert [job["uuid"] for job in queue.ready()] == ids


def test_retries_that_are_settled_together(app, queue):
    ids = [str(number) for number in range(9, 0, -1)]
    for job_id in ids:
        queue.push("no-such-handler", uuid=job_id)
    app.job("other")

    app.work("--concurrency=9", "--max-jobs=9", "--tries=2", "--backoff=1h")

    assert [job["uuid"] for job, _ in queue.delayed()] == ids
