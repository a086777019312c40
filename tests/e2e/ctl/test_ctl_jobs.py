"""queue-ctl and many jobs: listing, filtering, cancelling, waits and alerts."""

import json
import subprocess
import time

import pytest

from support.queues import Queue
from support.waiting import eventually

FAR_AHEAD = 4070908800


def ids(app, *arguments):
    return [row["id"] for row in app.ctl(*arguments, "--json").rows]


@pytest.fixture
def assorted(queue):
    now = time.time()
    queue.push("App\\Jobs\\Mail", uuid="old", createdAt=now - 7200, data={"to": "Zoë@a/b"})
    queue.push("App\\Jobs\\Video", uuid="new", createdAt=now, data={"file": "clip"})
    queue.push("ping", uuid="ageless")


@pytest.fixture
def assorted_failures(app, server, assorted):
    app.drain("--", "sh", "-c", 'echo "output of $JOB_ID!"; exit 7')
    server.client.zadd("queue-work:{default}:failed", {"old": server.now() - 7200})


FILTERS = [
    (["--name=App\\Jobs\\Mail"], ["old"]),
    (["--name=app\\*"], ["old", "new"]),
    (["--name=Mail"], []),
    (["--text=zoë@A/b"], ["old"]),
    (["--text=ageless"], ["ageless"]),
    (["--older-than=1h"], ["old"]),
    (["--newer-than=1h", "--name=*o*"], ["new"]),
    (["--older-than=1h", "--text=clip"], []),
]


def test_jobs_are_filtered_by_name_text_and_age(app, assorted):
    assert [ids(app, "jobs", *flags) for flags, _ in FILTERS] == [found for _, found in FILTERS]


def test_failed_jobs_are_filtered_likewise_and_by_reason_and_output(app, assorted_failures):
    assert [ids(app, "failed", *flags) for flags, _ in FILTERS] == [found for _, found in FILTERS]
    assert ids(app, "failed", "--text=of new!") == ["new"]
    assert len(ids(app, "failed", "--text=status 7")) == 3


def test_a_filter_that_no_job_can_pass_deletes_nothing(app, assorted_failures):
    result = app.ctl("forget", "--name=*", "--newer-than=0", "--force", status=64)

    assert "--newer-than" in result.stderr and len(app.failed()) == 3


def test_a_retried_job_waits_from_the_retry_on_and_keeps_its_age(app, assorted_failures):
    app.ctl("retry", "old")

    app.ctl("monitor", "--max-wait=1m")
    assert ids(app, "jobs", "--older-than=1h") == ["old"]


def test_retry_and_forget_take_the_same_filters(app, queue, assorted_failures):
    app.ctl("retry", "ageless", "--name=ping", status=64)
    assert app.ctl("retry", "--text=clip", "--json").rows == [{"retried": 1}]
    assert "--force" in app.ctl("forget", "--older-than=1h", status=64).stderr
    app.ctl("forget", "--older-than=1h", "--force")

    assert [job["uuid"] for job in queue.ready()] == ["new"]
    assert app.failed_ids() == {"ageless"}


@pytest.mark.parametrize("command, listing", [
    (None, ["jobs"]), ("false", ["failed"]), ("true", ["jobs", "--state=ready,done"]),
])
def test_json_rows_have_tags_and_group(app, command, listing):
    labelled = app.send("mail", "--tag=customer:17", "--tag=urgent", '--group=Café "A"')
    plain = app.send("mail")
    if command:
        app.drain("--", command)

    rows = app.ctl(*listing, "--json").rows

    assert {row["id"]: (row["tags"], row["group"]) for row in rows} == {
        labelled: (["customer:17", "urgent"], 'Café "A"'), plain: ([], None)}
    assert app.show(labelled)["group"] == 'Café "A"'


def test_jobs_lists_every_state_in_running_order(app, queue, ledger, gate):
    app.held_job("slow", gate)
    running = app.send("slow")
    worker = app.worker()
    ledger.wait_for("start")
    delayed, ready = app.send("later", f"--at={FAR_AHEAD}"), app.send("next", "n:=1")
    queue.push_raw(b"\xff not json")

    rows = app.ctl("jobs", "--json").rows

    assert [(row["job"], row["state"], row["attempts"]) for row in rows] == [
        ("slow", "reserved", 1), ("next", "ready", 0), ("", "ready", 0), ("later", "delayed", 0)
    ]
    assert rows[0]["id"] == running and rows[0]["worker"].endswith(f":{worker.pid}")
    assert json.loads(rows[1]["payload"])["data"] == {"n": 1} and 0 <= rows[1]["age"] < 60
    assert rows[3]["due_at"].startswith(("2099-01-01", "2098-12-31"))
    assert ids(app, "jobs", "--state=delayed,reserved") == [running, delayed]
    assert any(ready in line and '{"n":1}' in line for line in app.ctl("jobs").lines)
    app.ctl("jobs", "--state=failed", status=64)


