"""A worker that runs out of descriptors, processes or disk loses no job and uses no try."""

import os
import resource
import tempfile

import pytest

from support.paths import BIN, NO_OP_HANDLER
from support.product import Worker
from support.waiting import eventually

# Root is exempt from the limit on processes, and nothing else runs as this user.
SPARE_USER = 61234


def limited(limit, most):
    return lambda: resource.setrlimit(limit, (most, most))


def assert_all_ran_once(worker, queue, count):
    assert sorted(worker.succeeded()) == sorted(map(str, range(count)))
    assert worker.logged("released_after_exception", "failed") == []
    assert queue.is_empty()


@pytest.mark.parametrize("way", [
    ("--", "sleep", "0.1"),
    ("--resident", "--", "sh", "-c",
     'echo ready >&3; while IFS=:, read -r _ tag _ <&3; do sleep 0.1; echo "done $tag" >&3; done'),
], ids=["one-shot", "resident"])
def test_too_few_descriptors_only_slow_it_down(app, queue, way):
    queue.fill(20)

    worker = app.drain("--concurrency=20", *way, preexec_fn=limited(resource.RLIMIT_NOFILE, 48))

    assert "Too many open files" in worker.stdout
    assert_all_ran_once(worker, queue, 20)


def test_too_few_processes_only_slow_it_down(app, queue):
    queue.fill(12)
    is_root = os.geteuid() == 0
    become = ["setpriv", f"--reuid={SPARE_USER}", f"--regid={SPARE_USER}", "--clear-groups"]
    become = become if is_root else []
    # Fewer than the slots need. But any other user has processes that cannot be counted on.
    later_limit = 10 if is_root else resource.getrlimit(resource.RLIMIT_NPROC)[0]

    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        app.runner.run("cp", BIN / "queue-work", folder)
        worker = app.runner.start(
            *become, "prlimit", "--nproc=1:", f"{folder}/queue-work", "--json", "--drain",
            "--concurrency=12", "--", "sleep", "0.1", kind=Worker, cwd=folder,
            env={"ASAN_OPTIONS": "detect_leaks=0"})  # The leak check needs a process too.
        eventually(lambda: "Resource temporarily unavailable" in worker.stdout)
        app.runner.run(*become, "prlimit", f"--pid={worker.pid}", f"--nproc={later_limit}:")
        worker.finish()

    assert_all_ran_once(worker, queue, 12)


@pytest.mark.parametrize("log, options", [
    ("/dev/full", {}),
    ("queue.log", {"preexec_fn": limited(resource.RLIMIT_FSIZE, 10_000)}),
], ids=["disk", "file size limit"])
def test_a_log_that_cannot_grow_stops_no_job(app, queue, log, options):
    queue.fill(5000)

    app.drain(f"--log={log}", "--concurrency=100", *NO_OP_HANDLER, **options)

    assert queue.is_empty()
    assert app.failed() == []
