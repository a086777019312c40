"""Stocks a site for the stopwatch. The programs write the data, and Redis multiplies it."""
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager

from . import payloads
from .ledger import Ledger
from .processes import BenchError, run
from .stopwatch import Site
from .workload import Workload

JOBS_FILE = "jobs.jsonl"
ROWS_FILE = "jobs.csv"
FAILED_KEYS = [f"queue-work:{{default}}:{name}" for name in ("failed", "records")]
HISTORY_STEP_SECONDS = 5
HISTORY_POINTS = 120
ZONES = ("UTC", "Europe/Oslo", "America/New_York", "Asia/Tokyo")


def expect(what: str, found: int, wanted: int) -> None:
    if found != wanted:
        raise BenchError(f"there are {found:,} {what} instead of {wanted:,}")


def fail_all(site: Site, queue: str) -> None:
    """No job finds a handler."""
    (site.folder / "jobs").mkdir(exist_ok=True)
    site.run(f"queue-work --queue={queue} --jobs=jobs --concurrency=100 --stop-when-empty "
             "--log=/dev/null")


@contextmanager
def jobs_to_send(site: Site, count: int) -> Iterator[None]:
    """A batch of a tenth as many is there already."""
    lines = Workload().write_data(site.folder / JOBS_FILE, range(count // 10))
    site.words["BATCH"] = site.run("dispatch --batch noop --lines", lines)
    Workload().write_data(lines, range(count))
    with site.serving():
        yield
    expect("jobs left", site.server.client.llen("queues:default"), 0)


@contextmanager
def rows_to_send(site: Site, count: int) -> Iterator[None]:
    Workload().write_rows(site.folder / ROWS_FILE, range(count))
    yield
    expect("jobs queued", site.server.client.llen("queues:default"), count)
    expect("tagged jobs", site.server.client.llen("queues:tagged"), count)


@contextmanager
def middle_job(site: Site) -> Iterator[None]:
    client = site.server.client
    payload = client.lindex("queues:default", client.llen("queues:default") // 2)
    site.words["ID"] = json.loads(payload or "")["uuid"]
    yield


def add_failed(site: Site, count: int) -> str:
    """As Laravel writes them, whose escapes make a search for text dearer. Returns an id."""
    first = payloads.laravel_13(site.server, Workload())
    payloads.push_all(site.server, "default", payloads.numbered(first, range(count)))
    fail_all(site, "default")
    expect("failed jobs", site.server.client.zcard(FAILED_KEYS[0]), count)
    return f"{payloads.UUID_HEAD}{count // 2:08d}"


@contextmanager
def every_state(site: Site, count: int) -> Iterator[None]:
    """So many jobs wait, a fifth as many have failed, and a tenth as many are done."""
    site.words["FAILED"] = add_failed(site, count // 5)
    lines = Workload().write_data(site.folder / JOBS_FILE, range(count // 10))
    site.words["DONE"] = site.run("dispatch noop --lines", lines).split()[-count // 100]
    ledger = Ledger(site.folder / "starts")
    run(site.command("queue-work --quiet --concurrency=100 --stop-when-empty --resident -- "
                     f"{site.bench.tool('counting-handler')}"),
        site.environment | ledger.environment)
    site.run("dispatch --quiet noop --lines", Workload(groups=1000).write_data(lines, range(count)))
    with site.serving():
        yield


@contextmanager
def in_groups(site: Site) -> Iterator[None]:
    """They stay so for the steps that follow."""
    site.run("queue-ctl limit --by=data.user")
    yield


@contextmanager
def failed_jobs(site: Site, count: int) -> Iterator[None]:
    client = site.server.client
    site.words["ID"] = add_failed(site, count)
    site.words["NOW"] = str((client.time()[0] + 1) * 1000)
    for key in FAILED_KEYS:
        client.copy(key, f"spare:{key}")
    with site.serving():
        yield


@contextmanager
def all_failed_again(site: Site) -> Iterator[None]:
    """For a step that must empty the failed store."""
    client = site.server.client
    client.unlink("queues:default", *FAILED_KEYS)
    for key in FAILED_KEYS:
        client.copy(f"spare:{key}", key)
    yield
    expect("failed jobs left", client.zcard(FAILED_KEYS[0]), 0)


def fill_history(site: Site, queue: str) -> None:
    """Repeats the one point that a worker has recorded, over all of the last ten minutes."""
    client, key = site.server.client, f"queue-work:{{{queue}}}:stats"
    [point, *_] = (value for _, value in client.hscan_iter(key, f"{HISTORY_STEP_SECONDS}:*"))
    last, row = point.decode().split(" ", 1)
    client.hset(key, mapping={f"{HISTORY_STEP_SECONDS}:{step % HISTORY_POINTS}": f"{step} {row}"
                              for step in range(int(last) - HISTORY_POINTS + 1, int(last) + 1)})


@contextmanager
def busy_queues(site: Site, count: int) -> Iterator[None]:
    """Each has waiting jobs, a batch of failed ones, and history. The ids are in the last."""
    client = site.server.client
    first, *others = names = [f"q{number:04d}" for number in range(count)]
    lines = Workload().write_data(site.folder / JOBS_FILE, range(10))
    site.run(f"dispatch --queue={first} --batch noop --lines", lines)
    fail_all(site, first)
    fill_history(site, first)
    site.run(f"dispatch --queue={first} noop --lines", lines)

    copies = client.pipeline(transaction=False)
    for key in [key.decode() for key in client.scan_iter(f"*{first}*")]:
        for name in others:
            copies.copy(key, key.replace(first, name))
    copies.execute()

    for word in ("FAILED", "RETRIED", "FORGOTTEN"):
        site.words[word] = site.run("dispatch --queue=z --keep-result=1h noop")
    fail_all(site, "z")
    site.words["WAITING"] = site.run("dispatch --queue=z noop")
    site.words["ALL"] = ",".join(names)
    with site.serving():
        expect("queues", len(site.ask("GET", "/api/overview")["queues"]), count + 1)
        yield


@contextmanager
def idle_queues(site: Site, count: int) -> Iterator[None]:
    """A pool that serves them all."""
    pool = {"queue": [f"q{number:04d}" for number in range(count)], "handler": ["true"]}
    (site.folder / "queue.yaml").write_text(json.dumps({"pools": {"all": pool}}))
    try:
        with site.serving():
            yield
    finally:
        site.run("queue-ctl stop")


def distant_tasks(count: int) -> str:
    """The `schedule` of a queue.yaml, in which no task is due within a month."""
    month = (time.gmtime().tm_mon + 2) % 12 + 1
    return "schedule:\n" + "".join(
        f"  t{n}: {{cron: {n % 60} {n % 24} {n % 28 + 1} {month} *, run: 'true', "
        f"timezone: {ZONES[n % len(ZONES)]}}}\n" for n in range(count))


@contextmanager
def timetable(site: Site, count: int) -> Iterator[None]:
    """With a scheduler that has published it."""
    (site.folder / "queue.yaml").write_text(distant_tasks(count))
    with site.serving(), site.running("queue-schedule work") as scheduler:
        scheduler.wait_until(lambda: site.ask("GET", "/api/tasks")["total"] == count, "the tasks")
        site.run("queue-schedule lock t0 -- true")  # the first lock on an empty Redis waits
        yield
