"""--batch, its callbacks, and waiting for it."""

import json
import signal
import subprocess

import pytest

from support.waiting import LONG, eventually

CALLBACKS = ("--then=then", "--catch=catch", "--finally=finally")
SEND = ("--each", "--batch", "work", "n={}", *CALLBACKS)


@pytest.fixture(autouse=True)
def jobs(app):
    app.job("work", 'note work "$JOB_BATCH"; test "$JOB_DATA_n" != bad || test -e mended')
    for name in ("then", "catch", "finally"):
        app.job(name, 'note "$JOB_NAME" "$(cat)"')


def batch_of(app, batch_id):
    [row] = [row for row in app.ctl("batches", "--json").rows if row["id"] == batch_id]
    return row


def counts_of(app, batch_id):
    row = batch_of(app, batch_id)
    names = ("pending", "done", "failed", "cancelled", "lost")
    return row["state"], {name: row[name] for name in names if row[name]}


def callbacks(ledger):
    return [event for event in ledger.events() if event != "work"]


def unread_results(client):
    keys = ["queue-work:{default}:flows", *client.keys("queue-work:{default}:results:*")]
    return [field for key in keys for field in client.hkeys(key) if field[:2] == b"o:"]


def forget_touch(client, batch_id):
    place = ("queue-work:{default}:flows", f"b:{batch_id}")
    client.hset(*place, json.dumps(json.loads(client.hget(*place)) | {"touched": 0}))


def start_open_batch(app, *arguments):
    sender = app.start("dispatch", *SEND, *arguments, stdin=subprocess.PIPE)
    return sender, eventually(lambda: sender.lines)[0]


def test_a_batch_that_succeeds_pushes_then_and_finally_once(app, ledger, server):
    batch_id = app.send(*SEND, feed=b"1\n2\n3\n")
    assert counts_of(app, batch_id) == ("running", {"pending": 3})

    app.drain()

    assert ledger.events() == ["work"] * 3 + ["then", "finally"]
    assert ledger.details("work") == [batch_id] * 3
    assert json.loads(ledger.details("then")[0]) == {
        "batch": batch_id, "state": "done", "total": 3, "done": 3, "failed": 0, "cancelled": 0,
        "lost": 0,
    }
    assert counts_of(app, batch_id) == ("done", {"done": 3})
    assert [0 < server.client.ttl(key) <= 86400 for key in server.leftovers()] == [True] * 3


def test_failures_push_catch_once_and_a_retry_that_mends_them_pushes_then(app, ledger):
    batch_id = app.send(*SEND, "--tries=2", feed=b"bad\n1\nbad\n")
    app.send("work", "n=bad", f"batch={batch_id}")
    app.drain()
    assert callbacks(ledger) == ["catch", "finally"]
    assert counts_of(app, batch_id) == ("failed", {"done": 1, "failed": 2})

    assert app.ctl("retry", batch_id).stdout == "2 jobs retried\n"
    assert counts_of(app, batch_id) == ("running", {"done": 1, "pending": 2})
    (app.folder / "mended").touch()
    app.drain()

    assert callbacks(ledger) == ["catch", "finally", "then"]
    assert counts_of(app, batch_id) == ("done", {"done": 3})


def test_no_callback_is_pushed_before_the_input_has_ended(app, queue, ledger):
    sender, batch_id = start_open_batch(app)
    sender.write(b"bad\n1\n")
    eventually(lambda: queue.counts().ready == 2)
    app.drain()
    assert counts_of(app, batch_id) == ("open", {"done": 1, "failed": 1})
    assert callbacks(ledger) == []

    sender.finish()

    assert [job["job"] for job in queue.ready()] == ["catch", "finally"]


def test_a_job_that_a_failover_has_doubled_is_counted_once(app, queue, ledger):
    batch_id = app.send(*SEND, feed=b"1\nbad\n2\n")
    queue.client.lpush(queue.ready_key, *queue.ready_raw()[:2])

    app.work("--max-jobs=4")
    assert counts_of(app, batch_id) == ("running", {"done": 1, "failed": 1, "pending": 1})
    assert app.ctl("retry", batch_id).stdout == "2 jobs retried\n"
    assert counts_of(app, batch_id) == ("running", {"done": 1, "pending": 2})

    (app.folder / "mended").touch()
    app.drain()
    assert callbacks(ledger) == ["then", "finally"]
    assert counts_of(app, batch_id) == ("done", {"done": 3})


def test_an_empty_batch_is_done_at_once_and_its_thens_are_a_chain(app, ledger):
    app.dispatch(*SEND, "--then=work", feed=b"")

    app.drain()

    assert ledger.events() == ["then", "finally", "work"]


