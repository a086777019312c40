"""Laravel 5.1 to 5.3 start `attempts` at 1, and every later version at 0."""

import json

import pytest

ID = "Zk3" * 10 + "aB"
SHAPES = {
    "5.1 to 5.3": {"attempts": 1},
    "5.4.0, string job": {"attempts": 0},
    "5.4.0, object job": {"maxTries": None, "timeout": None, "attempts": 0},
    "5.4.13 to 5.8": {"displayName": "old", "maxTries": None, "timeout": None, "attempts": 0},
}
each_shape = pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)


def push(queue, shape, job="old"):
    queue.push_raw(json.dumps({"job": job, "data": {}, "id": ID, **shape}))


@each_shape
def test_a_job_gets_its_tries_and_again_after_a_retry(app, queue, ledger, shape):
    app.job("old", "note start; exit 1")
    push(queue, shape)

    app.work("--once", "--tries=3")
    assert [job["attempts"] for job in queue.ready()] == [shape["attempts"] + 1]
    app.drain("--tries=3")
    assert ledger.attempts("start") == [1, 2, 3]

    app.ctl("retry", ID)
    assert [job["attempts"] for job in queue.ready()] == [shape["attempts"]]
    app.drain("--tries=2")
    assert ledger.attempts("start") == [1, 2, 3, 1, 2]


@each_shape
def test_a_lost_attempt_counts_once(app, queue, ledger, gate, shape):
    app.job("old", f'note start; [ "$JOB_ATTEMPT" = 1 ] && {gate}; exit 1')
    push(queue, shape)
    worker = app.worker("--tries=3", "--lease=1")
    ledger.wait_for("start")
    worker.kill()

    app.drain("--tries=3", "--lease=1")

    assert ledger.attempts("start") == [1, 2, 3]


def test_php_sees_the_same_attempts(laravel, ledger):
    data = {"commandName": "Act", "command": 'O:12:"App\\Jobs\\Act":1:'
            '{s:6:"script";a:2:{i:0;s:5:"throw";i:1;s:4:"pass";}}'}
    push(laravel.queue, {"data": data, "attempts": 1}, r"Illuminate\Queue\CallQueuedHandler@call")

    laravel.as_home().drain("--tries=2")

    assert ledger.attempts("php-start") == [1, 2]
    assert ledger.attempts("php-done") == [2]
