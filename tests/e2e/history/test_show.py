"""`show`, and the dashboard's route, for a job in any state."""

import json
from datetime import datetime

import pytest

from support.dashboard import Dashboard
from support.paths import NO_OP_HANDLER
from support.relay import Stepper
from support.waiting import eventually

FAR = 4_000_000_000
KEEP = "--keep-result=1h"


def seconds(timestamp):
    return datetime.fromisoformat(timestamp).timestamp()


def sent_bytes(server):
    return server.client.info("stats")["total_net_output_bytes"]


def search(dashboard, **parameters):
    return dashboard.slices("GET", "job", **parameters)[-1]


@pytest.mark.parametrize("flags", [[], [KEEP]])
def test_a_job_is_shown_in_each_state(app, queue, gate, server, flags):
    app.job("work", f"echo 'progress 40 halfway' >&3; {gate}; echo made")
    job_id = app.send("--delay=1h", "--tag=customer:17", *flags, "work", "n:=1")

    shown = app.show(job_id)
    assert (shown["state"], shown["job"], shown["tags"]) == ("delayed", "work", ["customer:17"])
    assert seconds(shown["due_at"]) == pytest.approx(server.now() + 3600, abs=60)
    assert json.loads(app.ctl("show", job_id, "--payload").stdout)["data"] == {"n": 1}

    [payload] = queue.client.zpopmin(queue.delayed_key)[0][:1]
    queue.push_raw(payload)
    assert app.show(job_id)["state"] == "ready"

    worker = app.worker()
    eventually(lambda: app.show(job_id).get("progress"))
    shown = app.show(job_id)
    assert (shown["state"], shown["progress"], shown["note"]) == ("running", 40, "halfway")
    assert shown["worker"].endswith(f":{worker.pid}")
    assert "halfway" in app.ctl("show", job_id).stdout

    gate.open()
    worker.wait_for("success")
    assert app.show(job_id)["state"] == "done"  # Before the worker has recorded it, as a rule.
    worker.stop()
    shown = app.show(job_id)
    assert (shown["job"], shown["attempts"], shown["tags"]) == ("work", 1, ["customer:17"])
    assert shown.get("result") == ("made\n" if flags else None)
    assert "not kept" in app.ctl("show", job_id, "--payload", status=1).stderr


def test_a_job_whose_worker_was_killed_is_not_said_to_run_on(app, gate):
    app.held_job("work", gate)
    job_id = app.send("work")
    worker = app.worker("--lease=3s")
    eventually(lambda: "running_for" in app.show(job_id))
    worker.kill()

    eventually(lambda: "lapsed_at" in app.show(job_id))

    assert "running_for" not in app.show(job_id)
    assert "dead or cut off" in app.ctl("show", job_id).stdout


def test_a_job_that_will_be_retried_shows_why(app):
    app.job("bad", "echo oops; exit 3")
    job_id = app.send("--tries=2", "--backoff=1h", "bad")
    app.work("--once")

    shown = app.show(job_id)

    assert (shown["state"], shown["attempts"]) == ("delayed", 1)
    assert [failure["cause"] for failure in shown["failures"]] == ["exit status 3"]
    assert "| oops" in app.ctl("show", job_id).stdout


def test_a_chain_that_keeps_its_result_shows_the_step_that_failed(app):
    app.job("good", "true")
    app.job("bad", "exit 3")
    chain = app.send(KEEP, "--then=bad", "good")
    app.drain()

    shown = app.show(chain)
    assert (shown["id"], shown["state"], shown["job"]) == (chain, "failed", "bad")
    assert {shown["step"]} == app.failed_ids()

    app.ctl("forget", "--all", "--force")
    assert app.show(chain) == {
        "id": chain, "queue": "default", "state": "failed", "reason": "exit status 3"}


def test_a_cancelled_job_that_keeps_its_result_says_so(app):
    job_id = app.send(KEEP, "work")
    app.ctl("cancel", "--force", job_id)

    assert app.show(job_id)["state"] == "cancelled"


def test_a_kept_result_costs_the_same_in_a_longer_queue(app, queue, server):
    def calls_to_show(job_id, state):
        before = server.script_calls()
        assert app.show(job_id)["state"] == state
        return server.script_calls() - before

    queue.fill(1000)
    queue.fill(1000, due=FAR, first=1000)
    ready, delayed = app.send(KEEP, "work"), app.send(KEEP, "--delay=1h", "work")
    queue.fill(400, first=60_000)
    calls_to_show(ready, "ready"), calls_to_show(delayed, "delayed")  # Redis learns the scripts.
    few = calls_to_show(ready, "ready"), calls_to_show(delayed, "delayed")
    queue.fill(30_000, first=2000)
    queue.fill(10_000, due=FAR, first=40_000)

    assert (calls_to_show(ready, "ready"), calls_to_show(delayed, "delayed")) == few
    assert ready in app.ctl("show", ready, "--payload").stdout
    assert "--search finds the rest" in app.ctl("show", ready).stdout
    assert app.ctl("show", ready, "--search", "--json").rows[0]["job"] == "work"


