"""Laravel 12's own skeleton, as it is deployed, with the job of programs/project."""
import json
import shutil
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import payloads
from .bench import PROGRAMS, ROOT, Bench
from .processes import Command, Fleet, memory_mib, process_tree, run, running

JOB_CLASS = "App\\Jobs\\Measured"
# The tests' install has these besides the skeleton.
EXTRA_PACKAGES = ["laravel/horizon", "laravel/sentinel", "sentry/sentry-laravel",
                  "spatie/laravel-multitenancy"]
EXTRA_SETTINGS = ["horizon", "sentry", "multitenancy"]
# OPcache passes over files that are younger.
FILE_AGE_SECONDS = 2


def installed(name: str) -> Path:
    """The folder that has this among its Composer installs."""
    return Path(run([ROOT / "tests/laravel/install", name]).strip())


def install(bench: Bench) -> None:
    folder = bench.tool("project")
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(installed("project") / "project", folder)
    shutil.copytree(PROGRAMS / "project", folder, dirs_exist_ok=True)

    manifest = json.loads((folder / "composer.json").read_text())
    manifest["extra"]["laravel"]["dont-discover"] = EXTRA_PACKAGES
    (folder / "composer.json").write_text(json.dumps(manifest))
    (folder / "bootstrap/providers.php").write_text(
        "<?php return [App\\Providers\\AppServiceProvider::class];")
    for file in [*folder.glob("bootstrap/cache/*.php"),
                 *(folder / f"config/{name}.php" for name in EXTRA_SETTINGS)]:
        file.unlink()
    (folder / ".env").write_text(
        f"APP_ENV=production\nAPP_KEY={'k' * 32}\nQUEUE_CONNECTION=redis\nMAIL_MAILER=array\n"
        f"REDIS_PORT={bench.server.port}\nREDIS_PREFIX=\n")
    with closing(sqlite3.connect(folder / "database/database.sqlite")) as database, database:
        database.executemany(
            "INSERT INTO users (name, email, password, created_at) VALUES (?, ?, '', datetime())",
            [(f"User {number}", f"user{number}@example.com") for number in range(100)])
    run(["php", "artisan", "optimize"], cwd=folder)
    time.sleep(FILE_AGE_SECONDS)


@dataclass(frozen=True)
class Shift:
    """Workers on the project, and the record that their jobs keep."""
    bench: Bench
    fleet: Fleet
    record: Path

    def starts(self) -> list[tuple[int, float]]:
        """The process and the moment of each."""
        lines = self.record.read_text().split("\n")[:-1]
        return [(int(pid), float(moment)) for pid, moment in map(str.split, lines)]

    def jobs_by_process(self) -> Counter[int]:
        return Counter(pid for pid, _ in self.starts())

    def drain(self, kind: str, jobs: int) -> None:
        push(self.bench, kind, jobs)
        keys = ("queues:default", "queues:default:reserved")
        self.fleet.wait_until(lambda: not self.bench.server.client.exists(*keys), "the jobs to end")

    def total_pss_mib(self) -> float:
        return sum(memory_mib(pid, "smaps_rollup", "Pss")
                   for process in self.fleet.processes for pid in process_tree(process.pid))


def push(bench: Bench, kind: str, jobs: int) -> None:
    command = f'O:{len(JOB_CLASS)}:"{JOB_CLASS}":1:{{s:4:"kind";s:{len(kind)}:"{kind}";}}'
    first = payloads.settings() | {
        "displayName": JOB_CLASS, "data": {"commandName": JOB_CLASS, "command": command},
        "id": payloads.ID_HEAD + payloads.FIRST, "attempts": 0}
    payloads.push_all(bench.server, "default", payloads.numbered(json.dumps(first), range(jobs)))


@contextmanager
def working(bench: Bench, command: Command, copies: int = 1) -> Iterator[Shift]:
    record, over = bench.scratch / "project-starts", bench.scratch / "project-starts.over"
    record.write_text("")
    over.unlink(missing_ok=True)
    with running(command, bench.tool("project"), {"BENCH_STARTS": str(record)}, copies) as fleet:
        try:
            yield Shift(bench, fleet, record)
        finally:
            over.touch()
    bench.server.client.flushall()
