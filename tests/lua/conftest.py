"""Calls the assembled scripts directly, by the names in their headers, on a private Redis."""

import re

import pytest

from support.paths import BIN
from support.server import RedisServer


class Scripts:
    """Each key is named as the script's header names it. An argument left out is '' or 0."""

    def __init__(self, client):
        self.client = client

    def call(self, script, *more, more_keys=(), repeated=(), **arguments):
        source = self._source(script)
        like = re.search(r"^-- LIKE: (\w+)", source, re.MULTILINE)
        header = source + self._source(like[1]) if like else source

        def names(section):
            found = re.search(rf"^-- {section}: ((?:.*,\n)*.*)", header, re.MULTILINE)
            return re.findall(r"(\w+)(:int)?", found[1]) if found else []

        def values(section, given):
            assert set(given) <= {name for name, _ in names(section)}
            return [given.get(name, 0 if is_int else "") for name, is_int in names(section)]

        keys = [name for name, _ in names("QUEUE") + names("KEYS")] + list(more_keys)
        rows = [value for row in repeated for value in values("REPEATED", row)]
        return self.client.eval(source, len(keys), *keys, *values("ARGV", arguments), *rows, *more)

    def reserve(self, count, script="reserve", call_number=1, **queue):
        """The reply's two lists of jobs: those of the shortcut, and those of the report."""
        reply = self.call(
            script, owner="host:1/ab+9000", call_number=call_number, wanted=count, lease_ms=9000,
            repeated=[{"quota": count, **queue}],
        )
        return reply[0], reply[2][4] if len(reply) > 1 else []

    def settle(self, *jobs):
        histories = [f"history:{number}" for number in range(len(jobs))]
        return self.call("settle", more_keys=histories, repeated=jobs)

    def ready(self):
        return self.client.lrange("ready", 0, -1)

    @staticmethod
    def _source(script):
        return (BIN.parent / "lua" / f"{script}.lua").read_text()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    server = RedisServer(tmp_path_factory.mktemp("redis"))
    yield server
    server.close()


@pytest.fixture
def scripts(server):
    server.client.flushall()
    return Scripts(server.client)
