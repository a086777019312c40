"""Which queue a worker takes from next, and how soon it notices a job."""

import itertools
import time

import pytest

from support.paths import NO_OP_HANDLER
from support.queues import Queue
from support.waiting import eventually, throughout

any_batch_size = pytest.mark.parametrize("concurrency", ["--concurrency=1", "--concurrency=16"])


def queues_taken(worker):
    return [row["queue"] for row in worker.logged("success")]


def idle_worker(app, queue, *flags):
    """A worker that has run one job from the queue, and then found nothing more."""
    queue.push("first")
    worker = app.worker(*flags, "--", "true")
    worker.wait_for("success")
    throughout(0.3, worker.is_running)
    return worker


@any_batch_size
def test_queues_are_worked_in_strict_order(app, server, concurrency):
    for name in ("low", "mid", "high"):
        Queue(server.client, name).fill(20)

    worker = app.drain("--queue=high,mid,low", concurrency, *NO_OP_HANDLER)

    assert queues_taken(worker) == ["high"] * 20 + ["mid"] * 20 + ["low"] * 20
    assert worker.succeeded() == [str(number) for number in range(20)] * 3


def test_an_urgent_job_overtakes_a_backlog(app, server, ledger, gate):
    app.held_job("slow", gate)
    Queue(server.client, "low").fill(3, "slow")
    worker = app.worker("--queue=high,low")
    ledger.wait_for("start")

    Queue(server.client, "high").push("slow")
    gate.open()

    worker.wait_for("success", 4)
    assert queues_taken(worker) == ["low", "high", "low", "low"]


def test_a_push_to_the_last_queue_wakes_an_idle_worker(app, server):
    worker = idle_worker(app, Queue(server.client, "high"), "--queue=high,mid,low", "--sleep=600")

    job_id = app.send("--queue=low", "send")

    eventually(lambda: job_id in worker.succeeded())


def test_a_push_without_a_token_is_found_by_the_poll(app, server):
    low = Queue(server.client, "low")
    worker = idle_worker(app, low, "--queue=high,mid,low", "--sleep=20ms")
    # At the default of a poll a second, so many would take far longer than `eventually` waits.
    eventually(lambda: server.script_calls() > 100)

    server.client.rpush(low.ready_key, '{"uuid":"raw","job":"send","data":{},"attempts":0}')

    eventually(lambda: "raw" in worker.succeeded())


def test_a_burst_wakes_every_idle_worker(app, queue, ledger, gate):
    app.held_job("slow", gate)
    workers = [app.worker("--sleep=600") for _ in range(3)]
    throughout(0.5, lambda: all(worker.is_running() for worker in workers))

    app.dispatch("slow", "--lines", feed=b"{}\n" * 3)

    ledger.wait_for("start", 3)


def test_an_idle_worker_hardly_calls_redis(app, queue, server):
    def calls():
        waits = server.client.info("commandstats").get("cmdstat_blpop", {"calls": 0})["calls"]
        return server.script_calls() + waits

    worker = idle_worker(app, queue)
    eventually(lambda: [row["done"] for row in app.workers()] == [1])  # It has no more to report.
    start, before = time.monotonic(), calls()

    throughout(4, worker.is_running)

    count, seconds = calls() - before, time.monotonic() - start
    # Each second has a poll, and some have a heartbeat or a new wait for a token.
    assert count <= 2 + 2 * seconds


@any_batch_size
def test_weights_share_the_work_and_starve_nobody(app, server, concurrency):
    for name in ("first", "second"):
        Queue(server.client, name).fill(1000)

    worker = app.work(
        "--queue=first,second", "--weights=3,1", "--max-jobs=1000", concurrency, *NO_OP_HANDLER
    )

    taken = queues_taken(worker)
    assert 700 <= taken.count("first") <= 800
    assert len(taken) == 1000
    assert max(len(list(run)) for _, run in itertools.groupby(taken)) <= 50


@any_batch_size
def test_an_empty_queues_share_goes_to_the_other(app, server, concurrency):
    Queue(server.client, "second").fill(100)

    worker = app.work(
        "--queue=first,second", "--weights=3,1", "--stop-when-empty", concurrency, *NO_OP_HANDLER
    )

    assert queues_taken(worker) == ["second"] * 100


def test_a_star_in_a_queues_name_is_no_wildcard_and_each_program_says_so(app):
    app.job("send")
    app.send("send", "--queue=wh:1")
    pushed = app.dispatch("send", "--queue=wh:*")
    worker = app.drain("--queue=wh:*")
    assert worker.succeeded() == pushed.lines
    for text in [pushed.stderr, worker.stdout, app.ctl("status", "--queue=a,wh:*").stderr]:
        assert "--queue has no wildcards" in text
