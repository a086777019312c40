"""The same work under stock artisan and under our programs: the application sees no difference."""

import json
import re
import signal
import time
from collections import defaultdict
from contextlib import suppress

import pytest

from support.laravel import LaravelApp
from support.ledger import Ledger
from support.queues import Queue
from support.waiting import eventually

FLAGS = ("--queue=urgent,default", "--tries=3")
UUID = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}")
OWN_SERVER = {"REDIS_URL": None, "REDIS_PORT": None}  # So that each .env decides.
SAME_MEMBERS = ("label", "displayName", "job", "attempts", "maxTries", "maxExceptions", "backoff")
EACH_WAY = pytest.mark.parametrize(
    "way", [(), ("--isolate",), ("--no-fork",)], ids=["forked", "isolated", "unforked"]
)


class Run:
    """A fresh application, and all that it saw."""

    def __init__(self, runner, server, name):
        self.app = LaravelApp(runner, server, name)
        self.ledger = Ledger(runner.folder / f"{name}.ledger")
        self.queues = [self.app.queue, Queue(server.client, "urgent", "shop_database_")]
        self.environment = {"LEDGER": self.ledger.path, "TELL_EVENTS": 1} | OWN_SERVER

    def stories(self):
        stories = defaultdict(list)
        for entry in self.ledger:
            label = "string job" if UUID.fullmatch(entry.id) else entry.id
            detail = entry.detail.replace(f"/{self.app.folder.name}", "/APP")
            stories[label].append((entry.event, entry.attempt, detail))
        return stories

    def failures(self):
        rows = []
        for row in self.app.failed_jobs():
            payload = json.loads(row["payload"])
            assert row["uuid"] == payload["uuid"]
            cause = re.split(" in (/|laravel-serializable)", row["exception"])[0]
            members = [payload.get(name) for name in SAME_MEMBERS]
            names = sorted(payload.keys() - {"delayedFor"})  # docs/laravel.md lists that one.
            rows.append((members, names, row["connection"], row["queue"], cause))
        return sorted(rows, key=repr)


@pytest.fixture
def stock(runner, new_server):
    return Run(runner, new_server(), "stock")


@pytest.fixture
def ours(runner, new_server):
    return Run(runner, new_server(), "ours")


@pytest.mark.slow
@EACH_WAY
def test_every_kind_of_job_has_the_same_events_effects_and_failures(app, stock, ours, way):
    labels = stock.app.artisan("jobs:variety", env=OWN_SERVER).lines
    ours.app.artisan("jobs:variety", env=OWN_SERVER)

    stock_worker = stock.app.worker(*FLAGS, env=stock.environment)
    our_worker = app.drain(*FLAGS, *way, cwd=ours.app.folder, env=ours.environment)
    seen = dict(ours.stories())

    def has_caught_up():
        # Empty queues are not enough: a stock worker deletes a job before it pushes the next.
        so_far = stock.stories()
        return all(queue.is_empty() for queue in stock.queues) and all(
            len(so_far[label]) >= len(seen[label]) for label in labels
        )

    with suppress(AssertionError):  # What follows says how they differ.
        eventually(has_caught_up)
    stock_worker.stop()

    expected = stock.stories()
    assert set(labels) <= set(expected) and len(labels) > 30
    assert set(seen) == set(expected)
    assert {"MessageSent", "notified", "heard", "closure", "then"} <= set(ours.ledger.events())
    if "--isolate" in way:  # A singleton does not outlive its job.
        expected["counts"] = [
            (event, attempt, "[1,1]" if event == "counted" else detail)
            for event, attempt, detail in expected["counts"]
        ]
    for label in labels:
        assert seen[label] == expected[label], label
    told_to_stop = ("WorkerInterrupted", 0, "[]")
    one_process = [entry for entry in expected["process"] if entry != told_to_stop]
    if "--isolate" in way:
        assert set(seen["process"]) == set(one_process)
    else:
        assert seen["process"] == one_process
    assert "boots by itself" not in our_worker.stdout + our_worker.stderr

    assert ours.failures() == stock.failures() and len(ours.failures()) >= 15
    assert len(our_worker.logged("failed")) == len(ours.failures())
    assert ours.app.queue.client.keys("*:failed") == []


@pytest.mark.slow
@pytest.mark.parametrize("properties", [{"tries": 1}, {"tries": 5, "failOnTimeout": True}])
@EACH_WAY
def test_a_job_that_times_out_fails_in_the_same_way(app, stock, ours, properties, way):
    for run in (stock, ours):
        data = json.dumps({"script": ["sleep:30"], "timeout": 3, **properties})
        run.app.artisan("jobs:push", r"App\Jobs\Act", data, env=OWN_SERVER)

    stock_worker = stock.app.worker(env=stock.environment)
    app.drain(*way, cwd=ours.app.folder, env=ours.environment)
    stock_worker.finish(-signal.SIGKILL)

    assert ours.stories()[""] == stock.stories()[""]
    assert "php-failed" in ours.ledger.events()
    assert ours.failures() == stock.failures() and len(ours.failures()) == 1


@pytest.mark.slow
def test_every_kind_of_event_has_the_same_hooks_output_and_effects(app, schedule, stock, ours):
    for run in (stock, ours):
        (run.app.folder / "schedule-variety.php").rename(run.app.folder / "schedule.php")
    # At the end of a minute, an event would have no time left to wait for a slow Redis.
    env = ours.environment | schedule.clock().set(time.time() // 60 * 60 + 1).env
    scheduler = app.start("queue-schedule", "run", cwd=ours.app.folder, env=env)
    stock.app.artisan("schedule:run", env=stock.environment)
    stock.ledger.wait_for("ScheduledBackgroundTaskFinished")
    scheduler.finish()

    expected, seen = stock.stories(), ours.stories()
    for stories in (expected, seen):  # We start a process for each event.
        del stories["process"]
        stories[""] = [entry for entry in stories[""] if entry[0] == "MessageSent"]
    assert len(seen[""]) == 1
    assert dict(seen) == dict(expected) and len(expected) >= 13
    assert ours.ledger.ids("called") == stock.ledger.ids("called")
    for run in (stock, ours):
        assert (run.app.folder / "storage/trouble.txt").read_text() == "trouble\n"
        assert run.app.queue.client.llen("shop_database_queues:reports") == 1
