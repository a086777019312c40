"""The `queues` of queue.yaml: its settings hold before any job starts, whatever Redis has lost."""

import signal

import pytest

from support.groups import groups, push_for
from support.waiting import eventually, throughout

CONTROL = "queue-work:{default}:control"
POOL = {"jobs": "./jobs", "concurrency": 4, "sleep": "100ms"}
IN_ORDER = {"by": "data.who", "ordered": True}
APPLIED = "declared settings are in force"
DEFERRED = "another file's settings stay"


@pytest.fixture(autouse=True)
def held_jobs(app, gate):
    app.held_job("noop", gate)


def declare(app, folder=".", **queues):
    app.pools(folder, {"queues": queues}, main=POOL | {"jobs": str(app.folder / "jobs")})


def logged(worker, text, count=1):
    eventually(lambda: worker.stdout.count(text) >= count)
    return worker


def limits(app, *names):
    [row] = app.ctl("limit", "--queue=default", "--json").rows
    return tuple(row[name] for name in names)


def assert_only_these_start(ledger, *ids):
    eventually(lambda: set(ids) <= set(ledger.ids("start")))
    throughout(0.2, lambda: sorted(ledger.ids("start")) == sorted(ids))


def test_the_first_jobs_obey_the_file(app, queue, ledger):
    declare(app, default={"by": "data.who", "group-concurrency": 1,
                          "groups": {"b": {"group-concurrency": 2}}})
    push_for(queue, "a1", "a2", "a3", "b1", "b2", "b3")

    app.worker()

    assert_only_these_start(ledger, "a1", "b1", "b2")


def test_it_gives_what_the_same_flags_give(app, server):
    settings = {"rate": "100/1m", "concurrency": 7, "by": "tag:shop", "group-rate": "5/s",
                "group-concurrency": 3, "keep-done": "7d", "keep-size": "8GB"}

    def shown():
        return [app.ctl("limit", "--queue=default", "--json", *more).rows
                for more in ([], ["--group=é"])]

    app.ctl("limit", *(f"--{name}={value}" for name, value in settings.items()))
    app.ctl("limit", "--group=é", "--group-rate=9/1h", "--ordered")
    by_flags = shown()
    server.client.flushall()
    declare(app, default=settings | {"groups": {"é": {"group-rate": "9/1h", "ordered": True}}})

    app.work("--stop-when-empty")

    assert shown() == by_flags


def test_a_worker_made_of_flags_obeys_it_too(app, queue, ledger):
    (app.folder / "queue.yaml").write_text("queues: {default: {concurrency: 1}}")
    push_for(queue, "a1", "a2")

    app.worker("--jobs=jobs", "--concurrency=4")

    assert_only_these_start(ledger, "a1")


@pytest.mark.parametrize("loss", ["flush", "restart"])
def test_no_job_starts_before_lost_settings_are_back(app, server, queue, ledger, loss):
    declare(app, default=IN_ORDER)
    workers = [logged(app.worker(), APPLIED), app.worker()]
    eventually(lambda: len(app.workers()) == 2)

    if loss == "flush":
        server.client.flushall()
    else:
        server.stop()
        server.start()
    push_for(queue, "a1", "a2", "a3", "b1", "b2")

    assert_only_these_start(ledger, "a1", "b1")
    assert sum(worker.stdout.count(APPLIED) for worker in workers) == 2


def test_a_backlog_does_not_outrun_the_loss_of_its_settings(app, server, queue, puppets):
    (app.folder / "queue.yaml").write_text("queues: {default: {rate: 1000/1h}}")
    queue.fill(100)
    app.worker("--sleep=1h", *puppets.handler)
    handler = puppets.next()
    job = handler.take()

    for _ in range(10):
        server.client.delete(CONTROL)
        handler.answer(job)
        job = handler.take()
        assert server.client.hget(CONTROL, "rate") == b"1000"


def test_a_cluster_has_them_back_after_a_shard_is_emptied(app, new_cluster, ledger):
    cluster = new_cluster()
    app.use(cluster.url)
    declare(app, default=IN_ORDER | {"keep-done": "2d", "groups": {"b": {"group-rate": "1/1h"}}})
    worker = logged(app.worker(), APPLIED)

    cluster.owner("default").client.flushall()
    push_for(cluster.queue(), "a1", "a2", "b1", "b2")

    assert_only_these_start(ledger, "a1", "b1")
    logged(worker, APPLIED, 2)


