"""The routes that list, search and act on jobs, while the jobs move."""

import random
import sys
from collections import Counter

import pytest

from support.dashboard import Dashboard, fill_failed
from support.queues import Counts
from support.waiting import eventually

FAR = 4_000_000_000
PARKED = 2 ** 52


@pytest.fixture
def dashboard(app):
    return Dashboard(app, "--queue=default")


def ids_of(items):
    return [item["id"] for item in items]


def follow(dashboard, route, move, **parameters):
    """The ids of all pages, with a call of `move` after each."""
    ids, cursor = [], ""
    while cursor is not None:
        page = dashboard.get(route, queue="default", cursor=cursor, **parameters)
        ids, cursor = ids + ids_of(page["items"]), page["cursor"]
        move(ids)
    return ids


@pytest.mark.parametrize("seed", range(4))
def test_a_cursor_survives_a_list_that_drains_grows_and_takes_jobs_back(dashboard, queue, seed):
    chance, moves = random.Random(seed), []
    queue.fill(1500)
    left = set()

    def move(seen):
        moves.append(len(seen))
        if len(moves) <= 12:
            queue.fill(chance.choice([1, 30, 200]), first=10_000 * len(moves))
            for number in range(chance.choice([0, 3, 40])):
                queue.client.lpush(queue.ready_key, f'{{"uuid":"b{len(seen)}-{number}","job":"a"}}')
            left.update(job["uuid"] for job in queue.ready()[:chance.choice([0, 20, 120])])
            for job in queue.ready():
                if job["uuid"] in left:
                    queue.client.lpop(queue.ready_key)

    listed = follow(dashboard, "jobs", move)

    stayed = [job["uuid"] for job in queue.ready() if not job["uuid"].startswith("b")]
    assert [job_id for job_id in listed if job_id in set(stayed)] == stayed
    assert len(listed) == len(set(listed))


def test_a_cursor_finds_its_place_after_a_long_absence(dashboard, queue):
    queue.fill(20_000)
    [last] = dashboard.items("jobs", queue="default", text="15000")
    queue.client.ltrim(queue.ready_key, 9000, -1)
    queue.fill(9000, first=20_000)

    pages = dashboard.slices("GET", "jobs", queue="default", cursor=last["cursor"], text="15001")

    assert [ids_of(page["items"]) for page in pages if page["items"]] == [["15001"]]
    assert sum(page["read"] for page in pages) == 29_000 - 15_000


@pytest.mark.parametrize("has_ties", [True, False])
def test_a_cursor_survives_delayed_jobs_that_fall_due(dashboard, queue, has_ties):
    jobs = {f'{{"uuid":"{n:03}","job":"a"}}': FAR + (0 if has_ties else n) for n in range(400)}
    queue.client.zadd(queue.delayed_key, jobs)

    listed = follow(dashboard, "jobs", lambda _: queue.client.zpopmin(queue.delayed_key, 30),
                    state="delayed")

    assert listed == [f"{n:03}" for n in range(400)]


def test_a_cursor_survives_the_deletion_of_failures_around_it(dashboard, server):
    fill_failed(server.client, ["it broke"], 300)
    deleted = set()

    def delete(seen):
        around = [f"f{int(seen[-1][1:]) + step}" for step in (-2, -1, 0, 1)] + ["f3"]
        deleted.update(set(around) - set(seen))
        dashboard.post("forget", queue="default", id=around)

    listed = follow(dashboard, "failed", delete)

    assert listed == [f"f{n}" for n in range(299, -1, -1) if f"f{n}" not in deleted]


def test_the_parked_jobs_of_groups_are_listed_and_cancelled_as_ready(app, dashboard, queue):
    queue.fill(70, first=60)
    queue.fill(2, first=500, due=FAR)
    queue.client.zadd(queue.delayed_key,
                      {f'{{"uuid":"{n}","job":"a"}}': PARKED + n for n in range(60)})
    ready = dashboard.items("jobs", queue="default")

    assert ids_of(ready) == [str(n) for n in range(130)]
    assert ids_of(dashboard.items("jobs", queue="default", state="delayed")) == ["500", "501"]
    assert ids_of(app.ctl("jobs", "--json", "--reverse").rows)[::-1] == ids_of(ready) + [
        "500", "501"]
    reply = dashboard.post("cancel", queue="default", id="5", cursor=ready[5]["cursor"])
    assert reply == {"result": "deleted"} and queue.counts() == Counts(ready=70, delayed=61)


def test_cancel_finds_a_listed_job_wherever_it_has_moved(dashboard, queue):
    queue.fill(20_000)
    near, moved = (dashboard.items("jobs", queue="default", text=n)[0] for n in ("15000", "15500"))
    queue.client.ltrim(queue.ready_key, 12_000, -1)
    queue.client.lrem(queue.ready_key, 1, moved["payload"])
    queue.client.zadd(queue.delayed_key, {moved["payload"]: FAR})

    results = [dashboard.post("cancel", queue="default", state="ready", id=job["id"],
                              cursor=job["cursor"])["result"] for job in (near, moved, near)]

    assert results == ["deleted", "deleted", "gone"]
    assert queue.counts() == Counts(ready=7998)


