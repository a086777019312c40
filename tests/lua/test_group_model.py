"""Random histories of a queue with groups, checked against a model of turns, order and limits."""

import json
import random
from collections import Counter, defaultdict

import pytest

NAMES = ["", "a", "b", "c", "d", "e"]
HOUR_MS = 3_600_000
UNCHANGED = dict.fromkeys(
    ["rate", "concurrency", "group_rate", "group_concurrency", "is_ordered"], -1)


def payload_of(number, name):
    job = {"uuid": str(number), "job": "n", "data": {"who": name} if name else {}, "attempts": 0}
    return json.dumps(job, separators=(",", ":")).encode()


def number_of(payload):
    return int(json.loads(payload)["uuid"])


class Model:
    """Each public method does one thing to Redis, and notes what that should mean."""

    def __init__(self, scripts, seed):
        self.scripts, self.client, self.random = scripts, scripts.client, random.Random(seed)
        self.is_ordered = seed % 3 == 0
        self.concurrency, self.own_concurrency, self.rate = 0, {}, {"e": 25}
        self.names, self.position = {}, {}  # by job number
        self.arriving = []  # the jobs that get their position in the next reserve call
        self.waiting, self.delayed, self.running = set(), {}, {}
        self.paused, self.starts, self.passed_by = set(), Counter(), defaultdict(set)
        self.clock = self.calls = 0
        self._limit(by="data.who", is_ordered=int(self.is_ordered))
        self._limit("e", group_rate=25, group_period_ms=HOUR_MS)

    def push(self):
        for name in self.random.choices(NAMES, [1, 8, 3, 1, 1, 1], k=self.random.randint(1, 6)):
            number = len(self.names)
            self.names[number] = name
            self.client.rpush("ready", payload_of(number, name))
            self.arriving.append(number)

    def reserve(self, wanted=None):
        wanted = self.random.randint(0, 7) if wanted is None else wanted
        self.calls += 1
        _, jobs = self.scripts.reserve(wanted, "reserve_groups", self.calls, should_promote=1,
                                       reclaim_before_ms=2000, reclaim_max_lease_ms=9000)
        self._arrive()
        for job in jobs:
            self._check_start(number_of(job))
            self.running[number_of(job)] = job
        assert len(jobs) == wanted or not self._open_groups(), "a slot is left idle"

    def succeed(self):
        if job := self._end_one():
            assert self.scripts.call("acknowledge", job) == 1

    def fail(self):
        if job := self._end_one():
            self.scripts.settle({"action": "fail", "reserved": job})

    def retry_later(self):
        if job := self._end_one():
            self._settle(job, "retry", delay_ms=HOUR_MS)
            self.delayed[number_of(job)] = payload_of(number_of(job), self.names[number_of(job)])

    def retry_now(self):
        if job := self._end_one():
            self._settle(job, "retry")
            self._come_back(number_of(job))

    def hold(self):
        if job := self._end_one():
            self._settle(job, "retry", delay_ms=HOUR_MS, holds=1)
            self.waiting.add(number_of(job))
            self.paused.add(self.names[number_of(job)])
            self.reserve(0)

    def hand_back(self):
        if job := self._end_one():
            self._settle(job, "return")
            self.waiting.add(number_of(job))

    def lose_worker(self):
        if job := self._end_one():
            self.client.zadd("reserved", {job: 1})
            self.waiting.add(number_of(job))
            self.reserve()

    def let_stock_reclaim(self):
        if job := self._end_one():
            self.client.zrem("reserved", job)
            self.client.rpush("ready", job)
            self.waiting.add(number_of(job))

    def fall_due(self):
        if self.delayed:
            number = self.random.choice(sorted(self.delayed))
            self.client.zadd("delayed", {self.delayed.pop(number): 1})
            self._come_back(number)
            self.reserve()

    def remove_unnoticed(self):
        if job := self._end_one():
            self.client.zrem("reserved", job)
        parked = self.client.zrangebyscore("delayed", 2 ** 52, "+inf")
        if parked:
            job = self.random.choice(parked)
            self.client.zrem("delayed", job)
            self.waiting.remove(number_of(job))

    def clear_as_laravel(self):
        self.client.delete("ready", "delayed", "reserved", "notify")
        self.waiting, self.arriving, self.delayed, self.running = set(), [], {}, {}
        self._update()

    def pause_or_resume(self):
        name = self.random.choice(sorted(self.paused) * 4 + NAMES)
        self.paused ^= {name}
        self.scripts.call("group_pause", name=name, pause_ms=-(name in self.paused))

    def change_limit(self):
        name, count = self.random.choice([None, "a", "b"]), self.random.randint(0, 3)
        if name:
            self.own_concurrency[name] = count
            self._limit(name, group_concurrency=count)
        else:
            self.concurrency = count
            self._limit(group_concurrency=count)

    def compare_counts(self):
        self._update()
        rows = self.scripts.call("group_list", count=100)[3]
        assert [row[1] for row in rows] == sorted((row[1] for row in rows), reverse=True)
        assert +Counter({row[0].decode(): row[1] for row in rows}) == self._count(self.waiting)
        assert +Counter({row[0].decode(): row[2] for row in rows}) == self._count(self.running)
        assert self.scripts.call("count")[:3] == [
            len(self.waiting), len(self.delayed), len(self.running)]

    def ungroup(self):
        self._update()
        self._limit(by="none")
        ready = [number_of(job) for job in self.scripts.ready()]
        assert ready == sorted(self.waiting, key=self.position.get)
        assert set(self.client.keys()) <= {
            b"ready", b"notify", b"delayed", b"reserved", b"last_serial"}

    def _limit(self, *name, **settings):
        if self.scripts.call("limit", *name, **UNCHANGED | settings):
            self._update()

    def _update(self):
        is_busy = self.scripts.call("group_update", begins_audit=1)[0]
        while is_busy:
            is_busy = self.scripts.call("group_update")[0]
        self._arrive()

    def _arrive(self):
        for number in self.arriving:
            if self.names[number] not in self._count(self.waiting):
                self.passed_by.pop(self.names[number], None)
            self.clock += 1
            self.position[number] = self.clock
            self.waiting.add(number)
        self.arriving = []

    def _come_back(self, number):
        if self.is_ordered:
            self.waiting.add(number)
        else:
            self.arriving.append(number)

    def _settle(self, job, action, **more):
        payload = payload_of(number_of(job), self.names[number_of(job)])
        assert self.scripts.settle(
            {"action": action, "reserved": job, "payload": payload, **more}) == [1]

    def _end_one(self):
        if not self.running:
            return None
        number = self.random.choice(sorted(self.running))
        self.passed_by.pop(self.names[number], None)
        return self.running.pop(number)

    def _count(self, numbers):
        return Counter(self.names[number] for number in numbers)

    def _open_groups(self):
        """Those that may start a job, with how many they have running."""
        running, retrying = self._count(self.running), self._count(self.delayed)

        def has_room(name):
            if self.is_ordered:
                return running[name] + retrying[name] == 0
            return running[name] < (self.own_concurrency.get(name) or self.concurrency or 10 ** 9)

        return {
            name: running[name] for name in self._count(self.waiting)
            if has_room(name) and name not in self.paused
            and self.starts[name] < self.rate.get(name, 10 ** 9)
        }

    def _check_start(self, number):
        name, open_groups = self.names[number], self._open_groups()
        assert open_groups.get(name) == min(open_groups.values()), "a limit or turn is ignored"
        own = [other for other in self.waiting if self.names[other] == name]
        assert number == min(own, key=self.position.get), "out of order"

        for other in NAMES:
            if other == name or other not in open_groups:
                self.passed_by.pop(other, None)
            elif open_groups[other] == open_groups[name]:
                assert name not in self.passed_by[other], f"{name} passed {other} twice"
                self.passed_by[other].add(name)
        self.waiting.remove(number)
        self.starts[name] += 1


WEIGHTS = {
    Model.push: 40, Model.reserve: 80, Model.succeed: 100, Model.fail: 10, Model.retry_later: 8,
    Model.retry_now: 8, Model.hold: 3, Model.hand_back: 8, Model.lose_worker: 8,
    Model.let_stock_reclaim: 5, Model.fall_due: 16, Model.remove_unnoticed: 6,
    Model.clear_as_laravel: 1, Model.pause_or_resume: 10, Model.change_limit: 6,
    Model.compare_counts: 6,
}


@pytest.mark.parametrize("seed", range(9))
def test_groups_follow_the_model(scripts, seed):
    model = Model(scripts, seed)

    for step in model.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=500):
        step(model)
    model.ungroup()

    assert sum(model.starts.values()) > 50
