"""Clients that do not read their replies cost `serve` little memory, and none for long."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import procfs
from support.dashboard import Dashboard, fill_failed
from support.waiting import eventually

PAYLOAD = b"x" * (6 << 20)
DOWNLOAD = "/api/payload?queue=default&id=f0"


@pytest.fixture
def dashboard(app, server):
    fill_failed(server.client, ["broken"], 1)
    server.client.hset("queue-work:{default}:records", "p:f0", PAYLOAD)
    return Dashboard(app, "--queue=default," + ",".join(f"q{number}" for number in range(2000)))


def download(dashboard):
    return dashboard.request("GET", "/api/payload", queue="default", id="f0").body


def memory_mb(dashboard):
    return int(procfs.status(dashboard.process.pid)["VmRSS"].split()[0]) / 1024


def stall(dashboard, target):
    client = socket.create_connection(dashboard.address)
    client.sendall(
        f"GET {target} HTTP/1.1\r\nAuthorization: Bearer {dashboard.token}\r\n\r\n".encode()
    )
    return client


@pytest.mark.slow
@pytest.mark.parametrize("target", ["/metrics", DOWNLOAD])
def test_stalled_readers_hold_little_and_give_it_back(dashboard, cleanup, target):
    idle_mb = memory_mb(dashboard) + procfs.SANITIZER_OVERHEAD_MB
    clients = [cleanup(stall(dashboard, target)) for _ in range(24)]

    assert download(dashboard) == PAYLOAD
    for client in clients:
        assert client.recv(12) == b"HTTP/1.1 200"
    assert procfs.peak_memory_mb(dashboard.process.pid) < idle_mb + 64

    for client in clients:
        client.close()
    eventually(lambda: memory_mb(dashboard) < idle_mb + 8)


def test_a_crowd_that_reads_gets_whole_replies(dashboard):
    with ThreadPoolExecutor(8) as crowd:
        assert all(crowd.map(lambda _: download(dashboard) == PAYLOAD, range(8)))


def test_it_stops_cleanly_while_requests_wait_for_room(dashboard, cleanup):
    clients = [cleanup(stall(dashboard, DOWNLOAD)) for _ in range(24)]
    assert clients[0].recv(12) == b"HTTP/1.1 200"

    dashboard.process.stop()
