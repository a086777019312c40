"""However a job leaves, all that belongs to it leaves too."""

import pytest

from support.queues import Queue
from support.remains import remains
from support.waiting import eventually

STEM = "queue-work:{default}:"
FLOWS = STEM + "flows"


def histories(server):
    return server.client.keys("*:history:*")


def lines(count):
    return b"".join(b"%d\n" % number for number in range(count))


def fail_into_backoff(app, count, *flags):
    app.job("bad", "printf '%2000s' x; exit 1")
    sent = app.dispatch(
        "--each", "--tries=2", "--backoff=1h", *flags, "bad", "n={}", feed=lines(count)
    )
    app.work(f"--max-jobs={count}", "--concurrency=4")
    return sent.lines


def bytes_of_results(server):
    hashes = [key for key in server.client.keys(STEM + "*") if server.client.type(key) == b"hash"]
    return sum(value.count(b"~") for key in hashes for value in server.client.hvals(key))


def test_clear_relieves_a_full_redis(app, server, queue):
    fail_into_backoff(app, 40, "--unique")
    assert len(histories(server)) == 40
    server.client.config_set("maxmemory", 1)

    app.ctl("clear", "--force")

    assert server.leftovers() == []


def test_clear_needs_no_scan_for_the_histories_of_its_jobs(app, new_server):
    server = new_server(flags=["--rename-command", "SCAN", ""])
    app.use(server.url)
    queue = Queue(server.client)
    queue.push_raw('{"job":"bad","data":"no id","maxTries":2,"backoff":3600,"attempts":0}')
    app.job("bad", "exit 1")
    app.work("--once")
    fail_into_backoff(app, 3)
    assert len(histories(server)) == 4

    app.ctl("clear", "--force")

    assert histories(server) == []


def test_clear_takes_the_state_of_jobs_that_left_without_a_word(app, server, queue):
    fail_into_backoff(app, 3)
    app.send("a", "--unique", "--keep-result=1h")
    batch = app.send("--batch", "--each", "--finally=b", "a", "n={}", feed=lines(2))
    server.client.delete(queue.delayed_key, queue.ready_key)
    other = "queue-work:{other}:history:1"
    server.client.hset(other, "1", "{}")

    app.ctl("clear", "--force")

    assert remains(server.client) == [other.encode()]
    assert "was cancelled" in app.ctl("wait", batch, status=75).stderr
    assert queue.is_empty()


def test_a_cancelled_batch_leaves_no_histories(app, server):
    [batch] = fail_into_backoff(app, 5, "--batch")

    app.ctl("cancel", "--force", batch)

    assert remains(server.client) == []


def test_the_marks_of_a_failed_batch_do_not_outlast_it(app, server):
    app.job("bad", "exit 1")
    app.send("--batch", "--each", "bad", "n={}", feed=lines(2))
    app.drain()

    app.ctl("forget", "--all", "--force")

    assert remains(server.client) == []
    assert server.client.ttl(FLOWS) <= 7 * 86400 + 1


@pytest.mark.parametrize("verb", [["forget", "--all"], ["retry", "--all"]])
def test_a_claim_on_a_failed_job_leaves_with_its_record(app, server, verb):
    app.job("bad", "exit 1")
    job_id = app.send("bad")
    app.drain()
    server.client.hset(STEM + "handover", job_id, "1 1 1")

    app.ctl(*verb, "--force")

    assert remains(server.client) == []


@pytest.mark.parametrize("flags", [[], ["--each", "--batch"], ["--then=say"]])
def test_results_are_freed_on_time_with_no_program_running(app, server, flags):
    app.job("say", "printf '%1000s' | tr ' ' '~'")
    app.send("say", "--unique", "--delay=1h", "--keep-result=1h")
    app.dispatch("--keep-result=3s", *flags, "say", "n={}", feed=lines(2))

    app.work(f"--max-jobs={2 if flags else 1}")

    assert bytes_of_results(server) > 0
    eventually(lambda: bytes_of_results(server) == 0, timeout=10)
    assert server.client.exists(FLOWS)


@pytest.mark.parametrize("flags", [[], ["--batch"]])
def test_results_can_be_read_from_their_own_keys(app, server, flags):
    app.job("say", "echo '~'")
    sent = app.dispatch("--each", "--keep-result=1h", *flags, "say", "n={}", feed=lines(3)).lines
    app.drain()

    assert [line for each in sent for line in app.ctl("wait", each).lines] == ["~"] * 3
    assert bytes_of_results(server) == (0 if flags else 3)


def test_a_result_that_was_read_is_freed_within_a_minute(app, server):
    app.job("say", "echo '~'")
    app.send("say", "--unique", "--delay=1h")
    app.worker()

    assert app.dispatch("--wait", "say", "n=1").lines == ["~"]

    assert not any(b"~" in value for value in server.client.hvals(FLOWS))
    [key] = server.client.keys(STEM + "results:*")
    assert 0 < server.client.ttl(key) <= 60
