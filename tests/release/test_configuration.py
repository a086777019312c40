"""A queue.yaml that was written for a release means the same today."""

import getpass
import json
from pathlib import Path
from string import Template

from builds import shown_alike
from support.laravel import RECORD
from support.process import json_lines

EVERY_KEY = Template(Path(__file__).with_name("queue.yaml").read_text())
MOMENT = 1_900_000_000  # Any moment will do, if both versions are given the same.


def use_every_key(build, ledger):
    """Runs each task and each pool. Returns all that they were seen to do."""
    ledger.path.write_text("")
    for task, status in {"backup": 0, "prune": 1, "digest": 0, "reminder": 0}.items():
        build.schedule.test(task, status)
    for name in ("video", "single", "brief"):
        build.send("any", f"--queue={name}")
    build.send("flaky", "--queue=mail")
    build.send("--", "./note", "command")
    build.send(RECORD, "--queue=shop")
    for pool in ("mail", "video", "single", "brief", "shop"):
        build.run("queue-work", f"--pool={pool}")

    files = [build.folder / name for name in ("worker.log", "backup.out", "prune.out")]
    log, *outputs = [path.read_bytes() for path in files]
    for path in files:
        path.unlink()
    delays = [row["delay"] for row in json_lines(log) if "delay" in row]
    notes = sorted((each.event, each.detail) for each in ledger if "php" not in each.event)
    return notes, len(ledger.entries("php-done")), delays, outputs


def test_every_key_has_the_same_effect(old, new, server, laravel, ledger):
    for name in ("digest", "archive", "alert", "tidy", "remind"):
        old.job(name, f'note {name} "$JOB_QUEUE $(cat)"')
    old.job("flaky", '[ "$JOB_ATTEMPT" = 3 ]')
    old.script("resident.sh", """
        echo ready >&3
        while read -r job <&3; do
            note video
            tag=${job#*:}
            echo "done ${tag%%,*}" >&3
        done
    """)
    laravel.configure(REDIS_PREFIX="from-file:")
    old.schedule.path.write_text(EVERY_KEY.substitute(url=server.url, user=getpass.getuser()))
    del old.runner.environment["REDIS_URL"]

    clock = old.schedule.clock().set(MOMENT)
    assert len(shown_alike(old, new, "queue-schedule", "list", env=clock.env)) == 4
    notes, php_jobs, delays, outputs = before = use_every_key(old, ledger)

    assert {event for event, _ in notes} == {
        "before", "backup", "on-success", "after", "on-failure", "digest", "archive", "tidy",
        "remind", "video", "single", "brief", "command",
    }
    assert (php_jobs, delays, outputs) == (1, [0.1, 0.2], [b"saved\n", b"full\n"])
    assert use_every_key(new, ledger) == before
    assert all(key.startswith(b"from-file:") for key in server.client.keys())


def test_the_file_names_a_laravel_application(old, new, laravel, ledger):
    keys = {"laravel": "./laravel", "php": "php", "connection": "redis"}
    old.schedule.path.write_text(json.dumps(keys))
    del old.runner.environment["REDIS_URL"]
    old.send(RECORD)
    assert laravel.queue.counts().ready == 1

    new.work("--stop-when-empty")

    assert ledger.attempts("php-done") == [1]
