"""Redis Cluster: queues on several shards, which move and fail."""

import subprocess

import pytest

from support.paths import NO_OP_HANDLER, python_handler
from support.queues import Counts
from support.waiting import eventually, throughout, within

REDIS_TIMEOUT = 5  # Seconds after which a worker gives up on a silent server.
LONG_LEASE = "--lease=600"  # Or a shard that is slow for a moment is rightly passed over.


@pytest.fixture
def cluster(app, new_cluster):
    cluster = new_cluster()
    app.use(cluster.url)
    return cluster


@pytest.fixture
def names(cluster):
    """A queue on each shard."""
    return [cluster.name_on(node) for node in cluster.nodes]


def queue_flag(names):
    return f"--queue={','.join(names)}"


def test_queues_are_named_as_laravel_names_them_and_spread_over_shards(app, cluster, names):
    app.use(f"redis://{cluster.nodes[1].address}", "shop_")
    ids = {app.send("send", f"--queue={name}") for name in (*names, f"{{{names[0]}}}", "{app}mail")}

    ready = [cluster.queue(name, "shop_").counts().ready for name in (*names, "{app}mail")]
    assert ready == [2, 1, 1, 1]
    rows = app.ctl("status", "--json").rows
    assert {row["queue"]: row["ready"] for row in rows} == dict(zip((*names, "{app}mail"), ready))

    app.drain(queue_flag([*names, "{app}mail"]), "--tries=2", "--backoff=10ms", "--", "false")
    assert app.failed_ids() == ids
    app.ctl("retry", "--all")
    assert set(app.drain(queue_flag([*names, "{app}mail"]), "--", "true").succeeded()) == ids
    assert cluster.leftovers() == []


def test_tls_and_a_password_reach_nodes_that_only_the_cluster_names(app, new_cluster, authority):
    cluster = new_cluster(shards=2, password="secret", tls=authority.issue("DNS:localhost"))
    first, second = cluster.nodes
    name = cluster.name_on(second)
    app.use(f"rediss://:secret@localhost:{first.port}?cacert={authority.certificate}")

    app.send("send", f"--queue={name}")

    assert cluster.queue(name).counts() == Counts(ready=1)


def test_a_push_on_any_shard_wakes_an_idle_worker(app, cluster, names):
    worker = app.worker(queue_flag(names), "--sleep=1h", "--", "true")
    eventually(lambda: all(node.client.info()["blocked_clients"] for node in cluster.nodes))

    for count, name in enumerate(reversed(names), 1):
        cluster.queue(name).push("send")
        worker.wait_for("success", count)


@pytest.mark.parametrize("concurrency", [1, 32])
def test_strict_order_holds_across_shards(app, cluster, names, ledger, concurrency):
    """By the handler's record: the log's order is that of different shards' acknowledgements."""
    for index, name in enumerate(names):
        cluster.queue(name).fill(100, first=100 * index)
    handler = ["--resident", "--", *python_handler("recorder"), str(concurrency), "0", "0"]

    app.drain(queue_flag(names), LONG_LEASE, f"--concurrency={concurrency}", *handler)

    assert ledger.ids("done") == [str(number) for number in range(300)]


def test_a_job_on_a_higher_shard_goes_before_a_backlog(app, cluster, names, ledger, gate):
    app.held_job("noop", gate)
    cluster.queue(names[2]).fill(3)
    app.worker(queue_flag(names), LONG_LEASE, "--sleep=1h")
    ledger.wait_for("start")

    urgent = cluster.queue(names[1]).push("noop")
    throughout(0.1, lambda: len(ledger.ids("start")) == 1)
    gate.open()

    assert ledger.wait_for("start", 2).id == urgent


@pytest.mark.parametrize("concurrency", [1, 32])
def test_weights_hold_across_shards(app, cluster, names, gate, concurrency):
    for name in names[:2]:
        cluster.queue(name).fill(800)

    worker = app.worker(
        queue_flag(names), "--weights=3,1,5", f"--concurrency={concurrency}", "--max-jobs=800",
        LONG_LEASE, "--resident", "--", "sh", "-c", f'{gate}; exec "$0"', NO_OP_HANDLER[-1],
    )
    for node in cluster.nodes[:2]:  # A queue earns no share until its backlog has been seen.
        eventually(lambda: "cmdstat_llen" in node.client.info("commandstats"))
    gate.open()

    taken = [row["queue"] for row in worker.finish().logged("success")]
    assert 560 <= taken.count(names[0]) <= 640


