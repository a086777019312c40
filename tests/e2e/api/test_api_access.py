"""What the API's token can reach, and what it cannot."""

import base64
import uuid

import pytest

from support.api import TOKEN, Api
from support.dashboard import Dashboard
from support.queues import Counts

CALL_QUEUED = "Illuminate\\Queue\\CallQueuedHandler@call"
ON = {"QUEUE_WORK_API_TOKEN": TOKEN}


def test_it_is_off_without_a_token(app):
    response = Dashboard(app, "--accept=*").request("POST", "/v1/jobs")
    assert response.status == 404 and "the API is off" in response.json()["error"]


@pytest.mark.parametrize("arguments, env, status, cause", [
    ([], ON, 64, "needs --accept"),
    (["--accept=a"], ON | {"QUEUE_WORK_TOKEN": TOKEN}, 78, "must differ"),
    (["--accept=a"], {"QUEUE_WORK_API_TOKEN": "short"}, 78, "16 to 512"),
    (["--accept=App\\Jobs\\*"], ON, 64, "spell out"),
    ([f"--accept={CALL_QUEUED}"], ON, 64, "never pushes"),
    (["--accept=a,queue-work:command"], ON, 64, "never pushes"),
])
def test_it_does_not_start_with_unsafe_settings(app, arguments, env, status, cause):
    assert cause in app.ctl("serve", "--listen=0", *arguments, env=env, status=status).stderr


def test_each_token_opens_only_its_own_side(app):
    (app.folder / "token").write_text("the-token-in-a-file\n")
    api = Api(app, "--api-token-file=token")
    own = "Bearer the-token-in-a-file"

    assert api.post({"job": "a"}, Authorization=own).status == 201
    for wrong in ("", f"Bearer {TOKEN}", f"Bearer {api.dashboard.token}"):
        assert api.post({"job": "a"}, Authorization=wrong).status == 401
    for path in ("/api/overview", "/metrics"):
        assert api.dashboard.request("GET", path, {"Authorization": own}).status == 401
    assert api.dashboard.request("GET", "/v1/../api/overview", {"Authorization": own}).status == 404


def test_no_member_can_name_a_job_that_is_not_accepted(app, queue):
    api = Api(app, "--accept=App\\Jobs\\Mail@handle", accept="send, report-*")
    for name in ("send", "report-daily", "App\\Jobs\\Mail@handle"):
        api.push(name, then=[name], catch=name, **{"finally": name})

    for name in ("other", "Send", "send2", "report-x@y", "report-\\X", "App\\Jobs\\Mail@other",
                 "App\\Jobs\\Mail", "app\\jobs\\mail@handle", "report-" + "x" * 300):
        for members in ({"job": name}, {"then": name}, {"then": ["send", name]}, {"catch": name},
                        {"then": f"report-a, {name}"}, {"then": [f"report-a,{name}"]},
                        {"finally": name}):
            assert api.post([{"job": "send"}, {"job": "send", **members}]).status == 403, members
    for body in (b'{"job":"other","job":"send"}', b'{"job":"send","j\\u006fb":"other"}',
                 b'{"job":"send\\u0000x"}', b'{"job":"send","job\\u0000":"other"}',
                 b'{"job":"send","catch":"other","catch":null}', b'{"job":"send","JOB":"other"}',
                 b'{"job":"send","displayName":"other"}', b'{"job":"send","data":1,"data":2}'):
        assert api.post(body).status == 400, body
    assert queue.counts() == Counts(ready=3)


def test_no_pattern_lets_a_command_or_a_php_class_through(api, queue):
    for name in ("queue-work:command", CALL_QUEUED, "\\" + CALL_QUEUED.lower(), "Mail@handle",
                 "App\\Mail", "CallQueuedHandler"):
        assert api.post({"job": name}).status == api.post({"job": "a", "then": name}).status == 403
    assert api.post(b'{"job":"queue-work\\u003acommand"}').status == 403
    assert queue.is_empty()


