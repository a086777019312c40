"""A release's programs and today's share a queue, and nothing is lost or doubled."""

import time
from collections import Counter

import pytest

from builds import TAKEOVER, numbered_lines, on_server_and_cluster
from support.gate import Gate
from support.schedule import seconds
from support.waiting import LONG, eventually, throughout

LEASE = 5
# Longer than a lease, and than a worker waits before it believes that an expired one is abandoned.
LONG_JOB_SECONDS = 17
FLAGS = (f"--lease={LEASE}", "--tries=3")


@pytest.fixture(params=["old-then-new", "new-then-old"])
def both(request, old, new):
    return (old, new) if request.param == "old-then-new" else (new, old)


class Load:
    """Sends every kind of job, and counts the ledger's lines that they must lead to."""

    def __init__(self, app):
        self.expected = Counter()
        self.failures = set()
        self._serial = 0
        note = 'note "$JOB_NAME" "$JOB_DATA_n$JOB_DATA_batch $BUILD"'
        for name in ("plain", "step", "last", "report"):
            app.job(name, note)
        app.job("flaky", f'{note}; [ "$JOB_ATTEMPT" = 3 ]')
        app.job("broken", f"{note}; exit 1")

    def send(self, build, job, count, *flags, runs=None):
        """`runs` lists the handlers that each job is to start, if not just its own."""
        first, self._serial = self._serial, self._serial + count
        for number in range(first, self._serial):
            self.expected.update((name, str(number)) for name in runs or [job])
        return build.dispatch(job, "--lines", *flags, feed=numbered_lines(count, first)).lines

    def send_one(self, build, job, *flags, runs):
        number, self._serial = self._serial, self._serial + 1
        self.expected.update((name, str(number)) for name in runs)
        return build.send(job, f"n={number}", *flags)

    def send_batch(self, build, job, count, runs=None):
        [batch] = self.send(build, job, count, "--batch", "--then=report", runs=runs)
        self.expected["report", batch] += 1

    def wave(self, build):
        self.send(build, "plain", 60)
        self.send(build, "plain", 10, "--delay=200ms")
        self.send(build, "flaky", 10, "--backoff=50ms", runs=["flaky"] * 3)
        self.send_batch(build, "flaky", 10, runs=["flaky"] * 3)
        for _ in range(3):
            self.send_one(build, "flaky", "--then=step", "--finally=last",
                          runs=["flaky"] * 3 + ["step", "last"])
        self.failures.add(
            self.send_one(build, "broken", "--catch=last", runs=["broken"] * 3 + ["last"])
        )


def assert_each_instant_once(instants, schedulers, task):
    """A busy machine may leave some out, and say so."""
    missed = {seconds(row["instant"]) for each in schedulers for row in each.logged("missed", task)}
    instants = sorted(instants)
    assert len(instants) > LONG_JOB_SECONDS / 2
    for earlier, later in zip(instants, instants[1:]):
        assert later == earlier + 1 or (later > earlier and later - 1 in missed)