@pytest.mark.parametrize("verb", ["jobs", "failed"])
def test_pages_cover_every_job_once(app, queue, verb):
    queue.fill(1300, "absent")
    if verb == "failed":
        app.job("other")
        app.drain("--concurrency=50", "--quiet")
    everything = ids(app, verb)

    pages = [ids(app, verb, "--limit=600", f"--page={page}") for page in (1, 2, 3, 4)]

    assert sorted(map(int, everything)) == list(range(1300))
    assert pages == [everything[:600], everything[600:1200], everything[1200:], []]
    assert ids(app, verb, "--reverse") == everything[::-1]
    assert ids(app, verb, '--text="uuid":"129', "--limit=4", "--page=3") == [
        job_id for job_id in everything if job_id.startswith("129")
    ][8:]
    first_page = app.ctl(verb)
    assert len(first_page.lines) == 101 and "--page=2" in first_page.stderr


def test_a_page_of_a_long_queue_reads_little_of_it(app, queue, server):
    queue.fill(100_000)
    before = server.client.info("stats")["total_net_output_bytes"]

    assert ids(app, "jobs", "--limit=3") == ["0", "1", "2"]

    assert server.client.info("stats")["total_net_output_bytes"] - before < 20_000


def test_cancel_removes_the_named_waiting_jobs(app, queue, server):
    queue.fill(3000)
    mail = Queue(server.client, "mail")
    mail.fill(2, first=5000, due=FAR_AHEAD)
    queue.push_raw(b"not json")
    unreadable = ids(app, "jobs", "--queue=default", "--reverse", "--limit=1")

    assert "--force" in app.ctl("cancel", "0", status=64).stderr
    result = app.ctl("cancel", "0", "1500", "5001", *unreadable, "150000", "--force", status=1)

    assert "4 jobs cancelled" in result.stdout and "150000" in result.stderr
    assert {job["uuid"] for job in queue.ready()} == set(map(str, range(3000))) - {"0", "1500"}
    assert [job["uuid"] for job, _ in mail.delayed()] == ["5000"]


def test_cancel_reads_a_queue_once_however_many_ids_it_has(app, queue, server):
    queue.fill(20_000)
    sent = server.client.info("stats")["total_net_output_bytes"]
    app.ctl("cancel", "0", "--force")
    once = server.client.info("stats")["total_net_output_bytes"] - sent

    result = app.ctl("cancel", *map(str, range(1, 21)), "--force", "--json")

    assert result.rows == [{"cancelled": 20}]
    assert server.client.info("stats")["total_net_output_bytes"] - sent < 3 * once
    assert [job["uuid"] for job in queue.ready()] == list(map(str, range(21, 20_000)))


def test_cancel_says_that_it_cannot_stop_a_stock_worker(app, queue, server):
    server.client.zadd(queue.reserved_key, {'{"uuid":"a","job":"x","attempts":1}': FAR_AHEAD})

    assert "cannot be told to stop" in app.ctl("cancel", "a", "--force").stderr
    assert queue.is_empty()


def test_status_shows_the_wait_of_the_next_job(app, server):
    now = server.now()
    Queue(server.client, "ours").push("a", createdAt=now - 300)
    Queue(server.client, "ours").push("a", createdAt=now)
    Queue(server.client, "once-delayed").push("a", createdAt=int(now) - 3600, delay=3500)
    Queue(server.client, "overdue").fill(1, due=int(now) - 200)
    Queue(server.client, "not-due").fill(1, due=FAR_AHEAD)
    Queue(server.client, "unknown").push("a")

    waits = {row["queue"]: row["wait"] for row in app.ctl("status", "--json").rows}

    assert (waits.pop("not-due"), waits.pop("unknown")) == (0, None)
    assert waits == pytest.approx({"ours": 315, "once-delayed": 115, "overdue": 215}, abs=15.1)


