"""A job that ends well after its worker, cut off from Redis, was given up for lost."""

import json
import time

import pytest

from support.queues import Counts
from support.waiting import eventually

pytestmark = pytest.mark.slow


@pytest.fixture
def lose(app, queue, ledger, relay):
    """Starts a worker, cuts it off once its jobs run, and returns it."""
    def start(*arguments, count=1):
        worker = app.worker(f"--redis={relay.url}", "--lease=1", *arguments)
        ledger.wait_for("start", count)
        relay.refuse()
        return worker
    return start


@pytest.fixture
def come_back(ledger, gate, relay):
    """Lets the jobs end, and only then the worker reach Redis."""
    def end(count=1):
        gate.open()
        ledger.wait_for("done", count)
        relay.restore()
    return end


@pytest.fixture(autouse=True)
def slow_job(app, gate):
    """Only the first run of each id waits and succeeds."""
    app.job("slow", f'mkdir "ran-$JOB_ID" || exit 1; note start; {gate}; echo fruit; note done')


def reclaim(queue):
    """As a stock worker does: once the leases have ended, and to the back of the queue."""
    eventually(lambda: all(expiry < time.time() for _, expiry in queue.reserved()))
    for payload in queue.client.zrange(queue.reserved_key, 0, -1):
        queue.client.rpush(queue.ready_key, payload)
        queue.client.zrem(queue.reserved_key, payload)


def test_it_removes_the_failed_records_of_all_its_jobs(app, queue, server, lose, come_back):
    ids = {queue.push("slow") for _ in range(3)}
    worker = lose("--concurrency=3", count=3)
    app.drain("--lease=1")
    assert app.failed_ids() == ids

    come_back(3)

    eventually(lambda: len(worker.outcomes()) == 3)
    assert set(worker.stop().succeeded()) == ids
    assert server.leftovers() == []


@pytest.mark.parametrize("maker", ["a reclaim", "a later failure", "queue-ctl"])
def test_it_removes_a_retry_that_has_not_started(app, queue, server, lose, come_back, maker):
    job_id = queue.push("slow")
    worker = lose()
    reclaim(queue)
    if maker == "a later failure":
        app.work("--max-jobs=1", "--tries=3", "--backoff=1h")
    elif maker == "queue-ctl":
        app.drain("--tries=3")
        app.ctl("retry", job_id)
    assert sum(queue.counts()) == 1

    come_back()

    eventually(worker.outcomes)
    assert worker.stop().outcomes() == [("success", 1)]
    assert server.leftovers() == []


def test_it_finds_its_retry_deep_in_a_queue_and_no_other_job(app, queue, lose, come_back):
    original = '{"uuid":"same","job":"slow","attempts":0}'
    queue.push_raw(original)
    worker = lose("--max-jobs=1")
    [(reserved, _)] = queue.reserved()
    others = [original, original.replace("0", "1"),
              json.dumps({"uuid": "same", "job": "audit", "data": reserved})]
    queue.push_raw(*others)
    queue.fill(5000)
    reclaim(queue)
    queue.fill(5000)

    come_back()

    assert worker.finish().outcomes() == [("success", 1)]
    assert queue.counts() == Counts(ready=10_003)
    assert queue.ready_raw()[:3] == [job.encode() for job in others]


def test_it_leaves_the_record_of_another_job_with_its_id(app, queue, lose, come_back):
    original = '{"uuid":"same","job":"slow","attempts":0}'
    queue.push_raw(original)
    worker = lose("--concurrency=1")
    queue.push_raw(original)
    app.work("--max-jobs=1")
    reclaim(queue)
    app.drain()
    assert app.failed_ids() == {"same", "same~2"}

    come_back()

    eventually(worker.outcomes)
    assert app.failed_ids() == {"same"}


def test_its_chain_goes_on_once_and_gives_its_result(app, queue, ledger, gate, lose, come_back):
    app.job("next", 'note next "$(cat)"; echo harvest')
    job_id = app.send("slow", "--then=next", "--keep-result=1h", "--unique-key=key")
    worker = lose("--lease=4")
    gate.open()  # Before it is suspended, as a unique job is.
    reclaim(queue)
    app.drain()
    assert app.failed_ids() == {job_id}

    come_back()

    worker.wait_for("success", 2)
    assert app.ctl("wait", job_id).lines == ["harvest"]
    assert len(ledger.entries("next")) == 1 and not app.failed()
    assert app.send("next", "--unique-key=key") != job_id