@pytest.mark.slow
@on_server_and_cluster
def test_a_fleet_is_upgraded_under_load(old, new, ledger, gate, cleanup):
    load = Load(old)
    never = cleanup(Gate(old.folder / "never"))
    old.job("long", f'note long "$JOB_DATA_n $BUILD"; {gate}')
    old.job("struck", f'note struck "$JOB_DATA_n $BUILD"; [ "$JOB_ATTEMPT" = 2 ] || {never}')
    old.job("timed", "note timed")
    each_second = {"every": "1s", "without_overlapping": False}
    old.schedule.write(tick={**each_second, "run": "./note tick"},
                       push={**each_second, "job": "timed"})

    # Each worker's slots are filled before the next starts, so it is known who holds what.
    victims, keepers = [], []
    for count, (build, other) in enumerate([(old, new), (new, old)], 1):
        load.send_one(other, "struck", "--then=step", runs=["struck", "struck", "step"])
        load.send_batch(other, "struck", 1, runs=["struck"] * 2)
        victims.append(build.worker(*FLAGS, "--concurrency=2"))
        ledger.wait_for("struck", 2 * count)
        held = load.send_one(other, "long", f"--unique-key={count}", runs=["long"])
        keepers.append(build.worker(*FLAGS))
        ledger.wait_for("long", count)
        assert build.send("long", f"--unique-key={count}") == held

    workers = {old: old.worker(*FLAGS, "--concurrency=4")}
    schedulers = {old: old.schedule.work()}
    load.wave(old)
    workers[new] = new.worker(*FLAGS, "--concurrency=4")
    schedulers[new] = new.schedule.work()
    end = time.monotonic() + LONG_JOB_SECONDS
    while time.monotonic() < end:
        load.wave(old)
        load.wave(new)
        if victims:
            victims.pop().kill()
        throughout(1.5, lambda: all(worker.is_running() for worker in workers.values()))
    gate.open()

    load.wave(old)
    for process in (schedulers[old], workers[old], keepers[0]):
        process.stop()
    load.wave(new)
    schedulers[new].stop()
    new.drain(*FLAGS, timeout=LONG)
    for process in (workers[new], keepers[1]):
        process.stop()

    runs = [(each.event, *each.detail.split()) for each in ledger
            if each.event not in ("tick", "timed")]
    found = Counter((name, number) for name, number, _ in runs)
    assert not load.expected - found, "these were lost"
    assert not found - load.expected, "these were doubled"
    for kind in ("plain", "flaky", "step", "long", "struck"):
        assert {build for name, _, build in runs if name == kind} == {"old", "new"}
    assert new.failed_ids() == load.failures
    assert {row["state"] for row in new.ctl("batches", "--json").rows} == {"done"}
    assert new.ctl("jobs", "--json").rows == []

    pushes = [row for each in schedulers.values() for row in each.logged("pushed")]
    assert sorted(ledger.ids("timed")) == sorted(row["message"].split()[-1] for row in pushes)
    assert_each_instant_once([seconds(row["instant"]) for row in pushes], schedulers.values(),
                             "push")
    assert_each_instant_once(new.schedule.instants("tick"), schedulers.values(), "tick")


@pytest.mark.slow
def test_a_default_lease_is_left_to_a_live_worker_and_taken_from_a_dead_one(both, ledger, gate):
    first, second = both
    first.job("long", f'note start "$BUILD"; [ "$JOB_ATTEMPT" = 2 ] || {gate}')
    job_id = first.send("long", "--tries=2")
    holder = first.worker()
    ledger.wait_for("start")
    other = second.worker()

    throughout(LONG_JOB_SECONDS, lambda: ledger.attempts("start") == [1])
    holder.kill()

    eventually(lambda: other.succeeded() == [job_id], TAKEOVER)
    assert ledger.details("start") == [first.name, second.name]


@pytest.mark.slow
def test_a_tasks_lock_is_left_to_a_live_scheduler_and_taken_from_a_dead_one(both, ledger, gate):
    first, second = both
    first.schedule.write(t={"every": "1s", "run": f'./note start "$BUILD"; {gate}'})
    holder = first.schedule.work()
    ledger.wait_for("start")
    second.schedule.work()

    throughout(LONG_JOB_SECONDS, lambda: ledger.details("start") == [first.name])
    holder.kill()

    eventually(lambda: ledger.details("start") == [first.name, second.name], TAKEOVER)
    gate.open()


def test_a_concurrency_limit_counts_the_jobs_of_both(both, ledger, gate):
    first, second = both
    first.held_job("slow", gate)
    first.ctl("limit", "--concurrency=3")
    first.dispatch("slow", "--lines", feed=numbered_lines(5))
    first.worker("--concurrency=2")
    ledger.wait_for("start", 2)

    second.worker("--concurrency=5")

    ledger.wait_for("start", 3)
    throughout(0.5, lambda: len(ledger.ids("start")) == 3)
    gate.open()
    ledger.wait_for("done", 5)


def test_one_version_sees_and_steers_the_others_workers(both, ledger, gate):
    first, second = both
    first.held_job("slow", gate)
    job_id = first.send("slow")
    worker = first.worker("--lease=600")

    eventually(lambda: [job["id"] for row in second.workers() for job in row["jobs"]] == [job_id])
    [answers] = second.ctl("down", "--json").rows
    assert (answers["workers"], answers["unanswered"]) == (1, 0)
    second.ctl("cancel", job_id, "--force")
    worker.wait_for("lost")
    second.ctl("up")

    gate.open()
    second.dispatch("slow", "--wait")