def test_hup_applies_changes_and_lifts_only_what_the_file_had(app, queue, ledger):
    declare(app, default={"by": "data.who", "concurrency": 1, "keep-done": "none",
                          "groups": {"a": {"group-concurrency": 1}}})
    untouched = app.ctl("limit", "--rate=50/1h", "--json").rows[0]
    push_for(queue, "a1", "a2", "a3")
    worker = app.worker()
    assert_only_these_start(ledger, "a1")

    declare(app, default={"by": "data.who", "group-concurrency": 2})
    worker.signal(signal.SIGHUP)

    assert_only_these_start(ledger, "a1", "a2")
    assert groups(app, "waiting", "running") == {"a": (1, 2)}
    declare(app, default={"rate": "50/1h"})
    worker.signal(signal.SIGHUP)

    assert_only_these_start(ledger, "a1", "a2", "a3")
    assert app.ctl("limit", "--json").rows == [untouched]


def test_a_change_by_hand_is_warned_of_and_lasts_until_the_entry_changes(app):
    declare(app, default={"concurrency": 1, "groups": {"a": {"ordered": True}}})
    app.work("--stop-when-empty")

    for flags in (["--rate=5/s"], ["--concurrency=1"], ["--group=b", "--unordered"]):
        assert app.ctl("limit", *flags).stderr == ""
    for flags in (["--concurrency=9"], ["--group=a", "--unordered"]):
        assert "queue.yaml declares otherwise" in app.ctl("limit", *flags).stderr
    app.work("--stop-when-empty")
    assert limits(app, "max_running") == (9,)

    declare(app, default={"concurrency": 1})
    app.work("--stop-when-empty")
    assert limits(app, "max_running") == (1,)


def run_with(app, host):
    return app.work(f"--config={host}/queue.yaml", "--stop-when-empty").stdout


def test_an_old_host_does_not_undo_a_deploy_until_the_new_ones_are_gone(app, server):
    declare(app, "old", default={"by": "job"})
    declare(app, "new", default={"by": "data.who"})

    assert APPLIED in run_with(app, "old")
    assert APPLIED in run_with(app, "new")
    assert DEFERRED in run_with(app, "old")
    assert APPLIED not in run_with(app, "new")
    assert limits(app, "by") == ("data.who",)

    server.client.hincrby(CONTROL, "declared_ms", -31_000)
    assert APPLIED in run_with(app, "old")
    assert limits(app, "by") == ("job",)


def test_hup_undoes_an_edit_at_once(app):
    declare(app, default={"concurrency": 1})
    worker = logged(app.worker(), APPLIED)

    for count, concurrency in ((2, 5), (3, 1)):
        declare(app, default={"concurrency": concurrency})
        worker.signal(signal.SIGHUP)
        logged(worker, APPLIED, count)
        assert limits(app, "max_running") == (concurrency,)


def test_a_removed_entry_is_lifted_once_its_workers_are_gone(app, server):
    declare(app, "old", default=IN_ORDER | {"rate": "5/s", "keep-size": "1MB"})
    declare(app, "new")
    app.pools("silent", main={"handler": ["true"]})
    run_with(app, "old")
    assert DEFERRED in run_with(app, "new")

    server.client.hincrby(CONTROL, "declared_ms", -31_000)
    run_with(app, "silent")
    assert limits(app, "by") == ("data.who",)

    assert "are lifted" in run_with(app, "new")
    assert server.client.exists(CONTROL, "queue-work:{default}:retention") == 0


def test_a_queue_that_no_pool_serves_is_pointed_out(app):
    declare(app, defualt={"concurrency": 1})

    assert "the queue defualt, which no pool here serves" in app.work("--stop-when-empty").stdout


@pytest.mark.parametrize("entry, error", [
    ("[a]", '2: a: lines of "key: value" belong here'),
    ("\n    rate: fast", '3: rate: "fast" is not N/DURATION'),
    ("\n    concurency: 1", '3: concurency: unknown key; the nearest valid one is "concurrency"'),
    ("\n    group: x", '3: group: a group\'s own limits go under its name in "groups"'),
    ("{ordered: true, group-concurrency: 2}", "2: a: --ordered runs one job"),
    ("\n    groups: [x]", '3: groups: lines of "key: value" belong here'),
    ("\n    by: none\n    groups: {x: {ordered: true}}", '4: groups: with "by: none"'),
    ("\n    groups:\n      x:\n        by: job", "5: by: unknown key; the valid ones are group-"),
    ("\n    groups: {%s}" % ",".join(f"g{n}: {{}}" for n in range(201)), "3: groups: a queue can"),
], ids=lambda text: text[:24])
def test_an_error_names_its_line(app, entry, error):
    (app.folder / "queue.yaml").write_text(f"queues:\n  a: {entry}\n")

    assert f"queue.yaml:{error}" in app.run("queue-work", "--", "true", status=78).stderr
