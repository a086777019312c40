"""--tag, --group and TRACEPARENT."""

import pytest

TRACE = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
LABELS = {"tags": ["customer:17", 'a, "é"'], "group": "acme", "traceparent": TRACE}
FLAGS = ("--tag=customer:17", '--tag=a, "é"', "--group=acme")


def labels_of(payload):
    return {name: payload[name] for name in LABELS if name in payload}


def test_labels_are_members_of_the_payload(app, queue):
    app.send("a", *FLAGS, env={"TRACEPARENT": TRACE})
    app.send("a")

    assert [labels_of(job) for job in queue.ready()] == [LABELS, {}]


@pytest.mark.parametrize("how", [[], ["--batch", "--each"]], ids=["chain", "batch"])
def test_later_steps_inherit_the_labels(app, queue, how):
    app.job("a")
    app.send("a", "x={}", "--then=b", *FLAGS, *how, feed=b"1\n", env={"TRACEPARENT": TRACE})

    app.work("--once")
    app.ctl("limit", "--by=none")  # returns the step from its group to the ready list

    [step] = queue.ready()
    assert (step["job"], labels_of(step)) == ("b", LABELS)


def test_a_traceparent_that_is_not_valid_is_left_out(app, queue):
    zeros = TRACE.replace("00f067aa0ba902b7", "0" * 16)
    for value in ("", TRACE.upper(), TRACE[:-1], TRACE + "-00", "ff" + TRACE[2:], zeros):
        app.send("a", env={"TRACEPARENT": value})

    assert [labels_of(job) for job in queue.ready()] == [{}] * 6


def test_a_bad_label_is_refused(app, queue):
    for flag in (b"--tag=", b"--group="):
        assert "256 bytes" in app.dispatch("a", flag + b"x" * 257, status=65).stderr
        assert "UTF-8" in app.dispatch("a", flag + b"\xff", status=65).stderr
    assert "empty" in app.dispatch("a", "--tag=", status=65).stderr
    assert "64 tags" in app.dispatch("a", *["--tag=x"] * 65, status=64).stderr
    assert queue.is_empty()


def test_the_log_and_the_handler_get_the_jobs_trace_and_never_the_workers(app):
    app.job("a", 'echo "${TRACEPARENT-none}"')
    app.send("a", *FLAGS, env={"TRACEPARENT": TRACE})
    app.send("a")

    worker = app.drain("--concurrency=1", env={"TRACEPARENT": TRACE[:-1] + "0"})

    assert [row["message"] for row in worker.logged("output")] == [TRACE, "none"]
    labels = [(row.get("tags"), row.get("traceparent")) for row in worker.logged("success")]
    assert labels == [(LABELS["tags"], TRACE), (None, None)]


def test_a_scheduled_job_takes_a_list_of_tags(schedule, queue):
    schedule.write(t={"cron": "@yearly", "job": "a", "tag": LABELS["tags"], "group": "acme"})

    schedule.test("t")

    assert labels_of(queue.ready()[0]) == {"tags": LABELS["tags"], "group": "acme"}
