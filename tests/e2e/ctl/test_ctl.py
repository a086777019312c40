"""queue-ctl: looking at queues and failed jobs, and steering them."""

import json

import pytest

from support.queues import Counts, Queue
from support.waiting import eventually, throughout, within


@pytest.fixture
def fail(app, server):
    """Runs jobs with the given ids until they have failed."""
    def fail_jobs(*ids, queue="default", **members):
        for job_id in ids:
            Queue(server.client, queue).push("send", uuid=job_id, **members)
        app.work("--stop-when-empty", f"--queue={queue}", "--", "sh", "-c", "echo oops; exit 7")

    return fail_jobs


def status(app, *flags):
    return {
        row["queue"]: (row["ready"], row["delayed"], row["reserved"], row["failed"])
        for row in app.ctl("status", "--json", *flags).rows
    }


def test_status_counts_every_queue_that_it_finds(app, server, fail):
    fail("a", "b", "c", "d", queue="mail")
    fail("e", queue="only:failed")
    mail = Queue(server.client, "mail")
    mail.fill(1)
    mail.fill(2, due=4070908800)
    server.client.zadd(mail.reserved_key, dict.fromkeys("xyz", 4070908800))
    Queue(server.client, "only:delayed:jobs").fill(5, due=4070908800)

    assert status(app) == {
        "mail": (1, 2, 3, 4), "only:failed": (0, 0, 0, 1), "only:delayed:jobs": (0, 5, 0, 0)
    }
    assert status(app, "--queue=mail,idle") == {"mail": (1, 2, 3, 4), "idle": (0, 0, 0, 0)}
    assert ["mail", "1", "2", "3", "4"] in [line.split()[:5] for line in app.ctl("status").lines]


def test_failed_lists_jobs_with_their_reason(app, fail):
    fail("first")
    fail("second", queue="mail")

    rows = sorted((row["id"], row["queue"], row["job"], row["reason"]) for row in app.failed())

    assert rows == [
        ("first", "default", "send", "exit status 7"), ("second", "mail", "send", "exit status 7")
    ]
    assert app.failed_ids("--queue=mail") == {"second"}
    assert any("first" in line and "exit status 7" in line for line in app.ctl("failed").lines)


def test_show_gives_the_whole_record(app, fail):
    fail("a", queue="mail", data={"to": "x"})

    record = app.show("a")

    assert (record["id"], record["queue"], record["job"]) == ("a", "mail", "send")
    assert record["reason"] == "exit status 7"
    assert record["failed_at"]
    assert [attempt["output"].strip() for attempt in record["attempts"]] == ["oops"]
    assert "payload" in record
    assert json.loads(app.failed_payload("a"))["data"] == {"to": "x"}
    assert all(part in app.ctl("show", "a").stdout for part in ("mail", "exit status 7", "oops"))


def test_a_jobs_text_cannot_steer_the_terminal(app, queue):
    job_id = queue.push("name\x1b[2J")
    app.drain("--", "sh", "-c", r"printf '\033[2J'; printf 'fail \033[2J\n' >&3")

    for command in (["failed"], ["show", job_id]):
        text = app.ctl(*command).stdout
        assert "[2J" in text and "\x1b" not in text


def test_a_second_failure_with_the_same_id_is_kept_too(app, fail):
    fail("twin", data=1)
    fail("twin", data=2)

    assert app.failed_ids() == {"twin", "twin~2"}
    assert [json.loads(app.failed_payload(name))["data"] for name in ("twin", "twin~2")] == [1, 2]


@pytest.mark.parametrize("command", [["show"], ["retry"], ["forget", "--force"]])
def test_an_unknown_id_is_an_error(app, fail, command):
    fail("known")

    assert "absent" in app.ctl(*command, "absent", status=1).stderr
    assert app.failed_ids() == {"known"}


@pytest.mark.parametrize("arguments", [
    [], ["frobnicate"], ["show"], ["retry"], ["forget", "--force"], ["retry", "known", "--all"],
    ["prune", "--force", "--older-than=ancient"],
])
def test_misuse_is_explained_and_changes_nothing(app, fail, arguments):
    fail("known")

    assert app.ctl(*arguments, status=64).stderr
    assert app.failed_ids() == {"known"}


def test_retry_puts_a_job_back_on_its_queue_as_new(app, server, fail):
    fail("a", "b", "c", queue="mail", maxTries=2)

    app.ctl("retry", "a", "c")

    assert Queue(server.client, "mail").ready() == [
        {"uuid": job_id, "job": "send", "data": {}, "attempts": 0, "maxTries": 2} for job_id in "ac"
    ]
    assert app.failed_ids() == {"b"}