def test_in_a_laravel_application_a_bare_word_must_be_spelt_out(laravel):
    api = Api(laravel.as_home(), accept="*,report")
    assert [api.post({"job": name}).status for name in ("PDO", "report", "send-invoice")] == [
        403, 201, 201]


def test_php_loads_nothing_that_only_a_wildcard_matched(app, laravel):
    loaded = laravel.folder / "loaded"
    with (laravel.folder / "config/queue.php").open("r+") as config:
        text = config.read().replace("return [", f"""class Bare {{
            function __construct() {{ file_put_contents('{loaded}', 'x', FILE_APPEND); }}
            function fire($job) {{ $job->delete(); }}
        }}
        return [""", 1)
        config.seek(0)
        config.write(text)
    evaluate = r"App\Jobs\Evaluate@handle"
    api = Api(app, "--prefix=shop_database_", accept=f"*,Bare,{evaluate}")

    refused = [api.push("bare", tries=3), api.push(evaluate, data={"php": "1;"}, then="BARE")]
    assert len(laravel.as_home().drain().succeeded()) == 1
    assert all("did not spell out" in api.job(each)["reason"] for each in refused)
    assert not loaded.exists()

    spelt_out = api.push("Bare")
    laravel.as_home().drain()
    assert api.job(spelt_out)["state"] == "done" and loaded.read_text() == "x"


def test_data_that_laravel_would_unserialize_is_refused(api, queue):
    sealed = base64.b64encode(b' {"iv":"a","value":"b","mac":"c"}').decode()
    for data in ({"command": 'O:3:"PDO":0:{}'}, {"command": 'a:1:{i:0;O:3:"PDO":0:{}}'},
                 {"command": sealed}, {"command": "!".join(sealed)}, {"commandName": "PDO"}):
        assert api.post({"job": "a", "data": data}).status == 403, data
    assert api.post(b'{"job":"a","data":{"command":1,"\\u0063ommand":"\\u004f:3"}}').status == 403
    assert queue.is_empty()

    for command in ("exec restart", "C:\\tools\\run.exe", ["O:"]):
        api.push("a", data={"command": command})


def test_other_jobs_look_like_none_at_all(app, api, queue):
    app.job("a")
    done = app.send("a", "--keep-result=1h")
    app.drain()
    own = api.push("a")
    others = [done, app.send("a", "--keep-result=1h"), app.send("a"), own[:-1], "",
              queue.push("a", uuid=own[:15] + str(uuid.uuid4())[15:]),
              *app.dispatch("a", "--each", "--batch", "n={}", feed=b"1\n").lines]
    nothing = api.ask("GET", str(uuid.uuid4()))

    for job_id in others:
        for method in ("GET", "DELETE"):
            response = api.ask(method, job_id)
            assert (response.status, response.body) == (404, nothing.body)
    assert api.ask("GET", own, queue="mail").status == 404
    assert queue.counts() == Counts(ready=5)


@pytest.mark.parametrize("flag, option", [("--unique", {"unique": True}),
                                          ("--unique-key=k", {"unique_key": "k"})])
def test_its_unique_keys_are_its_own(app, api, queue, flag, option):
    theirs, ours = app.send("a", flag), api.push("a", **option)

    assert ours != theirs and (app.send("a", flag), api.push("a", **option)) == (theirs, ours)
    key = queue.ready()[1]["flow"]["unique"]
    assert "cannot start with" in app.dispatch("a", f"--unique-key={key}", status=65).stderr
    assert (api.push("a", data=1, **option) == ours) == ("unique_key" in option)


def test_it_keeps_to_the_queues_of_the_server(app, server):
    api = Api(app, "--queue=mail", "--read-only")
    job_id = api.push("a", queue="mail")

    assert api.post([{"job": "a", "queue": "mail"}, {"job": "a"}]).status == 403
    assert api.ask("GET", job_id).status == api.ask("DELETE", job_id).status == 403
    assert api.dashboard.queue("mail")["ready"] == 1
