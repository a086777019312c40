"""Which server and keys the programs use, and what they say when it will not have them."""

import pytest

from support.queues import Counts, Queue
from support.waiting import eventually, throughout

PASSWORD = "s3cret/with@signs"
SHORT_RUNS = [
    ("dispatch", "send"),
    ("queue-ctl", "status"),
    ("queue-work", "--once", "--", "true"),
    ("queue-work", "--stop-when-empty", "--", "true"),
    ("queue-work", "--drain", "--", "true"),
]


def test_the_flag_beats_the_url_which_beats_laravels_variables(app, new_server):
    by_flag, by_url, by_port = servers = [new_server() for _ in range(3)]
    laravels = {"REDIS_URL": None, "REDIS_PORT": by_port.port}
    everything = laravels | {"REDIS_URL": by_url.url}

    app.send("first", f"--redis={by_flag.url}", env=everything)
    app.send("second", env=everything)
    app.send("third", env=laravels)

    names = [[job["job"] for job in Queue(server.client).ready()] for server in servers]
    assert names == [["first"], ["second"], ["third"]]


def test_laravels_variables_give_the_login_and_database(app, new_server):
    server = new_server(password=PASSWORD, database=3)
    server.client.execute_command("ACL", "SETUSER", "shop", "on", ">own", "~*", "+@all")
    address = {"REDIS_URL": None, "REDIS_PORT": server.port, "REDIS_DB": 3}

    app.send("send", env=address | {"REDIS_PASSWORD": PASSWORD})
    app.send("send", env=address | {"REDIS_USERNAME": "shop", "REDIS_PASSWORD": "own"})

    assert Queue(server.client).counts() == Counts(ready=2)


def test_null_means_unset(app, queue):
    unset = dict.fromkeys(("REDIS_USERNAME", "REDIS_PASSWORD", "REDIS_DB"), "null")

    app.send("send", env={"REDIS_URL": None, **unset})

    assert queue.counts() == Counts(ready=1)


def test_the_port_may_be_in_kubernetes_form(app, queue, server):
    app.send("send", env={"REDIS_URL": None, "REDIS_PORT": f"tcp://127.0.0.1:{server.port}"})

    assert queue.counts() == Counts(ready=1)


def test_a_unix_socket_serves_all_three_programs(app, server, new_server):
    other = new_server()
    app.use(f"unix://{other.socket_path}")

    job_id = app.send("send")
    app.drain("--", "false")

    assert app.failed_ids() == {job_id}
    assert other.leftovers() != []
    assert server.leftovers() == []


def test_the_prefix_flag_beats_the_variable(app, server):
    app.send("send", "--prefix=flag_", env={"REDIS_PREFIX": "variable_"})
    app.send("send", env={"REDIS_PREFIX": "variable_"})
    app.send("send", "--prefix=", env={"REDIS_PREFIX": "variable_"})

    for prefix in ("flag_", "variable_", ""):
        assert Queue(server.client, prefix=prefix).counts() == Counts(ready=1)


@pytest.mark.parametrize("prefix", ["shop_", "a[1]*:"])
def test_the_prefix_goes_before_every_key(app, server, prefix):
    app.use(server.url, prefix)
    job_id = app.send("send")
    app.send("send", "--delay=1h")
    app.work("--stop-when-empty", "--", "false")
    app.ctl("pause", "--queue=default")

    assert app.failed_ids() == {job_id}
    assert app.failed_ids("--prefix=other_") == set()
    assert all(key.startswith(prefix.encode()) for key in server.client.keys())


@pytest.mark.parametrize("command", SHORT_RUNS)
def test_an_unreachable_server_is_named(app, server, command):
    server.stop()

    result = app.run(*command, status=69)

    assert f"127.0.0.1:{server.port}" in result.stderr


@pytest.mark.parametrize("command", [*SHORT_RUNS[:2], ("queue-work", "--", "true")])
def test_a_refused_password_is_reported_but_not_printed(app, new_server, command):
    server = new_server(password=PASSWORD)
    app.use(f"redis://:hunter2@127.0.0.1:{server.port}")

    result = app.run(*command, status=69)

    assert "password" in result.stderr.lower()
    assert "hunter2" not in result.stdout + result.stderr


def test_a_bad_url_is_refused_without_printing_its_password(app, server):
    result = app.dispatch("send", f"--redis=http://:hunter2@127.0.0.1:{server.port}", status=78)

    assert "redis://" in result.stderr
    assert "hunter2" not in result.stderr


def test_a_workers_first_line_names_server_keys_and_handler(app, new_server):
    server = new_server(password=PASSWORD)
    app.use(server.url, "shop_")
    handler = app.script("handle.sh", "")

    worker = app.drain("--queue=mail", "--", handler)

    first = worker.rows[0]["message"]
    assert all(part in first for part in (f":{server.port}", "shop_queues:mail", "handle.sh"))
    assert "s3cret" not in worker.stdout + worker.stderr


def test_a_lasting_worker_waits_for_a_server_that_is_not_up_yet(app, server, queue):
    server.stop()
    worker = app.worker("--", "true")
    eventually(lambda: worker.rows)
    throughout(1, worker.is_running)

    server.start()
    job_id = queue.push("send")

    assert worker.wait_for("success")[0]["id"] == job_id


@pytest.mark.parametrize("program", ["dispatch", "queue-work", "queue-ctl"])
def test_help_needs_no_server(app, server, program):
    server.stop()

    assert "--redis=URL" in app.run(program, "--help").stdout
