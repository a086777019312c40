"""The end-to-end tests' fixtures, and `old` and `new` for the programs of a release and of today.

QUEUE_WORK_RELEASES  each release's folder of programs, with colons between; ./run sets it
"""

import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support", "builds")
pytest_plugins = ["e2e.conftest"]

from builds import Build  # noqa: E402
from support.paths import BIN  # noqa: E402
from support.queues import Queue  # noqa: E402

RELEASES = [Path(folder) for folder in os.environ["QUEUE_WORK_RELEASES"].split(":")]
PREFIX = "shop:"


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.parent.name[:7])
def old(request, runner, ledger):
    return Build("old", request.param, runner, ledger)


@pytest.fixture
def new(runner, ledger):
    return Build("new", BIN, runner, ledger)


@pytest.fixture(params=["server", "cluster"])
def queue_named(request, app, server, new_cluster):
    """Aims the programs at one server, then at a cluster. Gives a queue as it lies there."""
    if request.param == "server":
        app.use(server.url, PREFIX)
        return lambda name: Queue(server.client, name, PREFIX)
    cluster = new_cluster()
    app.use(cluster.url, PREFIX)
    return lambda name: cluster.queue(name, PREFIX)
