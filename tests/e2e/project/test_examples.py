"""The jobs and handlers in deploy/example do what their headers say."""

import gzip
import hashlib
import json

import pytest

from support.paths import BIN, EXAMPLE

HANDLERS = EXAMPLE / "handlers"
JOBS = f"--jobs={EXAMPLE / 'jobs'}"


def output(worker):
    return [row["message"] for row in worker.logged("output")]


@pytest.mark.parametrize("name", ["handler.sh", "handler.py", "handler.js", "handler.php", "C"])
def test_each_resident_handler_runs_jobs_and_exits_quietly(app, server, name):
    program = BIN / "example-handler" if name == "C" else HANDLERS / name
    ids = app.dispatch("noop", "--each", "text={}", feed=b'a\n"b" \\ $(id)\nc\n').lines

    worker = app.drain("--concurrency=2", "--resident", "--", program)

    assert sorted(worker.succeeded()) == sorted(ids)
    assert {row["level"] for row in worker.rows} == {"info"}
    assert output(worker) == []
    assert server.leftovers() == []


@pytest.mark.parametrize("name", ["handler.sh", "handler.py", "handler.js", "handler.php", "C"])
def test_each_resident_handler_reports_progress_and_returns_a_result(app, name):
    program = BIN / "example-handler" if name == "C" else HANDLERS / name
    job_id = app.send("render", "pages:=2", "--keep-result=1h")

    worker = app.drain("--resident", "--", program)

    assert worker.logged("progress")[0]["message"] == "0% page 1"
    assert json.loads(app.ctl("wait", job_id).stdout) == {"rendered": 2}


@pytest.mark.parametrize("name", ["handler.py", "handler.js", "handler.php"])
def test_an_exception_fails_one_job_and_the_handler_goes_on(app, name):
    nameless, named = app.send("greet"), app.send("greet", "name=Zo\u00eb")

    worker = app.drain("--resident", "--", HANDLERS / name)

    assert worker.succeeded() == [named]
    assert "Hello, Zo\u00eb" in output(worker)
    assert any(word in app.show(nameless)["reason"] for word in ("Error", "Exception"))


def test_checksum_prints_a_files_hash_and_gives_up_without_one(app):
    (app.folder / "a file").write_bytes(b"content")
    app.send("checksum", "file=a file")
    app.send("checksum")

    worker = app.drain(JOBS, "--tries=3")

    assert output(worker) == [f"{hashlib.sha256(b'content').hexdigest()}  a file"]
    assert worker.outcomes() == [("success", 1), ("failed", 1)]


def test_compress_writes_a_copy_beside_the_file(app):
    (app.folder / "big.log").write_bytes(b"content")
    app.send("compress", "file=big.log")

    app.drain(JOBS)

    assert gzip.decompress((app.folder / "big.log.gz").read_bytes()) == b"content"


def test_flaky_succeeds_on_the_attempt_asked_for(app):
    app.send("flaky", "succeed_on:=2")

    assert app.drain(JOBS, "--tries=3").outcomes()[-1] == ("success", 2)


def test_invoice_totals_nested_data(app):
    app.send("invoice", '--data={"items":[{"price":19.90,"count":3},{"price":5,"count":1}]}')

    assert output(app.drain(JOBS)) == ["64.70"]
