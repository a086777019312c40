"""Every way in which a job becomes ready, and every way in which it ends."""

import json

import pytest

DELAYED, READY = 1, 2


def job(name, **flow):
    members = {"uuid": name, **({"flow": flow} if flow else {}), "displayName": "n", "job": "n"}
    members |= {"data": {}, "createdAt": 1, "id": name, "attempts": 0}
    return json.dumps(members, separators=(",", ":")).encode()


def reserve_all(scripts, *jobs):
    scripts.call("push", *jobs)
    return scripts.reserve(len(jobs))[1]


def ids(payloads):
    return [json.loads(payload)["uuid"] for payload in payloads]


def test_pushed_jobs_are_ready_in_order_with_a_token_each(scripts):
    scripts.call("push", job("a"), job("b"))

    assert scripts.ready() == [job("a"), job("b")]
    assert scripts.client.llen("notify") == 2


def test_a_due_job_goes_to_the_back_and_an_expired_one_to_the_front(scripts):
    scripts.call("push", job("waiting"))
    scripts.client.zadd("delayed", {job("due"): 1, job("later"): 1e11})
    scripts.client.zadd("reserved", {job("expired"): 1})

    scripts.reserve(0, should_promote=1, reclaim_before_ms=2000, reclaim_max_lease_ms=9000)

    assert ids(scripts.ready()) == ["expired", "waiting", "due"]


def test_a_retry_goes_to_the_back_and_returns_keep_their_order_at_the_front(scripts):
    a, b, c = reserve_all(scripts, job("a"), job("b"), job("c"))
    scripts.call("push", job("waiting"))

    scripts.settle({"action": "retry", "reserved": c, "payload": job("c")},
                   {"action": "return", "reserved": a, "payload": job("a")})
    scripts.settle(
        {"action": "return", "reserved": b, "payload": job("b"), "predecessor": job("a")})

    assert ids(scripts.ready()) == ["a", "b", "waiting", "c"]
    assert not scripts.client.exists("reserved")


def test_a_failed_job_becomes_ready_once(scripts):
    [a] = reserve_all(scripts, job("a"))
    scripts.settle({"action": "fail", "reserved": a, "payload": a, "id": "a", "summary": "{}"})

    counts = [scripts.call("failed_remove", "a", 0, job("a"), is_retry=1) for _ in range(2)]

    assert (counts, scripts.ready()) == ([1, 0], [job("a")])


@pytest.mark.parametrize("is_limited", [False, True])
def test_the_backlog_shortcut_is_taken_only_without_limits(scripts, is_limited):
    scripts.call("push", job("a"), job("b"))
    scripts.call("limit", rate=-1, concurrency=int(is_limited))

    shortcut, reported = scripts.reserve(2, "reserve_backlog")

    assert (ids(shortcut), ids(reported)) == (([], ["a"]) if is_limited else (["a", "b"], []))


@pytest.mark.parametrize("way, ending", [
    ("done", "done"), ("fail", "failed"), ("late", "done"), ("cancel", "cancelled"),
    ("clear", "cancelled"),
])
def test_each_ending_frees_the_unique_key_and_leaves_a_result(scripts, way, ending):
    flow = {"unique": "key", "keep": 60000}
    payload, about = job("a", **flow), {"id": "a", "flow": json.dumps(flow), "result": "text"}
    scripts.call("push", payload)
    assert scripts.call("push", job("b", **flow)) == [0, b"a"]

    if way == "late":
        scripts.call("late_settle", place="ready", where=0, payload=payload, **about)
    elif way == "cancel":
        scripts.call("cancel", payload=payload, place=READY)
    elif way == "clear":
        scripts.call("clear")
    else:
        scripts.settle({"action": way, "reserved": scripts.reserve(1)[1][0], **about})

    assert not scripts.client.exists("ready", "reserved", "notify")
    assert not scripts.client.hexists("flows", "u:key")
    assert scripts.call("flow_poll", id="a", last_read=-1)[1] == ending.encode()


def test_a_chain_goes_on_once_though_its_job_ends_twice(scripts):
    about = {"action": "done", "id": "a", "flow": '{"then":["b"]}', "next_payload": job("b")}

    for copy in reserve_all(scripts, job("a"), job("a")):
        assert scripts.settle({"reserved": copy, **about}) == [1]

    assert scripts.ready() == [job("b")]


def test_a_cancelled_batch_leaves_every_place_and_pushes_its_callback(scripts):
    head = b'{"uuid":"last","displayName":"n","job":"n","data":'
    scripts.call("batch_open", "", "", head, id="B", keep_ms=-1)
    jobs = [job(f"{number:012x}", batch="B") for number in range(3)]
    reserve_all(scripts, jobs[0])
    scripts.call("push", jobs[1])
    scripts.call("push", jobs[2], when="+60000")
    scripts.call("batch_close", id="B", why="cancelled")

    assert scripts.call("batch_cancel", place=DELAYED, cursor=0, id="B")[2] == 3

    [callback] = map(json.loads, scripts.ready())
    assert (callback["id"], callback["attempts"], callback["data"]["cancelled"]) == ("last", 0, 3)
    assert not scripts.client.exists("delayed", "reserved")
