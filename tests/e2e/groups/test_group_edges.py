"""Groups beside other queues and other workers, and with unusual jobs, names and clocks."""

import json

import pytest

from support.groups import group_keys, groups, push_for
from support.laravel import PREFIX
from support.queues import Queue
from support.waiting import eventually, throughout


@pytest.fixture(autouse=True)
def by_customer(app):
    app.job("noop")
    app.ctl("limit", "--by=data.who")


@pytest.mark.parametrize("flags", [(), ("--weights=9,1",)])
@pytest.mark.parametrize("stop", [("pause", "--group=a"), ("limit", "--group-rate=1/1h")])
def test_groups_that_must_wait_leave_the_slots_to_other_queues(app, queue, server, stop, flags):
    app.ctl(*stop)
    push_for(queue, "a1", "a2", "a3")
    Queue(server.client, "other").fill(20)

    app.work("--queue=default,other", "--max-jobs=20", *flags)

    assert server.script_calls() < 100


def test_a_flood_in_one_queue_does_not_keep_the_next_from_being_sorted(app, queue, server):
    app.ctl("limit", "--queue=other", "--by=data.who")
    app.ctl("pause", "--group=")
    queue.fill(100_000)
    push_for(Queue(server.client, "other"), "a1")

    assert app.work("--queue=default,other", "--max-jobs=1").succeeded() == ["a1"]

    assert queue.counts().ready > 0


@pytest.mark.parametrize("pause", [(), ("--for=1h",)])
def test_a_groups_own_limits_outlast_its_recent_starts(app, queue, server, pause):
    app.ctl("limit", "--group=a", "--group-rate=5/1h")
    push_for(queue, "a1")
    app.drain()
    if pause:
        app.ctl("pause", "--group=a", *pause)

    assert {server.client.pttl(key) for key in group_keys(server)} == {-1}


@pytest.mark.parametrize("seconds", [3600, -3600])
def test_a_step_of_the_clock_does_not_move_a_groups_window(app, new_server, seconds):
    server = new_server(steppable=True)
    app.use(server.url)
    app.ctl("limit", "--by=data.who", "--group-rate=2/10m")
    push_for(Queue(server.client), "a1", "a2", "a3", "a4")
    worker = app.worker("--sleep=50ms")
    worker.wait_for("success", 2)

    server.step_clock(seconds)

    throughout(0.7, lambda: len(worker.succeeded()) == 2)
    app.ctl("limit", "--group-rate=2/1s")
    worker.wait_for("success", 4)


def test_no_job_starts_until_every_running_one_is_counted(app, queue, server):
    def payload(number, **members):
        return json.dumps({"uuid": f"{number}", "job": "noop", "data": {"who": number}, **members})

    running = {payload(number, attempts=1): 2**33 for number in range(400)}
    server.client.zadd(queue.reserved_key, running)
    server.client.hset("queue-work:{default}:control", "ordered", 1)
    queue.push_raw(*(payload(number, attempts=0) for number in range(401)))

    assert app.work("--max-jobs=1").succeeded() == ["400"]


@pytest.mark.parametrize("flags", [(), ("--batch",)])
def test_no_job_inherits_the_place_of_one_that_was_cancelled_in_front(app, queue, flags):
    push_for(queue, "a1")
    assert groups(app, "waiting") == {"a": (1,)}
    push_for(queue, "a2")
    kept = app.send("noop", "who=a", "--front")
    doomed = app.send("noop", "--front", "--lines", *flags, feed=b'{"who":"a"}\n')

    app.ctl("cancel", doomed, "--force")

    assert app.drain().succeeded() == [kept, "a1", "a2"]


def test_a_stock_worker_beside_ours_leaves_no_group_stuck(app, laravel, server):
    app.use(server.url, PREFIX)
    queue = Queue(server.client, prefix=PREFIX)
    app.ctl("limit", "--by=data.tries", "--ordered")
    laravel.act("throw", "pass", count=20, tries=3)
    app.ctl("groups")
    laravel.act("throw", "pass", count=20, tries=3)
    laravel.worker()
    eventually(lambda: queue.counts().reserved or queue.counts().ready < 20)

    app.worker(f"--laravel={laravel.folder}", "--concurrency=2", "--sleep=100ms")

    eventually(lambda: queue.is_empty() and not group_keys(server))
    assert laravel.failed_jobs() == []


def test_half_an_emoji_does_not_hide_a_jobs_group(app, queue):
    for text in ("whole", "cut \ud83d", "\ude00 cut", "\ud83d\U0001f600"):
        queue.push("noop", data={"text": text, "who": "\U0001f600"})

    assert groups(app, "waiting") == {"\U0001f600": (4,)}


def test_a_resident_handler_is_told_the_group(app, queue, puppets):
    queue.push("noop", data={"who": 'a"\né'})
    app.worker(*puppets.handler)

    assert puppets.next().take()["group"] == 'a"\né'
