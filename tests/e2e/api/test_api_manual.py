"""The examples of docs/application.md work as they stand."""

import json
import re
import shlex
import sys

import pytest

from support.api import TOKEN, Api
from support.paths import EXAMPLE, REPOSITORY
from support.waiting import LONG, eventually

PAGE = (REPOSITORY / "docs" / "application.md").read_text()


def example(heading):
    return re.search(rf"^##+ {heading}\n.*?^```\w+\n(.*?)^```", PAGE, re.M | re.S)[1]


@pytest.mark.parametrize("language, file, command", [
    ("curl", "push.sh", ["sh", "push.sh"]), ("Python", "push.py", [sys.executable, "push.py"]),
    ("Node", "push.mjs", ["node", "push.mjs"]),
    pytest.param("Go", "push.go", ["./push"], marks=pytest.mark.slow),
])
def test_each_example_follows_a_job_to_its_result_or_its_cause(app, gate, language, file, command):
    (app.folder / file).write_text(example(language))
    if language == "Go":
        app.runner.run("go", "build", "-o", "push", file, env={"CGO_ENABLED": 0}, timeout=LONG)
    api = Api(app, accept="render")
    env = {"QUEUE_WORK_URL": api.dashboard.url.rstrip("/"), "QUEUE_WORK_API_TOKEN": TOKEN}
    app.job("render", f"echo 'progress 40' >&3; {gate}; echo \"$JOB_DATA_pages pages\"")
    app.worker()

    client = app.runner.start(*command, env=env)
    eventually(lambda: "running 40%" in client.lines or not client.is_running())
    gate.open()
    assert client.finish().lines[-1] == "30 pages"

    app.job("render", "echo 'fail out of paper' >&3")
    assert "out of paper" in app.runner.run(*command, env=env, status=1).stderr
    refused = app.runner.run(*command, env=env | {"QUEUE_WORK_API_TOKEN": "wrong"}, status=1)
    assert "Authorization: Bearer" in refused.stderr


def test_the_example_body_is_accepted(api):
    assert api.post(example("Pushing").encode()).status == 201


def test_the_smallest_payload_runs_each_time_that_it_is_pushed(app, server, queue):
    _, key, payload = shlex.split(example("Without HTTP").replace("30", "1"))
    worker = app.worker("--sleep=100ms", "--resident", "--", EXAMPLE / "handlers" / "handler.py")
    assert key == "queues:default"

    server.client.rpush(queue.ready_key, payload, payload, json.dumps({"job": "noop"}))

    assert [row["job"] for row in worker.wait_for("success", 3)].count("render") == 2
