"""The locks of a PHP attempt that dies are freed, and no others."""

import signal
import time

import pytest

from support import procfs
from support.waiting import eventually


@pytest.fixture
def app(laravel):
    return laravel.as_home()


def is_free(laravel, name):
    return laravel.evaluate(f"return (bool) Cache::lock('{name}', 1)->get(fn () => true)")


def lists_of_locks(laravel):
    return laravel.queue.client.keys("*queue-work:locks:*")


@pytest.mark.parametrize("store, death", [
    ("redis", "sleep:30"), ("file", "crash"), ("database", "limit:40M,allocate:1024"),
    ("redis", "deafen,sleep:30"), ("file", "funnel:crash"),
])
def test_the_next_attempt_finds_the_locks_free(app, laravel, ledger, store, death):
    laravel.configure(CACHE_STORE=store)
    laravel.stateful(f"lock:own,{death}", "lock:own,funnel:pass", overlapSeconds=600, tries=3)
    app.drain("--timeout=2")
    assert ledger.attempts("php-done") == [2]
    assert not lists_of_locks(laravel)


def test_another_store_that_is_out_of_order_does_not_keep_a_job_from_its_lock(app, laravel, ledger):
    laravel.stateful("use-broken-store,lock:own,crash", "use-broken-store,lock:own", tries=2)
    app.drain()
    assert ledger.attempts("php-done") == [2]


@pytest.mark.parametrize("properties", [{"tries": 1}, {"tries": 2, "backoff": 3600}])
def test_other_jobs_need_not_wait_for_a_next_attempt(app, laravel, ledger, properties):
    laravel.stateful("lock:own,crash", **properties)
    app.worker()
    ledger.wait_for("php-start")
    eventually(lambda: laravel.failed_jobs() or laravel.queue.counts().delayed)
    eventually(lambda: is_free(laravel, "own"))


@pytest.mark.slow
@pytest.mark.parametrize("end, attempt", [(signal.SIGKILL, 2), (signal.SIGTERM, 1)])
def test_another_worker_frees_them_after_a_lost_worker_or_a_kill_at_shutdown(
    app, laravel, ledger, gate, end, attempt
):
    laravel.stateful(f"shell:{gate}", overlapSeconds=0, tries=2)
    first = app.worker("--lease=2", "--grace=100ms")
    php = ledger.wait_for("php-start").pid
    first.signal(end)
    eventually(lambda: procfs.all_gone(php))
    gate.open()
    app.drain()
    assert ledger.attempts("php-done") == [attempt]


@pytest.mark.slow
def test_a_job_with_a_lock_is_suspended_before_its_lease_can_lapse(app, laravel, ledger, gate):
    laravel.stateful(f"shell:{gate}", overlapSeconds=0)
    worker = app.worker("--lease=2")
    php = ledger.wait_for("php-start").pid
    eventually(lambda: [each for each in app.workers() if each["jobs"]])
    worker.signal(signal.SIGSTOP)
    eventually(lambda: procfs.is_stopped(php))
    gate.open()
    worker.signal(signal.SIGCONT)
    ledger.wait_for("php-done")


def test_the_locks_of_others_stay(app, laravel, ledger, gate):
    laravel.configure(CACHE_STORE="redis")
    laravel.stateful(f"lock:own,lock:retaken,dispatch-unique,shell:touch held; {gate},crash")
    worker = app.worker("--drain")
    eventually((laravel.folder / "held").exists)
    laravel.evaluate("Cache::lock('retaken')->forceRelease(); Cache::lock('retaken', 600)->get()")
    gate.open()
    worker.finish()
    assert is_free(laravel, "own") and not is_free(laravel, "retaken")
    assert laravel.queue.client.keys("*laravel_unique_job*")


@pytest.mark.slow
def test_a_lock_that_was_passed_on_stays_and_the_job_returns_no_sooner_than_stocks(
    app, laravel, ledger
):
    laravel.configure(QUEUE_RETRY_AFTER=5)
    laravel.stateful("lend:lent,crash", "pass", tries=2)
    start = time.monotonic()
    app.drain()
    assert time.monotonic() - start > 4
    assert ledger.attempts("php-done") == [2]
    assert not is_free(laravel, "lent")


def test_a_lock_whose_owner_the_job_chose_stays(app, laravel, ledger):
    laravel.configure(QUEUE_RETRY_AFTER=1)
    laravel.stateful("lock:own,lock-as-importer:shared,crash", "lock:own", tries=2)
    app.drain()
    assert ledger.attempts("php-done") == [2]
    assert not is_free(laravel, "shared")
