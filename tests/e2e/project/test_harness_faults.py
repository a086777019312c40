"""The harness's silent balancer, latency and stepped clock do what other tests rely on."""

import select
import socket
import time

import pytest

from support.waiting import TIMEOUT, eventually

PING, PONG = b"PING\r\n", b"+PONG\r\n"


@pytest.fixture
def connect(relay, cleanup):
    host, port = relay.address.split(":")
    return lambda: cleanup(socket.create_connection((host, port), TIMEOUT))


def ping(connection):
    connection.sendall(PING)
    return connection.recv(len(PONG))


def is_silent(connection):
    connection.sendall(PING)
    return not select.select([connection], [], [], 0.3)[0]


def test_connections_from_a_silence_stay_dead_after_it(relay, server, connect):
    before = connect()
    assert ping(before) == PONG
    relay.silence()
    server.stop()
    meanwhile = connect()
    eventually(lambda: relay.connections == 2)
    server.start()

    relay.restore()

    assert ping(connect()) == PONG
    assert is_silent(before) and is_silent(meanwhile)


def test_latency_delays_replies_but_not_the_requests_behind(relay, connect):
    connection = connect()
    relay.latency = 0.4
    start = time.monotonic()
    assert ping(connection) == PONG
    assert time.monotonic() - start >= 0.4

    relay.latency = 2
    for _ in range(100):  # One after another, these would take longer than TIMEOUT.
        connection.sendall(PING)
        time.sleep(0.002)
    assert connection.makefile("rb").read(100 * len(PONG)) == 100 * PONG
    assert time.monotonic() - start < TIMEOUT


def test_a_servers_clock_steps_both_ways(new_server):
    server = new_server(steppable=True)
    server.client.set("key", 1, ex=500)

    server.step_clock(1000)
    assert server.now() == pytest.approx(time.time() + 1000, abs=TIMEOUT)
    assert not server.client.exists("key")

    server.step_clock(-3000)
    assert server.now() == pytest.approx(time.time() - 2000, abs=TIMEOUT)
