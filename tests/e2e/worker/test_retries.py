"""Tries, backoff and deadlines: the worker's flags, and the payload's own, which win."""

import socket
import time

import pytest

from support.queues import Counts


def test_a_job_that_succeeds_on_its_third_try_leaves_nothing(app, server):
    app.job("flaky", '[ "$JOB_ATTEMPT" = 3 ]')
    app.send("flaky")

    worker = app.drain("--tries=3")

    assert worker.outcomes() == [
        ("released_after_exception", 1), ("released_after_exception", 2), ("success", 3)
    ]
    assert server.leftovers() == []


@pytest.mark.parametrize("flags, members, starts", [
    ([], {}, 1),
    (["--tries=3"], {"maxTries": None}, 3),
    (["--tries=5"], {"maxTries": 2}, 2),
    (["--tries=1"], {"maxTries": 4}, 4),
    (["--tries=3"], {"attempts": 1}, 2),
    (["--tries=5"], {"maxExceptions": 2}, 2),
])
def test_a_job_fails_when_its_tries_are_used(app, queue, ledger, flags, members, starts):
    app.job("broken", "note start; exit 1")
    job_id = queue.push("broken", **members)

    app.drain(*flags)

    assert len(ledger.entries("start")) == starts
    assert app.failed_ids() == {job_id}


@pytest.mark.parametrize("flags, members", [
    (["--tries=0"], {}),
    (["--tries=1"], {"maxTries": 0}),
    (["--tries=1"], {"retryUntil": 4070908800}),
])
def test_tries_can_be_unlimited(app, queue, flags, members):
    app.job("stubborn", '[ "$JOB_ATTEMPT" = 12 ]')
    queue.push("stubborn", **members)

    assert app.drain("--backoff=0", *flags).outcomes()[-1] == ("success", 12)


@pytest.mark.parametrize("members, delays", [
    ({}, [100, 500, 3000, 3000]),
    ({"backoff": "700,800"}, [700, 800, 800]),
    ({"backoff": 900}, [900, 900]),
    ({"backoff": None, "delay": 400}, [400]),
])
def test_each_retry_waits_its_backoff(app, queue, server, members, delays):
    queue.push("broken", **members)

    for attempt, delay in enumerate(delays, start=1):
        before = server.now()
        app.work("--once", "--tries=9", "--backoff=100,500,50m", "--", "false")

        [(payload, due)] = queue.delayed()
        assert before - 0.002 <= due - delay <= server.now() + 0.002
        assert payload["attempts"] == attempt
        assert queue.counts() == Counts(delayed=1)
        queue.make_due()


def test_a_retry_is_not_held_up_by_the_poll(app, queue):
    app.job("flaky", '[ "$JOB_ATTEMPT" = 2 ]')
    queue.push("flaky")

    app.worker("--tries=2", "--backoff=500ms", "--sleep=600").wait_for("success")


def test_retries_end_at_the_deadline(app, queue):
    deadline = int(time.time()) + 2
    job_id = queue.push("broken", retryUntil=deadline)

    app.drain("--tries=1", "--backoff=250ms", "--", "false")

    assert time.time() >= deadline
    assert app.failed_ids() == {job_id}


def test_a_job_past_its_deadline_fails_unstarted_but_runs_when_retried_by_hand(app, queue, ledger):
    app.job("late")
    job_id = queue.push("late", retryUntil=int(time.time()) - 60)
    app.drain()
    assert ledger.events() == []
    assert "retryUntil" in app.show(job_id)["reason"]

    app.ctl("retry", job_id)
    app.drain()

    assert ledger.ids("done") == [job_id]
    assert app.failed() == []


def test_a_job_that_arrives_out_of_tries_fails_with_a_hint(app, queue, ledger):
    app.job("old")
    queue.push("old", attempts=1)

    app.drain("--tries=1")

    assert ledger.events() == []
    assert "1 of 1 tries used: a stock worker lost" in app.failed()[0]["reason"]


@pytest.mark.parametrize("fail_on_timeout, attempts", [(False, 2), (True, 1)])
def test_a_timeout_is_retried_unless_the_payload_says_not(app, queue, fail_on_timeout, attempts):
    queue.push("slow", timeout=1, failOnTimeout=fail_on_timeout)

    worker = app.drain("--tries=2", "--timeout=600", "--", "sleep", "600")

    assert worker.outcomes()[-1] == ("failed", attempts)
    assert "timed out after 1s" in app.failed()[0]["reason"]


def test_a_payloads_timeout_of_zero_lifts_the_workers(app, queue):
    job_id = queue.push("slow", timeout=0)

    assert app.drain("--timeout=100ms", "--", "sleep", "1").succeeded() == [job_id]


def test_the_failed_record_tells_how_each_attempt_ended(app, queue):
    app.job("doomed", """
        echo "output of attempt $JOB_ATTEMPT" >&2
        case $JOB_ATTEMPT in
            1) exit 7 ;;
            2) ulimit -c 0; kill -SEGV $$ ;;
            3) sleep 600 ;;
        esac
    """)
    job_id = queue.push("doomed")

    app.drain("--tries=3", "--timeout=2")

    record = app.show(job_id)
    causes = ["exit status 7", "killed by signal 11 (SIGSEGV)", "timed out after 2s"]
    assert [attempt["attempt"] for attempt in record["attempts"]] == [1, 2, 3]
    for number, (attempt, cause) in enumerate(zip(record["attempts"], causes), start=1):
        assert cause in attempt["cause"]
        assert socket.gethostname() in attempt["host"]
        assert attempt["output"].strip() == f"output of attempt {number}"
    durations = [attempt["duration"] for attempt in record["attempts"]]
    assert 0 <= durations[0] < 1.99 <= durations[2] < 30
    assert causes[2] in record["reason"]
    assert all(cause in app.ctl("show", job_id).stdout for cause in causes)


def test_the_failed_record_is_bounded_and_keeps_the_end(app, queue):
    app.job("noisy", 'seq 20000; printf "\\377 end of $JOB_ATTEMPT"; exit 1')
    job_id = queue.push("noisy")

    app.drain("--tries=100", "--quiet")

    attempts = app.show(job_id)["attempts"]
    assert len(attempts) < 100
    assert attempts[-1]["output"].rstrip().endswith("end of 100")
    assert len(attempts[-1]["output"]) <= 16384


def test_the_history_of_a_waiting_job_expires(app, queue, server):
    job_id = queue.push("broken")

    app.work("--once", "--tries=2", "--backoff=1d", "--", "false")

    assert server.client.ttl(f"queue-work:{{default}}:history:{job_id}") > 86400
