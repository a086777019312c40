"""The drain again, with one thing changed at a time, beside the two fastest peers."""
from .. import payloads, servers
from ..registry import Metric, Ratio, Row, Scenario, register
from ..systems.base import Setup
from ..systems.node import BEE_QUEUE, BULLMQ
from ..systems.queue_work import QUEUE_WORK, QueueWork
from ..throughput import Drain
from ..workload import Workload


def beside_peers(name: str, label: str, drain: Drain, ours: QueueWork = QUEUE_WORK,
                 target: Ratio | None = None) -> None:
    """A peer gets one round: filling and booting take most of this group's time as it is."""
    entrants = [drain.by(ours), drain.by(BEE_QUEUE, rounds=1), drain.by(BULLMQ, rounds=1)]
    register(Scenario(name, "wide", entrants, [Row(label, target=target)]))


beside_peers("data-100b", "Data of 100 B", Drain(Workload(data_bytes=100)))
beside_peers("data-3kb", "Data of 3 KB", Drain(Workload(data_bytes=3_000), slowdown=2),
             target=Ratio(4))
beside_peers("data-10kb", "Data of 10 KB", Drain(Workload(data_bytes=10_000), slowdown=4),
             target=Ratio(2))
beside_peers("data-100kb", "Data of 100 KB", Drain(Workload(data_bytes=100_000), slowdown=25),
             target=Ratio(1))
beside_peers("data-1mb", "Data of 1 MB, concurrency 10",
             Drain(Workload(data_bytes=1_000_000), Setup(1, 10), slowdown=200), target=Ratio(1))

SHAPES = {"as Laravel 8 writes them": payloads.laravel_8,
          "as Laravel 13 writes them": payloads.laravel_13,
          "as a stock retry reorders them": payloads.stock_retry}
register(Scenario(
    "payloads", "wide",
    [Drain().by(QueueWork("from dispatch")),
     *(Drain(slowdown=2).by(QueueWork(name, shape=shape)) for name, shape in SHAPES.items())],
    [Row(f"Payloads {name}", subject=name, rival="from dispatch") for name in SHAPES]))

# The Node job remembers in its process which jobs have failed, hence one process.
beside_peers("fail-once", "Every job fails once, concurrency 100",
             Drain(Workload(fail_once=True), Setup(1, 100), slowdown=3))
beside_peers("all-delayed", "All jobs delayed", Drain(Workload(delay_ms=200), slowdown=1.5))

for count in (1, 10, 100):
    beside_peers(f"queues-{count}", f"{count} queue{'s' * (count > 1)}, concurrency 100 in all",
                 Drain(Workload(queues=count), Setup(1, 100)))

for count in (4, 50):
    beside_peers(f"workers-{count}", f"{count} workers, concurrency 100 each",
                 Drain(setup=Setup(count, 100), gated=True))

beside_peers("slow-jobs", "1,000 jobs of 100 ms at once (10,000 a second at best)",
             Drain(Workload(sleep_ms=100), Setup(1, 1000), jobs=15_000), QueueWork(handler="node"))
beside_peers("network-delay", "1 ms of network delay, concurrency 100",
             Drain(setup=Setup(1, 100), conditions=servers.one_millisecond_away, slowdown=2))
beside_peers("append-only", "The append-only file on", Drain(conditions=servers.append_only))

SHORT = "with 100,000 waiting"
register(Scenario(
    "backlog", "wide",
    [Drain(jobs=1_000_000).by(QUEUE_WORK, rounds=1), Drain(jobs=100_000).by(QueueWork(SHORT))],
    [Row("1,000,000 jobs waiting", target=Ratio(0.9), rival=SHORT),
     Row("1,000,000 jobs waiting, the worker's peak memory", Metric("peak_mib", "MiB"), Ratio(0.9),
         rival=SHORT)]))
