"""A dead worker's job comes back once, whatever the workers that are left are doing."""

import json

import pytest

from support.waiting import eventually

pytestmark = pytest.mark.slow


def abandon(queue, **members):
    """Leaves a job as a worker with `--lease=1` does when it dies."""
    payload = {"uuid": "lost", "job": "a", "maxTries": 3, "data": {}, **members,
               "attempts": 1, "lease": "gone:1/ab+1000:1000"}
    queue.client.zadd(queue.reserved_key, {json.dumps(payload, separators=(",", ":")): 1})


@pytest.mark.parametrize("limit", ["--max-jobs=1", "--max-time=1"])
def test_a_short_lived_worker_takes_it_over_before_it_exits(app, queue, limit):
    abandon(queue)
    queue.push("a")

    worker = app.work(limit, "--", "true")

    assert len(worker.succeeded()) == 1
    assert [job["uuid"] for job in queue.ready()] == ["lost"]
    assert queue.reserved() == []


def test_a_large_one_comes_back_once_though_calls_overlap(app, queue, relay, ledger):
    app.job("noop")
    app.job("a", 'note start "$JOB_ID"')
    queue.fill(100_000)
    for number in range(4):
        abandon(queue, uuid=f"lost{number}", data={"text": "x" * (1 << 20)})
    relay.reply_delay = 0.05
    worker = app.worker(f"--redis={relay.url}", "--concurrency=32")

    ledger.wait_for("start", 4)
    eventually(lambda: set(ledger.details("start")) >= {f"lost{number}" for number in range(4)})
    worker.stop()

    waiting = [job for job in queue.client.lrange(queue.ready_key, 0, 100) if b'"lost' in job[:20]]
    assert (len(ledger.entries("start")), len(waiting)) == (4, 0)
    assert worker.logged("lost") == []
