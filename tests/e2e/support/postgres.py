"""A private PostgreSQL server."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from .ports import Port
from .waiting import LONG, TIMEOUT, eventually

USER = "shop"


def program(name: str) -> str:
    """Debian keeps the server's programs off the PATH."""
    return str(max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=name))


class Database:
    """`variables` aim a Laravel application at it."""

    def __init__(self, port: int, name: str) -> None:
        self.name = name
        self._url = f"postgresql://{USER}@127.0.0.1:{port}/{name}"
        self.variables = {
            "DB_CONNECTION": "pgsql", "DB_HOST": "127.0.0.1", "DB_PORT": port,
            "DB_DATABASE": name, "DB_USERNAME": USER,
        }

    def sql(self, statements: str) -> str:
        __tracebackhide__ = True
        psql = subprocess.run(
            [program("psql"), "--no-psqlrc", "--quiet", "--tuples-only", "--no-align",
             "--set=ON_ERROR_STOP=1", self._url],
            input=statements, capture_output=True, text=True, timeout=TIMEOUT, env={},
        )
        assert psql.returncode == 0, psql.stderr
        return psql.stdout

    def rows(self, query: str) -> list[dict]:
        return json.loads(self.sql(f"SELECT coalesce(json_agg(found), '[]') FROM ({query}) found"))

    def drop_clients(self) -> None:
        self.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                 " WHERE datname = current_database() AND pid <> pg_backend_pid()")


class Postgres:
    """Listens on a loopback port, which stays its own while it is stopped.

    It refuses to run as root, so root starts it as nobody, who cannot reach pytest's folders.
    """

    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="queue-work-postgres-"))
        self._options: dict = {"cwd": self._folder, "env": {}, "stdin": subprocess.DEVNULL}
        if os.geteuid() == 0:
            shutil.chown(self._folder, "nobody")
            self._options |= {"user": "nobody", "extra_groups": []}
        self._reservation = Port()
        self.port = self._reservation.number
        self._databases = 0
        subprocess.run(
            [program("initdb"), "--no-sync", "--no-locale", "--encoding=UTF8", "--auth=trust",
             f"--username={USER}", "data"],
            check=True, stdout=subprocess.DEVNULL, timeout=LONG, **self._options,
        )
        self.start()

    def start(self) -> None:
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port),
                 "--unix_socket_directories=", "--fsync=off", "--shared_buffers=16MB"],
                stderr=log, **self._options,
            )
        eventually(self._answers)

    def stop(self) -> None:
        """Ends its connections, and keeps its data."""
        self._process.send_signal(signal.SIGINT)
        self._process.wait(TIMEOUT)

    def new_database(self) -> Database:
        self._databases += 1
        database = Database(self.port, f"shop{self._databases}")
        Database(self.port, "postgres").sql(f"CREATE DATABASE {database.name}")
        return database

    def close(self) -> None:
        self.stop()
        self._reservation.close()
        shutil.rmtree(self._folder)

    def _answers(self) -> bool:
        assert self._process.poll() is None, (self._folder / "log").read_text()
        probe = [program("pg_isready"), "--quiet", "--host=127.0.0.1", f"--port={self.port}"]
        return subprocess.run(probe, env={}).returncode == 0
