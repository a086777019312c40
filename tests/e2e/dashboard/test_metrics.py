"""What workers record, as the dashboard's history and as metrics for Prometheus."""

import time

from support.dashboard import Dashboard
from support.paths import NO_OP_HANDLER
from support.waiting import eventually

STATS = "queue-work:{default}:stats"


def outcomes(dashboard):
    metrics = dashboard.metrics()
    return [metrics.get(f'attempts_total{{queue="default",outcome="{outcome}"}}')
            for outcome in ("done", "retried", "failed", "released")]


def test_totals_and_every_range_of_history_count_each_attempt_once(app, queue):
    app.job("good", "true")
    app.job("bad", "false")
    app.job("shy", "mkdir once && echo 'release 0' >&3; true")
    for name in ("good", "good", "bad", "shy"):
        app.send(name)
    app.drain("--tries=3")
    queue.fill(1000)
    app.drain("--concurrency=50", *NO_OP_HANDLER)

    dashboard = Dashboard(app)
    assert outcomes(dashboard) == [1003, 2, 1, 1]
    for span in ("10m", "2h", "1d", "7d"):
        points = dashboard.get("history", range=span)["points"]
        for outcome, count in {"done": 1003, "retried": 2, "failed": 1}.items():
            assert sum(point[outcome] for point in points) == count
        assert sum(point["run"]["count"] for point in points) == 1007
        assert sum(point["wait"]["count"] for point in points) == 4  # The others have no createdAt.


def test_waits_and_run_times_fall_in_their_buckets(app, queue):
    app.job("slow", "sleep 0.3")
    queue.push("slow", createdAt=time.time() - 120)
    app.drain()
    metrics = Dashboard(app).metrics()

    assert metrics['wait_seconds_bucket{queue="default",le="60"}'] == 0
    assert metrics['wait_seconds_bucket{queue="default",le="300"}'] == 1
    assert 120 <= metrics['wait_seconds_sum{queue="default"}'] < 150
    assert metrics['run_seconds_bucket{queue="default",le="0.25"}'] == 0
    assert metrics['run_seconds_bucket{queue="default",le="30"}'] == 1


def test_a_delay_that_was_asked_for_is_no_wait(app, queue):
    queue.push("noop", createdAt=time.time() - 5000, delayedFor=4900)
    queue.push("noop", createdAt=time.time() - 5000, delay=4900)  # As Laravel 12 notes it.
    dashboard = Dashboard(app)
    assert 100 <= dashboard.metrics()['oldest_wait_seconds{queue="default"}'] < 150

    app.drain(*NO_OP_HANDLER)
    assert 200 <= dashboard.metrics()['wait_seconds_sum{queue="default"}'] < 300


def test_a_live_worker_records_without_stopping(app, queue):
    dashboard = Dashboard(app)
    app.worker("--concurrency=3", *NO_OP_HANDLER)
    queue.fill(5)
    eventually(lambda: outcomes(dashboard) == [5, 0, 0, 0])
    eventually(lambda: dashboard.metrics()["slots"] == 3)
    assert dashboard.metrics()['queue_workers{queue="default"}'] == 1


def test_history_overwrites_itself_and_expires(app, server, queue):
    rings = {5: 120, 60: 120, 900: 96, 7200: 84}
    stale = {f"{step}:{slot}": f"{slot} 9 9 9 9 9" for step in rings for slot in range(rings[step])}
    server.client.hset(STATS, mapping=stale)
    queue.fill(2)
    app.drain(*NO_OP_HANDLER)

    assert server.client.hlen(STATS) == len(stale) + 1
    assert 7 * 86400 < server.client.ttl(STATS) <= 8 * 86400
    assert sum(point["done"] for point in Dashboard(app).get("history")["points"]) == 2


def test_promtool_accepts_the_metrics_whatever_a_queue_is_called(app, runner):
    name = 'a "quoted" \\ {é}\nqueue'
    app.send("noop", f"--queue={name}")
    app.send("noop")
    app.drain(*NO_OP_HANDLER)
    dashboard = Dashboard(app)

    metrics = dashboard.request("GET", "/metrics").body
    check = runner.run("promtool", "check", "metrics", feed=metrics)
    assert check.stdout + check.stderr == ""
    assert dashboard.metrics()[r'jobs{queue="a \"quoted\" \\ {é}\nqueue",state="ready"}'] == 1