def test_retry_wakes_an_idle_worker(app, server, fail):
    fail("a")
    worker = app.worker("--sleep=600", "--", "true")
    throughout(0.3, worker.is_running)

    app.ctl("retry", "a")

    worker.wait_for("success")
    worker.stop()
    assert server.leftovers() == []


def test_retry_all_covers_the_named_queue_or_every_one(app, server, fail):
    for name in ("one", "two", "three"):
        fail(name, queue=name)

    app.ctl("retry", "--all", "--queue=one")
    assert app.failed_ids() == {"two", "three"}
    app.ctl("retry", "--all")

    assert status(app) == dict.fromkeys(("one", "two", "three"), (1, 0, 0, 0))


def test_retry_all_ends_although_the_jobs_fail_again(app, queue):
    app.job("other")
    queue.fill(2500, "absent")
    worker = app.worker("--concurrency=50")
    eventually(queue.is_empty)
    assert len(app.failed_ids()) == 2500

    app.ctl("retry", "--all")

    eventually(queue.is_empty)
    assert len(worker.stop().logged("failed")) == 5000
    assert app.failed_ids() == {str(number) for number in range(2500)}


def test_forget_all_takes_what_failed_before_the_clock_was_set_back(app, new_server):
    server = new_server(steppable=True)
    app.use(server.url)
    app.job("other")
    for name in "ab":
        app.dispatch("absent", f"--queue={name}")
    app.drain("--queue=a,b")
    server.step_clock(-3600)

    app.ctl("forget", "--all", "--force")

    assert app.failed() == []


def test_forget_removes_the_named_jobs_or_all(app, server, fail):
    fail("a", "b", "c")

    app.ctl("forget", "a", "c", "--force")
    assert app.failed_ids() == {"b"}

    app.ctl("forget", "--all", "--force")
    assert server.leftovers() == []


def test_prune_removes_only_older_failures(app, server, fail):
    fail("old", "new")
    server.client.zincrby("queue-work:{default}:failed", -7200, "old")

    app.ctl("prune", "--force")
    assert app.failed_ids() == {"old", "new"}

    app.ctl("prune", "--force", "--older-than=1h")
    assert app.failed_ids() == {"new"}


def test_clear_empties_one_queue_and_keeps_its_failed_jobs(app, server, fail):
    fail("a", queue="mail")
    for name in ("mail", "other"):
        Queue(server.client, name).fill(3)
        Queue(server.client, name).fill(2, due=4070908800)

    app.ctl("clear", "--queue=mail", "--force")

    assert status(app) == {"mail": (0, 0, 0, 1), "other": (3, 2, 0, 0)}
    assert not server.client.exists(Queue(server.client, "mail").notify_key)


DESTRUCTIVE = [
    ["forget", "a"], ["forget", "--all"], ["prune", "--older-than=0"], ["clear", "--queue=default"]
]


@pytest.mark.parametrize("command", DESTRUCTIVE)
def test_destroying_jobs_needs_force_without_a_terminal(app, queue, fail, command):
    fail("a")
    queue.push("waiting")

    assert "--force" in app.ctl(*command, feed=b"y\n", status=64).stderr
    assert status(app) == {"default": (1, 0, 0, 1)}


@pytest.mark.parametrize("command", DESTRUCTIVE)
def test_destroying_jobs_asks_on_a_terminal(app, queue, fail, terminal, command):
    fail("a")
    queue.push("waiting")

    for reply, exit_status, jobs_left in (("\n", 1, 2), ("n\n", 1, 2), ("y\n", 0, 1)):
        questions = terminal.text().count("?")
        asking = app.start("queue-ctl", *command, **terminal.streams)
        eventually(lambda: terminal.text().count("?") > questions)
        terminal.type(reply)
        asking.finish(exit_status)
        assert sum(status(app)["default"]) == jobs_left


def test_a_paused_queue_keeps_its_jobs_while_others_are_worked(app, server):
    mail = Queue(server.client, "mail")
    app.ctl("pause", "--queue=mail")
    held = app.send("--queue=mail", "send")
    other = app.send("send")
    worker = app.worker("--queue=mail,default", "--sleep=1h", "--", "true")

    worker.wait_for("success")
    throughout(1.2, lambda: mail.counts() == Counts(ready=1))
    assert server.script_calls() < 50
    app.ctl("resume", "--queue=mail")

    within(1, lambda: worker.succeeded() == [other, held])
    worker.stop()
    assert server.leftovers() == []


def test_pausing_lets_the_running_job_finish(app, queue, ledger, gate):
    app.held_job("slow", gate)
    queue.fill(2, "slow")
    app.worker()
    ledger.wait_for("start")

    app.ctl("pause", "--queue=default")
    gate.open()

    eventually(lambda: queue.counts() == Counts(ready=1))
    throughout(0.3, lambda: ledger.events() == ["start", "done"])