def test_input_that_is_cut_short_never_pushes_then(app, ledger):
    sender = app.dispatch(*SEND, feed=b"1\n\xff\n2\n", status=65)

    app.drain()

    assert ledger.events() == ["work", "catch", "finally"]
    assert "cut short" in app.ctl("wait", sender.lines[0], status=1).stderr


def test_a_bad_file_makes_no_batch(app, server):
    (app.folder / "list").write_bytes(b"1\n\xff\n")

    with (app.folder / "list").open() as lines:
        assert app.dispatch(*SEND, stdin=lines, status=65).stdout == ""

    assert server.leftovers() == []


@pytest.mark.slow
def test_the_batch_of_a_killed_sender_is_abandoned_until_cancelled(app, queue, ledger, server):
    sender, batch_id = start_open_batch(app)
    sender.write(b"1\n")
    eventually(queue.ready)
    sender.kill()
    app.drain()
    assert all(server.client.ttl(key) > 0 for key in server.leftovers())

    forget_touch(server.client, batch_id)
    assert counts_of(app, batch_id) == ("abandoned", {"done": 1})
    waiter = app.start("queue-ctl", "wait", batch_id).finish(status=75, timeout=LONG)
    assert f"`queue-ctl cancel {batch_id}`" in waiter.stderr
    assert callbacks(ledger) == []

    app.ctl("cancel", "--force", batch_id)
    app.drain()

    assert callbacks(ledger) == ["finally"]


@pytest.mark.slow
def test_a_sender_whose_input_is_quiet_keeps_its_batch_open(app, server, queue):
    sender, batch_id = start_open_batch(app)

    forget_touch(server.client, batch_id)

    eventually(lambda: counts_of(app, batch_id) == ("open", {}))
    sender.finish()
    assert [job["job"] for job in queue.ready()] == ["then", "finally"]


def test_a_lost_reply_to_the_close_doubles_no_callback(app, relay, queue):
    relay.lose_reply_to("\r\nended\r\n")

    app.dispatch(*SEND, f"--redis={relay.url}", feed=b"")

    assert relay.lost_replies == 1
    assert [job["job"] for job in queue.ready()] == ["then", "finally"]


def test_cancel_removes_a_batchs_jobs_from_among_others_and_stops_its_sender(app, queue):
    sender, batch_id = start_open_batch(app)
    for round_ in range(1, 4):
        sender.write(b"1\n" * 900)
        eventually(lambda: queue.counts().ready == round_ * 1300 - 400)
        queue.fill(400, first=round_ * 400 - 400)
    app.send("other", f"batch={batch_id}")

    assert "2700 jobs cancelled" in app.ctl("cancel", "--force", batch_id).stdout

    left = queue.ready()
    assert [job["uuid"] for job in left[:1200]] == [str(number) for number in range(1200)]
    assert [job["job"] for job in left[1200:]] == ["other", "finally"]
    assert counts_of(app, batch_id) == ("cancelled", {"cancelled": 2700})
    assert "the batch was cancelled" in sender.finish(1, b"1\n").stderr


def test_cancel_stops_a_batchs_running_and_delayed_jobs(app, queue, gate, ledger):
    app.job("work", f'note work; test "$JOB_DATA_n" != bad && {gate}')
    batch_id = app.send(*SEND, "--tries=2", "--backoff=1h", feed=b"bad\n1\n2\n")
    app.worker()
    eventually(lambda: queue.counts() == (1, 1, 1))

    app.ctl("cancel", "--force", batch_id)

    ledger.wait_for("finally")  # The worker's one slot is free again.
    assert callbacks(ledger) == ["finally"]
    assert counts_of(app, batch_id) == ("cancelled", {"cancelled": 3})


def test_clear_cancels_a_batch_and_leaves_the_queue_empty(app, queue):
    batch_id = app.send(*SEND, "--unique", feed=b"".join(b"%d\n" % n for n in range(1500)))

    assert app.ctl("clear", "--force").stdout == "1500 jobs deleted\n"

    assert queue.is_empty()
    assert counts_of(app, batch_id) == ("cancelled", {"cancelled": 1500})
    assert queue.client.hkeys("queue-work:{default}:flows") == [f"b:{batch_id}".encode()]


def test_clear_stops_the_sender_of_an_open_batch(app, queue):
    sender, batch_id = start_open_batch(app)
    sender.write(b"1\n")
    eventually(queue.ready)

    app.ctl("clear", "--force")

    assert "the batch was cancelled" in sender.finish(1, b"2\n").stderr
    assert counts_of(app, batch_id) == ("cancelled", {"cancelled": 1})
    assert queue.is_empty()


def test_the_list_of_failures_shows_which_input_each_had(app):
    app.dispatch("work", "n=bad")
    app.dispatch("--each", "-0", "--", "false", "x" * 200, feed=b"a\nb\xff.txt")
    app.drain("--allow-commands")

    assert [row["data"] for row in app.failed()] == [
        '{"n":"bad"}', f"false {'x' * 74}...{'x' * 71} a\\nb\\xff.txt"
    ]


