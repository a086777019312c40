"""queue-schedule as a user runs it, and clocks that a test can set for it."""

import json
import os
import time
from datetime import datetime
from pathlib import Path
from typing import Any

from .ledger import Ledger
from .process import Process
from .product import Product
from .server import RedisServer
from .waiting import eventually


def seconds(text: str) -> int:
    return int(datetime.fromisoformat(text).timestamp())


def mark_as_known(server: RedisServer) -> None:
    """As if schedulers had used it before, which spares a test the wait for lost locks' holders."""
    key = "queue-work:schedule:{tasks}:server"
    server.client.hset(key, "run_id", server.client.info("server")["run_id"])
    server.client.expire(key, 86400)


class Scheduler(Process):
    """A queue-schedule that logs JSON."""

    def logged(self, status: str, task: str = "") -> list[dict]:
        return [
            row for row in self.rows if row.get("status") == status and task in ("", row["task"])
        ]

    def wait_for(self, status: str, task: str = "", count: int = 1) -> dict:
        """Returns the count-th row with that status, once it is there."""
        __tracebackhide__ = True
        eventually(lambda: not self.is_running() or len(self.logged(status, task)) >= count)
        rows = self.logged(status, task)
        assert len(rows) >= count, f"the scheduler exited: {self.stderr}"
        return rows[count - 1]

    def wait_to_say(self, text: str) -> None:
        __tracebackhide__ = True
        eventually(lambda: text in self.stdout or not self.is_running())
        assert text in self.stdout, self.stderr


class Clock:
    """A wall clock for the programs that are given its `env`. It keeps running once it is set."""

    def __init__(self, path: Path, sanitizer_options: str) -> None:
        [library] = Path("/usr/lib").glob("*/faketime/libfaketime.so.1")
        self._path = path
        self._offset = 0.0
        self.env = {
            "LD_PRELOAD": library,
            "ASAN_OPTIONS": f"{sanitizer_options}:verify_asan_link_order=0",
            "FAKETIME_TIMESTAMP_FILE": path,
            "FAKETIME_NO_CACHE": 1,
            "FAKETIME_DONT_FAKE_MONOTONIC": 1,
            "FAKETIME_DISABLE_SHM": 1,
        }
        self.move(0)

    def move(self, change: float) -> "Clock":
        self._offset += change
        draft = self._path.with_suffix(".draft")
        draft.write_text(f"{self._offset:+.3f}\n")
        os.replace(draft, self._path)
        return self

    def set(self, moment: float) -> "Clock":
        return self.move(moment - time.time() - self._offset)


class Schedule:
    """In a task's commands, `./note EVENT [DETAIL]` adds to the ledger, with the instant as id."""

    def __init__(self, app: Product, ledger: Ledger) -> None:
        self._app = app
        self._ledger = ledger
        self._clocks = 0
        self.path = app.folder / "queue.yaml"
        app.script("note", 'JOB_ID=$TASK_INSTANT; note "$1" "$2"')

    def write(self, **tasks: dict) -> None:
        """Underscores in a task's keys stand for dashes."""
        self.path.write_text(json.dumps({"schedule": {
            name: {key.replace("_", "-"): value for key, value in task.items()}
            for name, task in tasks.items()
        }}))

    def instants(self, event: str) -> list[int]:
        return [int(text) for text in self._ledger.ids(event)]

    def assert_ran_once_each_second(self, task: str) -> None:
        """For a task that notes its own name. A busy machine may leave some out, and say so."""
        instants = sorted(self.instants(task))
        missed = {seconds(row["instant"]) for row in self.history(task)
                  if row["status"] == "missed" or "lock is held" in (row["reason"] or "")}
        for earlier, later in zip(instants, instants[1:]):
            assert later == earlier + 1 or (later > earlier and later - 1 in missed)

    def clock(self) -> Clock:
        self._clocks += 1
        return Clock(self._app.folder / f"clock{self._clocks}",
                     self._app.runner.environment["ASAN_OPTIONS"])

    def start(self, verb: str, *arguments: Any, **options: Any) -> Scheduler:
        return self._app.start("queue-schedule", verb, "--json", *arguments, kind=Scheduler,
                               **options)

    def work(self, *arguments: Any, **options: Any) -> Scheduler:
        """Returns once it is connected."""
        scheduler = self.start("work", *arguments, **options)
        scheduler.wait_to_say("scheduling")
        return scheduler

    def test(self, task: str, status: int = 0) -> Scheduler:
        __tracebackhide__ = True
        return self.start("test", task).finish(status)

    def lock(self, *arguments: Any, **options: Any) -> Process:
        return self._app.start("queue-schedule", "lock", *arguments, **options)

    def __call__(self, *arguments: Any, **options: Any) -> Process:
        __tracebackhide__ = True
        return self._app.run("queue-schedule", *arguments, **options)

    def listed(self, *arguments: Any, **options: Any) -> dict[str, dict]:
        return {row["task"]: row for row in self("list", "--json", *arguments, **options).rows}

    def history(self, *task: str) -> list[dict]:
        """Oldest first."""
        return self("history", "--json", "--count=1000", *task).rows[::-1]
