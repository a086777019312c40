"""Groups: a newcomer's wait behind a flood, the drain beside groupmq, and what many groups cost."""
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from .. import payloads, servers
from ..bench import Bench
from ..latency import MEDIAN
from ..ledger import Ledger
from ..processes import Command, Fleet, running
from ..registry import AtMost, Entrant, Metric, Ratio, Row, Scenario, register
from ..results import Sample
from ..systems.base import Stage
from ..systems.node import GROUPMQ
from ..systems.queue_work import QUEUE_WORK, QueueWork
from ..throughput import Drain
from ..workload import Workload, reference

BY_USER = "--by=data.user"
SLOTS = 4
NEWCOMERS = 5
FIRST_NEWCOMER = 90_000_000  # a job's number, beyond those of any flood
OVERTAKERS = Metric("overtakers", "jobs")
REDIS_TIME = Metric("redis_us_per_job", "µs")
LONGEST_CALL = Metric("longest_call_ms", "ms")


def job_of(user: int) -> str:
    data = Workload().first_data.replace(str(Workload.USER), str(user))
    return f'{{"uuid":"{payloads.UUID_HEAD}{payloads.FIRST}","job":"noop","data":{data}}}'


def flood(stage: Stage, numbers: range) -> None:
    """As a stock producer pushes them."""
    payloads.push_all(stage.server, "default", payloads.numbered(job_of(0), numbers))


@contextmanager
def slow_worker(stage: Stage, ledger: Ledger) -> Iterator[Fleet]:
    """Each job takes 100 ms, and is in the ledger as soon as it has started."""
    command: Command = [stage.bench.product("queue-work"), "--quiet", f"--concurrency={SLOTS}",
                        "--", "sh", "-c", '"$0" && sleep 0.1', stage.bench.tool("counting-job")]
    with running(command, stage.bench.scratch, stage.environment | ledger.environment) as fleet:
        fleet.wait_until(lambda: len(ledger.starts()) > SLOTS, "the flood to start")
        yield fleet


def send_newcomer(stage: Stage, fleet: Fleet, ledger: Ledger, user: int) -> tuple[float, int]:
    """Returns how many ms the job waited, and how many others started meanwhile."""
    number = FIRST_NEWCOMER + user
    [payload] = payloads.numbered(job_of(user), [number])
    pushed = time.monotonic()
    payloads.push_one(stage.server, "default", payload)
    fleet.wait_until(lambda: number in ledger.starts(), f"{reference(number)} to start")
    starts = ledger.starts()
    # Slots that come free together are filled by one call, and their processes start in any order.
    return ((starts[number] - pushed) * 1000,
            sum(pushed + 0.01 < each < starts[number] - 0.01 for each in starts.values()))


def behind_a_backlog(bench: Bench, _: Sample) -> Sample:
    with servers.plain(bench) as server:
        stage = Stage(bench, server, Workload())
        ledger = stage.new_ledger()
        flood(stage, range(round(1_000_000 * min(bench.seconds, 1))))
        QUEUE_WORK.limit(stage, BY_USER)
        with slow_worker(stage, ledger) as fleet:
            busy = [send_newcomer(stage, fleet, ledger, 1 + n) for n in range(NEWCOMERS)]
            QUEUE_WORK.limit(stage, f"--group-concurrency={SLOTS - 2}")
            free = []
            for user in range(1 + NEWCOMERS, 1 + 2 * NEWCOMERS):
                fleet.wait_until(lambda: server.client.zcard("queues:default:reserved") < SLOTS - 1,
                                 "a free slot")
                free.append(send_newcomer(stage, fleet, ledger, user))
    return {OVERTAKERS.key: statistics.median(count for _, count in busy),
            MEDIAN.key: statistics.median(ms for ms, _ in free)}


def behind_a_burst(bench: Bench, _: Sample) -> Sample:
    with servers.plain(bench) as server:
        stage = Stage(bench, server, Workload())
        ledger = stage.new_ledger()
        QUEUE_WORK.limit(stage, BY_USER)
        flood(stage, range(100))
        with slow_worker(stage, ledger) as fleet:
            flood(stage, range(100, 100 + round(100_000 * min(bench.seconds, 1))))
            return {MEDIAN.key: send_newcomer(stage, fleet, ledger, 1)[0]}


register(Scenario(
    "group-backlog", "groups", [Entrant(QUEUE_WORK.name, behind_a_backlog, QUEUE_WORK, rounds=1)],
    [Row("Behind 1,000,000 jobs of another group, every slot busy: jobs that start first",
         OVERTAKERS, AtMost(0)),
     Row("The same with a free slot, push to start", MEDIAN, AtMost(50))]))

register(Scenario(
    "group-burst", "groups", [Entrant(QUEUE_WORK.name, behind_a_burst, QUEUE_WORK)],
    [Row("Right behind 100,000 from a stock producer, every slot busy, push to start", MEDIAN,
         AtMost(3000))]))

# groupmq sorts jobs into groups as they are added, and so does a `limit` that follows the fill.
GROUPED = QueueWork(limit_flags=(BY_USER,), guessed_drain_rate=30_000)
ORDERED = replace(GROUPED, name="ordered", limit_flags=(BY_USER, "--ordered"))
UNSORTED = replace(GROUPED, name="unsorted", limits_first=True)
THOUSAND = Drain(Workload(groups=1000))
register(Scenario(
    "group-drain", "groups",
    [THOUSAND.by(GROUPED), THOUSAND.by(ORDERED), replace(THOUSAND, warm_up=0).by(UNSORTED),
     THOUSAND.by(GROUPMQ)],
    [Row("Drain no-op jobs in 1,000 groups", target=Ratio(2)),
     Row("The same, each group in order, as groupmq's are", target=Ratio(2), subject=ORDERED.name),
     Row("The same, with the time to sort them into groups", subject=UNSORTED.name)]))


def among_groups(count: int, name: str) -> Entrant:
    """Redis's time includes sorting the jobs into groups."""
    def measure(bench: Bench, last: Sample) -> Sample:
        scale = min(bench.seconds, 1)
        drain = Drain(Workload(groups=max(10, round(count * scale))), jobs=200_000)
        with servers.plain(bench) as server:
            servers.watch_calls(server)
            sample = drain.measure(bench, UNSORTED, last)
            return sample | {LONGEST_CALL.key: servers.longest_call_ms(server)}

    return Entrant(name, measure, QUEUE_WORK, rounds=1)


FEW = "with 10 groups"
register(Scenario(
    "group-count", "groups", [among_groups(100_000, QUEUE_WORK.name), among_groups(10, FEW)],
    [Row("100,000 groups, Redis's time for a job", REDIS_TIME, Ratio(0.5), rival=FEW),
     Row("100,000 groups, Redis's longest call", LONGEST_CALL, AtMost(20), rival=FEW,
         has_ratio=False),
     Row("100,000 groups, the worker's peak memory", Metric("peak_mib", "MiB"), Ratio(0.9),
         rival=FEW)]))
