"""What a task can say, and the scheduler's verbs and signals."""

import json
import os
import pwd
import signal
import tempfile
import time
from pathlib import Path

import pytest

from support import procfs
from support.schedule import seconds
from support.waiting import eventually

NEVER = {"cron": "@yearly"}
MINUTE = int(time.time()) // 60 * 60


@pytest.fixture
def open_folder():
    """One that any user can reach and write to."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


def test_a_command_gets_its_folder_variables_and_arguments_as_written(schedule, app):
    (app.folder / "sub").mkdir()
    schedule.write(t={
        **NEVER, "dir": "sub", "env": {"A": "$(id) 'x'", "N": 7},
        "run": ["sh", "-c", 'echo "$PWD|$A|$N|$TASK_NAME|$0"; cat', "; a *"],
    })
    ended = schedule.start("test", "t", f"--config={schedule.path}", cwd="/").finish()
    assert [row["message"] for row in ended.logged("output")] == [
        f"{app.folder}/sub|$(id) 'x'|7|t|; a *"
    ]


def test_a_tasks_user_brings_its_own_home(schedule):
    user = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
    schedule.write(t={**NEVER, "user": user.pw_name, "dir": "/", "run": 'echo "$(id -u) $HOME"'})
    assert schedule.test("t").wait_for("output")["message"] == f"{user.pw_uid} {user.pw_dir}"


def test_output_is_opened_with_the_rights_of_the_tasks_user(schedule, open_folder):
    user = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
    (open_folder / "private").mkdir()
    (open_folder / "private/kept").write_text("kept")
    (open_folder / "private/kept").chmod(0o460)
    (open_folder / "logs").symlink_to("private")
    task = {**NEVER, "user": user.pw_name, "dir": "/", "run": "echo said"}
    schedule.write(
        linked={**task, "output": str(open_folder / "logs/kept")},
        own={**task, "output": str(open_folder / "own"), "after": "id -u"},
    )

    failure = schedule.test("linked", status=1).wait_for("failed")["message"]
    assert f"as {user.pw_name}: Permission denied" in failure
    assert (open_folder / "private/kept").read_text() == "kept"
    assert schedule.test("own").wait_for("output")["message"] == str(user.pw_uid)
    assert ((open_folder / "own").read_text(), (open_folder / "own").owner()) == (
        "said\n", user.pw_name)


@pytest.mark.parametrize("status, hook", [(0, "success"), (3, "failure")])
def test_hooks_run_in_order_with_the_status_and_the_outputs_tail(schedule, ledger, status, hook):
    schedule.write(t={
        **NEVER, "run": f"./note run; seq 5000; echo last >&2; exit {status}",
        "before": "./note before; false",
        "on_success": './note success "$(tail -n 1)"',
        "on_failure": './note failure "$(tail -n 1)"',
        "after": './note after "$TASK_STATUS $TASK_REASON ${#TASK_OUTPUT}"',
    })
    assert "t: before: exit status 1" in schedule.test("t", status=min(status, 1)).stdout
    assert [(entry.event, entry.detail) for entry in ledger] == [
        ("before", ""), ("run", ""), (hook, "last"),
        ("after", f"{status} exit status {status} 4096"),
    ]
    assert (schedule.history()[-1]["output"] or "").endswith("5000\nlast\n") == bool(status)


def test_output_replaces_a_file_or_is_appended_byte_for_byte(schedule, app):
    run = r"printf 'a\0\377\r\n'; printf b >&2"
    schedule.write(
        new={**NEVER, "run": run, "output": "new.log"},
        more={**NEVER, "run": run, "append_output": "more.log"},
        nowhere={**NEVER, "run": run, "output": "no/such.log"},
        full={**NEVER, "run": "echo kept", "output": "/dev/full"},
    )
    for name in ["new", "more"] * 2:
        assert not schedule.test(name).logged("output")
    assert (app.folder / "new.log").read_bytes() == b"a\0\377\r\nb"
    assert (app.folder / "more.log").read_bytes() == b"a\0\377\r\nb" * 2
    assert "cannot open" in schedule.test("nowhere", status=1).wait_for("failed")["message"]
    assert schedule.test("full").wait_for("output")["message"] == "kept"


@pytest.mark.parametrize("task, reason", [
    ({"run": "setsid sleep 60 & sleep 60", "timeout": "200ms"}, "timed out after 200ms"),
    ({"run": "tail /dev/zero", "memory": "32MB"}, "over the limit of 32 MB"),
    ({"run": "kill -SEGV $$"}, "SIGSEGV"),
    ({"run": ["./missing"]}, "missing"),
    ({"run": "true", "user": "no-such-user"}, "no-such-user"),
])
def test_a_failure_names_its_cause(schedule, task, reason):
    schedule.write(t={**NEVER, **task})
    assert reason in schedule.test("t", status=1).wait_for("failed")["message"]
    assert schedule.listed()["t"]["last"] == "failed"


def test_filters_and_environments_decide_what_starts(schedule, ledger):
    extras = {
        "when-yes": {"when": "true"}, "when-no": {"when": "false"},
        "skip-yes": {"skip": "true"}, "skip-no": {"skip": "false"},
        "skip-hangs": {"skip": "sleep 60", "hook_timeout": "100ms"},
        "skip-missing": {"skip": "./missing"},
        "here": {"environments": ["local", "staging"]}, "elsewhere": {"environments": "local"},
    }
    schedule.write(**{
        name: {"cron": "* * * * *", "run": f"./note {name}", **extra}
        for name, extra in extras.items()
    })
    ended = schedule.start("run", env={"APP_ENV": "staging"}).finish()
    assert sorted(ledger.events()) == ["here", "skip-no", "when-yes"]
    stopped = ended.logged("skipped") + ended.logged("failed")
    assert {row["task"]: row["message"] for row in stopped} == {
        "when-no": "when: exit status 1", "skip-yes": "skip: exit status 0",
        "skip-hangs": "skip: timed out after 100ms", "skip-missing": "skip: exit status 127",
    }
    assert schedule.listed("--env=local", env={"APP_ENV": "staging"})["elsewhere"]["next"]


def test_a_job_takes_dispatchs_options_and_is_not_pushed_while_the_last_waits_or_runs(
    schedule, app, queue, ledger, gate
):
    schedule.path.write_text(
        "schedule:\n  t:\n    every: 1h\n    job: report\n    tries: 3\n    backoff: [1, 1m]\n"
        "    timeout: 2m\n    data: {id: 9007199254740993, zip: 0150, text: '1', tags: [a]}\n"
    )
    app.held_job("report", gate)
    schedule.test("t")
    [job] = queue.ready()
    assert (job["maxTries"], job["backoff"], job["timeout"]) == (3, "1,60", 120)
    assert job["data"] == {"id": 9007199254740993, "zip": "0150", "text": "1", "tags": ["a"]}

    assert job["uuid"] in schedule.test("t", status=75).wait_for("skipped")["message"]
    worker = app.worker()
    ledger.wait_for("start")
    schedule.test("t", status=75)
    gate.open()
    worker.wait_for("success")
    schedule.test("t")
    worker.wait_for("success", 2)


def test_maintenance_and_pauses_hold_all_but_the_exempt(schedule, app):
    task = {"cron": "* * * * *", "run": "true"}
    schedule.write(plain=task, down={**task, "even_in_maintenance": True},
                   paused={**task, "even_when_paused": True})
    clock = schedule.clock().set(MINUTE + 1)

    def started_in_the_next_minute():
        ended = schedule.start("run", env=clock.move(60).env).finish()
        return sorted(row["task"] for row in ended.logged("done"))

    app.ctl("down")
    assert started_in_the_next_minute() == ["down"]
    app.ctl("up")
    schedule("pause")
    assert started_in_the_next_minute() == ["paused"]
    schedule("resume")
    schedule("pause", "paused")
    assert started_in_the_next_minute() == ["down", "plain"]
    assert [name for name, row in schedule.listed().items() if row["paused"]] == ["paused"]
    assert [row["reason"] for row in schedule.history("plain") if row["status"] == "skipped"] == [
        "maintenance mode is on", "the schedule is paused"
    ]
    assert "no task" in schedule("pause", "typo", status=64).stderr


def test_run_covers_its_minute_waits_for_its_tasks_and_is_harmless_twice(schedule, ledger, gate):
    schedule.write(
        slow={"cron": "* * * * *", "run": f"./note slow; {gate}", "on_one_server": False,
              "without_overlapping": False},
        fast={"every": "10s", "run": "./note fast", "without_overlapping": False},
    )
    clock = schedule.clock().set(MINUTE + 31)
    schedulers = [schedule.start("run", env=clock.env) for _ in range(2)]
    eventually(lambda: all(each.logged("started") + each.logged("skipped") for each in schedulers))
    for count, second in enumerate((40, 50), 1):
        ledger.wait_for("fast", count)
        clock.set(MINUTE + second)
    ledger.wait_for("fast", 3)
    clock.set(MINUTE + 60)

    [owner] = [each for each in schedulers if each.logged("started", "slow")]
    [other] = [each for each in schedulers if each is not owner]
    other.finish()
    assert owner.is_running()
    gate.open()
    owner.finish()
    assert schedule.instants("slow") == [MINUTE]
    assert schedule.instants("fast") == [MINUTE + 30, MINUTE + 40, MINUTE + 50]


def test_interrupt_ends_the_repeats_of_a_run_under_way_only(schedule, ledger):
    schedule.write(t={"every": "1s", "run": "./note run"})
    clock = schedule.clock().set(MINUTE)
    first = schedule.start("run", env=clock.env)
    ledger.wait_for("run")
    schedule("interrupt")
    assert "interrupted" in first.finish().stdout
    schedule.start("run", env=clock.env).wait_for("done", count=2)


def test_hup_reloads_and_keeps_the_old_timetable_if_the_new_is_bad(schedule, ledger, gate):
    kept = {"every": "1s", "run": "./note kept", "without_overlapping": False}
    schedule.write(kept=kept, old={"every": "1s", "run": f"./note old; {gate}"})
    scheduler = schedule.work()
    ledger.wait_for("old")

    schedule.path.write_text("schedule:\n  t: {evry: 1s}\n")
    scheduler.signal(signal.SIGHUP)
    scheduler.wait_to_say("queue.yaml:2: evry")
    schedule.path.write_text("")
    scheduler.signal(signal.SIGHUP)
    scheduler.wait_to_say("no schedule: section; the old timetable stays")
    ledger.wait_for("kept", len(ledger.entries("kept")) + 1)

    schedule.write(new={"every": "1s", "run": "./note new"}, kept=kept)
    scheduler.signal(signal.SIGHUP)
    ledger.wait_for("new")
    gate.open()
    scheduler.wait_for("done", "old")
    scheduler.stop()
    schedule.assert_ran_once_each_second("kept")
    assert len(ledger.entries("old")) == 1


@pytest.mark.parametrize("flags", [["--grace=200ms"], []])
def test_the_end_of_grace_or_a_second_signal_stops_tasks_and_frees_their_locks(
    schedule, ledger, gate, flags
):
    schedule.write(t={"every": "1s", "run": f"./note start $$; {gate}", "after": "./note after"})
    scheduler = schedule.work(*flags)
    task = int(ledger.wait_for("start").detail)
    scheduler.signal(signal.SIGTERM)
    scheduler.wait_to_say("stopping")
    if not flags:
        scheduler.signal(signal.SIGINT)
    assert "had to stop" in scheduler.finish().wait_for("failed")["message"]
    assert procfs.all_gone(task) and ledger.events() == ["start", "after"]
    assert (schedule.listed()["t"]["last"], schedule.listed()["t"]["holder"]) == ("failed", None)


def test_work_waits_for_redis_and_run_does_not(schedule, server, ledger):
    schedule.write(t={"every": "1s", "run": "./note run"})
    server.stop()
    schedule("run", status=69)
    assert schedule.listed(status=69)["t"]["next"]
    scheduler = schedule.start("work")
    scheduler.wait_to_say("retrying")
    server.start()
    ledger.wait_for("run")


def test_list_without_a_file_shows_what_schedulers_have_published(schedule, app):
    schedule.write(b={"at": "02:30", "timezone": "Asia/Tokyo", "run": ["echo", "<b>\x1b[2J"]},
                   a={"every": "1s", "job": "x"}, c={**NEVER, "run": "true", "environments": "x"})
    schedule.work().wait_for("pushed")
    schedule.path.unlink()
    eventually(lambda: schedule.listed()["a"]["last"] == "pushed")
    listed = schedule.listed()
    assert list(listed) == ["a", "b"]
    assert listed["b"]["next"].endswith("T02:30:00+09:00")
    assert listed["b"]["action"] == "echo <b>\x1b[2J"
    assert "\x1b" not in schedule("list").stdout
    assert schedule("pause", "b").lines == ["b is paused."]
    assert "no scheduler has had a task of that name" in schedule("pause", "typo").stdout


def test_history_and_every_other_key_is_bounded(schedule, server):
    schedule.write(**{f"t{n}": {"cron": "* * * * *", "run": "true"} for n in range(1100)})
    history = "queue-work:schedule:{tasks}:history"
    server.client.rpush(f"{history}:t0", *[json.dumps({"status": "done"})] * 100)
    schedule("pause")
    schedule("run")
    schedule("resume")
    assert (server.client.llen(history), server.client.llen(f"{history}:t0")) == (1000, 100)
    assert len(schedule.history("t1099")) == 1
    lives = server.client.pipeline()
    for key in server.client.keys():
        lives.ttl(key)
    assert min(lives.execute()) > 0


def test_next_prints_instants_in_the_zone(schedule):
    ended = schedule("next", "30 2 * * *", "--timezone=Europe/Oslo", "--from=2027-03-27T00:00:00Z",
                     "--count=3", env={"TZ": "Asia/Tokyo"})
    assert ended.lines == [
        "2027-03-27T02:30:00+01:00", "2027-03-28T03:00:00+02:00", "2027-03-29T02:30:00+02:00"
    ]
    [row] = schedule("next", "@hourly", "--count=1", "--json").rows
    assert 0 <= seconds(row["instant"]) - MINUTE and row["instant"].endswith(":00:00+00:00")
    assert "in quotes" in schedule("next", "0", "1", status=64).stderr
