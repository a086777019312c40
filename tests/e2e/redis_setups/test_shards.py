"""The features whose keys belong to no one queue, or to many, where keys are really spread."""

import pytest

from support.dashboard import Dashboard
from support.queues import Counts, Queue
from support.waiting import eventually, throughout


@pytest.fixture(params=["cluster", "proxy"])
def names(request, app, new_cluster, new_proxy, new_server):
    """Two queues on different shards."""
    if request.param == "cluster":
        setup = new_cluster()
        shards = setup.nodes[:2]
    else:
        shards = [new_server(), new_server()]
        setup = new_proxy(shards)
    app.use(setup.url, "shop_")
    return [setup.name_on(shard) for shard in shards]


def test_the_scheduler_the_fleet_and_flows_work_across_shards(app, names, schedule, ledger):
    app.job("say", 'echo "$JOB_DATA_word"')
    app.job("tick", 'note "$JOB_QUEUE"')
    schedule.write(
        command={"every": "1s", "run": "./note command"},
        job={"every": "1s", "job": "tick", "queue": names[1]},
    )
    schedulers = [schedule.work() for _ in range(2)]
    app.ctl("limit", f"--queue={names[0]}", "--rate=100/s", "--concurrency=2")
    ids = {app.send("say", "--unique", "--then=tick", f"--queue={names[0]}") for _ in range(2)}
    worker = app.worker(f"--queue={','.join(names)}", "--jobs=jobs", "--sleep=100ms")

    said = app.dispatch(
        "--each", "--batch", "--wait", f"--queue={names[1]}", "say", "word={}", feed=b"a\nb\n"
    )
    for event in ("command", *names):
        ledger.wait_for(event)
    for scheduler in schedulers:
        scheduler.stop()

    assert len(ids) == 1 and len(ledger.entries(names[0])) == 1
    assert said.lines[1:] == ["a", "b"]
    schedule.assert_ran_once_each_second("command")
    assert [row["pid"] for row in app.workers()] == [worker.pid]
    dashboard = Dashboard(app)
    eventually(lambda: dashboard.metrics().get(
        f'attempts_total{{queue="{names[0]}",outcome="done"}}'
    ) == 2)

    assert app.ctl("down", "--json").rows == [{"workers": 1, "unanswered": 0}]
    held = app.send("say", f"--queue={names[0]}")
    throughout(0.3, lambda: held not in worker.succeeded())
    assert [row for row in worker.stop().rows if row["level"] != "info"] == []


@pytest.mark.parametrize("lacking", [["HELLO"], ["HELLO", "CLUSTER", "BLPOP"]])
def test_a_server_from_before_hello_or_a_proxy_that_refuses_politely_is_served(
    app, new_server, lacking
):
    server = new_server(flags=[word for name in lacking for word in ("--rename-command", name, "")])
    app.use(server.url)
    worker = app.worker("--sleep=100ms", "--", "false")

    job_id = app.send("send")

    worker.wait_for("failed")
    assert app.failed_ids() == {job_id}
    assert Queue(server.client).counts() == Counts()
    assert b"queue-work:{default}:failed" in server.client.keys()
