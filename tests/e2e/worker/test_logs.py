"""What a worker logs, and that logging neither loses lines nor holds up work."""

import os
import re
import subprocess
import time
from datetime import datetime

import pytest

from support import procfs
from support.paths import NO_OP_HANDLER
from support.process import json_lines
from support.waiting import eventually, throughout


def read_slowly(worker, step):
    text = b""
    while chunk := os.read(worker.popen.stdout.fileno(), step):
        text += chunk
        time.sleep(0.01)
    return json_lines(text)


def succeeded_in(path):
    rows = json_lines(path.read_bytes()) if path.exists() else []
    return [row["id"] for row in rows if row.get("status") == "success"]


def test_each_outcome_is_a_json_row(app, queue):
    app.job("flaky", 'sleep 0.1; [ "$JOB_ATTEMPT" = 2 ] || exit 7')
    job_id = queue.push("flaky")
    started = time.time()

    worker = app.drain("--tries=2")

    retried, done = worker.logged("released_after_exception", "success")
    for row, attempt, level in ((retried, 1, "warning"), (done, 2, "info")):
        assert (row["id"], row["queue"], row["job"]) == (job_id, "default", "flaky")
        assert (row["attempts"], row["level"]) == (attempt, level)
        assert 0.099 <= row["duration"] <= time.time() - started
        assert started - 1 <= datetime.fromisoformat(row["timestamp"]).timestamp() <= time.time()
    assert "exit status 7" in retried["message"]
    assert worker.stderr == ""


def test_plain_lines_name_the_job_and_the_cause(app, queue):
    app.job("send", "echo some output; exit 7")
    job_id = queue.push("send")

    result = app.run("queue-work", "--drain")

    _, output, outcome = result.lines[:3]
    assert "some output" in output and job_id[:8] in output
    assert all(part in outcome for part in (job_id, "send", "exit status 7"))
    assert "\x1b" not in result.stdout


def test_output_of_jobs_that_run_together_is_marked_line_by_line(app, queue):
    app.job("talk", """
        printf '%s says ' "$JOB_ID"; sleep 0.1; echo hello
        printf '%s ends without a newline' "$JOB_ID" >&2
    """)
    queue.fill(3, "talk")

    worker = app.drain("--concurrency=3")

    assert sorted((row["id"], row["job"], row["message"]) for row in worker.logged("output")) == [
        (job_id, "talk", f"{job_id} {words}")
        for job_id in "012" for words in ("ends without a newline", "says hello")
    ]


def test_a_jobs_text_cannot_forge_a_line_or_steer_a_terminal(app, queue):
    handler = app.script("handle.sh", r"printf '\033[2J\r\377\n'; printf 'fail \033[2J\n' >&3")
    queue.push("name\nFORGED \x1b[2J")

    result = app.run("queue-work", "--drain", "--", handler)

    assert "FORGED" in result.stdout
    assert not re.search(r"\x1b|\r|^FORGED", result.stdout, re.MULTILINE)


def test_output_that_is_not_utf8_still_makes_valid_json(app, queue):
    queue.push("any")

    worker = app.drain("--", "printf", r'caf\351 "x" \000 \\')

    assert re.fullmatch(r'caf.+ "x" .+ \\', worker.logged("output")[0]["message"])


def test_quiet_keeps_only_the_workers_own_warnings(app, queue, server):
    queue.push("any")
    worker = app.worker("--quiet", "--", "echo", "output")
    eventually(queue.is_empty)
    throughout(0.3, lambda: worker.stdout == "")

    server.stop()

    assert eventually(lambda: worker.rows)[0]["level"] in ("warning", "error")


@pytest.mark.parametrize("no_color, coloured", [(None, True), ("1", False)])
def test_colour_is_for_terminals_that_want_it(app, queue, terminal, no_color, coloured):
    job_id = queue.push("any")

    app.run("queue-work", "--drain", "--", "false", env={"NO_COLOR": no_color}, **terminal.streams)

    terminal.wait_for(job_id)
    assert ("\x1b[" in terminal.text()) == coloured


def test_a_log_file_is_appended_to(app, queue):
    for job_id in "ab":
        queue.push("any", uuid=job_id)
        assert app.drain("--log=queue.log", "--", "true").stdout == ""

    assert succeeded_in(app.folder / "queue.log") == ["a", "b"]


def test_a_log_name_follows_the_clock(app, queue):
    def logs():
        return sorted(app.folder.glob("queue.log.*"))

    def logs_a_job_in_a_second_file():
        ids.append(queue.push("any"))
        return len(logs()) >= 2

    ids = []
    worker = app.worker("--log=queue.log.%Y%m%d%H%M%S", *NO_OP_HANDLER)
    eventually(logs_a_job_in_a_second_file)
    eventually(queue.is_empty)
    worker.stop()

    assert all(re.fullmatch(r"\.\d{14}", path.suffix) for path in logs())
    assert [job_id for path in logs() for job_id in succeeded_in(path)] == ids


def test_a_renamed_log_loses_no_line_and_is_let_go(app, queue, runner):
    log, rotated = app.folder / "queue.log", app.folder / "queue.log.1"
    app.worker(f"--log={log}", "--concurrency=4", *NO_OP_HANDLER)

    queue.fill(5000)
    eventually(lambda: succeeded_in(log))
    queue.fill(4999, first=5000)
    log.rename(rotated)

    eventually(
        lambda: all(str(rotated) not in procfs.open_files(pid) for pid in runner.live_pids())
    )
    queue.fill(1, first=9999)
    eventually(lambda: len(succeeded_in(rotated) + succeeded_in(log)) >= 10_000)
    assert "9999" in succeeded_in(log)
    assert sorted(map(int, succeeded_in(rotated) + succeeded_in(log))) == list(range(10_000))


@pytest.mark.slow
def test_a_stalled_log_reader_makes_no_lease_lapse(app, queue, server, ledger, gate):
    def lease_holds():
        [(_, lease_end)] = queue.reserved()
        return lease_end > server.now()

    app.job("noisy", f"note start; seq 200000; note written; {gate}")
    queue.push("noisy")
    worker = app.worker("--lease=4", stdout=subprocess.PIPE)
    ledger.wait_for("start")

    throughout(6, lease_holds)

    ledger.wait_for("written")
    assert procfs.peak_memory_mb(worker.pid) < 48 + procfs.SANITIZER_OVERHEAD_MB
    gate.open()
    eventually(queue.is_empty)
    worker.popen.terminate()
    rows = read_slowly(worker, 4096)  # So the pipe is still full when it says its last.
    assert any(re.search(r"\d.*dropped|dropped.*\d", row.get("message", "")) for row in rows)


def test_a_slow_log_reader_loses_nothing(app, queue):
    queue.push("noisy")
    worker = app.worker("--drain", "--", "seq", "50000", stdout=subprocess.PIPE)

    rows = read_slowly(worker, 1 << 16)

    worker.finish()
    output = [row["message"] for row in rows if row.get("status") == "output"]
    assert output == [str(number) for number in range(1, 50_001)]


def test_a_closed_log_reader_loses_no_job(app, queue):
    worker = app.worker("--", "echo", "output", stdout=subprocess.PIPE)
    worker.popen.stdout.readline()
    worker.popen.stdout.close()

    queue.fill(20)

    eventually(queue.is_empty)
    assert app.failed() == []
