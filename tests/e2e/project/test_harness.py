"""The checks that the other tests lean on can themselves fail."""

import pytest
import redis

from support import procfs
from support.runner import Runner
from support.waiting import eventually


@pytest.fixture
def own_runner(tmp_path, monkeypatch):
    monkeypatch.setattr("support.runner.LEFTOVER_SECONDS", 0.5)
    return Runner(tmp_path, tmp_path, {})


def test_a_leftover_process_fails_its_test_and_is_ended(own_runner):
    leftover = int(own_runner.run("sh", "-c", "setsid sleep 600 & echo $!").stdout)

    with pytest.raises(AssertionError, match="left behind"):
        own_runner.close()
    eventually(lambda: procfs.all_gone(leftover))


@pytest.mark.parametrize("script", [
    'echo "ERROR: LeakSanitizer: detected memory leaks" > "${ASAN_OPTIONS##*log_path=}.1"',
    'echo "scan.c:1:1: runtime error: signed integer overflow" >&2',
    "ulimit -c 0; kill -SEGV $$",
])
def test_a_sanitizer_report_or_a_crash_fails_its_test(own_runner, script):
    own_runner.start("sh", "-c", script).popen.wait()

    with pytest.raises(AssertionError):
        own_runner.close()


def test_the_relay_loses_a_reply_after_its_request_ran(relay):
    client = redis.Redis.from_url(relay.url)
    relay.lose_reply_to("counter")

    with pytest.raises(redis.ConnectionError):
        client.incr("counter")
    assert client.incr("counter") == 2


def connect(relay):
    connection = redis.Redis.from_url(relay.url).connection_pool.get_connection("PING")
    connection.send_command("PING")
    connection.read_response()
    return connection


def test_the_relay_loses_one_reply_however_long_it_is_and_whoever_else_waits(relay, server):
    first, second = connect(relay), connect(relay)
    relay.lose_reply_to("marked")
    for connection, name in ((first, "marked-1"), (second, "marked-2")):
        connection.send_command("BLPOP", name, 0)
    eventually(lambda: server.client.info("clients")["blocked_clients"] == 2)

    server.client.rpush("marked-1", b"x" * 1_000_000)
    with pytest.raises(redis.ConnectionError):
        first.read_response()
    server.client.rpush("marked-2", b"x")

    assert second.read_response() == [b"marked-2", b"x"]
    assert relay.lost_replies == 1


def test_the_relay_swallows_without_closing(relay, server):
    connection = connect(relay)
    relay.swallow()

    connection.send_command("INCR", "counter")

    assert not connection.can_read(timeout=1)
    assert server.leftovers() == []
