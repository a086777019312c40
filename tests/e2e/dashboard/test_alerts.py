"""What `monitor` and Prometheus are told of workers, Redis's memory and tasks."""

import re
import time
from pathlib import Path

import pytest

from support.dashboard import Dashboard
from support.paths import REPOSITORY
from support.queues import Queue
from support.waiting import eventually

RULES = REPOSITORY / "deploy/prometheus/queue-work.rules.yml"
TASK_FLAGS = ("--max-late=1m", "--missed-tasks", "--failed-tasks")
HOUR = 3600


def alerts(app, *flags):
    """By the queue, task or server that each is about."""
    result = app.start("queue-ctl", "monitor", "--json", *flags)
    eventually(lambda: not result.is_running())
    found = {next(iter(row.values())): row["alert"] for row in result.rows if row["alert"]}
    result.finish(1 if found else 0)
    assert all(name in result.stderr for name in found if name)
    return found


def limit_memory(server, share):
    used = server.client.info("memory")["used_memory"]
    server.client.config_set("maxmemory", int(used / share))


def test_a_queue_with_jobs_needs_workers_unless_it_is_paused(app, server):
    for name in ("served", "left", "paused"):
        Queue(server.client, name).fill(1, due=time.time() + HOUR)
    app.ctl("pause", "--queue=paused")
    app.start("queue-work", "--queue=served", "--", "true")

    eventually(lambda: alerts(app, "--min-workers=1") == {"left": "no worker"})
    assert alerts(app, "--min-workers=2") == {"left": "no worker", "served": "too few workers"}
    assert alerts(app, "--min-workers=1", "--queue=served,empty") == {}
    assert alerts(app) == {}


def test_a_redis_is_nearly_full_only_if_it_has_a_limit(app, server, queue):
    queue.fill(20_000)
    assert alerts(app, "--max-memory=1%") == {}

    limit_memory(server, 0.7)
    assert alerts(app, "--max-memory=90%") == {}
    assert alerts(app, "--max-memory=50") == {f"127.0.0.1:{server.port}": "nearly full"}
    assert "from 1% to 100%" in app.ctl("monitor", "--max-memory=2GB", status=64).stderr

    metrics, label = Dashboard(app).metrics(), f'{{server="127.0.0.1:{server.port}"}}'
    limit = metrics[f"redis_max_memory_bytes{label}"]
    assert limit == server.client.info("memory")["maxmemory"]
    assert 0.5 < metrics[f"redis_used_memory_bytes{label}"] / limit < 0.9


def test_each_primary_of_a_cluster_is_checked(app, new_cluster):
    cluster = new_cluster()
    app.use(cluster.url)
    primaries = cluster.primaries()
    limit_memory(primaries[-1], 0.7)
    assert alerts(app, "--max-memory=30%") == {primaries[-1].address: "nearly full"}

    metrics = Dashboard(app).metrics()
    limits = [metrics[f'redis_max_memory_bytes{{server="{node.address}"}}'] for node in primaries]
    assert limits[-1] > 0 and set(limits[:-1]) == {0} and metrics["tasks"] == 0


def test_without_info_the_memory_is_unknown_and_the_other_metrics_stay(app, server):
    server.client.execute_command("ACL", "SETUSER", "blind", "on", ">pw", "~*", "+@all", "-info")
    app.use(f"redis://blind:pw@127.0.0.1:{server.port}")
    assert "NOPERM" in app.ctl("monitor", "--max-memory=90%", status=69).stderr

    metrics = Dashboard(app).metrics()
    assert "tasks" in metrics and not [name for name in metrics if name.startswith("redis_")]


@pytest.fixture
def troubled_tasks(schedule):
    """A scheduler ran four and three hours ago, and none has since."""
    start = int(time.time()) // HOUR * HOUR - 4 * HOUR
    minute = {"cron": "0 * * * *"}
    schedule.write(
        good={**minute, "run": "true"},
        bad={**minute, "run": "false"},
        lapsed={"cron": "30 * * * *", "run": "true"},
    )
    clock = schedule.clock()
    for moment in (start, start + HOUR):
        schedule.start("run", env=clock.set(moment + 1).env).finish()
    return start


def test_each_trouble_of_a_task_has_its_flag(app, schedule, troubled_tasks):
    assert alerts(app, "--failed-tasks") == {"bad": "failing"}
    assert alerts(app, "--missed-tasks") == {"lapsed": "missed"}
    assert alerts(app, "--max-late=1h") == dict.fromkeys(("good", "bad", "lapsed"), "late")
    assert alerts(app, "--max-late=5h") == alerts(app) == {}

    schedule("pause", "bad")
    assert alerts(app, "--failed-tasks") == {}


@pytest.mark.parametrize("flag", TASK_FLAGS)
def test_tasks_are_not_well_for_want_of_a_scheduler(app, flag):
    assert alerts(app, flag) == {None: "no scheduler with tasks is running"}


def test_tasks_that_run_on_time_raise_no_alert(app, schedule):
    schedule.write(tick={"every": "1s", "run": "true"}, rare={"cron": "@yearly", "run": "true"})
    schedule.work().wait_for("done")
    eventually(lambda: alerts(app, *TASK_FLAGS) == {})


def test_the_schedulers_series(app, troubled_tasks):
    metrics = Dashboard(app).metrics()

    def of(name, task, labels=""):
        return metrics.get(f'task_{name}{{task="{task}"{labels}}}')

    runs = {task: [of("runs_total", task, f',outcome="{outcome}"')
                   for outcome in ("done", "failed", "missed")]
            for task in ("good", "bad", "lapsed")}
    assert runs == {"good": [2, 0, 0], "bad": [0, 2, 0], "lapsed": [0, 0, 1]}
    assert [of("failing", task) for task in runs] == [0, 1, 0]
    assert [task for task in runs if of("last_success_timestamp_seconds", task)] == ["good"]
    assert of("next_run_timestamp_seconds", "good") == troubled_tasks + 2 * HOUR
    assert 2 * HOUR <= of("late_seconds", "good") < 4 * HOUR
    assert (metrics["tasks"], of("paused", "good"), of("running", "good")) == (3, 0, 0)


def test_promtool_accepts_the_rules_and_they_fire_as_meant(runner):
    runner.run("promtool", "check", "rules", RULES)
    cases = Path(__file__).with_name("alert_rules_test.yml")
    runner.run("promtool", "test", "rules", cases)
    assert set(re.findall(r"alert: (\w+)", RULES.read_text())) == set(
        re.findall(r"alertname: (\w+)\n +exp_alerts", cases.read_text()))


def test_every_series_that_a_rule_names_is_served(laravel, schedule, runner, server):
    app = laravel.as_home()
    app.send("noop")
    task = {"cron": "* * * * *", "run": "true", "on_one_server": False}
    schedule.write(**{'odd "name" \\': task})
    schedule("run", f"--config={schedule.path}", f"--laravel={laravel.folder}")
    dashboard = Dashboard(app)
    dashboard.queue()

    served = dashboard.metrics()
    selectors = re.findall(r'queue_work_(\w+)(?:\{(\w+)\W+([\w|]+)"\})?', RULES.read_text())
    assert len(selectors) > 10
    for name, label, values in selectors:
        for wanted in [f'{label}="{value}"' for value in values.split("|")] if label else [""]:
            assert any(each.split("{")[0] == name and wanted in each for each in served), name
    runner.run("promtool", "check", "metrics", feed=dashboard.request("GET", "/metrics").body)
