"""What workers write to a Redis that is over its maxmemory."""

import pytest

from support.queues import Counts

LOUD = "head -c 3000 /dev/zero | tr '\\0' x; echo"
COUNT = 200


@pytest.fixture
def fill_up(server):
    """Makes the server full, and returns a function that gives the bytes of its keys."""
    def start():
        server.client.config_set("maxmemory", 1)
        return lambda: sum(server.client.memory_usage(key, samples=0) or 0
                           for key in server.client.keys("*default*"))
    return start


def test_a_failure_keeps_its_payload_and_a_short_reason(app, queue, fill_up):
    app.job("loud", f"{LOUD}; exit 3")
    ids = [queue.push("loud", data={"n": n}) for n in range(COUNT)]
    stored_bytes = fill_up()

    app.drain("--quiet", "--concurrency=4")

    assert stored_bytes() < COUNT * 600
    assert app.failed_ids("--limit=0") == set(ids)
    record = app.show(ids[7])
    assert record["reason"] == "exit status 3 [details dropped: Redis was full]"
    assert b'"data":{"n":7}' in app.failed_payload(ids[7])
    assert "Redis was full" in app.ctl("show", ids[7]).stdout


def test_the_advice_names_failed_jobs_too(app, new_server):
    server = new_server(flags=["--maxmemory", "1"])
    advice = app.dispatch(f"--redis={server.url}", "job", status=69).stderr
    assert "the failed ones" in advice and "queue-ctl forget" in advice


def test_a_retry_keeps_no_history_but_counts_its_exceptions(app, queue, server, fill_up):
    app.job("loud", f"{LOUD}; exit 3")
    job_id = queue.push("loud", maxExceptions=2)
    for _ in range(COUNT):
        queue.push("loud")
    stored_bytes = fill_up()

    app.work("--quiet", "--tries=9", "--backoff=1h", f"--max-jobs={COUNT + 1}", "--concurrency=4")

    assert queue.counts() == Counts(delayed=COUNT + 1)
    assert stored_bytes() < COUNT * 400
    [history] = server.client.keys("*:history:*")
    assert history.endswith(job_id.encode()) and server.client.ttl(history) > 0


@pytest.mark.parametrize("status", [0, 1])
def test_a_long_result_is_dropped_and_says_so(app, fill_up, status):
    app.job("loud", f"{LOUD}; exit {status}")
    app.job("quiet", "echo brief")
    loud, quiet = (app.send(name, "--keep-result=1h") for name in ("loud", "quiet"))
    fill_up()

    app.drain("--quiet")

    waiter = app.ctl("wait", loud, status=status)
    said = waiter.stdout + waiter.stderr
    assert "[dropped: Redis was full]" in said and "xxx" not in said
    assert app.ctl("wait", quiet).lines == ["brief"]
