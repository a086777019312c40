"""The programs take their Redis settings from the application, and reach its failed jobs."""

import json

import pytest

from support.dashboard import Dashboard
from support.laravel import CLIENT, RECORD
from support.queues import Counts, Queue
from support.waiting import eventually


@pytest.fixture
def app(laravel):
    return laravel.as_home()


def use_redis(laravel, **settings):
    laravel.configure(REDIS_SETTINGS=json.dumps({"client": CLIENT, **settings}))


def assert_php_and_we_agree(app, laravel, ledger, queue="default"):
    laravel.act(queue=queue)
    app.send(RECORD)
    [status] = app.ctl("status", "--json").rows
    assert (status["queue"].strip("{}"), status["ready"]) == (queue.strip("{}"), 2)
    app.drain()
    assert len(ledger.entries("php-done")) == 2


def test_server_password_database_prefix_and_queue_come_from_cached_configuration(
    app, laravel, ledger, new_server
):
    other = new_server(password="p@ss/w:rd%", database=3)
    connection = {"host": "127.0.0.1", "port": other.port, "password": "p@ss/w:rd%", "database": 3}
    use_redis(laravel, options={"prefix": "all_"}, default=connection | {"prefix": "own:"})
    laravel.configure(REDIS_QUEUE="orders")
    laravel.artisan("config:cache")
    (laravel.folder / ".env").unlink()
    assert_php_and_we_agree(app, laravel, ledger, "orders")
    assert other.client.keys("*orders*") and not laravel.queue.client.keys()


def test_a_url_with_tls_and_a_private_authority(app, laravel, ledger, new_server, authority):
    other = new_server(tls=authority.issue(), password="secret", database=2)
    trust = {"cafile": str(authority.certificate)}
    use_redis(laravel, default={
        "url": f"tls://:secret@127.0.0.1:{other.port}?database=2",
        "context": {"stream": trust}, "ssl": trust,
    })
    assert_php_and_we_agree(app, laravel, ledger)


def test_a_unix_socket(app, laravel, ledger, server):
    path = str(server.socket_path)
    connection = {"scheme": "unix", "path": path} if CLIENT == "predis" else {"host": path}
    use_redis(laravel, default={"port": 0, **connection})
    assert_php_and_we_agree(app, laravel, ledger)


@pytest.mark.slow
def test_a_cluster(app, laravel, ledger, new_cluster):
    seeds = [{"host": "127.0.0.1", "port": node.port} for node in new_cluster().nodes]
    use_redis(laravel, options={"cluster": "redis", "prefix": "shop_"}, clusters={"default": seeds})
    laravel.configure(REDIS_QUEUE="{default}")
    assert_php_and_we_agree(app, laravel, ledger, "{default}")


def test_a_connection_is_named_as_for_artisan(app, laravel):
    laravel.configure(QUEUE_CONNECTION="sync")
    job_id = app.send("--connection=reports", RECORD, "failures:=1")
    assert 'no queue connection "nope"' in app.work("nope", status=78).stderr
    app.drain("reports")
    [row] = laravel.failed_jobs()
    assert (row["uuid"], row["connection"], row["queue"]) == (job_id, "reports", "reports")


def test_flags_override_the_application_and_spare_its_boot(app, laravel, server):
    app.send("--prefix=other_", "noop")
    app.send("--php=/bin/false", f"--redis={server.url}", "--prefix=other_", "noop")
    assert Queue(server.client, prefix="other_").counts() == Counts(ready=2)
    assert "--php names the interpreter" in app.dispatch("--php=no-php", "noop", status=78).stderr


def test_a_worker_that_is_sent_elsewhere_says_where_the_application_has_its_jobs(
    app, laravel, server
):
    def warns(**variables):
        return "the application sends its jobs to" in app.work("--once", env=variables).stdout

    use_redis(laravel, default={"host": "127.0.0.1", "port": server.port, "database": 2})
    assert warns(REDIS_URL=f"redis://127.0.0.1:{server.port}")
    assert warns(REDIS_PREFIX="other_")
    assert not warns(REDIS_URL=f"redis://127.0.0.1:{server.port}/2")


def test_a_pool_in_a_file_elsewhere_names_its_application_and_interpreter(app, laravel, ledger):
    wrapper = app.script("../bin/php", 'echo "$@" >> "$0.calls"; exec php "$@"')
    config = laravel.folder.parent / "queue.yaml"
    config.write_text("pools:\n  shop: {laravel: laravel, php: bin/php, tries: 2}\n")
    laravel.act("throw", "pass")
    app.drain(f"--config={config}", cwd="/")
    assert ledger.attempts("php-done") == [2]
    assert "queue:work" in wrapper.with_suffix(".calls").read_text()