def test_duplicates_are_no_part_of_a_batch(app):
    batch_id = app.send(*SEND, "--unique", feed=b"1\n2\n1\n")

    assert batch_of(app, batch_id)["total"] == 2


def test_waiting_prints_each_result_whole_and_names_each_failure(app, server):
    app.worker("--allow-commands", "--concurrency=4", "--quiet")
    script = 'echo "$0 begins"; [ $0 != 7 ] || { echo seven is odd >&2; exit 3; }; echo "$0 ends"'
    feed = b"".join(b"%d\n" % n for n in range(20))

    waiter = app.dispatch("--each", "--wait", "--", "sh", "-c", script, "{}", feed=feed, status=1)

    pairs = sorted(zip(waiter.lines[::2], waiter.lines[1::2]))
    assert pairs == sorted((f"{n} begins", f"{n} ends") for n in range(20) if n != 7)
    assert f"seven is odd\ndispatch: sh -c {script} 7 failed: exit status 3" in waiter.stderr
    assert "of 20 jobs, 19 done; 1 failed" in waiter.stderr
    assert not unread_results(server.client)


def test_results_come_while_the_input_is_still_open(app):
    app.worker("--allow-commands")
    waiter = app.start("dispatch", "--each", "--wait", "--", "echo", stdin=subprocess.PIPE)

    waiter.write(b"early\n")

    eventually(lambda: waiter.lines == ["early"])
    assert waiter.finish(0, b"late\n").lines == ["early", "late"]


def test_after_ctrl_c_the_jobs_go_on_and_the_rest_of_the_results_can_be_had(app, queue):
    waiter = app.start("dispatch", "--each", "--wait", "--", "echo", stdin=subprocess.PIPE)
    waiter.write(b"1\n2\n3\n")
    waiter.popen.stdin.close()
    eventually(queue.ready)
    app.work("--allow-commands", "--once")
    [batch] = eventually(lambda: [row for row in app.ctl("batches", "--json").rows
                                  if row["state"] == "running" and row["done"]])
    eventually(lambda: waiter.lines and not unread_results(queue.client))

    waiter.signal(signal.SIGINT)

    assert waiter.popen.wait() == 130
    assert f"queue-ctl wait {batch['id']}\n" in waiter.stderr
    app.drain("--allow-commands")
    assert waiter.lines + app.ctl("wait", batch["id"]).lines == ["1", "2", "3"]


def test_results_that_cannot_be_written_are_kept(app):
    batch_id = app.send("--each", "--batch", "--keep-result=1h", "--", "echo", feed=b"1\n2\n")
    app.drain("--allow-commands")

    with open("/dev/full", "w") as full:
        assert "No space left" in app.ctl("wait", batch_id, stdout=full, status=74).stderr

    assert app.ctl("wait", batch_id).lines == ["1", "2"]


def test_a_bad_first_line_leaves_nothing_to_wait_for(app):
    refused = app.dispatch(*SEND, feed=b"a\0b\0", status=65)

    assert refused.stderr.endswith("add -0 if NULs end the items; nothing was queued\n")


def test_a_terminal_is_asked_for_its_lines(app, terminal):
    app.start("dispatch", *SEND, **terminal.streams)

    terminal.wait_for("Type a line for each job")


def test_a_terminal_sees_a_bar_with_failures_rate_and_time_left(app, terminal, gate):
    app.job("work", f'test "$JOB_DATA_n" != last || {gate}; test "$JOB_DATA_n" != bad')
    (app.folder / "list").write_text("1\nbad\n2\nlast\n")
    with (app.folder / "list").open() as lines:
        waiter = app.start("dispatch", "--each", "--wait", "work", "n={}", stdin=lines,
                           stderr=terminal.device)
    terminal.wait_for("[--------------------] 0/4, 0 failed")

    app.worker()

    terminal.wait_for("[###############-----] 3/4, 1 failed, ")
    terminal.wait_for("s left")
    gate.open()
    terminal.wait_for("[####################] 4/4, 1 failed, ")
    waiter.finish(1)


@pytest.mark.parametrize(
    "words, problem",
    [
        (["--batch"], "--batch goes with --each, --lines or --csv"),
        (["--lines", "--then=b"], "need --batch"),
        (["--wait-timeout=1s"], "--wait-timeout goes with --wait"),
        (["--queue=a", "--then=b", "--queue=b"], "a batch or chain stays on one queue"),
    ],
)
def test_flags_that_do_not_fit_are_refused(app, server, words, problem):
    assert problem in app.dispatch("a", *words, status=64).stderr
    assert server.leftovers() == []
