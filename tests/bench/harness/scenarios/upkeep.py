"""What Redis pays for the history of done jobs, for renewing leases and for spotting duplicates."""
import time

from .. import servers
from ..bench import Bench
from ..processes import BenchError, Command, run, running
from ..registry import AtMost, Entrant, Metric, Ratio, Row, Scenario, register
from ..results import Sample
from ..systems.base import Stage
from ..systems.queue_work import QUEUE_WORK, QueueWork
from ..throughput import Drain
from ..workload import Workload

SLEEPERS = 40
SLEEP_SECONDS = 25
DUPLICATES = 100
WRITTEN = Metric("written_mib", "MiB")
SCRIPT_TIME = Metric("script_us", "µs")

NO_HISTORY = QueueWork("--keep-done=none", limit_flags=("--keep-done=none",))
register(Scenario(
    "history", "upkeep", [Drain().by(each, rounds=5) for each in (QUEUE_WORK, NO_HISTORY)],
    [Row("Drain with the history of done jobs", target=Ratio(0.95), rival=NO_HISTORY.name)]))


def renewals(bench: Bench, _: Sample) -> Sample:
    seconds = SLEEP_SECONDS * min(bench.seconds, 1)
    worker: Command = [bench.product("queue-work"), "--quiet", f"--concurrency={SLEEPERS}",
                       "--grace=0", "--", "sleep", "1h"]
    with servers.append_only(bench) as server:
        stage = Stage(bench, server, Workload(data_bytes=1 << 20))
        QUEUE_WORK.fill(stage, SLEEPERS)
        with running(worker, bench.scratch, stage.environment) as fleet:
            fleet.wait_until(lambda: server.client.zcard("queues:default:reserved") == SLEEPERS,
                             "every job to start")
            before = server.client.info("persistence")["aof_current_size"]
            time.sleep(seconds)
            after = server.client.info("persistence")["aof_current_size"]
    return {WRITTEN.key: (after - before) / (1 << 20)}


register(Scenario(
    "renewals", "upkeep", [Entrant(QUEUE_WORK.name, renewals, QUEUE_WORK, rounds=1)],
    [Row(f"The append-only file's growth while {SLEEPERS} jobs of 1 MiB run for {SLEEP_SECONDS} s",
         WRITTEN, AtMost(20))]))


def duplicate_behind(others: int, name: str) -> Entrant:
    def measure(bench: Bench, _: Sample) -> Sample:
        with servers.plain(bench) as server:
            stage = Stage(bench, server, Workload())
            QUEUE_WORK.fill(stage, others)
            command = QUEUE_WORK.dispatch(stage, "default", "--unique")
            run(command, stage.environment)
            server.client.config_resetstat()
            for _push in range(DUPLICATES):
                run(command, stage.environment)
            stats = server.client.info("commandstats")
            if server.client.llen("queues:default") != others + 1:
                raise BenchError("a duplicate was queued")
        spent = sum(stats.get(f"cmdstat_{each}", {}).get("usec", 0) for each in ("eval", "evalsha"))
        return {SCRIPT_TIME.key: spent / DUPLICATES}

    return Entrant(name, measure, QUEUE_WORK)


ALONE = "with none queued"
register(Scenario(
    "duplicate", "upkeep", [duplicate_behind(990, QUEUE_WORK.name), duplicate_behind(0, ALONE)],
    [Row("A duplicate `--unique` with 990 jobs queued, Redis's time", SCRIPT_TIME, Ratio(0.8),
         rival=ALONE)]))
