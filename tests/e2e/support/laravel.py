"""A private copy of laravel_app/, set up for the test's Redis.

LARAVEL_VENDOR  a Composer install to run it on (default: Debian's packages)
LARAVEL_CLIENT  phpredis (the default) or predis
"""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from typing import Any, Optional

from .paths import E2E
from .postgres import Database
from .process import Process
from .product import Product
from .queues import Queue
from .runner import Runner
from .server import RedisServer

PREFIX = "shop_database_"
RECORD = r"App\Jobs\Record@handle"
INVOICE = r"App\Jobs\SendInvoice"
CLIENT = os.environ.get("LARAVEL_CLIENT", "phpredis")
VENDOR = os.environ.get("LARAVEL_VENDOR")


class LaravelApp:
    def __init__(self, runner: Runner, server: RedisServer, name: str = "laravel") -> None:
        self._runner = runner
        self._variables: dict[str, object] = {}
        self._postgres: Optional[Database] = None
        self.folder = runner.folder / name
        self.queue = Queue(server.client, prefix=PREFIX)
        self._copy()
        self.configure(
            REDIS_HOST="127.0.0.1", REDIS_PORT=server.port, REDIS_PREFIX=PREFIX, REDIS_CLIENT=CLIENT
        )

    def _copy(self) -> None:
        shutil.copytree(E2E / "laravel_app", self.folder)
        for each in ("bootstrap/cache", "storage/framework/cache", "storage/logs", "vendor"):
            (self.folder / each).mkdir(parents=True)
        (self.folder / "vendor/autoload.php").write_text(
            f"<?php require '{VENDOR or 'Illuminate'}/autoload.php';\n"
            "require __DIR__ . '/../bootstrap/autoload.php';\n"
        )
        self._create_tables()

    def _create_tables(self) -> None:
        schema = (self.folder / "database" / "schema.sql").read_text()
        if self._postgres:
            schema = schema.replace("INTEGER PRIMARY KEY AUTOINCREMENT", "SERIAL PRIMARY KEY")
        self.sql(schema)

    def use_postgres(self, database: Database) -> None:
        """Keeps failed jobs, batches and all other tables there, in place of SQLite."""
        self._postgres = database
        self.configure(**database.variables)
        self._create_tables()

    def configure(self, **variables: object) -> None:
        """Sets variables in .env."""
        self._variables |= variables
        lines = (f"{name}='{value}'\n" for name, value in self._variables.items())
        (self.folder / ".env").write_text("".join(lines))

    def as_home(self) -> Product:
        """Our programs, started in this folder with no Redis settings but the application's."""
        for name in ("REDIS_URL", "REDIS_PREFIX"):
            self._runner.environment.pop(name, None)
        self._runner.folder = self.folder
        return Product(self._runner)

    def artisan(self, *arguments: str, **options: Any) -> Process:
        __tracebackhide__ = True
        return self._runner.run("php", "artisan", *arguments, cwd=self.folder, **options)

    def push(self, job: str, data: dict, *options: str) -> None:
        """Pushes from PHP: a string job for `Class@method`, else an object of that class."""
        self.artisan("jobs:push", job, json.dumps(data), *options)

    def act(self, *script: str, count: int = 1, queue: str = "default", **properties: Any) -> None:
        """Pushes app/Jobs/Act.php, with the steps for each attempt."""
        data = {"script": script or ["pass"], **properties}
        self.push(r"App\Jobs\Act", data, f"--count={count}", f"--queue={queue}")

    def stateful(self, *script: str, **properties: Any) -> None:
        """Pushes app/Jobs/StatefulAct.php, likewise."""
        self.push(r"App\Jobs\StatefulAct", {"script": script or ["pass"], **properties})

    def evaluate(self, code: str) -> Any:
        """Runs statements in the booted application, and gives what they return."""
        __tracebackhide__ = True
        program = f"""
            use App\\Jobs\\{{Act, SecretAct, UniqueAct}};
            use App\\Story;
            use Illuminate\\Support\\Facades\\{{Bus, Cache, Queue}};
            require 'vendor/autoload.php';
            (require 'bootstrap/app.php')->make(Illuminate\\Contracts\\Console\\Kernel::class)
                ->bootstrap();
            echo json_encode((function () {{ {code}; }})());
        """
        # Laravel reads the text of a closure from its file.
        (self.folder / "evaluated.php").write_text(f"<?php {program}")
        return json.loads(self._runner.run("php", "evaluated.php", cwd=self.folder).stdout)

    def schedule(self, *statements: str) -> None:
        """Writes the schedule. `$note('EVENT')` is a closure that adds to the ledger."""
        note = r"$note = fn ($event) => fn () => App\Ledger::note($event, '', 0, null)"
        draft = self.folder / "schedule.draft"
        draft.write_text("<?php\n" + "".join(f"{line};\n" for line in (note, *statements)))
        draft.replace(self.folder / "schedule.php")

    def worker(self, *arguments: str, **options: Any) -> Process:
        """Starts a stock `queue:work` in the background."""
        command = ("php", "artisan", "queue:work", "--sleep=0.1", *arguments)
        return self._runner.start(*command, cwd=self.folder, **options)

    def drain(self, *arguments: str) -> Process:
        """Runs a stock `queue:work` until nothing is ready."""
        __tracebackhide__ = True
        return self.worker("--stop-when-empty", *arguments).finish()

    def failed_jobs(self) -> list[dict]:
        return self.rows("SELECT * FROM failed_jobs ORDER BY id")

    def rows(self, query: str) -> list[dict]:
        if self._postgres:
            return self._postgres.rows(query)
        with closing(self._database()) as database:
            return [dict(row) for row in database.execute(query)]

    def sql(self, statements: str) -> None:
        if self._postgres:
            self._postgres.sql(statements)
            return
        with closing(self._database()) as database:
            database.executescript(f"PRAGMA synchronous = OFF; {statements}")

    def _database(self) -> sqlite3.Connection:
        database = sqlite3.connect(self.folder / "database" / "database.sqlite")
        database.row_factory = sqlite3.Row
        return database
