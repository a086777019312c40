"""The failed jobs and batches that an application keeps, through the dashboard's routes."""

import json
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import procfs
from support.dashboard import Dashboard
from support.laravel import VENDOR
from support.queues import Counts
from support.releases import Releases
from support.waiting import eventually

APP = {"store": "app", "queue": "default"}
CUSTOM_STORE = r"""
$app->extend('queue.failer', fn ($inner) => new class ($inner) implements
    Illuminate\Queue\Failed\FailedJobProviderInterface {
    public function __construct(private $inner) {}
    public function log($connection, $queue, $payload, $exception) {
        return $this->inner->log($connection, $queue, $payload, $exception);
    }
    public function ids($queue = null) { return []; }
    public function all() { return array_map(fn ($row) => (array) $row, $this->inner->all()); }
    public function find($id) {
        $id === 'slow' && touch('waiting') && shell_exec(file_get_contents('gate'));
        return $this->inner->find($id);
    }
    public function forget($id) { return $this->inner->forget($id); }
    public function flush($hours = null) {}
});
return $app;
"""


@pytest.fixture(autouse=True)
def app(laravel):
    return laravel.as_home()


def use_custom_store(laravel):
    boot = laravel.folder / "bootstrap/app.php"
    boot.write_text(boot.read_text().replace("return $app;", CUSTOM_STORE))


@pytest.fixture(params=["database-uuids", "database", "postgres", "file", "custom"])
def driver(laravel, request):
    if request.param == "postgres":
        laravel.use_postgres(request.getfixturevalue("postgres").new_database())
    elif request.param == "custom":
        use_custom_store(laravel)
    elif request.param == "file" and not VENDOR:
        pytest.skip("Debian's Laravel has no file driver")
    else:
        laravel.configure(QUEUE_FAILED_DRIVER=request.param)


def log_failures(laravel, count, message="'order ' . $n . ' is gone'", queue="'default'"):
    """Through the store's own `log`. The arguments are PHP, in which $n counts from 1."""
    laravel.evaluate(f"""
        app('db')->transaction(function () {{ for ($n = 1; $n <= {count}; $n++) {{
            $payload = ['uuid' => (string) Illuminate\\Support\\Str::uuid(),
                'displayName' => 'Ship', 'job' => 'Ship', 'attempts' => 3,
                'tags' => ["customer:$n"],
                'data' => ['n' => $n, 'who' => $n == 7 ? 'Émile' : 'Bob']];
            app('queue.failer')->log('redis', {queue}, json_encode($payload),
                new RuntimeException({message}));
        }} }})
    """)


def counted(dashboard, count):
    """The parameters for all that the overview has counted, once that is `count`."""
    eventually(lambda: dashboard.queue()["app_failed"] == count)
    return {**APP, "until": dashboard.queue()["app_until"]}


def act_on_all(dashboard, route, **parameters):
    return sum(part["count"] for part in dashboard.slices("POST", route, **parameters))


