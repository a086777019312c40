"""Rules on which queue-work and `artisan queue:work` must agree."""

import json

import pytest

from support.waiting import eventually


@pytest.fixture
def app(laravel):
    return laravel.as_home()


@pytest.fixture(params=["stock", "ours"])
def drain(app, laravel, request):
    """Runs what is ready, with a new process after each that ends."""
    def stock(*flags):
        laravel.configure(QUEUE_RETRY_AFTER=0)
        eventually(lambda: laravel.worker("--stop-when-empty", *flags).popen.wait() == 0)

    return stock if request.param == "stock" else app.drain


def require(laravel, test):
    if not laravel.evaluate(f"return {test}"):
        pytest.skip(f"this Laravel fails {test}")


@pytest.mark.parametrize("moment", ["once-processed", "defer"])
def test_a_finished_job_does_not_run_again_if_php_dies_afterwards(drain, laravel, ledger, moment):
    if moment == "defer":
        require(laravel, "function_exists('defer')")
    laravel.stateful(f"{moment}:crash", "pass")
    drain("--tries=3")
    assert ledger.attempts("php-start") == [1]
    assert laravel.queue.is_empty() and not laravel.failed_jobs()


def test_memory_lets_a_job_finish_and_then_replaces_php(drain, laravel, ledger):
    laravel.stateful("limit:-1,allocate:300")
    laravel.stateful("limit:-1,keep:300,sleep:0.3")
    laravel.stateful()
    drain("--memory=128")
    _, second, third = (entry.pid for entry in ledger.entries("php-done"))
    assert second != third and not laravel.failed_jobs()


def test_memory_is_phps_own_figure(drain, laravel, ledger):
    laravel.act("sleep:0.1", count=2)
    drain("--memory=34")  # Less than the process's resident size.
    assert len({entry.pid for entry in ledger.entries("php-done")}) == 1


def test_a_php_that_is_always_over_memory_runs_a_job_each_time(app, laravel, ledger):
    laravel.act(count=2)
    app.drain("--memory=1")
    assert len({entry.pid for entry in ledger.entries("php-done")}) == 2


def test_a_crash_is_no_exception(drain, laravel, ledger):
    laravel.stateful("crash", "limit:40M,allocate:1024", "pass", tries=5, maxExceptions=1)
    drain()
    assert ledger.attempts("php-done") == [3]


def test_a_crash_is_an_exception_for_a_job_that_asks(drain, laravel, ledger):
    require(laravel, r"method_exists(Illuminate\Queue\Worker::class, "
                     "'markJobAsFailedIfAlreadyExceedsMaxExceptions')")
    laravel.stateful("crash", tries=5, maxExceptions=2, countCrashesAsExceptions=True)
    drain()
    assert ledger.attempts("php-start") == [1, 2] and len(laravel.failed_jobs()) == 1


@pytest.mark.slow
@pytest.mark.parametrize("steps", ["outlive-timeout:4", "lock:own,outlive-timeout:4"])
def test_without_kill_on_timeout_a_job_may_go_on(drain, laravel, ledger, steps):
    require(laravel, r"property_exists(Illuminate\Queue\Worker::class, 'killOnTimeout')")
    laravel.stateful(steps, "pass", tries=2, timeout=1)
    drain()
    assert ledger.attempts("php-done") == [1]


@pytest.mark.parametrize("retrier", ["queue-ctl", "artisan"])
def test_a_retry_does_not_count_its_wait_from_the_first_dispatch(app, laravel, retrier):
    client, key = laravel.queue.client, "shop_database_queues:default"
    laravel.act("throw")
    old = json.dumps(json.loads(client.lpop(key)) | {"createdAt": 1_700_000_000})
    client.rpush(key, old)
    app.drain()
    [row] = laravel.failed_jobs()
    if retrier == "artisan":
        laravel.artisan("queue:retry", row["uuid"])
    else:
        app.ctl("retry", row["uuid"])
    assert client.llen(key) == 1
    app.ctl("monitor", "--max-wait=10m")

    client.rpush(key, old)
    if retrier == "artisan":
        assert "too long a wait" in app.ctl("monitor", "--max-wait=10m", status=1).stdout
    else:
        assert 0 <= app.ctl("status", "--json").rows[0]["wait"] < 600
