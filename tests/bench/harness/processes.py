"""Starting, watching and stopping the programs under test."""
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

Command = Sequence[str | Path]
Environment = Mapping[str, str]

TIMEOUT_SECONDS = 60
POLL_SECONDS = 0.02


class BenchError(Exception):
    """A measurement could not be made, or cannot be trusted."""


def full_environment(extra: Environment) -> dict[str, str]:
    """The caller's own Redis settings must never reach a program under test."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("REDIS_")}
    return inherited | dict(extra)


def run(command: Command, env: Environment = {}, stdin: Path = Path(os.devnull),
        cwd: Path | None = None) -> str:
    """Runs a command to its end and returns what it printed."""
    with stdin.open("rb") as source:
        ended = subprocess.run(command, env=full_environment(env), cwd=cwd, stdin=source,
                               capture_output=True, text=True, errors="replace")
    if ended.returncode != 0:
        said = (ended.stdout + ended.stderr)[-2000:]
        raise BenchError(f"{command[0]} ended with status {ended.returncode}:\n{said}")
    return ended.stdout


def wait_until(condition: Callable[[], object], what: str, poll: float = POLL_SECONDS) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise BenchError(f"waited {TIMEOUT_SECONDS} s in vain for {what}")
        time.sleep(poll)


class Fleet:
    """Copies of one long-running program, which print to one file."""

    def __init__(self, output: Path) -> None:
        self.output = output
        self.processes: list[subprocess.Popen[bytes]] = []

    def wait_until(self, condition: Callable[[], object], what: str,
                   poll: float = POLL_SECONDS) -> None:
        """Gives up at once if a copy ends meanwhile."""
        def alive_and_met() -> object:
            for process in self.processes:
                if process.poll() is not None:
                    said = self.output.read_text(errors="replace")[-2000:]
                    raise BenchError(f"status {process.returncode} came before {what}:\n{said}")
            return condition()

        wait_until(alive_and_met, what, poll)

    def wait_until_at_rest(self) -> None:
        """Booting is over when the copies together use under a fifth of a core."""
        def used() -> float:
            return sum(cpu_seconds(process.pid) for process in self.processes)

        def at_rest() -> bool:
            before = used()
            time.sleep(0.1)
            return used() - before < 0.02

        self.wait_until(at_rest, "the workers to fall idle", poll=0)

    def stop(self) -> None:
        for process in self.processes:
            process.terminate()
        for process in self.processes:
            try:
                process.wait(timeout=10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


@contextmanager
def running(command: Command, folder: Path, env: Environment = {},
            copies: int = 1) -> Iterator[Fleet]:
    with tempfile.NamedTemporaryFile("ab", dir=folder) as output:
        fleet = Fleet(Path(output.name))
        try:
            for _ in range(copies):
                fleet.processes.append(subprocess.Popen(
                    command, env=full_environment(env), cwd=folder, stdin=subprocess.DEVNULL,
                    stdout=output, stderr=output))
            yield fleet
        finally:
            fleet.stop()


def process_tree(pid: int) -> list[int]:
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [pid] + [each for child in children for each in process_tree(int(child))]


def cpu_seconds(pid: int) -> float:
    """Of all the process's threads, without its children."""
    return time.clock_gettime(~pid << 3 | 2)  # what clock_getcpuclockid(3) returns on Linux


def memory_mib(pid: int, file: str, field: str) -> float:
    """A figure from /proc/PID/status or /proc/PID/smaps_rollup."""
    words = Path(f"/proc/{pid}/{file}").read_text().split()
    return int(words[words.index(f"{field}:") + 1]) / 1024
