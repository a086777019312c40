"""Jobs, failures, controls and statistics that a release stored open whole today."""

import json

import pytest

from builds import TAKEOVER, on_server_and_cluster, shown_alike
from support.dashboard import Dashboard
from support.waiting import eventually, throughout

DATA = '{"price":1.10,"big":12345678901234567890,"text":"é/\\u00e9\\n","none":[]}'
QUEUES = ["default", "mail:urgent", "{shop}:reports"]  # A hash tag gives keys of another form.
ALL_QUEUES = f"--queue={','.join(QUEUES)}"


def causes(record):
    return [(attempt["attempt"], attempt["cause"]) for attempt in record["attempts"]]


@pytest.mark.slow
@on_server_and_cluster
def test_a_reserved_job_is_taken_up_with_its_earlier_attempts(old, new, ledger, gate):
    old.job("doomed", f"""
        echo "try $JOB_ATTEMPT"
        [ "$JOB_ATTEMPT" != 2 ] || {{ note held; {gate}; }}
        exit "$JOB_ATTEMPT"
    """)
    job_id = old.send("doomed", "--tries=3")
    worker = old.worker("--lease=4")
    ledger.wait_for("held")
    worker.kill()

    [row] = shown_alike(old, new, "queue-ctl", "jobs")
    assert (row["id"], row["state"]) == (job_id, "reserved")
    new.drain(timeout=TAKEOVER)

    record = new.show(job_id)
    first, (_, lost), last = causes(record)
    assert (first, last) == ((1, "exit status 1"), (3, "exit status 3"))
    assert f":{worker.pid}" in lost
    assert record["attempts"][0]["output"] == "try 1\n"


@on_server_and_cluster
def test_ready_and_delayed_jobs_are_listed_and_worked(old, new, ledger):
    old.job("echo", 'note done "$JOB_QUEUE $(cat)"')
    sent = {
        old.send("echo", f"--queue={name}", f"--data={DATA}", *delay): f"{name} {DATA}"
        for name in QUEUES for delay in ([], ["--delay=200ms"])
    }
    later = old.send("echo", "--delay=1h")

    rows = shown_alike(old, new, "queue-ctl", "jobs")
    assert sorted(row["state"] for row in rows) == ["delayed"] * 4 + ["ready"] * 3
    assert len(shown_alike(old, new, "queue-ctl", "status")) == len(QUEUES)
    worker = new.worker(ALL_QUEUES)
    worker.wait_for("success", len(sent))
    worker.stop()

    assert sorted((each.id, each.detail) for each in ledger) == sorted(sent.items())
    assert shown_alike(old, new, "queue-ctl", "jobs") == [row for row in rows if row["id"] == later]


def test_a_jobs_own_settings_still_hold(old, new, ledger, gate):
    old.job("broken", "exit 1")
    old.job("stuck", str(gate))
    old.job("third", '[ "$JOB_ATTEMPT" = 3 ]')
    broken = old.send("broken", "--tries=3", "--backoff=100ms,200ms")
    stuck = old.send("stuck", "--timeout=300ms")
    patient = old.send("third", "--retry-until=1h")
    command = old.send("--", "./note", "command", "two words")

    worker = new.drain("--allow-commands")

    assert sorted(worker.succeeded()) == sorted([patient, command])
    assert new.failed_ids() == {broken, stuck}
    retries = worker.logged("released_after_exception")
    assert [row["delay"] for row in retries if row["id"] == broken] == [0.1, 0.2]
    assert ledger.details("command") == ["two words"]


def test_a_job_that_awaits_a_retry_keeps_its_attempts(old, new, queue):
    old.job("broken", 'echo "by $BUILD"; exit "$JOB_ATTEMPT"')
    job_id = old.send("broken", "--tries=2", "--backoff=1h")
    old.work("--once")

    [row] = shown_alike(old, new, "queue-ctl", "jobs")
    assert (row["state"], row["attempts"]) == ("delayed", 1)
    queue.make_due()
    new.drain()

    record = new.show(job_id)
    assert causes(record) == [(1, "exit status 1"), (2, "exit status 2")]
    assert [attempt["output"] for attempt in record["attempts"]] == ["by old\n", "by new\n"]


