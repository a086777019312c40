"""twemproxy, which passes on few commands, checks no keys, and hangs up on the rest."""

import pytest

from support.queues import Counts, Queue
from support.waiting import eventually


@pytest.fixture
def proxy(app, new_proxy, new_server):
    proxy = new_proxy([new_server(), new_server()])
    app.use(proxy.url)
    return proxy


@pytest.fixture
def names(proxy):
    """A queue on each shard."""
    return [proxy.name_on(shard) for shard in proxy.shards]


def test_delays_retries_and_the_failed_store_work_on_two_shards(app, proxy, names, ledger):
    queues = f"--queue={','.join(names)}"
    app.job("flaky", 'note start; [ "$JOB_ATTEMPT" = 2 ]')
    app.job("broken", "exit 1")
    flaky = [app.send("flaky", f"--queue={name}", "--delay=200ms") for name in names]
    broken = {app.send("broken", f"--queue={name}") for name in names}
    assert [proxy.queue(name).counts() for name in names] == [Counts(ready=1, delayed=1)] * 2

    worker = app.drain(queues, "--tries=2", "--backoff=100ms")

    assert sorted(worker.succeeded()) == sorted(flaky)
    assert app.failed_ids() == broken
    rows = app.ctl("status", "--json").rows
    assert {row["queue"]: row["failed"] for row in rows} == dict.fromkeys(names, 1)
    app.ctl("retry", "--all")
    app.ctl("clear", queues, "--force")
    assert proxy.leftovers() == []


def test_a_dead_workers_job_is_taken_up_again(app, proxy, names, ledger, gate):
    app.held_job("slow", gate)
    app.send("slow", f"--queue={names[1]}")
    victim = app.worker(f"--queue={names[1]}", "--lease=1")
    ledger.wait_for("start")

    victim.kill()
    gate.open()
    app.drain(f"--queue={names[1]}", "--tries=2")

    assert ledger.attempts("done") == [2]


def test_an_idle_worker_polls_and_is_not_hung_up_on(app, proxy, names):
    worker = app.worker(f"--queue={names[0]}", "--sleep=20ms", "--", "true")

    # At the default of a poll a second, so many would take far longer than `eventually` waits.
    eventually(lambda: proxy.shards[0].script_calls() > 100)
    job_id = proxy.queue(names[0]).push("send")

    assert worker.wait_for("success")[0]["id"] == job_id
    assert [row for row in worker.stop().rows if row["level"] != "info"] == []


@pytest.mark.parametrize("command", [("dispatch", "send"), ("queue-work", "--", "true")])
def test_a_queue_that_would_be_spread_over_shards_is_refused(app, proxy, command):
    program, *arguments = command

    result = app.run(program, "--queue=mail", *arguments, status=78)

    assert "{mail}" in result.stderr
    assert proxy.leftovers() == []


def test_no_command_writes_to_a_queue_that_would_be_spread(app, proxy):
    result = app.ctl("pause", "--queue=mail", status=69)

    assert "braces" in result.stderr
    assert proxy.leftovers() == []


def test_a_prefix_with_a_hash_tag_keeps_plain_names_together(app, proxy):
    app.use(proxy.url, "{shop}")

    job_id = app.send("send", "--queue=mail")

    assert proxy.queue("mail", "{shop}").counts() == Counts(ready=1)
    assert app.drain("--queue=mail", "--", "true").succeeded() == [job_id]


def test_with_one_shard_names_stay_as_they_are(app, new_proxy, new_server):
    shard = new_server(password="secret")
    app.use(new_proxy([shard], redis_auth="secret").url)

    job_id = app.send("send", "--queue=mail")

    assert Queue(shard.client, "mail").counts() == Counts(ready=1)
    app.drain("--queue=mail", "--", "false")
    assert app.failed_ids() == {job_id}


def test_a_proxy_that_ignores_hash_tags_is_refused(app, new_proxy, new_server):
    app.use(new_proxy([new_server(), new_server()], hash_tag=None).url)

    assert "hash_tag" in app.work("--queue={mail}", "--", "true", status=69).stderr


def test_a_shard_that_is_down_stalls_no_other(app, proxy, names):
    queue = proxy.queue(names[1])
    proxy.shards[0].stop()

    worker = app.worker(f"--queue={','.join(names)}", "--sleep=100ms", "--", "true")
    refused = app.dispatch("send", f"--queue={names[0]}", status=69)
    job_id = app.send("send", f"--queue={names[1]}")

    assert worker.wait_for("success")[0]["id"] == job_id
    assert refused.stdout == ""
    eventually(queue.is_empty)


def test_a_job_whose_shard_is_lost_on_the_way_is_in_doubt(app, server, queue, relay, new_proxy):
    relay.lose_reply_to("needle")

    result = app.dispatch("send", "to=needle", f"--redis={new_proxy([relay]).url}", status=75)

    [job] = queue.ready()
    assert job["uuid"] in result.stderr