def test_they_are_listed_grouped_searched_retried_and_deleted(app, laravel, driver):
    log_failures(laravel, 130, "$n % 2 ? \"order 9$n$n$n is gone\" : 'SMTP 550'",
                 "$n > 120 ? 'mail' : 'default'")
    dashboard = Dashboard(app)
    seen = counted(dashboard, 120)
    assert dashboard.get("overview")["app_store"] == {"state": "ok", "error": None}

    slices = dashboard.slices("GET", "failed", **seen)
    rows = [row for part in slices for row in part["items"]]
    assert max(len(part["items"]) for part in slices) <= 50
    assert len({row["id"] for row in rows}) == len(rows) == sum(s["read"] for s in slices) == 120
    assert rows[1]["job"] == "Ship"
    assert rows[1]["reason"] == "RuntimeException: order 9119119119 is gone"

    causes = Counter()
    for group in dashboard.items("causes", **seen):
        causes[group["cause"]] += group["count"]
    assert sorted(causes.values()) == [60, 60]
    [smtp] = [cause for cause in causes if "SMTP 550" in cause]

    seventh = rows[-7]
    labelled = seventh | {"tags": ["customer:7"], "group": None}  # A search reads the payloads.
    for search in ({"text": "émile"}, {"text": "ORDER 9777 is"}, {"tag": "customer:7"}):
        assert dashboard.items("failed", **seen, **search) == [labelled], search
    assert {row["id"]: row["tags"] for row in app.failed()}[seventh["id"]] == ["customer:7"]
    assert labelled in dashboard.items("failed", **seen, text=seventh["id"])
    assert dashboard.items("failed", **seen, text="attempts") == []

    details = dashboard.get("failure", **APP, id=seventh["id"])
    assert "evaluated.php" in details["exception"] and "\nStack trace:\n#0 " in details["exception"]
    assert details["tags"] == ["customer:7"]
    payload = dashboard.request("GET", "/api/payload", **APP, id=seventh["id"]).body
    assert payload.decode() == details["payload"] and json.loads(payload)["data"]["n"] == 7
    elsewhere = {**APP, "queue": "mail", "id": seventh["id"]}
    assert dashboard.request("GET", "/api/failure", **elsewhere).status == 404
    assert dashboard.post("forget", **elsewhere) == {"count": 0, "gone": 1}

    one = {**APP, "id": seventh["id"], "failed_at_ms": seventh["failed_at_ms"]}
    assert dashboard.post("retry", **{**one, "failed_at_ms": 1000}) == {"count": 0, "gone": 1}
    assert dashboard.post("retry", **one) == {"count": 1, "gone": 0}
    assert dashboard.post("retry", **one) == {"count": 0, "gone": 1}
    assert dashboard.post("forget", **APP, id=[rows[-1]["id"], rows[-3]["id"], "x"])["count"] == 2

    assert act_on_all(dashboard, "retry", **seen, cause=smtp) == 60
    assert [job["data"]["n"] for job in laravel.queue.ready()] == [7, *range(2, 121, 2)]
    assert {job["attempts"] for job in laravel.queue.ready()} == {0}
    assert act_on_all(dashboard, "forget", **seen) == 57
    counted(dashboard, 0)
    assert dashboard.queue("mail")["app_failed"] == len(app.failed("--limit=100")) == 10


def test_all_means_those_that_were_counted_and_a_cursor_outlives_its_row(app, laravel):
    log_failures(laravel, 60)
    laravel.sql("UPDATE failed_jobs SET id = id * 3000; UPDATE sqlite_sequence SET seq = 180000;"
                "UPDATE failed_jobs SET connection = 'sqs' WHERE id = 3000")
    dashboard = Dashboard(app)
    seen = counted(dashboard, 59)
    first = dashboard.get("failed", **seen)
    dashboard.post("forget", **APP, id=[row["id"] for row in first["items"]])
    log_failures(laravel, 2)

    rest = dashboard.items("failed", **seen, cursor=first["cursor"])
    assert len(first["items"]) + len(rest) == 59
    assert dashboard.request("POST", "/api/forget", **APP).status == 400
    assert act_on_all(dashboard, "forget", **seen) == len(rest)
    assert [row["connection"] for row in laravel.failed_jobs()] == ["sqs", "redis", "redis"]


def test_a_job_is_found_by_a_model_that_its_payload_does_not_spell_as_the_tag(app, laravel):
    laravel.evaluate(r"""
        foreach ([17, 170] as $id) {
            $job = new Act(['script' => new Illuminate\Contracts\Database\ModelIdentifier(
                'App\Models\User', $id, [], null)]);
            app('queue.failer')->log('redis', 'default', json_encode([
                'uuid' => "job-$id", 'job' => 'Illuminate\Queue\CallQueuedHandler@call',
                'data' => ['commandName' => Act::class, 'command' => serialize($job)],
            ]), new RuntimeException('no'));
        }
    """)
    dashboard = Dashboard(app)
    assert [row["id"] for row in dashboard.items("failed", **APP, tag=r"App\Models\User:17")] == [
        "job-17"]
    assert [row["id"] for row in dashboard.items("failed", **APP, text="user:170")] == ["job-170"]


