"""The commands in the systemd units, the Dockerfile, the Compose file and the Kubernetes manifest
work, and stop before they would be killed."""

import os
import shutil
import signal
import uuid
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from support.deployments import UNITS, services, unit_settings
from support.paths import EXAMPLE
from support.supervisors import Systemd
from support.waiting import TIMEOUT, eventually

LEASE_SECONDS = 15
SERVICES = services()


def each(*programs):
    chosen = [service for service in SERVICES if service.command[0] in programs]
    assert chosen
    return pytest.mark.parametrize("service", chosen, ids=lambda service: service.name)


@pytest.fixture
def start(app):
    """Starts a service in a folder like the Compose file's /app, listening on loopback alone."""
    shutil.copytree(EXAMPLE, app.folder, dirs_exist_ok=True)

    def start(service, **options):
        listen = ["--listen=127.0.0.1:0"] if "serve" in service.command else []
        return app.start(*service.command, *listen, **options)

    return start


@each("queue-work", "queue-schedule")
def test_the_grace_ends_before_the_kill(service):
    [grace] = [word.removeprefix("--grace=") for word in service.command if "--grace" in word]
    # A worker that cannot reach Redis waits for a lease more. Docker's own 10 s cannot hold that.
    margin = 1 if service.name == "Dockerfile" else LEASE_SECONDS

    assert int(grace) + margin < service.kill_seconds


@pytest.mark.parametrize("path", UNITS, ids=lambda path: path.name)
def test_systemd_leaves_the_signalling_of_children_to_the_program(path):
    settings = unit_settings(path)
    has_children = "--grace" in settings["ExecStart"]

    expected = ("mixed", "continue") if has_children else (None, None)
    assert (settings.get("KillMode"), settings.get("OOMPolicy")) == expected


@pytest.mark.parametrize("service", SERVICES[:len(UNITS)], ids=lambda service: service.name)
def test_a_unit_says_that_it_is_ready_and_feeds_the_watchdog(service, start, cleanup):
    systemd = cleanup(Systemd(f"@{uuid.uuid4().hex}"))

    process = start(service, env=systemd.env)

    systemd.hear("READY=1")
    systemd.hear("WATCHDOG=1")
    process.stop()


def check_probes(service, process, app, server):
    probes = [probe for probe in (service.liveness, service.readiness) if probe]
    for probe in probes:
        app.run(*probe)

    server.stop()
    for probe in probes:
        app.run(*probe, status=0 if probe is service.liveness else 1)

    process.kill()
    for probe in probes:
        app.run(*probe, status=1)


@each("queue-work")
def test_a_worker_runs_a_job_and_its_probes_tell_an_outage_from_death(service, start, app, server):
    job_id = app.send("checksum", "file=queue.yaml")
    worker = start(service)
    eventually(lambda: f"checksum {job_id} attempt 1 in" in worker.stdout)
    check_probes(service, worker, app, server)


@each("queue-schedule")
def test_a_scheduler_takes_up_the_timetable_and_has_probes_too(service, start, app, server):
    scheduler = start(service)

    eventually(lambda: "scheduling 2 tasks" in scheduler.stdout)
    assert "no worker" in app.ctl("health", "--live", status=1).stderr
    check_probes(service, scheduler, app, server)


def test_a_frozen_scheduler_fails_its_liveness_probe(schedule, app):
    schedule.write(t={"cron": "@yearly", "run": "true"})
    scheduler = schedule.work()
    scheduler.signal(signal.SIGSTOP)
    os.waitpid(scheduler.pid, os.WUNTRACED)

    probe = app.ctl("health", "--scheduler", "--live", "--timeout=100ms", status=1)
    scheduler.signal(signal.SIGCONT)
    assert f"scheduler {scheduler.pid}: it does not answer" in probe.stderr


@each("queue-ctl")
def test_a_dashboard_passes_its_probe_with_no_token_and_no_redis(service, start, server):
    server.stop()
    dashboard = start(service)

    eventually(lambda: dashboard.lines)
    connection = HTTPConnection(urlsplit(dashboard.lines[0]).netloc, timeout=TIMEOUT)
    connection.request("GET", "/", headers={"Host": "a-pod:8377", "Connection": "close"})
    assert connection.getresponse().status == 200
    dashboard.stop()
