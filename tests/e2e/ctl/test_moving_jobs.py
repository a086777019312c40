"""A job that exists throughout a search is found, however it and its queue move."""

import json

import pytest

from support.queues import Counts
from support.relay import Stepper

FAR = 4_000_000_000


@pytest.fixture
def between_steps(server, relay, cleanup):
    """Gives the flag that leads a program past `move`. It names `relay` to be left out with it."""
    return lambda move: f"--redis={cleanup(Stepper(server, move)).url}"


def payload(attempts=0):
    return json.dumps({"uuid": "sought", "job": "a", "attempts": attempts}, separators=(",", ":"))


def cancel(app, *arguments, **options):
    return app.ctl("cancel", "--force", "--queue=default", *arguments, **options)


def test_cancel_finds_a_job_that_fails_into_backoff_during_the_search(app, queue, between_steps):
    queue.fill(400)
    queue.push_raw(payload())
    queue.fill(30_000, first=400)

    def move(step):
        if step == 20:
            assert queue.client.lrem(queue.ready_key, 1, payload()) == 1
            queue.client.zadd(queue.delayed_key, {payload(1): FAR})

    cancel(app, between_steps(move), "sought")

    assert queue.counts() == Counts(ready=30_400)


def test_cancel_catches_a_job_that_is_retried_between_any_two_calls(app, queue, between_steps):
    queue.fill(3000, due=FAR)
    queue.client.zadd(queue.reserved_key, {payload(0): FAR})

    def move(step):
        if queue.client.zrem(queue.reserved_key, payload(step - 1)):
            queue.client.zadd(queue.reserved_key, {payload(step): FAR})

    cancel(app, between_steps(move), "sought")

    assert queue.counts() == Counts(delayed=3000)


def producer(queue, most_steps, count=1500, **options):
    def move(step):
        assert step < most_steps, "the search does not get on"
        queue.fill(count, first=step * 10_000, **options)

    return move


def test_a_fast_producer_does_not_stall_cancel(app, queue, between_steps):
    queue.fill(400)
    queue.push_raw(payload())

    cancel(app, between_steps(producer(queue, 60)), "sought")

    assert payload().encode() not in queue.ready_raw()


@pytest.mark.parametrize("is_there", [True, False])
def test_a_fast_producer_does_not_stall_the_search_for_a_duplicate(
    app, queue, server, between_steps, is_there
):
    first = app.send("--unique-key=k", "a")
    queue.fill(3000)
    if not is_there:
        server.client.lpop(queue.ready_key)
    server.client.zincrby("queue-work:{default}:expiries", -2 * 3_600_000, "u:k")

    second = app.send(between_steps(producer(queue, 150, count=1200)), "--unique-key=k", "a")

    assert (second == first) == is_there


def test_a_producer_of_delayed_jobs_does_not_shield_others_from_clear(app, queue, between_steps):
    queue.fill(2500)
    queue.client.zadd(queue.reserved_key, {payload(): FAR})

    app.ctl("clear", "--force", between_steps(producer(queue, 100, due=FAR)))

    assert (queue.counts().ready, queue.counts().reserved) == (0, 0)


def test_cancel_ends_a_batch_whose_lost_job_another_job_mentions(app, queue, server):
    batch = app.send("--batch", "--each", "a", "n={}", feed=b"1\n")
    server.client.lpop(queue.ready_key)
    queue.push("report", data=batch)

    cancel(app, batch)

    assert [row["state"] for row in app.ctl("batches", "--json").rows] == ["cancelled"]
    assert queue.counts() == Counts(ready=1)


@pytest.mark.parametrize("flags", [[], ["--reverse"]])
def test_a_listing_misses_no_job_of_a_queue_that_drains_and_grows(app, queue, between_steps, flags):
    queue.fill(6000)

    def move(step):
        queue.client.ltrim(queue.ready_key, 20, -1)
        queue.fill(7, first=step * 10_000)

    rows = app.ctl("jobs", "--json", "--queue=default", between_steps(move), *flags).rows

    listed = [int(row["id"]) for row in rows]
    assert len(listed) == len(set(listed))
    assert {int(job["uuid"]) for job in queue.ready()} & set(range(6000)) <= set(listed)


def test_the_next_page_of_jobs_goes_on_where_the_last_ended(app, queue):
    queue.client.zadd(queue.reserved_key, {payload(): FAR})
    queue.fill(300)
    next_page = app.ctl("jobs").stderr.split()[-1]
    queue.client.ltrim(queue.ready_key, 60, -1)

    rows = app.ctl("jobs", "--json", next_page).rows

    assert [int(row["id"]) for row in rows] == list(range(99, 300))


@pytest.mark.parametrize("ahead", [0, 49_000])
def test_cancelling_a_batch_stops_at_its_last_job(app, queue, server, ahead):
    queue.fill(ahead)
    batch = app.send("--batch", "--each", "a", "n={}", feed=b"1\n" * 1200)
    queue.fill(50_000 - ahead)
    before = server.script_calls()

    cancel(app, batch)

    assert queue.counts() == Counts(ready=50_000) and server.script_calls() - before < 30
