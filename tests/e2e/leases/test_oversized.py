"""A payload that does not fit in a worker's memory costs one worker for each try, and no more."""

import json
import os
import resource

import pytest

from support.waiting import LONG, eventually, throughout

pytestmark = pytest.mark.slow

DATA = {"text": "x" * (24 << 20)}


def start_small_worker(app, handler=("--", "true")):
    worker = app.worker("--lease=6", "--concurrency=2", *handler)
    eventually(lambda: any(row["pid"] == worker.pid for row in app.workers()))
    resource.prlimit(worker.pid, resource.RLIMIT_AS, (48 << 20, 48 << 20))
    return worker


@pytest.mark.skipif(bool(os.environ.get("QUEUE_WORK_SANITIZED")), reason="needs a small process")
@pytest.mark.parametrize("tries, attempts", [(1, {"attempts": 0}), (2, {"attempts": 0}), (1, {})])
def test_it_fails_without_being_loaded_once_it_is_out_of_tries(app, queue, tries, attempts):
    workers = [start_small_worker(app) for _ in range(3)]

    queue.push_raw(json.dumps({"uuid": "big", "job": "a", "maxTries": tries, "data": DATA,
                               **attempts}))

    eventually(queue.is_empty, LONG)
    [record] = app.failed()
    assert f"was lost during attempt {tries}" in record["reason"] and "memory" in record["reason"]
    assert sum(not worker.is_running() for worker in workers) == tries
    assert json.loads(app.failed_payload("big"))["data"] == DATA
    queue.push("neighbour")
    eventually(lambda: any(worker.succeeded() for worker in workers))


def test_a_large_job_whose_worker_died_keeps_its_tries_and_its_catch(app, queue, ledger, gate):
    data = json.dumps({"text": "y" * (2 << 20)}).encode()
    app.held_job("slow", gate)
    app.job("tell", 'note caught "$(wc -c)"')
    app.send("slow", "--data=-", "--tries=2", "--catch=tell", feed=data)

    for attempt in (1, 2):
        worker = app.worker("--lease=1")
        ledger.wait_for("start", attempt)
        worker.kill()
    app.drain()

    assert ledger.attempts("start") == [1, 2]
    assert ledger.details("caught") == [str(len(data))]
    [record] = app.failed()
    assert [attempt["attempt"] for attempt in app.show(record["id"])["attempts"]] == [1, 2]


@pytest.mark.skipif(bool(os.environ.get("QUEUE_WORK_SANITIZED")), reason="needs a small process")
def test_its_record_is_not_loaded_for_a_laravel_application_either(laravel):
    app = laravel.as_home()
    workers = [start_small_worker(app, handler=()) for _ in range(2)]

    laravel.queue.push_raw(json.dumps({"uuid": "big", "job": "a", "data": DATA, "attempts": 0}))

    eventually(lambda: laravel.queue.client.keys("*:failed"), LONG)
    throughout(3, lambda: sum(worker.is_running() for worker in workers) == 1)
