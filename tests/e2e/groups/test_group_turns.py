"""Groups take turns, keep to their limits and their order, and leave nothing behind."""

import json

import pytest

from support.groups import group_keys, groups, push_for, started
from support.queues import Queue
from support.waiting import eventually, throughout


@pytest.fixture(autouse=True)
def by_customer(app):
    app.ctl("limit", "--by=data.who")


def test_groups_take_turns_each_in_its_own_order(app, queue, server):
    app.job("noop")
    push_for(queue, "a1", "a2", "a3", "a4", "b1", "b2", "c1")

    worker = app.work("--stop-when-empty")

    assert worker.succeeded() == ["a1", "b1", "c1", "a2", "b2", "a3", "a4"]
    assert group_keys(server) == []


def test_a_newcomer_takes_the_next_free_slot_from_a_flood(app, queue, puppets):
    push_for(queue, *(f"a{number}" for number in range(2000)))
    app.worker("--sleep=1h", *puppets.handler)
    handler = puppets.next()
    first = handler.take()
    eventually(lambda: queue.counts().ready == 0)

    push_for(queue, "b1")
    handler.answer(first)

    assert started(handler.take()) == "b1"


def test_a_flood_is_sorted_while_every_slot_is_busy(app, queue, puppets):
    push_for(queue, "a0")
    app.worker("--sleep=100ms", *puppets.handler)
    puppets.next().take()

    queue.fill(5000)

    eventually(lambda: queue.counts() == (0, 5000, 1))
    [status] = app.ctl("status", "--json").rows
    assert (status["ready"], status["delayed"], status["reserved"]) == (5000, 0, 1)


def test_limits_hold_across_workers_and_a_group_may_have_its_own(app, queue, gate, ledger):
    app.held_job("noop", gate)
    app.ctl("limit", "--group-concurrency=1")
    app.ctl("limit", "--group=b", "--group-concurrency=3")
    push_for(queue, *(f"{name}{number}" for name in "ab" for number in range(5)))
    workers = [app.worker("--concurrency=4", "--sleep=1h", "--tries=1") for _ in range(2)]

    eventually(lambda: groups(app, "waiting", "running") == {"a": (4, 1), "b": (2, 3)})
    throughout(0.2, lambda: queue.counts().reserved == 4)
    app.ctl("limit", "--group-concurrency=2")
    eventually(lambda: queue.counts().reserved == 5)
    gate.open()

    eventually(lambda: sum(len(worker.succeeded()) for worker in workers) == 10)


def test_a_rate_counts_a_group_that_has_been_empty_meanwhile(app, queue, server):
    app.job("noop")
    app.ctl("limit", "--group-rate=2/1h")
    push_for(queue, "a1", "a2")
    app.work("--stop-when-empty")
    assert all(server.client.ttl(key) > 0 for key in group_keys(server))

    push_for(queue, "a3", "b1")
    worker = app.worker("--sleep=1h")

    worker.wait_for("success")
    throughout(0.2, lambda: worker.succeeded() == ["b1"])
    assert all(server.client.ttl(key) == -1 for key in group_keys(server))


def test_a_rate_opens_again_by_itself(app, queue):
    app.job("noop")
    app.ctl("limit", "--group-rate=1/100ms")
    push_for(queue, "a1", "a2", "a3")

    assert app.work("--stop-when-empty", "--sleep=1h").succeeded() == ["a1", "a2", "a3"]


@pytest.mark.parametrize("verb, rest", [("error", ""), ("release", "3600"), ("retry", "3600")])
def test_a_job_that_waits_for_a_retry_holds_back_its_ordered_group(app, queue, puppets, verb, rest):
    app.ctl("limit", "--ordered")
    push_for(queue, "a1", "a2", "b1")
    app.worker("--tries=2", "--backoff=1h", "--sleep=100ms", *puppets.handler)
    handler = puppets.next()

    handler.answer(handler.take(), verb, rest)
    other = handler.take()
    handler.answer(other)
    assert started(other) == "b1"
    eventually(lambda: groups(app, "waiting", "running", "retrying") == {"a": (1, 0, 1)})
    queue.client.zadd(queue.delayed_key, {queue.client.zrange(queue.delayed_key, 0, 0)[0]: 1})

    again = handler.take()
    handler.answer(again, "fail")
    assert (started(again), started(handler.take())) == ("a1", "a2")


def test_cancelling_that_job_frees_its_group(app, queue):
    app.job("noop", '[ "$JOB_ID" != a1 ]')
    app.ctl("limit", "--ordered")
    push_for(queue, "a1", "a2")
    worker = app.worker("--tries=2", "--backoff=1h", "--sleep=100ms")
    worker.wait_for("released_after_exception")

    app.ctl("cancel", "a1", "--force")

    assert worker.wait_for("success")[0]["id"] == "a2"


@pytest.mark.slow
def test_a_dead_workers_job_goes_first_once_its_lease_ends(app, queue, puppets):
    app.job("noop")
    app.ctl("limit", "--ordered")
    push_for(queue, "a1", "a2", "a3")
    doomed = app.worker("--lease=1", *puppets.handler)
    puppets.next().take()
    doomed.kill()

    assert app.drain("--tries=2", "--lease=1", "--concurrency=3").succeeded() == ["a1", "a2", "a3"]