def test_failed_jobs_are_listed_shown_retried_and_forgotten(old, new, queue_named, ledger):
    old.job("mail", '[ "$BUILD" = new ] || { echo "SMTP 421"; exit 3; }; note done "$(cat)"')
    ids = [old.send("mail", f"--queue={name}", f"--data={DATA}", "--tries=2") for name in QUEUES]
    queue_named("default").push_raw(unreadable := b"\xff\x00not JSON")
    old.drain(ALL_QUEUES)

    [other] = {row["id"] for row in shown_alike(old, new, "queue-ctl", "failed")} - set(ids)
    assert len(shown_alike(old, new, "queue-ctl", "failed", "--text=SMTP 421")) == len(ids)
    for job_id in ids:
        [record] = shown_alike(old, new, "queue-ctl", "show", job_id)
        assert causes(record) == [(1, "exit status 3"), (2, "exit status 3")]
        assert new.failed_payload(job_id) == old.failed_payload(job_id)
    assert new.failed_payload(other) == unreadable

    new.ctl("forget", other, "--force")
    new.ctl("retry", "--all")
    new.drain(ALL_QUEUES)

    assert sorted((each.id, each.attempt, each.detail) for each in ledger) == [
        (job_id, 1, DATA) for job_id in sorted(ids)
    ]
    assert new.failed() == []


@on_server_and_cluster
@pytest.mark.parametrize("hold, release", [("pause", "resume"), ("down", "up")])
def test_a_pause_or_maintenance_mode_holds_until_it_is_lifted(old, new, hold, release):
    job_id = old.send("send")
    old.ctl(hold)

    [row] = shown_alike(old, new, "queue-ctl", "status")
    assert row["paused"] == (hold == "pause")
    assert ("maintenance" in new.ctl("status").stdout) == (hold == "down")
    worker = new.worker("--", "true")
    eventually(new.workers)
    throughout(0.5, lambda: not worker.succeeded())
    new.ctl(release)

    assert worker.wait_for("success")[0]["id"] == job_id


@on_server_and_cluster
def test_a_rate_limit_remembers_the_starts_that_it_has_seen(old, new):
    old.ctl("limit", "--rate=3/1h", "--concurrency=2")
    old.dispatch("send", "--lines", feed=b"{}\n" * 5)
    old.work("--max-jobs=2", "--", "true")

    assert shown_alike(old, new, "queue-ctl", "limit") == [
        {"queue": "default", "max_rate": "3/1h", "max_running": 2}
    ]
    worker = new.worker("--", "true")
    worker.wait_for("success")
    throughout(0.5, lambda: len(worker.succeeded()) == 1)
    new.ctl("limit", "--rate=none")

    worker.wait_for("success", 3)


def test_statistics_are_shown_and_added_to(old, new):
    def counters(dashboard):
        dashboard.queue()
        lines = dashboard.request("GET", "/metrics").body.decode().splitlines()
        kept = ("queue_work_attempts_total", "queue_work_wait_seconds", "queue_work_run_seconds")
        return dict(line.rsplit(" ", 1) for line in lines if line.startswith(kept))

    def totals(dashboard):
        points = dashboard.get("history")["points"]
        return [sum(point[name] for point in points) for name in ("done", "failed")]

    old.job("judge", '[ "$JOB_DATA_good" = true ]')
    rows = [json.dumps({"good": good}) + "\n" for good in (True, True, True, False)]
    old.dispatch("judge", "--lines", "--tries=2", feed="".join(rows).encode())
    old.drain()
    before, after = Dashboard(old), Dashboard(new)
    done = 'queue_work_attempts_total{queue="default",outcome="done"}'

    assert counters(before)[done] == "3"
    assert counters(before).items() <= counters(after).items()
    assert totals(after) == totals(before) == [3, 1]

    new.send("judge", "good:=true")
    new.drain()
    eventually(lambda: counters(after)[done] == "4")
