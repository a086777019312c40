"""What jobs are grouped by, and how queue-ctl and dispatch deal with groups."""

import time

import pytest

from support.groups import group_keys, groups, push_for
from support.waiting import eventually


def php_job(*properties):
    command = f'O:7:"App\\Job":{len(properties)}:{{{"".join(properties)}}}'
    return {"data": {"commandName": "App\\Job", "command": command}}


def php_text(text):
    return f's:{len(text.encode())}:"{text}";'


def ids(app, verb, *flags):
    return [row["id"] for row in app.ctl(verb, "--json", *flags).rows]


CHAINED = php_text("chained") + "a:1:{i:0;" + php_text('s:12:"messageGroup";s:1:"x";') + "}"
MODEL = 'O:5:"Model":2:{s:5:"class";s:4:"User";s:2:"id";i:17;}'


@pytest.mark.parametrize("by, members, name", [
    ("group", {"group": "acme"}, "acme"),
    ("group", {"data": {"group": "acme"}}, ""),
    ("group", php_job(CHAINED, php_text("messageGroup") + php_text("zoë")), "zoë"),
    ("group", php_job(CHAINED, php_text("messageGroup") + "N;"), ""),
    ("job", {"displayName": "App\\Job"}, "App\\Job"),
    ("job", {}, "noop"),
    ("data.a.b", {"data": {"b": 1, "a": {"b": 12345678901234567}}}, "12345678901234567"),
    ("data.a.1", {"data": {"a": [0, True]}}, "true"),
    ("data.a", {"data": {"a": {"b": 1}}}, ""),
    ("data.a", {"data": {"a": "x" * 300}}, "x" * 64 + "~"),
    ("data.user.id", php_job(CHAINED, php_text("\0*\0user") + MODEL), "17"),
    ("data.user", php_job(php_text("user") + "s:99999:"), ""),
    ("context.tenantId", {"illuminate:log:context": {"data": {"tenantId": "i:7;"}}}, "7"),
    ("context.a.b", {"illuminate:log:context": {"data": [], "hidden": {"a.b": 's:1:"x";'}}}, "x"),
    ("context.user", {"illuminate:log:context": {"data": {"user": MODEL}}}, "17"),
    ("tag:shop:", {"tags": [1, "user:1", "shop:2", "shop:3"]}, "shop:2"),
    ("payload.meta.cost", {"meta": {"cost": 1.5}}, "1.5"),
])
def test_each_kind_of_value_names_a_group(app, queue, by, members, name):
    app.job("noop", 'printf %s "$JOB_GROUP" >seen')
    app.ctl("limit", f"--by={by}")
    job_id = queue.push("noop", **members)

    [found] = groups(app)
    assert found == name or (name.endswith("~") and found[:-40] == name)
    assert ids(app, "jobs", f"--group={found}") == [job_id]
    app.drain()
    assert (app.folder / "seen").read_text() == found


@pytest.mark.parametrize("flags, problem", [
    (["--by=customer"], "is none of"),
    (["--by=data."], "is none of"),
    (["--by=data.a..b"], "is none of"),
    (["--by=none", "--ordered"], "no groups to limit"),
    (["--group=a", "--concurrency=2"], "--group-concurrency"),
    (["--ordered", "--group-concurrency=2"], "one job of a group"),
])
def test_bad_settings_are_refused(app, server, flags, problem):
    assert problem in app.ctl("limit", *flags, status=64).stderr
    assert server.leftovers() == []


def test_a_queue_with_no_groups_has_none_to_pause_or_clear(app, queue):
    queue.fill(1)

    for verb in (["pause"], ["clear", "--force"]):
        assert "has no groups" in app.ctl(*verb, "--group=a", status=1).stderr
    assert queue.counts().ready == 1


def test_dispatch_gives_a_queue_groups_unless_it_has_them(app):
    app.ctl("limit", "--queue=other", "--by=job")

    for name in ("default", "other"):
        app.dispatch("noop", f"--queue={name}", "--group=acme")

    assert [row["by"] for row in app.ctl("limit", "--json").rows] == ["group", "job"]


def test_front_and_due_jobs_take_their_place_in_their_group(app, queue):
    app.job("noop")
    late = app.send("noop", "--group=a", "--delay=1h")
    first = app.send("noop", "--group=a")
    assert groups(app, "waiting") == {"a": (1,)}
    urgent = app.dispatch("noop", "--group=a", "--front", "--lines", feed=b"{}\n" * 400).lines
    queue.client.zadd(queue.delayed_key, {queue.client.zrange(queue.delayed_key, 0, 0)[0]: 1})

    app.work("--max-jobs=1")

    assert ids(app, "jobs") == [*urgent[1:], first, late]


