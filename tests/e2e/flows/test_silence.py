"""A sender or worker that only looks silent, by Redis's clock, is not taken for dead."""

import signal
import subprocess

import pytest

from support.waiting import LONG, eventually, throughout


@pytest.fixture
def stepped(app, new_server):
    server = new_server(steppable=True)
    app.use(server.url)
    return server


def open_batch(app):
    sender = app.start("dispatch", "--batch", "--each", "a", "n={}", stdin=subprocess.PIPE)
    return sender, eventually(lambda: sender.lines)[0]


def test_a_waiter_keeps_to_a_live_batch_when_the_clock_steps_ahead(app, stepped):
    sender, batch = open_batch(app)
    sender.signal(signal.SIGSTOP)  # Or its next touch might come before the waiter's look.
    stepped.step_clock(40)
    waiter = app.start("queue-ctl", "wait", batch)
    throughout(2, waiter.is_running)

    sender.signal(signal.SIGCONT)
    sender.finish(feed=b"")

    waiter.finish()


@pytest.mark.slow
def test_a_waiter_leaves_an_abandoned_batch_when_the_clock_steps_back(app, stepped):
    sender, batch = open_batch(app)
    sender.kill()
    stepped.step_clock(-3600)

    waiter = app.start("queue-ctl", "wait", batch, "--wait-timeout=50s")

    assert "fell silent" in waiter.finish(status=75, timeout=LONG).stderr


@pytest.mark.parametrize("seconds", [20, 90])
def test_down_waits_for_a_worker_when_the_clock_steps_ahead(app, stepped, seconds):
    worker = app.worker("--", "true")
    eventually(app.workers)
    worker.signal(signal.SIGSTOP)
    stepped.step_clock(seconds)
    down = app.start("queue-ctl", "down", "--json")
    throughout(1, down.is_running)

    worker.signal(signal.SIGCONT)

    assert down.finish().rows == [{"workers": 1, "unanswered": 0}]


def test_a_dead_worker_is_silent_when_the_clock_steps_back(app, stepped):
    worker = app.worker("--", "true")
    eventually(app.workers)
    worker.kill()

    stepped.step_clock(-3600)

    assert [row["state"] for row in app.workers()] == ["silent"]


@pytest.mark.slow
def test_a_command_waits_only_once_for_a_worker_that_is_long_dead(app, stepped):
    worker = app.worker("--", "true")
    eventually(app.workers)
    worker.kill()
    stepped.step_clock(90)

    app.ctl("restart")

    assert not stepped.client.exists("queue-work:{fleet}:roster")