def test_the_cause_of_a_crash_names_no_place_in_the_bridge(app, laravel):
    laravel.act("crash")
    app.drain()

    [row] = app.failed()

    assert "signal 9" in row["reason"] and " in " not in row["reason"]


def test_a_retry_is_what_artisan_does(app, laravel, ledger):
    laravel.act("throw", count=2)
    app.drain()
    ours, theirs = (row["uuid"] for row in laravel.failed_jobs())
    laravel.configure(TELL_EVENTS=1)
    Dashboard(app).post("retry", **APP, id=ours)
    laravel.artisan("queue:retry", theirs)

    own = ("uuid", "id", "createdAt", "delayedFor", "lease")
    first, second = ({k: v for k, v in job.items() if k not in own}
                     for job in laravel.queue.ready())
    assert first == second and first["attempts"] == 0
    assert laravel.failed_jobs() == [] and len(ledger.entries("JobRetryRequested")) == 2


def test_a_job_that_cannot_be_retried_stays_and_holds_back_no_other(app, laravel):
    laravel.act("throw", count=3)
    app.drain()
    laravel.sql("""UPDATE failed_jobs SET payload = replace(payload, '"O:', '"X:') WHERE id = 1""")
    [broken, *_] = (row["uuid"] for row in laravel.failed_jobs())
    dashboard = Dashboard(app)

    slices = dashboard.slices("POST", "retry", **counted(dashboard, 3))
    [refusing] = [part for part in slices if "refused" in part]
    assert refusing["refused"] == 1 and broken in refusing["refusal"]
    assert laravel.queue.counts() == Counts(ready=2)
    again = dashboard.post("retry", **APP, id=broken)
    assert (again["count"], again["gone"], again["refused"]) == (0, 0, 1)
    assert broken in app.ctl("retry", "--all", status=78).stderr


def test_a_database_that_is_away_is_said_to_be(app, laravel, postgres):
    laravel.use_postgres(postgres.new_database())
    log_failures(laravel, 2)
    dashboard = Dashboard(app)
    counted(dashboard, 2)
    [row, _] = dashboard.items("failed", **APP)

    postgres.stop()
    try:
        for route in ("failed", "causes", "failure", "batches"):
            response = dashboard.request("GET", f"/api/{route}", **APP, id=row["id"])
            assert response.status == 502 and "SQLSTATE" in response.json()["error"]
        assert dashboard.request("POST", "/api/retry", **APP, id=row["id"]).status == 502
        eventually(lambda: dashboard.get("overview")["app_store"]["state"] == "away")
        assert "SQLSTATE" in dashboard.get("overview")["app_store"]["error"]
        assert (dashboard.queue()["failed"], dashboard.metrics()["app_store_away"]) == (2, 1)
    finally:
        postgres.start()
    assert len(dashboard.items("failed", **APP)) == 2
    assert dashboard.items("batches", store="app") == []
    eventually(lambda: dashboard.get("overview")["app_store"]["state"] == "ok")


def test_php_stays_booted_and_a_slow_one_holds_up_no_other_request(app, laravel, gate):
    use_custom_store(laravel)
    (laravel.folder / "gate").write_text(str(gate))
    log_failures(laravel, 1)
    dashboard = Dashboard(app)
    dashboard.get("failed", **APP)
    booted = procfs.children(dashboard.process.pid)

    with ThreadPoolExecutor() as pool:
        slow = pool.submit(dashboard.request, "GET", "/api/failure", **APP, id="slow")
        eventually((laravel.folder / "waiting").exists)
        behind = pool.submit(dashboard.items, "failed", **APP)
        log_failures(laravel, 1)
        counted(dashboard, 2)
        assert dashboard.get("failed", queue="default")["items"] == []
        assert not slow.done()
        gate.open()
        assert (slow.result().status, len(behind.result())) == (404, 2)
    assert procfs.children(dashboard.process.pid) == booted
    dashboard.process.stop()
    assert procfs.all_gone(*booted)


