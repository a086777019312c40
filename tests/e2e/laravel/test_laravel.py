"""Sharing a prefixed queue with Laravel's own producers and workers."""

import json
from collections import Counter

import pytest

from support.laravel import INVOICE, PREFIX, RECORD
from support.waiting import eventually, throughout

RECORD_FILE = "App/Jobs/Record"


@pytest.fixture(autouse=True)
def shared_prefix(app, server):
    app.use(server.url, PREFIX)


def test_a_stock_worker_runs_our_job_with_its_text_unchanged(app, laravel, ledger, server):
    text = "it's \"quoted\"\nand $(id) a/b \N{ROCKET}"
    job_id = app.send(RECORD, f"text={text}", "id:=42")

    laravel.drain()

    [entry] = ledger.entries("php-done")
    assert (entry.id, entry.attempt) == (job_id, 1)
    assert json.loads(entry.detail) == {"text": text, "id": 42}
    assert server.leftovers() == []


def test_a_stock_worker_retries_our_job(app, laravel, ledger):
    app.send(RECORD, "failures:=2", "--tries=3")

    laravel.drain("--tries=1")

    assert ledger.attempts("php-start") == [1, 2, 3]
    assert ledger.attempts("php-done") == [3]
    assert laravel.failed_jobs() == []


def test_a_stock_worker_fails_our_job_and_artisan_retries_it(app, laravel, ledger):
    job_id = app.send(RECORD, "failures:=9", "--tries=2")

    laravel.drain()

    [row] = laravel.failed_jobs()
    assert row["uuid"] == job_id
    assert "attempt 2 went wrong" in row["exception"]
    assert ledger.ids("php-failed") == [job_id]
    laravel.artisan("queue:retry", job_id)
    assert app.drain("--", "true").outcomes() == [("success", 1)]


def test_a_stock_worker_honours_our_backoff(app, laravel, server):
    app.send(RECORD, "failures:=1", "--tries=2", "--backoff=10m")
    before = int(server.now())

    laravel.drain()

    [(_, due)] = laravel.queue.delayed()
    assert before <= due - 600 <= server.now()


def test_a_stock_worker_does_not_take_our_delay_for_a_backoff(app, laravel, ledger):
    app.send(RECORD, "failures:=1", "--tries=2", "--delay=1h")
    laravel.drain()
    assert ledger.events() == []

    laravel.queue.make_due()
    laravel.drain()

    assert ledger.attempts("php-done") == [2]


def test_our_push_wakes_a_blocked_stock_worker(app, laravel, ledger, server):
    laravel.worker("--once", env={"QUEUE_BLOCK_FOR": 50})
    eventually(lambda: server.client.info("clients")["blocked_clients"])

    app.send(RECORD)

    eventually(lambda: ledger.entries("php-done"))


def test_a_stock_string_job_reaches_our_handler(app, laravel, ledger, server):
    app.job(RECORD_FILE, 'note done "$JOB_NAME $JOB_DATA_to $(cat)"')
    laravel.push(RECORD, {"to": "a/\u00e9"})
    [payload] = laravel.queue.ready()

    app.drain()

    assert ledger.ids("done") == [payload["uuid"]]
    assert ledger.details("done") == [f'{RECORD} a/\u00e9 {{"to":"a\\/\u00e9"}}']
    assert server.leftovers() == []


def test_a_stock_object_job_reaches_our_handler_by_its_class(app, laravel, ledger):
    app.job("App/Jobs/SendInvoice.sh", 'note start "$JOB_DATA_command"; exit 1')
    laravel.push(INVOICE, {"number": 7}, "--delay=1")

    app.drain("--tries=5")

    assert ledger.attempts("start") == [1, 2]
    assert ledger.details("start")[0].startswith(f'O:{len(INVOICE)}:"{INVOICE}"')
    assert app.failed()[0]["job"] == INVOICE


def test_an_object_job_that_failed_with_us_still_runs_in_php(app, laravel, ledger):
    laravel.push(INVOICE, {"number": 7})
    app.drain("--", "false")

    app.ctl("retry", "--all")
    laravel.drain()

    assert ledger.details("php-done") == ['{"number":7}']


def test_attempts_carry_over_between_the_two_kinds_of_worker(app, laravel, ledger, server):
    app.job(RECORD_FILE, 'note start; [ "$JOB_ATTEMPT" = 3 ]')
    app.send(RECORD, "failures:=9", "--tries=3")

    app.work("--once")
    laravel.queue.make_due()
    laravel.artisan("queue:work", "--once")
    app.drain()

    assert ledger.attempts("start") == [1, 3]
    assert ledger.attempts("php-start") == [2]
    assert server.leftovers() == []


def test_a_stock_worker_takes_up_our_killed_workers_job(app, laravel, ledger, gate):
    app.held_job(RECORD_FILE, gate)
    app.send(RECORD, "--tries=2")
    doomed = app.worker("--lease=1")
    ledger.wait_for("start")

    doomed.kill()
    laravel.worker()

    assert ledger.wait_for("php-done").attempt == 2
    eventually(laravel.queue.is_empty)


def test_both_kinds_of_worker_share_a_queue_and_each_job_runs_once(app, laravel, ledger, server):
    def both_have_worked_after_one_more_job():
        ids.append(laravel.queue.push(RECORD, data={"seconds": 0.05}))
        return ledger.entries("done") and ledger.entries("php-done")

    ids = []
    app.job(RECORD_FILE, "sleep 0.01; note done")
    ids += app.dispatch(RECORD, "--lines", feed=b'{"seconds":0.01}\n' * 150).lines
    laravel.push(RECORD, {"seconds": 0.01}, "--count=150")
    ids += [job["uuid"] for job in laravel.queue.ready()[150:]]

    workers = [laravel.worker(), app.worker("--concurrency=2")]

    eventually(both_have_worked_after_one_more_job)
    eventually(laravel.queue.is_empty)
    for worker in workers:
        worker.stop()
    assert len(ids) > 300
    assert Counter(ledger.ids("done") + ledger.ids("php-done")) == Counter(ids)
    assert server.leftovers() == []


@pytest.mark.slow
def test_a_job_two_leases_long_runs_once_among_three_workers(app, laravel, ledger, gate):
    app.held_job(RECORD_FILE, gate)
    app.send(RECORD)
    workers = [app.worker("--lease=4", "--tries=3") for _ in range(2)]
    ledger.wait_for("start")

    workers.append(laravel.worker("--tries=3", "--queue=default,proof"))
    app.send(RECORD, "--queue=proof")  # Shows that the stock worker was looking all along.
    ledger.wait_for("php-done")
    throughout(8, lambda: ledger.events() == ["start", "php-start", "php-done"])
    gate.open()

    ledger.wait_for("done")
    eventually(laravel.queue.is_empty)
    assert ledger.events() == ["start", "php-start", "php-done", "done"]
    assert ledger.ids("php-start") != ledger.ids("start")
    assert all(worker.is_running() for worker in workers)
