"""Flows on a cluster, through a proxy, from the scheduler, and under a stock Laravel worker."""

import pytest

from support.laravel import PREFIX, RECORD
from support.waiting import eventually


@pytest.fixture(params=["cluster", "proxy"])
def deployment(request, new_server, app):
    if request.param == "cluster":
        deployment = request.getfixturevalue("new_cluster")()
    else:
        deployment = request.getfixturevalue("new_proxy")([new_server(), new_server()])
    app.use(deployment.url)
    return deployment


@pytest.mark.slow
def test_every_kind_of_flow_works_where_keys_are_spread(app, deployment, ledger):
    app.job("echo", 'test "$JOB_DATA_n" != bad || test -e mended && echo "$JOB_DATA_n$JOB_RESULT"')
    app.job("after", 'note after "$JOB_DATA_state"')
    app.ctl("limit", "--queue={b}", "--rate=2/1h", "--concurrency=1")
    duplicate = app.send("--queue={c}", "--unique", "--keep-result=1h", "echo", "n=u")
    assert app.send("--queue={c}", "--unique", "echo", "n=u") == duplicate
    limited = app.send("--queue={b}", "--batch", "--each", "echo", "n={}", feed=b"1\n2\n3\n")
    app.worker("--queue={a},{b},{c}", "--concurrency=3", "--sleep=50ms")

    assert app.ctl("wait", duplicate).stdout == "u\n"
    assert app.dispatch("--queue={a}", "--wait", "echo", "n=x", "--then=echo").stdout == "xx\n"

    waiter = app.dispatch("--queue={a}", "--each", "--batch", "--wait", "echo", "n={}",
                          "--then=after", "--catch=after", feed=b"1\nbad\n", status=1)
    batch, result = waiter.lines
    assert result == "1"
    (app.folder / "mended").touch()
    app.ctl("retry", batch)
    assert app.ctl("wait", batch).stdout == "bad\n"
    ledger.wait_for("after", 2)
    assert sorted(ledger.details("after")) == ["done", "failed"]

    eventually(lambda: app.ctl("batches", "--queue={b}", "--json").rows[0]["done"] == 2)
    assert app.ctl("cancel", "--force", limited).stdout == "1 job cancelled\n"
    app.send("--queue={b}", "--unique", "echo")
    assert app.ctl("clear", "--force", "--queue={b}").stdout == "1 job deleted\n"


def test_a_scheduled_job_takes_a_chain_a_unique_key_and_a_kept_result(schedule, app, queue, ledger):
    app.job("step", 'echo "$JOB_RESULT+"')
    app.job("last", 'note last "$JOB_RESULT"')
    schedule.write(t={
        "cron": "@yearly", "job": "step", "then": ["step", "step"], "catch": "oops",
        "finally": "last", "unique-key": "k", "keep-result": "1h",
    })

    schedule.test("t")

    [job] = queue.ready()
    assert job["flow"]["catch"] == "oops"
    assert app.send("other", "--unique-key=k") == job["uuid"]
    app.drain()
    assert app.ctl("wait", job["uuid"]).stdout == "+++\n"
    assert ledger.details("last") == ["+++"]


def test_a_scheduled_unique_job_is_a_duplicate_of_the_same_from_dispatch(schedule, app):
    schedule.write(t={"cron": "@yearly", "job": "a", "data": {"x": 1}, "unique": True})
    first = app.send("a", "x:=1", "--unique")

    assert first in schedule.test("t", status=75).wait_for("skipped")["message"]


@pytest.mark.slow
def test_a_stock_worker_leaves_no_key_or_waiter_stuck(app, laravel, server, ledger):
    queue = laravel.queue
    app.use(server.url, PREFIX)
    first = app.send("--unique", RECORD, "--then=never")
    waiter = app.start("dispatch", "--wait", RECORD)
    batch = app.send("--lines", "--batch", RECORD, "--then=a", "--catch=b", feed=b"{}\n{}\n")
    batch_waiter = app.start("queue-ctl", "wait", batch)
    eventually(lambda: queue.counts().ready == 4)

    laravel.drain()

    assert len(set(ledger.ids("php-done"))) == 4
    assert app.send("--unique", RECORD) != first
    assert "stock Laravel worker" in waiter.finish(75).stderr
    assert "2 left the queue without a result" in batch_waiter.finish(75).stderr
    assert [job["job"] for job in queue.ready()] == [RECORD, "b"]