def test_a_deploy_is_seen_and_so_is_an_application_that_cannot_boot(app, laravel):
    log_failures(laravel, 1)
    releases = Releases(laravel)
    dashboard = Dashboard(app, f"--laravel={releases.link}")
    assert len(dashboard.items("failed", **APP)) == 1

    laravel.configure(QUEUE_FAILED_DRIVER="null")
    second = releases.deploy()
    shutil.rmtree(releases.first)
    assert dashboard.items("failed", **APP) == []

    (second / "config/broken.php").write_text("<?php throw new LogicException('half deployed');")
    laravel.artisan("queue:restart")
    response = dashboard.request("GET", "/api/failed", **APP)
    assert response.status == 502 and "half deployed" in response.json()["error"]
    (second / "config/broken.php").unlink()
    assert dashboard.items("failed", **APP) == []


@pytest.mark.parametrize("driver", ["database-uuids", "postgres"], indirect=True)
def test_batches_are_shown_with_their_failures_and_cancelled(app, laravel, driver):
    ids = laravel.evaluate("""
        $jobs = fn (...$steps) =>
            Bus::batch(array_map(fn ($s) => new Act(['script' => [$s]]), $steps));
        return [
            'done' => $jobs('pass', 'pass')->name('done')->dispatch()->id,
            'tolerant' => $jobs('throw', 'pass')->name('tolerant')->allowFailures()->dispatch()->id,
            'strict' => $jobs('pass', 'throw')->name('strict')->dispatch()->id,
            'waiting' => $jobs('pass', 'pass')->name('waiting')->onQueue('idle')->dispatch()->id,
        ]
    """)
    app.drain()
    dashboard = Dashboard(app)

    def shown(**parameters):
        members = ("queue", "state", "total", "pending", "done", "failed", "cancelled")
        return {row["job"]: tuple(row[member] for member in members)
                for row in dashboard.items("batches", store="app", **parameters)}

    assert shown() == {
        "done": ("default", "done", 2, 0, 2, 0, 0),
        "tolerant": ("default", "failed", 2, 0, 1, 1, 0),
        "strict": ("default", "failed", 2, 0, 1, 1, 0),
        "waiting": ("idle", "running", 2, 2, 0, 0, 0),
    }
    [failure] = dashboard.items("failed", **APP, batch=ids["strict"])
    assert ids["strict"] in dashboard.get("failure", **APP, id=failure["id"])["payload"]
    assert app.failed_ids(f"--batch={ids['strict']}") == {failure["id"]}

    assert dashboard.request("POST", "/api/cancel-batch", **APP, id=ids["waiting"]).status == 404
    dashboard.post("cancel-batch", store="app", queue="idle", id=ids["waiting"])
    assert shown(queue="idle") == {"waiting": ("idle", "cancelled", 2, 0, 0, 0, 2)}
    assert laravel.evaluate(f"return Bus::findBatch('{ids['waiting']}')->cancelled()")


def test_batches_come_by_the_page_and_need_no_table(app, laravel):
    laravel.evaluate("""app('db')->transaction(function () {
        foreach (range(1, 60) as $n) { Bus::batch([])->name("$n")->dispatch(); }
    })""")
    dashboard = Dashboard(app)
    slices = dashboard.slices("GET", "batches", store="app")
    assert [len(part["items"]) for part in slices] == [50, 10]
    assert {int(row["job"]) for part in slices for row in part["items"]} == set(range(1, 61))

    laravel.sql("DROP TABLE job_batches")
    assert dashboard.items("batches", store="app") == []