@pytest.mark.parametrize("flag", ["--delay=1h", "--at={}"])
def test_a_jobs_delay_is_not_counted_as_waiting(app, queue, server, flag):
    app.send("later", flag.format(int(time.time()) + 3600))
    [(job, _)] = queue.delayed()
    server.client.delete(queue.delayed_key)
    queue.push_raw(json.dumps(job | {"createdAt": job["createdAt"] - 3700}))

    assert app.ctl("status", "--json").rows[0]["wait"] == pytest.approx(115, abs=16)


@pytest.mark.parametrize("verb", ["status", "monitor"])
def test_a_key_that_is_no_queue_is_named_and_hides_none_of_many(app, server, verb):
    names = [f"q{number:03}" for number in range(250)]
    for name in names:
        Queue(server.client, name).push("a")
    server.client.set("queues:a-setting", "on")

    result = app.ctl(verb, "--json", status=69)

    assert [row["queue"] for row in result.rows] == names
    assert "queue a-setting" in result.stderr


def test_status_shows_throughput_and_workers(app, queue):
    queue.fill(120)
    worker = app.worker("--concurrency=4", "--", "true")
    worker.wait_for("success", 120)

    def row():
        return app.ctl("status", "--json", "--queue=default").rows[0]

    eventually(lambda: row()["done_per_second"] >= 1.5)
    assert row()["workers"] == 1


def test_watch_follows_a_queue_through_an_outage(app, queue, relay):
    watching = app.start(
        "queue-ctl", "status", "--watch", "--interval=100ms", "--json", f"--redis={relay.url}"
    )
    queue.fill(1)
    eventually(lambda: watching.rows)

    relay.refuse()
    eventually(lambda: watching.stderr)
    queue.fill(1)
    relay.restore()

    eventually(lambda: watching.rows[-1]["ready"] == 2)


def test_watch_ends_when_its_reader_does(app):
    watching = app.start("queue-ctl", "status", "-w", "--interval=100ms", stdout=subprocess.PIPE)
    watching.popen.stdout.readline()
    watching.popen.stdout.close()

    eventually(lambda: not watching.is_running())


@pytest.mark.parametrize("flags, alerts", [
    ([], ["long"]),
    (["--max=1001"], []),
    (["--max=3"], ["long", "slow"]),
    (["--max-wait=5m"], ["slow"]),
    (["--max-wait=1h"], []),
    (["--max=1000", "--max-wait=5m"], ["long", "slow"]),
    (["--max=1", "--queue=idle"], []),
])
def test_monitor_answers_by_its_exit_status(app, server, flags, alerts):
    Queue(server.client, "long").fill(1000)
    slow = Queue(server.client, "slow")
    slow.push("a", createdAt=server.now() - 600)
    slow.fill(2, due=FAR_AHEAD)

    result = app.ctl("monitor", "--json", *flags, status=1 if alerts else 0)

    assert [row["queue"] for row in result.rows if row["alert"]] == alerts
    assert all(name in result.stderr for name in alerts)


def test_markup_and_escapes_stay_text_in_every_table(app, server, ledger, gate, terminal):
    nasty = "<b>\"'%s%n\x1b[2J\x9b\x07\r"
    shown = "<b>\"'%s%n\\x1b[2J"
    queue = Queue(server.client, nasty + "q")
    (app.folder / "text").write_text(nasty + ".\n")
    app.script("handler", f"""
        cat text; [ "$JOB_ID" = failing ] && echo "fail $(cat text)" >&3 && exit
        echo "progress 5 $(cat text)" >&3; {gate}""")
    for job_id in ("failing", "running", "waiting"):
        payload = {"uuid": job_id, "job": nasty, "data": [nasty], "attempts": 0}
        queue.push_raw(json.dumps(payload, ensure_ascii=False))
    worker = app.worker(f"--queue={nasty}q", f"--name={nasty}", "--", "./handler")
    worker.wait_for("progress")
    eventually(lambda: [job["note"] for job in app.workers()[0]["jobs"]] == [nasty + "."])

    for verb in ("status", "workers", "jobs", "failed", "show failing", "monitor", "health"):
        before = len(terminal.text())
        app.ctl(*verb.split(), env={"NO_COLOR": 1}, **terminal.streams)
        text = eventually(lambda: shown in terminal.text()[before:] and terminal.text()[before:])
        assert not set(text.replace("\r\n", "")) & set("\x1b\x9b\x07\r"), verb
    assert {row["job"] for row in app.ctl("jobs", "--json").rows} == {nasty}
