"""--unique and --unique-key."""

import pytest

from support.waiting import eventually

EXPIRIES = "queue-work:{default}:expiries"
DAY_MS = 86_400_000


def test_fifty_racing_dispatches_make_one_job(app, queue):
    racers = [app.start("dispatch", "report", f"n:={n}", "--unique-key=daily") for n in range(50)]

    printed = {racer.finish().stdout for racer in racers}

    [job] = queue.ready()
    assert printed == {job["uuid"] + "\n"}


def test_a_duplicate_has_the_same_name_and_data_whatever_its_other_settings(app, queue):
    first = app.send("--unique", "a", "x=1")

    assert app.send("--unique", "a", "x=1", "--tries=3", "--delay=1h") == first
    others = [("a", "x=2"), ("b", "x=1"), ("a", "x=1", "--queue=other")]
    assert first not in [app.send("--unique", *words) for words in others]
    assert queue.counts() == (3, 0, 0)


def test_the_key_is_held_while_the_job_is_delayed_runs_or_awaits_a_retry(app, queue, gate, ledger):
    app.job("a", f"note start; {gate}; exit 1")
    first = app.send("--unique", "a", "--delay=1h", "--tries=2", "--backoff=1h")
    assert app.send("--unique", "a") == first

    queue.make_due()
    worker = app.worker()
    ledger.wait_for("start")
    assert app.send("--unique", "a") == first

    gate.open()
    worker.wait_for("released_after_exception")
    assert app.send("--unique", "a") == first


@pytest.mark.parametrize("ending", ["done", "failed", "cancel", "clear"])
def test_the_key_is_free_again_however_the_job_ends(app, queue, server, ending):
    app.job("a", "exit 1" if ending == "failed" else ":")
    first = app.send("--unique-key=k", "a")

    if ending in ("done", "failed"):
        app.drain()
    else:
        app.ctl(ending, "--force", *[first] * (ending == "cancel"))

    assert not server.client.exists("queue-work:{default}:flows", EXPIRIES)
    assert app.send("--unique-key=k", "a") != first
    assert queue.counts().ready == 1


def test_a_chain_holds_the_key_to_its_end(app, server):
    app.job("a")
    first = app.send("--unique", "a", "--then=a")

    app.work("--once")
    assert app.send("--unique", "a") == first

    app.drain()
    assert server.leftovers() == []


def test_a_retried_job_takes_its_key_back_only_if_that_is_free(app, queue):
    app.job("a", "exit 1")
    first = app.send("--unique", "a")
    app.drain()
    app.ctl("retry", first)
    assert app.send("--unique", "a") == first
    app.drain()

    second = app.send("--unique", "a", "--delay=1h")
    app.ctl("retry", first)
    app.work("--once")

    assert app.send("--unique", "a") == second != first


def test_lines_are_unique_among_themselves_and_print_the_existing_ids(app, queue):
    ids = app.dispatch("--unique", "--each", "a", "x={}", feed=b"1\n2\n1\n3\n2\n").lines

    assert queue.ready_data() == [{"x": "1"}, {"x": "2"}, {"x": "3"}]
    assert ids == [queue.ready()[index]["uuid"] for index in (0, 1, 0, 2, 1)]


def test_a_key_takes_the_lines_placeholders_and_needs_one(app, queue):
    feed = 'a/"é".png\nb/"é".jpg\nc.png\n'.encode()

    app.dispatch("--unique-key=image:{/.}", "--each", "a", "x={}", feed=feed)

    assert [job["flow"]["unique"] for job in queue.ready()] == ['image:"é"', "image:c"]
    refused = app.dispatch("--unique-key=k", "--each", "a", "x={}", feed=feed, status=64)
    assert "would queue only the first" in refused.stderr


def test_a_key_that_is_too_long_or_no_text_is_refused(app, queue):
    assert "4096 bytes" in app.dispatch("a", "--unique-key=" + "k" * 4097, status=65).stderr
    assert "UTF-8" in app.dispatch("a", b"--unique-key=\xff", status=65).stderr
    assert queue.is_empty()


