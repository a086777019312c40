"""A command does not wait for a worker that died a while ago."""

import pytest

from support.waiting import eventually


@pytest.mark.parametrize("life_ms", [40_000, 1], ids=["silent", "expired"])
def test_a_command_does_not_wait_for_a_long_dead_worker(app, server, life_ms):
    worker = app.worker("--", "true")
    eventually(app.workers)
    worker.kill()
    [record] = server.client.keys("queue-work:{fleet}:worker:*")
    server.client.pexpire(record, life_ms)
    server.client.config_resetstat()

    app.ctl("restart")

    looks = server.client.info("commandstats")["cmdstat_zrange"]["calls"]
    assert looks < 20  # A full wait looks ten times a second.
