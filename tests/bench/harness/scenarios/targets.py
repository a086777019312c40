"""The headline figures, and what queue-work has to reach in each."""
from dataclasses import replace

from .. import footprint, payloads
from ..commands import launcher, single_push
from ..latency import EARLY, MEDIAN, P99, Wait
from ..processes import Command
from ..registry import AtMost, Entrant, Ratio, Row, Scenario, register
from ..systems.base import Setup, Stage
from ..systems.laravel import LARAVEL
from ..systems.node import BEE_QUEUE, BULLMQ
from ..systems.queue_work import QUEUE_WORK, QueueWork
from ..systems.sidekiq import SIDEKIQ
from ..throughput import Drain, bulk_add
from ..workload import Workload, reference


def target(name: str, entrants: list[Entrant], *rows: Row) -> None:
    register(Scenario(name, "targets", entrants, rows))


target("drain", [Drain().by(each) for each in (QUEUE_WORK, BEE_QUEUE, BULLMQ, SIDEKIQ, LARAVEL)],
       Row("Drain no-op jobs, C handler", target=Ratio(6)))

target("drain-node",
       [Drain().by(QueueWork(handler="node", guessed_drain_rate=100_000)), Drain().by(BULLMQ)],
       Row("Drain no-op jobs, Node handler", target=Ratio(2.5)))

target("concurrency-1",
       [Drain(setup=Setup(1, 1), slowdown=12).by(QUEUE_WORK),
        Drain(setup=Setup(1, 1), slowdown=3).by(BULLMQ)],
       Row("Drain at concurrency 1", target=Ratio(2)))

target("logging",
       [Drain().by(QueueWork(flags=())), Drain().by(QueueWork("queue-work --quiet"))],
       Row("Drain with a log line per job, to a file", target=Ratio(0.8),
           rival="queue-work --quiet"))

target("one-shot",
       [Drain(setup=Setup(1, 4)).by(QueueWork(handler="one-shot", guessed_drain_rate=2_000)),
        launcher("xargs", ["xargs", "-P4", "-n1"], 2_000),
        launcher("GNU parallel", ["parallel", "--will-cite", "-j4", "--ungroup"], 400, rounds=1)],
       Row("A process per job, concurrency 4", target=Ratio(1), rival="xargs"))

target("bulk-add", [bulk_add(each) for each in (QUEUE_WORK, BEE_QUEUE, SIDEKIQ, BULLMQ)],
       Row("Add jobs in bulk", target=Ratio(3)))


def with_dispatch(stage: Stage) -> Command:
    return QUEUE_WORK.dispatch(stage, "default", f"--data={stage.workload.first_data}")


def with_redis_cli(stage: Stage) -> Command:
    return ["redis-cli", "-u", stage.server.url, "rpush", "queues:default",
            payloads.laravel_8(stage.server, stage.workload)]


def with_artisan(stage: Stage) -> Command:
    return LARAVEL.artisan(stage.bench, "push", reference(0), stage.workload.first_data)


target("single-add",
       [single_push("queue-work", with_dispatch, QUEUE_WORK),
        single_push("redis-cli", with_redis_cli), single_push("artisan", with_artisan, LARAVEL)],
       Row("Add one job, whole process", MEDIAN, Ratio(1), rival="redis-cli"))

FIRST = Wait(Workload(queues=3), gap_seconds=0.002)
LAST = replace(FIRST, queue_index=-1)
# An idle Laravel worker sleeps for 3 s at a time, so its jobs are spread over one sleep.
ONE_SLEEP = replace(FIRST, gap_seconds=0.05, seconds=2.9, warm_up=0)
target("wake-up",
       [FIRST.by(QUEUE_WORK, "first queue"), LAST.by(QUEUE_WORK, "last queue"), FIRST.by(BULLMQ),
        ONE_SLEEP.by(LARAVEL, rounds=1)],
       Row("Push to start, first of three queues, median", MEDIAN, AtMost(1), "first queue"),
       Row("Push to start, first of three queues, p99", P99, Ratio(1), "first queue", "BullMQ"),
       Row("Push to start, last of three queues, median", MEDIAN, AtMost(1), "last queue"),
       Row("Push to start, last of three queues, p99", P99, Ratio(1), "last queue", "BullMQ"))

DELAYED = Wait(Workload(delay_ms=50), gap_seconds=0.083)
target("lateness", [DELAYED.by(QUEUE_WORK), DELAYED.by(BULLMQ)],
       Row("A delayed job's lateness, median", MEDIAN, AtMost(10)),
       Row("Delayed jobs started early", EARLY, AtMost(0)))

target("idle", [footprint.idle(each) for each in (QUEUE_WORK, BULLMQ, LARAVEL)],
       Row("Idle worker, resident memory", footprint.RESIDENT, AtMost(8)),
       Row("Idle worker with its handler, proportional memory", footprint.WHOLE_TREE),
       Row("Idle worker, commands sent", footprint.SENT, AtMost(3)),
       Row("Idle worker, commands run, those in scripts included", footprint.PROCESSED))
