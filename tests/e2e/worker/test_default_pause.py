"""A job with no backoff, whose tries no count limits, pauses longer after each failure."""

import json
import time

import pytest

from support.queues import Counts

YEAR_2099 = 4070908800


def fail_once(app, queue, *flags):
    """Runs one attempt. Returns the least and the most that the pause after it can be."""
    started = time.time()
    app.work("--once", *flags)
    ended = time.time()
    [(_, due)] = queue.delayed()
    return due - ended, due - started


def count_attempts(queue, attempts):
    [payload] = queue.ready()
    queue.client.lset(queue.ready_key, 0, json.dumps({**payload, "attempts": attempts}))


@pytest.mark.parametrize("members", [
    {"maxTries": 0}, {"retryUntil": YEAR_2099}, {"maxTries": 0, "backoff": None, "delay": 0}
])
@pytest.mark.parametrize("attempts, pause", [(3, 4), (5, 16), (500, 60)])
def test_the_pause_doubles_up_to_a_minute(app, queue, members, attempts, pause):
    app.job("bad", "exit 1")
    queue.push("bad", attempts=attempts, **members)

    least, most = fail_once(app, queue)

    assert least <= pause <= most


def test_a_job_fails_at_its_deadline_after_few_attempts(app, ledger):
    app.job("bad", "note start; exit 1")
    job_id = app.send("bad", "--retry-until=2s")

    app.drain()

    assert len(ledger.entries("start")) <= 3
    assert app.failed_ids() == {job_id}


def test_the_pause_ends_with_the_deadline(app, queue):
    app.job("bad", "exit 1")
    deadline = int(time.time()) + 40
    queue.push("bad", attempts=20, retryUntil=deadline)

    app.work("--once")

    assert queue.delayed()[0][1] == pytest.approx(deadline, abs=10)


@pytest.mark.parametrize("body, flags, members", [
    ("exit 1", ["--backoff=0"], {}),
    ("exit 1", [], {"backoff": "0"}),
    ("exit 1", [], {"maxTries": 20}),
    ("exit 1", [], {"maxExceptions": 20}),
    ("echo retry 0 >&3", [], {}),
])
def test_a_job_returns_at_once_if_asked_to_or_counted(app, queue, body, flags, members):
    app.job("bad", body)
    queue.push("bad", attempts=9, **members)

    app.work("--once", "--tries=0", *flags)

    assert queue.counts() == Counts(ready=1)


@pytest.mark.parametrize("script", ["throw", "crash", "limit:32M,allocate:64", "sleep:30"])
def test_a_php_job_pauses_however_it_fails(laravel, script):
    laravel.act(script, retryUntil=YEAR_2099, timeout=1 if "sleep" in script else 60)
    count_attempts(laravel.queue, 6)

    least, most = fail_once(laravel.as_home(), laravel.queue)

    assert least <= 32 <= most


@pytest.mark.parametrize("script, properties", [("throw", {"backoff": 0}), ("release:0,throw", {})])
def test_a_php_job_returns_at_once_if_it_asks_to(laravel, script, properties):
    laravel.act(script, tries=0, **properties)
    count_attempts(laravel.queue, 6)

    laravel.as_home().work("--once")

    assert laravel.queue.counts() == Counts(ready=1)
