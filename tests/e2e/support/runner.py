"""Starts a test's programs, and checks afterwards that they left nothing behind."""

import os
import re
import signal
import subprocess
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any, Optional

from . import procfs
from .process import Process
from .waiting import TIMEOUT, eventually

MARK = "QUEUE_WORK_TEST"  # Inherited by every descendant, which is how leftovers are found.
SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|: runtime error: ")
CRASHES = {-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS, -signal.SIGFPE, -signal.SIGILL}
STOP_SECONDS = 5
LEFTOVER_SECONDS = TIMEOUT


class Runner:
    """Programs run in `folder`, and inherit nothing from the user's environment but PATH."""

    def __init__(self, folder: Path, output: Path, environment: dict[str, str]) -> None:
        self.folder = folder
        self._output = output
        self._processes: list[Process] = []
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "TERM": "xterm",
            MARK: uuid.uuid4().hex,
            **environment,
        }
        for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS"):
            self.environment[name] = f"{os.environ.get(name, '')}:log_path={output}/sanitizer"

    def start(
        self, *command: Any, env: Optional[dict] = None, kind: type = Process, **options: Any
    ) -> Any:
        """Takes Popen's options. `env` adds variables, or with None removes them."""
        variables = self.environment | (env or {})
        options["env"] = {name: str(text) for name, text in variables.items() if text is not None}
        options.setdefault("cwd", self.folder)
        process = kind(list(command), self._output / str(len(self._processes)), **options)
        self._processes.append(process)
        return process

    def run(
        self, *command: Any, status: int = 0, feed: Optional[bytes] = None,
        timeout: float = TIMEOUT, **options: Any,
    ) -> Any:
        """Runs to the end and checks the exit status. `feed` reaches stdin through a pipe."""
        __tracebackhide__ = True
        if feed is not None:
            options["stdin"] = subprocess.PIPE
        return self.start(*command, **options).finish(status, feed, timeout)

    def live_pids(self) -> list[int]:
        """The processes started here and all their descendants, wherever they moved."""
        return procfs.with_variable(MARK, self.environment[MARK])

    def close(self) -> None:
        self._stop_all()
        faults = self._kill_leftovers() + self._crashes()
        for process in self._processes[-12:]:
            print(process.summary())  # pytest shows this only if the test failed.
        assert not faults, "\n".join(faults)

    def _stop_all(self) -> None:
        """Stops them by their own signals if it can, as leak checks run only on a real exit."""
        for process in reversed(self._processes):
            for number in (signal.SIGCONT, signal.SIGTERM, signal.SIGINT):
                process.signal(number)
            with suppress(subprocess.TimeoutExpired):
                process.popen.wait(STOP_SECONDS)
            process.kill()

    def _kill_leftovers(self) -> list[str]:
        with suppress(AssertionError):
            eventually(lambda: not self.live_pids(), LEFTOVER_SECONDS)
        faults = []
        for pid in self.live_pids():
            faults.append(f"process {pid} was left behind: {procfs.read(pid, 'cmdline')!r}")
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return faults

    def _crashes(self) -> list[str]:
        reports = (path.read_text(errors="replace") for path in self._output.glob("sanitizer.*"))
        return [report for report in reports if SANITIZER_REPORT.search(report)] + [
            process.summary() for process in self._processes
            if process.popen.returncode in CRASHES or SANITIZER_REPORT.search(process.stderr)
        ]
