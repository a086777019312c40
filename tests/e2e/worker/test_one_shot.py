"""One-shot handlers: finding one, what it is given, and what it may say."""

import json
import os
import signal

import pytest

from support import procfs
from support.queues import Counts
from support.waiting import eventually

AWKWARD = "it's \"quoted\"\nand $(id) `id` \\ \N{ROCKET}"


def environment_of(app, *dispatch_arguments, **options):
    """Runs a job, and returns the JOB_ variables that its handler had."""
    app.job("look", "cat /proc/$$/environ > environ")
    app.send("look", *dispatch_arguments)
    app.drain(**options)
    entries = (app.folder / "environ").read_text().split("\0")
    return dict(entry.split("=", 1) for entry in entries if entry.startswith("JOB_"))


def test_a_job_runs_and_leaves_no_keys(app, server, ledger):
    app.job("send", 'note done "$JOB_NAME $JOB_QUEUE $(cat)"')
    job_id = app.send("--queue=mail", "send", "to=a@example.com")

    worker = app.drain("--queue=mail")

    [entry] = ledger.entries("done")
    assert (entry.id, entry.attempt) == (job_id, 1)
    assert entry.detail == 'send mail {"to":"a@example.com"}'
    assert worker.outcomes() == [("success", 1)]
    assert server.leftovers() == []


def test_top_level_scalars_that_fit_are_in_the_environment(app):
    data = {"text": "a\u00e9/b", "big": 9007199254740993, "yes": True, "list": [1], "map": {"a": 1},
            "nul": "a\0b", "a=b": "c", "long": "x" * 200_000}
    (app.folder / "data.json").write_text(json.dumps(data))

    variables = environment_of(app, "--data=@data.json")

    assert {name: text for name, text in variables.items() if "_DATA_" in name} == {
        "JOB_DATA_text": "a\u00e9/b", "JOB_DATA_big": "9007199254740993", "JOB_DATA_yes": "true"
    }


def test_more_scalars_than_an_environment_holds_do_not_stop_the_job(app):
    data = {f"key{number}": "x" * 10_000 for number in range(1000)}
    app.job("wide", "true")
    job_id = app.send("wide", "--data=-", feed=json.dumps(data).encode())

    assert app.drain().succeeded() == [job_id]


def test_a_workers_own_job_variables_do_not_reach_its_jobs(app):
    variables = environment_of(app, env={"JOB_DATA_stale": "x", "JOB_NAME": "outer"})

    assert "JOB_DATA_stale" not in variables
    assert variables["JOB_NAME"] == "look"


def test_awkward_text_reaches_the_handler_unchanged(app):
    assert environment_of(app, f"text={AWKWARD}")["JOB_DATA_text"] == AWKWARD


def test_a_handler_starts_with_default_signals_and_only_its_own_descriptors(app, queue):
    queue.push("look")

    worker = app.drain("--", "grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status")
    masks = [int(row["message"].split()[-1], 16) for row in worker.logged("output")]
    assert [mask & 0x7FFFFFFF for mask in masks] == [0, 0]

    queue.push("look")
    worker = app.drain("--", "ls", "/proc/self/fd")
    listing = "4"  # The folder that ls is reading.
    assert [row["message"] for row in worker.logged("output")] == ["0", "1", "2", "3", listing]


@pytest.mark.parametrize("name, file", [
    ("send", "send"),
    ("send", "send.sh"),
    ("mail/send", "mail/send"),
    (r"App\Jobs\Mail@handle", "App/Jobs/Mail.sh"),
])
def test_a_name_finds_its_file(app, queue, ledger, name, file):
    app.script(f"handlers/{file}", 'note done "$JOB_NAME"')
    app.script("handlers/sender.sh", "note wrong")
    queue.push(name)

    app.drain("--jobs=handlers")

    assert ledger.details("done") == [name]


def test_a_handler_added_later_is_found(app, queue):
    app.job("old")
    worker = app.worker()
    queue.push("new")
    worker.wait_for("failed")

    app.job("new.sh")
    job_id = queue.push("new")

    assert worker.wait_for("success")[0]["id"] == job_id


def test_a_job_with_no_handler_fails_naming_the_paths_tried(app, queue):
    app.job("other")
    queue.push("absent")

    worker = app.drain("--tries=2")

    assert worker.outcomes() == [("released_after_exception", 1), ("failed", 2)]
    [row] = app.failed()
    assert "no handler for" in row["reason"] and "jobs/absent" in row["reason"]


