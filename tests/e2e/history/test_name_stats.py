"""The figures for each job name."""

import json
import random
import subprocess
import time

import pytest

from support.dashboard import Dashboard
from support.paths import NO_OP_HANDLER

FIGURES = "queue-work:{default}:figures"
RANGES = ("10m", "2h", "1d", "7d")


def stats(app, *arguments):
    return {row["job"]: row for row in app.ctl("stats", "--json", *arguments).rows}


def counts(app, *arguments):
    return {name: row["count"] for name, row in stats(app, *arguments).items()}


def work_off(app, queue, names):
    queue.push_raw(*(json.dumps({"uuid": f"j{n}", "job": name}) for n, name in enumerate(names)))
    app.drain("--quiet", "--concurrency=100", *NO_OP_HANDLER)


def date_back(server, seconds):
    """Moves the step that is still filling into the past."""
    for field, value in server.client.hgetall(FIGURES).items():
        if field.startswith(b"now:"):
            start, row = value.split(b" ", 1)
            server.client.hset(FIGURES, field, b"%d %s" % (int(start) - seconds, row))


def test_each_name_has_its_counts_and_times(app):
    app.job("slow", "sleep 0.3")
    app.job("bad", "false")
    for name in ("slow", "bad", "bad"):
        app.send(name)
    app.drain("--tries=2")

    for span in RANGES:
        bad, slow = stats(app, f"--range={span}").values()
        assert (bad["job"], bad["count"], bad["retried"], bad["failed"]) == ("bad", 4, 2, 2)
        assert (slow["count"], slow["done"], slow["failed"]) == (1, 1, 0)
        assert 0.3 <= slow["run_median"] == slow["run_p95"] < 30
    assert list(stats(app, "--name=S*")) == ["slow"]
    assert "RUN P95" in app.ctl("stats").stdout
    assert "10m" in app.ctl("stats", "--range=3h", status=64).stderr


def test_percentiles_are_within_about_a_tenth(app, queue):
    generator = random.Random(1)
    waits = {f"n{n}": sorted(300 + generator.lognormvariate(6 + n, 1) for _ in range(200))
             for n in range(5)}
    for name, each in waits.items():
        for wait in each:
            queue.push(name, createdAt=time.time() - wait)
    app.drain("--quiet", *NO_OP_HANDLER)

    rows = stats(app)

    for name, each in waits.items():
        assert rows[name]["wait_median"] == pytest.approx(each[99], rel=0.13)
        assert rows[name]["wait_p95"] == pytest.approx(each[189], rel=0.13)


def test_a_range_has_only_its_own_time(app, queue, server):
    for seconds in (3 * 86400, 5 * 3600, 1800, 60):
        work_off(app, queue, ["a"])
        date_back(server, seconds)
    work_off(app, queue, ["a"])

    assert [counts(app, f"--range={span}") for span in RANGES] == [{"a": n} for n in (2, 3, 4, 5)]
    dashboard = Dashboard(app, "--queue=default")
    assert dashboard.metrics()['job_attempts_total{queue="default",name="a",outcome="done"}'] == 5
    reply = dashboard.get("names", range="7d", job="a")
    [points] = [item["points"] for item in reply["items"]]
    oldest = min(index for index, point in enumerate(points) if point["count"])
    start_ms = reply["first_ms"] + oldest * reply["step_ms"]
    assert reply["now_ms"] - start_ms == pytest.approx(3 * 86400_000, abs=reply["step_ms"] + 90_000)
    assert sum(point["count"] for point in points) == 5
    assert "points" not in dashboard.get("names")["items"][0]


def test_a_flood_of_names_is_bounded_and_keeps_no_real_one_out(app, queue, server):
    work_off(app, queue, ["early"] * 3 + [f"once-{n}" for n in range(3000)] + ["amid"] * 20)
    for _ in range(2):
        work_off(app, queue, ["rare"])

    found = counts(app)

    assert len(found) == 101 and sum(found.values()) == 3025
    assert (found["early"], found["amid"], found["rare"]) == (3, 20, 1)
    assert server.client.hlen(FIGURES) <= 6 * 101
    metrics = Dashboard(app, "--queue=default").metrics()
    other = metrics['job_attempts_total{queue="default",name="(other)",outcome="done"}']
    assert found["(other)"] - 6 <= other < found["(other)"]  # It leaves out the names that went.


def test_any_name_stays_text_for_prometheus(app, queue):
    work_off(app, queue, ['App\\"x"\n', "é" * 300, "é" * 301, "(other)"])

    text = Dashboard(app, "--queue=default").request("GET", "/metrics").body.decode()

    assert r'job_run_seconds_count{queue="default",name="App\\\"x\"\n"} 1' in text
    assert counts(app) == {"é" * 128: 2, 'App\\"x"\n': 1, "(other)": 1}
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