@pytest.mark.parametrize("fault", ["stop", "freeze"])
def test_a_shard_that_is_down_stalls_no_other(app, new_cluster, ledger, gate, fault):
    cluster = new_cluster(append_only=True)
    app.use(cluster.url)
    lost, _, kept = names = [cluster.name_on(node) for node in cluster.nodes]
    queue = cluster.queue(kept)
    app.held_job("slow", gate)
    app.job("noop")
    held = app.send("slow", f"--queue={lost}")
    waiting = app.send("noop", f"--queue={lost}")
    worker = app.worker(queue_flag(names), "--tries=1")
    ledger.wait_for("start")

    getattr(cluster.nodes[0], fault)()
    gate.open()
    queue.fill(20)
    app.send("noop", f"--queue={kept}")
    eventually(queue.is_empty, REDIS_TIMEOUT - 0.5)
    throughout(0.6, lambda: "Redis is back" not in worker.stdout)

    cluster.nodes[0].start() if fault == "stop" else cluster.nodes[0].thaw()
    worker.wait_for("success", 23)
    assert [ledger.ids("done").count(each) for each in (held, waiting)] == [1, 1]
    assert set(ledger.attempts("done")) == {1}


@pytest.mark.slow
def test_a_worker_starts_while_the_shard_with_its_orders_is_silent(app, cluster):
    frozen = cluster.owner("fleet")
    name = cluster.name_on(next(node for node in cluster.nodes if node is not frozen))
    cluster.queue(name).push("send")
    frozen.freeze()

    worker = app.worker(f"--queue={name}", "--", "true")

    eventually(worker.succeeded, 2 * REDIS_TIMEOUT - 0.5)
    frozen.thaw()


def test_resharding_under_load_loses_and_repeats_nothing(app, cluster, names):
    workers = [app.worker(queue_flag(names), "--concurrency=20", *NO_OP_HANDLER) for _ in "ab"]
    producers = [
        app.start("dispatch", f"--queue={name}", "--lines", "noop", stdin=subprocess.PIPE)
        for name in names
    ]

    for turn in range(12):
        name = names[turn % 3]
        others = [node for node in cluster.nodes if node is not cluster.owner(name)]
        move = cluster.begin_move(name, others[turn % 2])
        for producer in producers:
            producer.write(b"{}\n" * 500)
        move.carry(1)
        move.finish()
        cluster.wait_until_ready()

    ids = [job_id for producer in producers for job_id in producer.finish().lines]
    eventually(lambda: all(cluster.queue(name).is_empty() for name in names))
    assert len(ids) == 12 * 3 * 500
    assert sorted(each for worker in workers for each in worker.stop().succeeded()) == sorted(ids)
    assert cluster.leftovers() == []


def test_a_dispatch_waits_for_a_slot_that_is_half_moved(app, cluster, names):
    source, target, _ = cluster.nodes
    cluster.queue(names[0]).push("before")
    move = cluster.begin_move(names[0], target)
    move.carry(1)

    producer = app.start("dispatch", f"--queue={names[0]}", "send")
    eventually(lambda: any(
        "errorstat_TRYAGAIN" in node.client.info("errorstats") for node in (source, target)
    ))
    move.finish()

    producer.finish()
    assert cluster.queue(names[0]).counts() == Counts(ready=2)


def test_a_job_is_settled_where_its_key_has_gone_ahead_of_the_slot(
    app, cluster, names, ledger, gate
):
    target = cluster.nodes[1]
    app.held_job("slow", gate)
    app.send("slow", f"--queue={names[0]}")
    worker = app.worker(f"--queue={names[0]}")
    ledger.wait_for("start")
    move = cluster.begin_move(names[0], target)
    move.carry()
    assert target.client.keys("*:reserved")

    gate.open()

    worker.wait_for("success")
    assert not target.client.keys("*:reserved")
    move.finish()


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["stop", "freeze"])
def test_work_resumes_on_a_promoted_replica(app, new_cluster, ledger, gate, fault):
    cluster = new_cluster(replicated=True)
    old = cluster.nodes[0]
    new = cluster.replica(old)
    name = cluster.name_on(old)
    app.use(f"redis://{old.address}")
    app.held_job("slow", gate)
    producer = app.start("dispatch", f"--queue={name}", "--lines", "slow", stdin=subprocess.PIPE)
    producer.write(b"1\n2\n")
    worker = app.worker(f"--queue={name}", "--tries=1")
    ledger.wait_for("start")
    new.wait_for_copy(old)

    getattr(old, fault)()
    gate.open()
    cluster.notice_failures()
    eventually(new.is_primary)

    within(2, lambda: len(worker.succeeded()) == 2)
    if fault == "stop":  # To a frozen node the job would be sent, and so be in doubt.
        producer.write(b"3\n")
        worker.wait_for("success", 3)
    assert ledger.ids("start") == producer.finish().lines


def test_hosts_that_are_no_cluster_are_refused(app, server, new_server):
    url = f"redis://{server.address},{new_server().address}"

    assert "not a cluster" in app.dispatch("send", f"--redis={url}", status=69).stderr
