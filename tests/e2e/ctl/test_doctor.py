"""queue-ctl doctor: each danger is reported with its remedy, and a sound setup passes."""

import pytest

from support.queues import Queue
from support.waiting import eventually


@pytest.fixture
def sound(app, new_server):
    server = new_server(append_only=True)
    app.use(server.url)
    return server


def findings(app, *flags, **options):
    return app.ctl("doctor", "--json", *flags, status=1, **options).rows


def checks(app, *flags):
    return sorted((row["check"], row["where"]) for row in findings(app, *flags))


def test_a_sound_setup_passes_and_is_left_as_it_was(app, sound):
    sound.client.config_set("maxmemory", "1gb")

    assert "Nothing endangers" in app.ctl("doctor").stdout
    assert app.ctl("doctor", "--json").rows == []
    eventually(lambda: sound.client.keys() == [])


@pytest.mark.parametrize("settings, check, problem, remedy", [
    ({"maxmemory": "1gb", "maxmemory-policy": "allkeys-lru"}, "eviction", "queues", "noeviction"),
    ({"maxmemory": "1gb", "maxmemory-policy": "volatile-ttl"}, "eviction", "locks", "noeviction"),
    ({"appendonly": "no"}, "persistence", "every job", "appendonly"),
    ({"appendonly": "no", "save": "60 1"}, "persistence", "snapshot", "appendonly"),
    ({"maxmemory": 1}, "memory", "refuses new jobs", "maxmemory"),
])
def test_a_dangerous_setting_is_reported(app, sound, settings, check, problem, remedy):
    for name, value in settings.items():
        sound.client.config_set(name, value)

    row = findings(app)[0]

    assert (row["check"], row["where"]) == (check, sound.address)
    assert problem in row["problem"] and remedy in row["remedy"]


def test_a_replica_is_reported(app, sound, server):
    sound.follow(server)

    assert checks(app) == [("replication", sound.address)]


def test_a_skewed_clock_is_reported(app, sound, schedule):
    clock = schedule.clock().move(-90)

    result = app.ctl("doctor", env=clock.env, status=1)

    assert "ahead of" in result.stdout and "NTP" in result.stdout


def test_jobs_with_no_worker_are_reported_until_one_serves_them(app, sound, gate):
    app.held_job("send", gate)
    app.send("send", "--queue=mail")
    app.send("send", "--queue=later", "--delay=1h")
    assert checks(app) == [("no-worker", "queues:later"), ("no-worker", "queues:mail")]

    app.worker("--queue=mail,other")
    eventually(Queue(sound.client, "mail").reserved)
    assert checks(app) == [("no-worker", "queues:later")]

    app.ctl("pause", "--queue=mail")
    assert ("paused", "queues:mail") in checks(app)


def test_jobs_under_another_prefix_are_reported_unless_it_has_workers(app, sound, gate):
    app.held_job("noop", gate)
    for prefix in ("shop_", "blog\x1b[31m_"):
        Queue(sound.client, prefix=prefix).fill(2)
    app.worker("--prefix=shop_")
    eventually(Queue(sound.client, prefix="shop_").reserved)

    [row] = findings(app)

    assert row["check"] == "prefix" and "--prefix='blog\x1b[31m_'" in row["remedy"]
    assert "\x1b" not in app.ctl("doctor", status=1).stdout


def test_every_shard_of_a_cluster_is_checked(app, new_cluster):
    cluster = new_cluster(shards=2, append_only=True)
    first, second = cluster.nodes
    app.use(cluster.url)
    second.client.config_set("appendonly", "no")
    first.client.execute_command("ACL", "SETUSER", "default", "-zscan")
    cluster.owner("queues:mail").client.rpush("queues:mail", "{}")

    assert checks(app) == sorted([
        ("braces", "queues:mail"), ("commands", first.address), ("persistence", second.address),
        ("replication", first.address), ("replication", second.address),
    ])


def test_every_shard_behind_a_proxy_is_checked(app, new_proxy, new_server):
    proxy = new_proxy([new_server(append_only=True), new_server()])
    app.use(proxy.url)
    proxy.client.rpush("queues:mail", "{}")

    persistence, spread = findings(app)

    assert persistence["check"] == "persistence"
    assert str(proxy.shards[1].port) in persistence["where"]
    assert spread["check"] == "shards" and "{mail}" in spread["problem"]
