"""Fixtures for the end-to-end tests. Each test has its own folder, Redis and processes.

QUEUE_WORK_BIN        the folder with the built programs (default: build/bin)
QUEUE_WORK_SANITIZED  1 if they were built with sanitizers, which inflate their memory
REDIS_SERVER          the server to test against (default: redis-server)
REDIS_SERVER_FLAGS    more flags for it
REDIS_SETUP           acl, cluster or proxy: what the `server` fixture is, or stands behind
"""

import os
import signal
from contextlib import ExitStack, closing

import pytest

pytest.register_assert_rewrite("support")

from support.browser import Browser  # noqa: E402
from support.certificates import Authority  # noqa: E402
from support.cluster import Cluster  # noqa: E402
from support.gate import Gate  # noqa: E402
from support.laravel import LaravelApp  # noqa: E402
from support.ledger import Ledger  # noqa: E402
from support.postgres import Postgres  # noqa: E402
from support.product import Product  # noqa: E402
from support.project import Project  # noqa: E402
from support.proxy import Proxy  # noqa: E402
from support.puppets import Puppets  # noqa: E402
from support.queues import Queue  # noqa: E402
from support.relay import Relay  # noqa: E402
from support.remains import remains_after_clearing  # noqa: E402
from support.runner import Runner  # noqa: E402
from support.schedule import Schedule, mark_as_known  # noqa: E402
from support.sentinel import Sentinels  # noqa: E402
from support.server import RedisServer  # noqa: E402
from support.setups import SETUPS  # noqa: E402
from support.terminal import Terminal  # noqa: E402


def pytest_configure():
    """A shell's background job ignores Ctrl-C, and would pass that on to the tests' programs."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    """Spreads the slow tests over the first half, as xdist deals out runs of neighbours."""
    if os.environ.get("REDIS_SETUP") in ("cluster", "proxy"):
        # A cluster leads its clients past a relay, and a relay leads them past the proxy.
        items[:] = [item for item in items if "relay" not in item.fixturenames]
    slow = [item for item in items if item.get_closest_marker("slow")]
    items[:] = [item for item in items if item not in slow]
    for position, item in enumerate(slow):
        items.insert(position * len(items) // (2 * len(slow)), item)


@pytest.fixture
def cleanup():
    """Closes what it is given, after the test's programs have stopped."""
    with ExitStack() as stack:
        yield lambda resource: stack.enter_context(closing(resource))


@pytest.fixture
def new_server(tmp_path_factory, cleanup):
    """Starts another Redis; takes RedisServer's options."""
    return lambda **options: cleanup(RedisServer(tmp_path_factory.mktemp("redis"), **options))


@pytest.fixture
def new_cluster(tmp_path_factory, cleanup):
    return lambda **options: cleanup(Cluster(tmp_path_factory.mktemp("cluster"), **options))


@pytest.fixture
def new_sentinels(tmp_path_factory, cleanup):
    return lambda **options: cleanup(Sentinels(tmp_path_factory.mktemp("sentinel"), **options))


@pytest.fixture
def new_proxy(tmp_path_factory, cleanup):
    return lambda shards, **options: cleanup(
        Proxy(tmp_path_factory.mktemp("proxy"), shards, **options)
    )


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def server(tmp_path_factory, request):
    """Whatever a test has done, `clear` and `forget --all` must leave only bookkeeping."""
    with SETUPS[os.environ.get("REDIS_SETUP", "")](tmp_path_factory.mktemp("redis")) as server:
        yield server
        if server.is_up() and not request.node.get_closest_marker("plants_junk"):
            assert remains_after_clearing(server) == []


@pytest.fixture
def relay(server, cleanup):
    return cleanup(Relay(server.port))


@pytest.fixture
def queue(server):
    return Queue(server.client)


@pytest.fixture
def ledger(tmp_path):
    return Ledger(tmp_path / "ledger")


@pytest.fixture
def gate(tmp_path, cleanup):
    return cleanup(Gate(tmp_path / "gate"))


@pytest.fixture
def terminal(cleanup):
    return cleanup(Terminal())


@pytest.fixture
def runner(tmp_path, tmp_path_factory, server, ledger, cleanup):
    """Every program starts out aimed at the test's own server, never at the default one.

    It names `cleanup` so as to end first: a worker must not outlast its hold on a port.
    """
    environment = {
        "REDIS_URL": server.url,
        "REDIS_HOST": "127.0.0.1",
        "REDIS_PORT": str(server.port),
        "LEDGER": str(ledger.path),
    }
    with closing(Runner(tmp_path, tmp_path_factory.mktemp("output"), environment)) as runner:
        yield runner


@pytest.fixture
def app(runner):
    return Product(runner)


@pytest.fixture
def schedule(app, ledger, server):
    mark_as_known(server)
    return Schedule(app, ledger)


@pytest.fixture
def puppets(runner):
    with closing(Puppets()) as puppets:
        yield puppets


@pytest.fixture
def laravel(runner, server):
    return LaravelApp(runner, server)


@pytest.fixture
def project(runner, server):
    return Project(runner, server)


@pytest.fixture(scope="session")
def chromium():
    with closing(Browser()) as browser:
        yield browser


@pytest.fixture
def browser(chromium):
    """The process's one Chromium, as it is costly to start. The page must raise no error."""
    chromium.emulate()
    yield chromium
    chromium.evaluate("location.protocol === 'http:' && localStorage.clear()")
    chromium.open("about:blank")
    assert chromium.faults() == []


@pytest.fixture(scope="session")
def postgres():
    """Shared, so each test takes a `new_database()`. One that stops it must start it again."""
    with closing(Postgres()) as postgres:
        yield postgres