def test_its_batch_counts_it_as_done(app, queue, ledger, lose, come_back):
    app.job("cheer", "note cheer")
    app.dispatch("--lines", "--batch", "--then=cheer", "slow", feed=b"{}\n")
    lose()
    reclaim(queue)
    app.drain()

    come_back()

    ledger.wait_for("cheer")
    [batch] = app.ctl("batches", "--json").rows
    assert (batch["state"], batch["done"], batch["failed"]) == ("done", 1, 0)


def test_a_job_that_was_cleared_stays_so(app, queue, server, lose, come_back):
    app.send("slow", "--then=next")
    worker = lose()
    reclaim(queue)
    app.ctl("clear", "--force")

    come_back()

    eventually(worker.outcomes)
    assert worker.stop().outcomes() == [("lost", 1)]
    assert queue.is_empty() and not app.failed()


def test_a_retry_that_runs_is_left_alone(app, queue, ledger, gate, lose, come_back):
    app.job("slow", f'note start; [ "$JOB_ATTEMPT" = 1 ] || exec sleep 600; {gate}; note done')
    queue.push("slow")
    worker = lose()
    reclaim(queue)
    app.worker("--tries=2", "--grace=0")
    ledger.wait_for("start", 2)

    come_back()

    assert eventually(worker.outcomes) == [("lost", 1)]
    assert queue.counts() == Counts(reserved=1)


def test_an_exit_of_0_that_our_own_signal_caused_is_no_success(app, queue, gate, relay, lose):
    app.job("slow", f"trap 'exit 0' TERM; note start; {gate} & wait")
    job_id = queue.push("slow")
    worker = lose()
    reclaim(queue)
    app.drain()

    relay.restore()

    assert eventually(worker.outcomes) == [("lost", 1)]
    assert app.failed_ids() == {job_id}


def test_it_counts_after_a_renewal_has_told_of_the_loss(app, queue, puppets, relay):
    late_id, _ = queue.push("late"), queue.push("neighbour")
    worker = app.worker(f"--redis={relay.url}", "--lease=1", "--concurrency=2", *puppets.handler)
    handler = puppets.next("ready 2")
    late, _ = handler.take(), handler.take()
    relay.refuse()
    [payload] = [job for job in queue.client.zrange(queue.reserved_key, 0, -1) if b"late" in job]
    queue.client.zadd(queue.delayed_key, {payload: 2**32})
    queue.client.zrem(queue.reserved_key, payload)
    relay.restore()
    [(_, expiry)] = queue.reserved()
    eventually(lambda: queue.reserved()[0][1] > expiry + 0.5)

    handler.answer(late)

    eventually(worker.outcomes)
    assert worker.succeeded() == [late_id]
    assert queue.counts() == Counts(reserved=1)
    worker.kill()


@pytest.mark.parametrize("tries", [1, 2])
def test_it_removes_the_record_in_the_applications_store(laravel, ledger, gate, relay, tries):
    app = laravel.as_home()
    laravel.act(f"shell:{gate}", "throw", tries=tries)
    worker = app.worker(f"--redis={relay.url}", "--lease=1")
    ledger.wait_for("php-start")
    relay.refuse()
    reclaim(laravel.queue)
    app.drain()
    assert len(laravel.failed_jobs()) == 1

    gate.open()
    ledger.wait_for("php-done")
    relay.restore()

    assert eventually(worker.outcomes) == [("success", 1)]
    assert laravel.failed_jobs() == []


def test_it_waits_for_an_export_of_its_record(app, queue, server, lose, come_back):
    job_id = queue.push("slow")
    worker = lose()
    reclaim(queue)
    app.drain()
    claims = "queue-work:{default}:handover"
    server.client.hset(claims, job_id, "1 1 1")

    come_back()

    app.job("other")
    other_id = queue.push("other")
    assert [row["id"] for row in worker.wait_for("success")] == [other_id]
    assert app.failed_ids() == {job_id}
    server.client.delete(claims)
    worker.wait_for("success", 2)
    assert not app.failed()
