"""Work that a PHP job detaches finishes, under the guard and its limits."""

import pytest

from support import procfs
from support.waiting import eventually


@pytest.fixture
def app(laravel):
    return laravel.as_home()


def work(gate, name="work"):
    return f"echo $$ > {name}.pid; {gate}; touch {name}.done"


def detached(command):
    return f"shell:sh -c '{command}' > /dev/null 2>&1 &"


def pid_of(laravel, name="work"):
    path = laravel.folder / f"{name}.pid"
    return int(eventually(lambda: path.exists() and path.read_text()))


@pytest.mark.parametrize("way", ["shell", "in-background", "concurrently"])
def test_it_finishes_after_php_has_ended(app, laravel, ledger, gate, way):
    if way != "shell" and not laravel.evaluate(
        r"return class_exists(Illuminate\Queue\BackgroundQueue::class)"
    ):
        pytest.skip("this Laravel has no background driver")
    laravel.stateful(detached(work(gate)) if way == "shell" else f"{way}:{work(gate)}")
    worker = app.worker("--drain")
    php = ledger.wait_for("php-done").pid
    eventually(lambda: procfs.all_gone(php))
    pid_of(laravel)
    gate.open()
    worker.finish()
    assert (laravel.folder / "work.done").exists()


@pytest.mark.parametrize("death", ["crash", "sleep:30", "deafen,sleep:30"])
def test_a_later_job_that_dies_takes_only_its_own_processes_along(
    app, laravel, ledger, gate, death
):
    laravel.act(detached(work(gate)))
    laravel.act(f"{detached(work(gate, 'own'))},shell:until [ -s own.pid ]; do sleep 0.01; done,"
                f"{death}", "pass", tries=2, timeout=2)
    worker = app.worker("--drain")
    ledger.wait_for("php-done", 2)
    assert procfs.all_gone(pid_of(laravel, "own"))
    gate.open()
    worker.finish()
    assert (laravel.folder / "work.done").exists()


@pytest.mark.parametrize("limit", ["timeout", "grace", "killed worker"])
def test_it_stays_under_the_limits(app, laravel, ledger, gate, limit):
    laravel.act(f"quit,{detached(work(gate))}", timeout=60)
    flags = {"timeout": ["--timeout=1"], "grace": ["--grace=1s"]}.get(limit, [])
    worker = app.worker(*flags)
    php = ledger.wait_for("php-done").pid
    pid = pid_of(laravel)
    eventually(lambda: procfs.all_gone(php))
    if limit != "timeout":
        assert procfs.is_alive(pid)
        worker.stop() if limit == "grace" else worker.kill()
    eventually(lambda: procfs.all_gone(pid))
