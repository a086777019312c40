"""The two sides of a comparison: each has its own application, Redis and ledger."""

import json
import re
import time
from collections import defaultdict
from typing import Callable, Iterator

from support.laravel import PREFIX, LaravelApp
from support.ledger import Ledger
from support.process import Process
from support.queues import Queue
from support.runner import Runner
from support.server import RedisServer
from support.waiting import LONG, eventually

from .cases import Case
from .jobs import LATER

WHOLE_RUN = "the whole run"  # Stands for a case where an effect cannot be traced to one.
CASE = re.compile(r"case\d+")
NOT_THE_APPLICATIONS = re.compile("queue-work:|queues:|horizon")

Effects = dict[str, list[str]]  # The lines of each subject, such as "case7.1 story", in order.


class Side:
    def __init__(self, runner: Runner, server: RedisServer, name: str, cases: list[Case]) -> None:
        self.app = LaravelApp(runner, server, name)
        self.app.configure(CACHE_STORE="redis")
        self.ledger = Ledger(runner.folder / f"{name}.ledger")
        self.environment = {"LEDGER": self.ledger.path, "REDIS_URL": None, "REDIS_PORT": None}
        self.aliases: dict[str, str] = {}  # The labels of the ids and hashes that keys hold.
        self._cases = {case.label: case for case in cases}
        self._client = server.client
        self._queues = [Queue(server.client, name, PREFIX)
                        for name in ("urgent", "default", "reports")]
        plans = {case.label: case.plan for case in cases}
        (self.app.folder / "cases.json").write_text(json.dumps(plans))

    def is_quiet(self) -> bool:
        """Whether no job is left but those that wait for long."""
        counts = self._client.pipeline()
        for queue in self._queues:
            counts.llen(queue.ready_key).zcard(queue.reserved_key)
            counts.zcount(queue.delayed_key, "-inf", time.time() + LATER / 2)
        counts.keys("*queue-work:*:handover")
        return not any(counts.execute())

    def effects(self) -> dict[str, Effects]:
        """By case."""
        found: dict[str, Effects] = defaultdict(lambda: defaultdict(list))
        for source in (self._story, self._rows, self._jobs_left, self._keys_left, self._files):
            for label, subject, line in source():
                case = CASE.match(label)
                effects = found[case[0] if case else WHOLE_RUN]
                effects[f"{label} {subject}"].append(self._plain(line))
        return found

    def _plain(self, line: str) -> str:
        """Without what tells the two applications apart."""
        line = line.replace(r"\/", "/").replace(str(self.app.folder), "APP")
        line = re.sub(r"Key \(uuid\)=.*", "…", line)  # A refused row, quoted whole.
        return re.sub(r"Database: shop\d+|\b\d{10,}\b", "…", line)

    def _is_in_background(self, label: str) -> bool:
        return "background" in self._cases[label.partition(".")[0]].features

    def _story(self) -> Iterator[tuple[str, str, str]]:
        for entry in self.ledger:
            if "ClosureStream::$context is deprecated" in entry.detail:
                continue  # Laravel 8 on PHP 8.2 logs it whenever a new PHP first reads a closure.
            if entry.event == "uuid":
                self.aliases[json.loads(entry.detail)] = entry.id
            elif entry.event == "ScheduledTaskFinished" and self._is_in_background(entry.id):
                yield entry.id, "start", entry.event  # It races with the program itself.
            elif entry.id != "process" and entry.event != "ArtisanStarting":
                # Each side starts PHP as often as it needs to.
                yield entry.id, "story", f"{entry.event} #{entry.attempt} {entry.detail}"
            if entry.event == "ScheduledTaskStarting":
                yield WHOLE_RUN, "order", entry.id + " &" * self._is_in_background(entry.id)

    def _rows(self) -> Iterator[tuple[str, str, str]]:
        for row in self.app.failed_jobs():
            payload = json.loads(row["payload"])
            cause = re.split(r" in (/|laravel-serializable|Command line code)", row["exception"])[0]
            place = f"{row['connection']}:{row['queue']}"
            yield payload["label"], "failed", f"{place} #{payload['attempts']} {json.dumps(cause)}"
        for row in self.app.rows("SELECT * FROM job_batches"):
            counts = {name: row[name] for name in ("total_jobs", "pending_jobs", "failed_jobs")}
            times = [name for name in ("cancelled_at", "finished_at") if row[name]]
            yield row["name"], "batch", f"{counts} {times}"
        for row in self.app.rows("SELECT * FROM notes ORDER BY attempt"):
            yield row["label"], "committed", f"#{row['attempt']}"

    def _jobs_left(self) -> Iterator[tuple[str, str, str]]:
        for queue in self._queues:
            ready = [(job, time.time()) for job in self._client.lrange(queue.ready_key, 0, -1)]
            for job, due in ready + self._client.zrange(queue.delayed_key, 0, -1, withscores=True):
                payload = json.loads(job)
                wait = f"in {round((due - time.time()) / LATER * 2) / 2:g} h"
                yield payload["label"], "left", f"{queue.ready_key} #{payload['attempts']} {wait}"

    def _keys_left(self) -> Iterator[tuple[str, str, str]]:
        """Locks and counters, but for those that are about to expire."""
        keys = []
        for key in map(bytes.decode, self._client.keys()):
            seconds = self._client.ttl(key)
            if NOT_THE_APPLICATIONS.search(key) or not (seconds == -1 or seconds > LATER / 2):
                continue
            value = self._client.get(key) if self._client.type(key) == b"string" else b""
            for alias, label in self.aliases.items():
                key = key.replace(alias, f"<{label}>")
            keys.append(f"{key} = {int(value)}" if re.fullmatch(rb"\d{1,3}", value) else key)
        for key in sorted(keys):
            case = CASE.search(key)
            yield case[0] if case else WHOLE_RUN, "keys", key

    def _files(self) -> Iterator[tuple[str, str, str]]:
        for path in (self.app.folder / "storage").glob("*.output"):
            yield path.stem, "output", repr(path.read_text())


class Supervisor:
    """Keeps a worker running until its side is quiet, and still is once the worker has stopped."""

    def __init__(self, side: Side, start: Callable[[], Process]) -> None:
        self._side = side
        self._start = start
        self._is_stopping = False
        self.workers = [start()]

    def has_finished(self) -> bool:
        worker = self.workers[-1]
        if worker.is_running():
            if not self._is_stopping and self._side.is_quiet():
                self._is_stopping = True
                worker.popen.terminate()
            return False
        if self._side.is_quiet():
            return True
        self._is_stopping = False
        self.workers.append(self._start())
        return False


def finish_all(*supervisors: Supervisor) -> None:
    eventually(lambda: all([each.has_finished() for each in supervisors]), LONG * 2)
