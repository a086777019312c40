"""What `artisan horizon` does besides running jobs goes on under queue-work."""

import json
import time

from support.horizon import configure_horizon
from support.waiting import eventually, throughout

PREFIX = "horizon:"


def configure(laravel, supervisors, **others):
    configure_horizon(laravel, supervisors, prefix=PREFIX, **others)


def add_to_boot(laravel, code):
    witness = laravel.folder / "app/Providers/Witness.php"
    start = "Event::listen('order.placed'"
    witness.write_text(witness.read_text().replace(start, f"{code};\n{start}"))


def records(server, kind):
    """Horizon's live masters or supervisors."""
    names = server.client.zrange(f"{PREFIX}{kind}s", 0, -1)
    found = (server.client.hgetall(f"{PREFIX}{kind}:".encode() + name) for name in names)
    return [{key.decode(): value.decode() for key, value in each.items()} for each in found if each]


def test_the_file_is_read_as_horizon_reads_it(laravel, runner, server):
    app = laravel.as_home()
    configure(laravel, {}, env="eu-live", defaults={
        "web": {"connection": "redis", "queue": ["a", "b", "c"], "timeout": 7, "max_processes": 2},
        "reports": {"connection": "reports"},
    }, environments={
        "production": {},
        "*-live": {"web": {"queue": ["z"], "processes": 3}, "reports": {"timeout": "9"},
                   "none": {"connection": "redis", "maxProcesses": 0}},
    })

    def supervisors():
        options = [json.loads(each["options"]) for each in records(server, "supervisor")]
        return len(options) == 2 and {
            each["name"].split(":")[1]:
            (each["connection"], each["queue"], int(each["maxProcesses"]), int(each["timeout"]))
            for each in options}

    worker = app.worker()
    ours = eventually(supervisors)
    worker.stop()
    assert records(server, "master") == records(server, "supervisor") == []

    horizon = runner.start("php", "artisan", "horizon")
    assert eventually(supervisors) == ours
    horizon.stop()


def test_its_lists_are_trimmed_as_it_says(laravel, server):
    configure(laravel, {"web": {}}, trim={"recent": 5, "failed": 30})
    ages = {"recent_jobs": (4, 6), "failed_jobs": (29, 31)}
    for name, (young, old) in ages.items():
        scores = {"young": young * 60 - time.time(), "old": old * 60 - time.time()}
        server.client.zadd(PREFIX + name, scores)

    laravel.as_home().worker()

    for name in ages:
        eventually(lambda: server.client.zrange(PREFIX + name, 0, -1) == [b"young"])


def test_a_long_wait_is_notified_once_across_workers(laravel, server, ledger, gate):
    add_to_boot(laravel, r"""
        \Laravel\Horizon\Horizon::routeMailNotificationsTo('ops@example.com');
        Event::listen(\Illuminate\Notifications\Events\NotificationSending::class,
            fn () => Story::tell('notified') ?? false);
        Event::listen(\Laravel\Horizon\Events\LongWaitDetected::class,
            fn ($wait) => Story::tell('long-wait', [$wait->connection, $wait->queue]))""")
    configure(laravel, {"web": {"queue": ["default", "calm"], "balance": "auto"}},
              waits={"redis:default": 10, "redis:calm": 0})
    for name in ("default", "calm"):
        server.client.hset(f"{PREFIX}queue:{name}", "runtime", 5000)
        laravel.act(f"shell:{gate}", count=10, queue=name)
    app = laravel.as_home()

    app.worker(), app.worker()

    ledger.wait_for("notified")
    eventually(lambda: len(records(server, "master")) == 2)
    throughout(1.5, lambda: ledger.details("long-wait") == ['["redis","default"]'])
    gate.open()


def test_its_commands_pause_continue_and_deploy(laravel, server, ledger):
    configure(laravel, {"web": {}})
    worker = laravel.as_home().worker()

    def await_status(status):
        eventually(lambda: [each["status"] for each in records(server, "master")] == [status])

    await_status("running")
    laravel.artisan("horizon:status")
    laravel.artisan("horizon:pause")
    await_status("paused")
    laravel.act()
    throughout(0.3, lambda: laravel.queue.counts().ready == 1)
    laravel.artisan("horizon:continue")
    worker.wait_for("success")

    laravel.artisan("horizon:pause")
    await_status("paused")
    job = laravel.folder / "app/Jobs/Act.php"
    job.write_text(job.read_text().replace("php-done", "new-code"))
    configure(laravel, {"web": {}, "mail": {"queue": "mail"}})
    laravel.artisan("horizon:terminate")
    laravel.act()
    laravel.act(queue="mail")
    ledger.wait_for("new-code", 2)


def test_a_job_that_was_delayed_is_told_of_as_migrated(laravel, server, ledger):
    add_to_boot(laravel, r"""Event::listen(\Laravel\Horizon\Events\JobsMigrated::class,
        fn ($event) => $event->payloads->each(fn ($job) => Story::tell('migrated', $job->id())))""")
    configure(laravel, {"web": {}})
    laravel.act()
    laravel.act("release:1", "pass")

    worker = laravel.as_home().drain("--queue=default", "--tries=2")

    released = worker.succeeded()[-1]
    assert ledger.details("migrated") == [f'"{released}"']
    assert server.client.hget(PREFIX + released, "delay") == b"0"