def test_a_kept_result_in_a_long_queue_is_shown_whole_if_it_is_new_or_delayed(app, queue, server):
    queue.fill(1000)
    queue.fill(1000, due=FAR, first=1000)
    queue.fill(1000, due=server.now() + 600, first=2000)
    ids = [app.send(KEEP, *flags, "work") for flags in ([], ["--delay=1h"], ["--delay=3599.5s"])]
    queue.fill(100, first=3000)

    assert [app.show(job_id).get("job") for job_id in ids] == ["work"] * 3


def test_a_duplicate_does_not_change_when_a_unique_job_is_due(app, queue):
    queue.fill(400, due=FAR)
    job_id = app.send(KEEP, "--unique", "--delay=1h", "work")
    app.dispatch(KEEP, "--unique", "work")

    assert app.show(job_id)["state"] == "delayed"


def test_a_job_that_waits_for_its_groups_turn_is_ready(app, queue, gate):
    app.held_job("work", gate)
    app.ctl("limit", "--by=group")
    ids = [app.send("--group=acme", "work") for _ in range(3)]
    app.worker()
    eventually(lambda: queue.client.zcard(queue.delayed_key) == 2)

    assert [app.show(job_id)["state"] for job_id in ids] == ["running", "ready", "ready"]
    gate.open()


def test_the_search_of_a_long_queue_stays_in_redis(app, queue, server):
    queue.fill(15_000)
    job_id = queue.push("sought")
    queue.push("other", data={"parent": job_id})
    queue.fill(15_000, first=15_000)
    before = sent_bytes(server)

    assert app.show(job_id)["job"] == "sought"
    assert "absent" in app.ctl("show", "absent", status=1).stderr
    assert sent_bytes(server) - before < 50_000


def test_a_job_with_no_id_is_found_by_the_one_that_is_listed(app, queue):
    queue.push_raw('{"job":"old","data":[],"attempts":0}')
    [row] = app.ctl("jobs", "--json").rows

    assert app.show(row["id"])["state"] == "ready"


@pytest.mark.parametrize("state", ["delayed", "done", "failed"])
def test_a_job_that_moves_during_the_search_is_found(app, queue, server, relay, cleanup, state):
    queue.fill(400)
    queue.push("sought", uuid="sought")
    payload = queue.ready_raw()[-1]
    queue.fill(20_000, first=400)

    def move(step):
        if step == 20:
            assert queue.client.lrem(queue.ready_key, 1, payload) == 1
            if state == "delayed":
                queue.client.zadd(queue.delayed_key, {payload: FAR})
            else:
                queue.client.lpush(queue.ready_key, payload)
                app.work("--once", "--", "true" if state == "done" else "false")

    stepper = cleanup(Stepper(server, move))
    [shown] = app.ctl("show", "sought", "--json", "--queue=default", f"--redis={stepper.url}").rows

    assert stepper.count > 20
    assert shown["state"] == state


def test_an_unknown_id_says_how_far_back_the_history_reaches(app, queue):
    queue.fill(1)
    app.drain(*NO_OP_HANDLER)

    assert "The history of default reaches back" in app.ctl("show", "absent", status=1).stderr


def test_the_dashboard_finds_any_job_in_slices(app, queue):
    done = queue.push("noop")
    app.drain(*NO_OP_HANDLER)
    failed = queue.push("bad")
    app.drain("--", "false")
    queue.fill(400)
    ready = queue.push("deep")
    queue.fill(100_000, first=400)
    dashboard = Dashboard(app, "--queue=empty,default")

    states = [search(dashboard, id=each)["job"]["state"] for each in (done, failed, ready)]
    slices = dashboard.slices("GET", "job", id="absent")

    assert states == ["done", "failed", "ready"]
    assert len(slices) > 1 and all(part["job"] is None for part in slices)
    assert [bool(each["since_ms"]) for each in slices[-1]["histories"]] == [False, True]
    assert search(dashboard, id=done, queue="empty")["job"] is None
    for bad in ({}, {"id": done, "cursor": "x"}, {"id": done, "cursor": "1.1.3.0.0.9.0"}):
        assert dashboard.request("GET", "/api/job", **bad).status == 400