@pytest.mark.parametrize("variables, reason", [
    ({"QUEUE_CONNECTION": "sync"}, "has the driver sync; set QUEUE_CONNECTION in .env"),
    ({"REDIS_QUEUE": "a:delayed"}, "the queue in config/queue.php"),
    ({"REDIS_SETTINGS": '{"client":"other","default":{}}'}, "neither phpredis nor Predis"),
    ({"REDIS_SETTINGS": '{"client":"phpredis","options":{"serializer":1},"default":{}}'},
     "has a phpredis serializer"),
    ({"REDIS_SETTINGS": '{"client":"predis","clusters":{"default":[{"host":"a"},{"host":"b"}]}}'},
     "Predis itself spreads"),
])
def test_a_connection_that_we_cannot_serve_is_refused(app, laravel, server, variables, reason):
    laravel.configure(**variables)
    assert reason in app.work(f"--redis={server.url}", "--prefix=", "--once", status=78).stderr
    assert reason in app.dispatch(f"--redis={server.url}", "noop", status=78).stderr


def test_an_application_in_a_world_writable_folder_must_be_named(app, laravel):
    laravel.folder.chmod(0o777)
    assert "world-writable" in app.dispatch("noop", status=78).stderr
    app.send("--laravel=.", "noop")
    assert laravel.queue.counts() == Counts(ready=1)


@pytest.mark.parametrize("driver, key", [("database-uuids", "uuid"), ("database", "id")])
def test_queue_ctl_and_artisan_agree_on_failed_jobs(app, laravel, ledger, driver, key):
    laravel.configure(QUEUE_FAILED_DRIVER=driver)
    laravel.act("throw", count=4)
    app.drain()
    rows = laravel.failed_jobs()
    ids = [str(row[key]) for row in rows]

    listed = app.failed()
    assert [row["id"] for row in listed] == ids
    assert listed[0]["job"] == r"App\Jobs\Act"
    assert listed[0]["reason"] == "RuntimeException: it went\nwrong"
    assert app.failed("--queue=other") == []
    assert app.failed_payload(ids[0]).decode() == rows[0]["payload"]
    assert "Stack trace:" in app.ctl("show", ids[0]).stdout

    assert app.ctl("retry", ids[0]).lines == ["1 job retried"]
    assert laravel.queue.counts() == Counts(ready=1)
    assert ids[0] in app.ctl("forget", ids[1], ids[0], "--force", status=1).stderr
    laravel.artisan("queue:forget", ids[2])
    assert app.ctl("prune", "--force").lines == ["0 jobs pruned"]
    assert app.failed_ids() == {ids[3]}
    assert app.ctl("retry", "--all").lines == ["1 job retried"]
    assert laravel.failed_jobs() == [] and laravel.queue.counts() == Counts(ready=2)


@pytest.mark.parametrize("driver", ["database-uuids", "database"])
def test_status_counts_and_failed_pages_through_the_applications_store(app, laravel, driver):
    laravel.configure(QUEUE_FAILED_DRIVER=driver)
    places = [("redis", "default")] * 450 + [("reports", "idle"), ("sqs", "elsewhere")]
    laravel.sql("INSERT INTO failed_jobs (uuid, connection, queue, payload, exception) VALUES " + (
        ",".join(f"('{n}', '{connection}', '{queue}', '{{}}', 'no')"
                 for n, (connection, queue) in enumerate(places, 1))
    ))
    laravel.queue.push_raw("{cut off")
    app.drain()

    def failed_counts():
        return {row["queue"]: row["failed"] for row in app.ctl("status", "--json").rows}

    assert failed_counts() == {"default": 451, "idle": 1}
    dashboard = Dashboard(app)
    eventually(lambda: dashboard.queue()["app_failed"])
    shown = dashboard.queue()
    assert (shown["failed"], shown["app_failed"]) == (451, 450)
    assert [row["id"] for row in app.failed()[1:]] == [str(n) for n in range(1, 453)]
    assert [row["id"] for row in app.failed("--reverse", "--limit=3")[1:]] == ["452", "451"]

    laravel.sql("DROP TABLE failed_jobs")
    status = app.ctl("status", "--json")
    assert [row["failed"] for row in status.rows] == [1] and "no such table" in status.stderr