def test_hold_makes_the_group_wait_and_uses_no_try(app, queue, puppets):
    push_for(queue, "a1", "a2", "b1")
    worker = app.worker("--tries=1", "--sleep=1h", *puppets.handler)
    handler = puppets.next()

    handler.answer(handler.take(), "hold", "3600")
    other = handler.take()
    handler.answer(other)
    assert started(other) == "b1"
    eventually(lambda: groups(app, "waiting", "paused") == {"a": (2, True)})
    assert not handler.has_input()

    app.ctl("resume", "--group=a")
    again = handler.take()
    handler.answer(again)
    assert started(again) == "a1"
    assert worker.wait_for("success", 2)[1]["attempts"] == 1


def test_hold_makes_a_queue_with_no_groups_wait(app, queue, server):
    app.ctl("limit", "--by=none")
    app.job("noop", '[ "$JOB_ID" != a1 ] || echo hold 3600 >&3')
    push_for(queue, "a1", "b1")
    worker = app.worker("--sleep=1h")
    worker.wait_for("released")

    throughout(0.2, lambda: queue.counts() == (1, 1, 0))
    assert app.ctl("status", "--json").rows[0]["paused"]
    app.ctl("resume")
    assert worker.wait_for("success")[0]["id"] == "b1"


@pytest.mark.parametrize("who", [[], ["--group=a"]])
def test_a_pause_can_end_by_itself(app, queue, server, who):
    app.job("noop")
    push_for(queue, "a1")
    assert app.ctl("pause", "--for=1h", "--json", *who).rows[0]["paused"]
    worker = app.worker("--sleep=1h", "--max-jobs=1")
    throughout(0.3, lambda: worker.succeeded() == [])

    app.ctl("pause", "--for=200ms", *who)

    assert worker.finish().succeeded() == ["a1"]
    assert group_keys(server) == []


def test_a_paused_group_keeps_no_worker_from_stopping(app, queue):
    app.job("noop")
    app.ctl("pause", "--group=a")
    push_for(queue, "a1", "b1")

    assert app.work("--stop-when-empty").succeeded() == ["b1"]
    app.ctl("resume", "--group=a")
    assert app.work("--stop-when-empty").succeeded() == ["a1"]


def test_identical_and_unreadable_payloads_all_arrive_unchanged(app, queue, server):
    app.job("noop")
    same = json.dumps({"job": "noop", "data": {"who": "a"}}).encode()
    payloads = [same, b"junk", same, b"junk", b"{}", b"{}", b"", b"", same]
    queue.push_raw(*payloads)
    assert groups(app, "waiting") == {"": (6,), "a": (3,)}

    app.ctl("limit", "--by=none")
    assert queue.ready_raw() == payloads
    app.ctl("limit", "--by=data.who")

    assert len(app.drain().succeeded()) == 3
    assert sorted(app.failed_payload(row["id"]) for row in app.failed()) == sorted(
        payload for payload in payloads if payload != same)


def test_laravels_clear_leaves_no_group_stuck(app, queue, server, puppets):
    app.ctl("limit", "--ordered")
    push_for(queue, "a1", "a2", "b1")
    app.worker("--sleep=100ms", *puppets.handler)
    handler = puppets.next("ready 3")
    handler.take()

    queue.client.delete(queue.ready_key, queue.delayed_key, queue.reserved_key, queue.notify_key)
    eventually(lambda: group_keys(server) == [])


def test_parked_jobs_outlast_the_loss_of_their_index(app, queue, server):
    app.job("noop")
    push_for(queue, "a1", "a2", "b1")
    assert groups(app, "waiting") == {"a": (2,), "b": (1,)}

    server.client.delete(*group_keys(server))

    assert app.drain().succeeded() == ["a1", "b1", "a2"]


def test_jobs_that_ran_before_the_groups_count_towards_their_limits(app, queue, gate):
    app.ctl("limit", "--by=none")
    app.held_job("noop", gate)
    push_for(queue, "a1")
    app.worker("--concurrency=3")
    eventually(lambda: queue.counts().reserved == 1)

    app.ctl("limit", "--by=data.who", "--ordered")
    push_for(queue, "a2", "b1")

    eventually(lambda: groups(app, "waiting", "running") == {"a": (1, 1), "b": (0, 1)})
    gate.open()
    eventually(queue.is_empty)


def test_a_full_redis_is_drained(app, queue, server):
    app.job("noop")
    app.ctl("limit", "--ordered")
    push_for(queue, "a1", "a2", "b1")
    server.client.config_set("maxmemory", 1)

    assert app.work("--stop-when-empty").succeeded() == ["a1", "b1", "a2"]
    server.client.config_set("maxmemory", 0)


def test_one_call_serves_queues_with_and_without_groups(app, queue, server):
    app.job("noop")
    app.ctl("limit", "--ordered")
    push_for(queue, "a1", "a2")
    push_for(Queue(server.client, "first"), "x1", "x2")
    push_for(Queue(server.client, "last"), "y1")

    worker = app.work("--queue=first,default,last", "--concurrency=4", "--stop-when-empty")

    done = worker.succeeded()
    assert sorted(done) == ["a1", "a2", "x1", "x2", "y1"] and done.index("a1") < done.index("a2")