def test_parked_jobs_count_and_list_as_ready(app, queue):
    app.ctl("limit", "--by=data.who")
    queue.push("noop", uuid="b0", data={"who": "b"}, createdAt=time.time() - 1000)
    push_for(queue, "a1", "b1", "a2", "a3")
    delayed = app.send("noop", "who=a", "--delay=1h")
    assert list(groups(app, "waiting").items()) == [("a", (3,)), ("b", (2,))]
    push_for(queue, "a4")

    ready = ["b0", "b1", "a1", "a2", "a3", "a4"]
    assert ids(app, "jobs", "--state=ready") == ready
    assert ids(app, "jobs", "--reverse") == [delayed, *reversed(ready)]
    assert ids(app, "jobs", "--group=a") == [*ready[2:], delayed]
    assert app.show("b1")["state"] == "ready"
    [status] = app.ctl("status", "--json").rows
    assert (status["ready"], status["delayed"], sum(queue.counts())) == (6, 1, 7)
    assert status["wait"] >= 1000 and groups(app, "wait")["b"][0] >= 1000


def test_failed_jobs_are_listed_and_retried_by_group(app, queue):
    app.job("noop", "exit 1")
    app.ctl("limit", "--by=data.who")
    push_for(queue, "a1", "b1", "a2")
    app.drain("--tries=1")

    assert sorted(ids(app, "failed", "--group=a")) == ["a1", "a2"]
    app.ctl("retry", "--group=b")
    assert (ids(app, "jobs"), app.failed_ids()) == (["b1"], {"a1", "a2"})


def test_clear_deletes_one_group_from_every_place(app, queue, gate, server):
    app.held_job("noop", gate)
    app.ctl("limit", "--by=data.who", "--ordered")
    app.ctl("pause", "--group=b")
    push_for(queue, "a1", "a2", "b1")
    app.send("noop", "who=a", "--delay=1h", "--unique")
    worker = app.worker()
    eventually(lambda: queue.counts().reserved == 1)

    assert app.ctl("clear", "--group=a", "--force", "--json").rows == [{"deleted": 3}]

    worker.wait_for("lost")
    assert groups(app, "waiting", "running") == {"b": (1, 0)}
    app.ctl("resume", "--group=b")
    app.ctl("clear", "--force")
    assert group_keys(server) == []


def test_a_new_by_regroups_and_none_hands_all_back_in_order(app, queue, server):
    app.ctl("limit", "--by=data.who", "--group-concurrency=2")
    app.ctl("limit", "--group=a", "--group-rate=1/1h")
    push_for(queue, *(f"{'abacad'[number % 6]}{number}" for number in range(1500)))
    pushed = queue.ready_raw()
    assert len(groups(app)) == 4

    app.ctl("limit", "--by=payload.uuid")
    assert len(groups(app)) == 1501
    app.ctl("limit", "--by=none")

    assert queue.ready_raw() == pushed
    assert sorted(server.client.keys()) == [b"queues:default", b"queues:default:notify"]


def run_flows(app):
    app.job("noop", 'echo "$JOB_GROUP"')
    app.ctl("limit", "--ordered")
    unique = app.send("noop", "--group=a", "--unique-key=key")
    app.dispatch("noop", "--group=b", "--then=noop")
    app.dispatch("noop", "--group=c", "--batch", "--then=noop", "--lines", feed=b"{}\n" * 3)
    doomed = app.send("noop", "--group=d", "--batch", "--lines", feed=b"{}\n" * 3)
    app.send("noop", "--group=e", "--unique-key=other", "--debounce=1ms")
    assert groups(app, "waiting") == {"a": (1,), "b": (1,), "c": (3,), "d": (3,)}

    assert app.send("noop", "--group=a", "--unique-key=key") == unique
    app.ctl("cancel", doomed, "--force")

    assert len(app.drain("--concurrency=3").succeeded()) == 1 + 2 + 4 + 1
    assert ids(app, "jobs") == [] and groups(app) == {}


def test_flows_work_with_groups(app, server):
    run_flows(app)
    assert group_keys(server) == []


def test_groups_work_on_a_cluster(app, new_cluster):
    cluster = new_cluster()
    app.use(cluster.url)
    run_flows(app)


def test_groups_work_behind_a_proxy(app, new_proxy, server):
    proxy = new_proxy([server])
    app.use(proxy.url)
    app.job("noop")
    jobs = [app.send("noop", "--queue={q}", f"--group={name}") for name in "aab"]

    assert app.drain("--queue={q}").succeeded() == [jobs[0], jobs[2], jobs[1]]
    assert app.ctl("groups", "--queue={q}", "--json").rows == []