@pytest.mark.parametrize("name", [
    "../../bin/sh", "../outside", "..\\outside", "inner/../../outside", "{folder}/outside",
    "inside\0.x", "inner", ".", "..",
])
def test_a_name_cannot_reach_outside_the_jobs_folder(app, queue, ledger, name):
    app.script("outside", "note escaped")
    app.job("inside", "note escaped")
    app.job("inner/job", "note escaped")
    job_id = queue.push(name.format(folder=app.folder))

    app.drain()

    assert ledger.events() == []
    [row] = app.failed()
    assert row["id"] == job_id
    assert "exit status" not in row["reason"]


def test_a_dispatched_path_to_a_shell_runs_nothing(app, ledger):
    app.script("bin/sh", "note escaped")
    app.script("srv/jobs/inside", "")
    app.send("../../bin/sh")

    assert app.drain("--jobs=srv/jobs").outcomes() == [("failed", 1)]
    assert ledger.events() == []


def test_a_handler_that_cannot_be_executed_says_why(app, queue):
    app.job("send").chmod(0o644)
    queue.push("send")

    app.drain()

    reason = app.failed()[0]["reason"]
    assert "jobs/send" in reason
    assert "Permission denied" in reason or "executable" in reason


def test_one_program_takes_every_job_with_its_own_arguments(app, queue, ledger):
    handler = app.script("handle.sh", 'note done "$JOB_NAME $# $1"')
    queue.push("first")
    queue.push("second")

    app.drain("--", handler, "--two words")

    assert ledger.details("done") == ["first 1 --two words", "second 1 --two words"]


@pytest.mark.parametrize("body, cause", [
    ("exit 7", "exit status 7"),
    ("kill -TERM $$", "killed by signal 15 (SIGTERM)"),
    ("echo 'error no route to host' >&3", "no route to host"),
    ("printf 'error no last newline' >&3; exit 1", "no last newline"),
])
def test_a_failed_attempt_names_its_cause(app, queue, body, cause):
    app.job("send", body)
    queue.push("send")

    worker = app.drain("--tries=2")

    assert worker.outcomes() == [("released_after_exception", 1), ("failed", 2)]
    assert cause in worker.logged("released_after_exception")[0]["message"]
    assert cause in app.failed()[0]["reason"]


def test_fail_ends_a_job_that_has_tries_left(app, queue):
    app.job("send", "echo 'fail no such user' >&3")
    queue.push("send")

    assert app.drain("--tries=5").outcomes() == [("failed", 1)]
    assert app.failed()[0]["reason"] == "no such user"


@pytest.mark.parametrize("verb, attempts", [("release", 0), ("retry", 1)])
def test_a_handler_can_put_its_job_off(app, queue, server, verb, attempts):
    app.job("send", f"echo '{verb} 600' >&3")
    queue.push("send")
    before = server.now()

    app.work("--once", "--tries=2")

    [(payload, due)] = queue.delayed()
    assert payload["attempts"] == attempts
    assert before - 0.002 <= due - 600 <= server.now() + 0.002
    assert queue.counts() == Counts(delayed=1)


def test_progress_does_not_end_a_job(app, queue):
    app.job("send", "echo 'progress 50 half way' >&3; exit 7")
    queue.push("send")

    app.drain()

    assert "exit status 7" in app.failed()[0]["reason"]


def test_what_a_handler_started_ends_with_it(app, queue, ledger):
    app.job("spawn", """
        sleep 600 & note child $!
        setsid sleep 600 & note child $!
    """)
    queue.push("spawn")
    worker = app.worker()

    worker.wait_for("success")

    children = [int(pid) for pid in ledger.details("child")]
    assert len(children) == 2
    eventually(lambda: procfs.all_gone(*children))


def test_a_killed_guard_takes_its_handler_along_and_costs_one_try(app, queue, ledger, gate):
    app.job("slow", f'note start; [ "$JOB_ATTEMPT" = 2 ] || {gate}')
    queue.push("slow")
    worker = app.worker("--tries=2")
    handler = ledger.wait_for("start").pid
    guard = procfs.parent(handler)
    assert (procfs.status(guard)["Name"], procfs.parent(guard)) == ("queue-guard", worker.pid)

    os.kill(guard, signal.SIGKILL)

    worker.wait_for("success")
    assert worker.outcomes() == [("released_after_exception", 1), ("success", 2)]
    eventually(lambda: procfs.all_gone(handler))