def test_waiting_on_a_duplicate_gives_the_existing_jobs_result(app, server):
    app.job("a", 'echo "$JOB_ID"')
    first = app.send("--unique", "a")
    waiter = app.start("dispatch", "--unique", "--wait", "a")
    eventually(lambda: server.client.hexists("queue-work:{default}:flows", f"r:{first}"))

    app.drain()

    assert waiter.finish().lines == [first]


def age_keys(client, days):
    """As if their jobs had been neither heard of nor searched for in that time."""
    client.hdel("queue-work:{default}:flows", "census")
    for field, _ in client.zscan_iter(EXPIRIES, "u:*"):
        client.zincrby(EXPIRIES, -days * DAY_MS, field)


@pytest.mark.parametrize("flags", [[], ["--delay=1h"]])
@pytest.mark.parametrize("others", [0, 3000])
def test_a_unique_job_holds_its_key_however_long_it_waits(app, queue, server, others, flags):
    first = app.send("--unique-key=k", "a", *flags)
    queue.fill(others)
    queue.fill(others, due=4_000_000_000)

    for _ in range(3):
        age_keys(server.client, 20)
        assert app.send("--unique-key=k", "a") == first

    assert sum(queue.counts()) == 2 * others + 1


def test_a_later_step_of_a_chain_holds_the_key_among_large_jobs(app, queue, server):
    app.job("a")
    first = app.send("--unique", "a", "--then=b")
    app.work("--once")
    for _ in range(5):
        queue.push("large", data="x" * (1 << 20))
    age_keys(server.client, 2)

    assert app.send("--unique", "a") == first


def test_a_long_queue_frees_only_the_keys_of_vanished_jobs_after_an_hour(app, queue, server):
    send = ("--unique", "--each", "a", "x={}")
    gone, kept = app.dispatch(*send, feed=b"gone\nkept\n").lines
    queue.fill(3000)
    server.client.lpop(queue.ready_key)
    assert app.send(*send, feed=b"gone\n") == gone
    age_keys(server.client, 1 / 24)

    new, duplicate, again = app.dispatch(*send, feed=b"new\nkept\ngone\n").lines

    assert duplicate == kept
    assert [job["uuid"] for job in queue.ready()[3001:]] == [new, again]


def test_a_scheduled_job_searches_a_long_queue_for_its_duplicate(schedule, queue, server):
    schedule.write(t={"cron": "@yearly", "job": "a"})
    schedule.test("t")
    queue.fill(3000)
    age_keys(server.client, 2)
    assert "still waiting" in schedule.test("t", status=75).wait_for("skipped")["message"]

    server.client.lpop(queue.ready_key)
    age_keys(server.client, 2)
    schedule.test("t")

    assert queue.ready()[3000]["job"] == "a"


def jobs_read_for(client, action):
    """The number of jobs that the action's scripts read by rank or by a scan."""
    client.config_set("slowlog-log-slower-than", 0)
    client.config_set("slowlog-max-len", 10_000)
    client.slowlog_reset()
    action()
    commands = [entry["command"].split() for entry in client.slowlog_get(10_000)]
    ranges = [words for words in commands if words[0] in (b"LRANGE", b"ZRANGE")]
    scans = [words for words in commands if words[0] == b"ZSCAN"]
    return sum(int(words[3]) - int(words[2]) + 1 for words in ranges) + 64 * len(scans)


@pytest.mark.parametrize("flags", [[], ["--delay=1h"]])
def test_a_duplicate_does_not_read_the_queue_again(app, queue, server, flags):
    feed = "".join(f"{number}\n" for number in range(990)).encode()
    ids = app.dispatch("--unique", "--each", "a", "root={}", *flags, feed=feed).lines

    def send_duplicate(number):
        assert app.send("--unique", "a", f"root={number}") == ids[number]

    send_duplicate(0)
    server.client.lpop(queue.ready_key, 100)
    server.client.zpopmin(queue.delayed_key, 100)

    assert jobs_read_for(server.client, lambda: send_duplicate(500)) < 10
    assert app.send("--unique", "a", "root=99") not in ids
    send_duplicate(989)