def test_a_waiting_jobs_whole_payload_is_read_after_it_has_moved(dashboard, queue):
    queue.fill(100)
    queue.push("large", data="x" * 100_000)
    [job] = dashboard.items("jobs", queue="default", name="lar*")
    queue.client.ltrim(queue.ready_key, 70, -1)

    response = dashboard.request("GET", "/api/payload", queue="default", state="ready",
                                 id=job["id"], cursor=job["cursor"])

    assert response.body == queue.ready_raw()[-1]
    assert job["is_cut"] and job["is_data_cut"] and job["payload_bytes"] == len(response.body)


def test_a_repeated_retry_spares_the_jobs_next_failure(app, dashboard, queue):
    app.send("broken")
    app.drain("--", "false")
    [row] = dashboard.items("failed", queue="default")
    failure = {"queue": "default", "id": row["id"], "failed_at_ms": row["failed_at_ms"]}

    assert dashboard.post("retry", **failure) == {"count": 1, "gone": 0}
    app.drain("--", "false")

    for route in ("retry", "forget"):
        assert dashboard.post(route, **failure) == {"count": 0, "gone": 1}
    assert queue.is_empty() and app.failed_ids() == {row["id"]}


def test_causes_come_from_each_jobs_own_error(app, dashboard):
    program = ("import os; [lambda: {}['name'], lambda: 1 / 0, "
               "lambda: int('x' + os.environ['JOB_ID'])]")
    for number in (0, 1, 2, 2):
        app.send("--", sys.executable, "-c", f"{program}[{number}]()")
    app.drain("--allow-commands")

    groups = dashboard.items("causes", queue="default")

    assert {group["cause"]: group["count"] for group in groups} == {
        "exit status 1: KeyError: 'name'": 1,
        "exit status 1: ZeroDivisionError: division by zero": 1,
        "exit status 1: ValueError: invalid literal for int() with base *: '*'": 2,
    }
    dashboard.slices("POST", "forget", queue="default", until=2 ** 50,
                     cause="exit status 1: KeyError: 'name'")
    assert Counter(row["error"].split(":")[0] for row in app.failed()) == {
        "ZeroDivisionError": 1, "ValueError": 2}


def test_one_search_finds_an_id_a_tag_or_a_value_in_each_state(app, dashboard):
    def send_pair(*flags):
        app.send("other", "--timeout=9", "name=Ann", *flags)
        return app.send("mail", "--tag=customer:17", "--timeout=9", "name=Émile", *flags)

    sought = {"failed": send_pair()}
    app.drain("--", "false")
    sought.update(ready=send_pair(), delayed=send_pair("--delay=1h"))

    for state, job_id in sought.items():
        route, verb = (("failed", ["failed"]) if state == "failed" else
                       ("jobs", ["jobs", f"--state={state}"]))
        for name, value, expected in [
            ("text", job_id, [job_id]), ("text", "customer:17", [job_id]),
            ("text", "émile", [job_id]), ("tag", "customer:17", [job_id]),
            ("tag", "customer:1", []), ("text", "timeout", []), ("text", "attempt", []),
            ("text", "displayName", []), ("text", "output", []),
        ]:
            items = dashboard.items(route, queue="default", state=state, **{name: value})
            assert ids_of(items) == expected, (state, name, value)
            assert all(item["tags"] == ["customer:17"] for item in items)
            assert ids_of(app.ctl(*verb, "--json", f"--{name}={value}").rows) == expected
    app.ctl("forget", "--force", "--tag=customer:17")
    assert [row["job"] for row in app.failed()] == ["other"]


def test_cuts_in_a_failures_output_and_attempts_are_marked(app, dashboard):
    job_id = app.send("loud", "--tries=12", "--backoff=0")
    app.drain("--", "sh", "-c", "seq 2000; echo the end; exit 3")

    failure = dashboard.get("failure", queue="default", id=job_id)

    assert (failure["attempts_left_out"], failure["error"]) == (2, "the end")
    assert all(attempt["is_output_cut"] for attempt in failure["attempts"])


def test_a_change_that_redis_does_not_answer_is_unknown_until_it_is_repeated(dashboard, server):
    dashboard.queue()
    server.freeze()
    assert dashboard.request("POST", "/api/pause", queue="default").status == 504
    assert dashboard.request("POST", "/api/resume", queue="default").status == 503
    server.thaw()

    eventually(lambda: dashboard.request("POST", "/api/pause", queue="default").status == 200)
    assert dashboard.queue()["is_paused"]


def test_a_batchs_cancellation_outlasts_a_lost_connection(app, queue, relay):
    batch = app.send("--batch", "--each", "a", "n={}", feed=b"1\n2\n")
    queue.fill(9000)
    dashboard = Dashboard(app, "--queue=default", f"--redis={relay.url}")
    assert dashboard.request("POST", "/api/cancel-batch", queue="default", id="no").status == 404
    relay.lose_reply_to(" 9002 ")  # The length of the list, in the scan's second request.

    dashboard.post("cancel-batch", queue="default", id=batch)

    eventually(lambda: queue.counts() == Counts(ready=9000))
