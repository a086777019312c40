"""Batches, unique jobs and waiting, beside BullMQ's flows and deduplication and GNU parallel."""
import time
from dataclasses import replace

from .. import servers
from ..bench import Bench
from ..processes import BenchError, Command, run, running
from ..registry import AtMost, Entrant, Metric, Ratio, Row, Scenario, register
from ..results import Sample
from ..systems.base import Stage
from ..systems.node import BULLMQ
from ..systems.queue_work import QUEUE_WORK
from ..throughput import Drain, bulk_add, wait_until_idle
from ..workload import Workload

PLAIN = replace(QUEUE_WORK, name="plain jobs")
PEAK = Metric("peak_mib", "MiB")
# A whole command runs this many times as long as other measurements, so its start counts little.
LONGER = 4


def compare(name: str, label: str, flag: str, peer_mode: str, peer_rate: float) -> None:
    systems = (replace(QUEUE_WORK, dispatch_flags=(flag,), guessed_drain_rate=80_000),
               replace(BULLMQ, mode=peer_mode, guessed_drain_rate=peer_rate,
                       guessed_add_rate=peer_rate))
    register(Scenario(f"{name}-add", "flows", [bulk_add(each) for each in systems],
                      [Row(f"Add {label}", target=Ratio(2))]))
    register(Scenario(f"{name}-drain", "flows",
                      [Drain().by(each) for each in (*systems, PLAIN)],
                      [Row(f"Drain {label}", target=Ratio(2)),
                       Row(f"Drain jobs with `{flag}`, against plain ones", target=Ratio(0.5),
                           rival=PLAIN.name)]))


compare("batch", "a batch's jobs (BullMQ: a flow)", "--batch", "flow", 10_000)
compare("unique", "unique jobs (BullMQ: deduplicated)", "--unique", "deduplicated", 15_000)


def batch_of(jobs: int, name: str) -> Entrant:
    """`dispatch --wait` sends it and waits for its end, while a worker runs it."""
    def measure(bench: Bench, _: Sample) -> Sample:
        count = round(jobs * min(bench.seconds, 1))
        with servers.plain(bench) as server:
            stage = Stage(bench, server, Workload())
            ledger = stage.new_ledger()
            peak = bench.scratch / "peak"
            command = ["time", "--format=%M", f"--output={peak}",
                       *QUEUE_WORK.dispatch(stage, "default", "--lines", "--wait")]
            with QUEUE_WORK.working(stage, QUEUE_WORK.setups[0], ledger):
                run(command, stage.environment, stage.data_files(count)["default"])
        ledger.checked_entries(count, starts_each=1)
        return {PEAK.key: int(peak.read_text()) / 1024, "jobs": count}

    return Entrant(name, measure, QUEUE_WORK, rounds=1)


register(Scenario(
    "batch-memory", "flows", [batch_of(1_000_000, "queue-work"), batch_of(10_000, "10,000 jobs")],
    [Row("Send and wait for a batch of a million, peak memory", PEAK, AtMost(8)),
     Row("The same, against a batch of 10,000", PEAK, Ratio(0.9), rival="10,000 jobs")]))


def whole_run(bench: Bench, command: Command, environment: dict[str, str], jobs: int) -> Sample:
    """From the command's start to its end. Its exit status says that every job succeeded."""
    lines = bench.scratch / "numbers"
    lines.write_text("".join(f"{number}\n" for number in range(jobs)))
    start = time.monotonic()
    run(command, environment, lines)
    return {"rate": jobs / (time.monotonic() - start), "jobs": jobs}


def each_and_wait(name: str, slots: int) -> Entrant:
    def measure(bench: Bench, last: Sample) -> Sample:
        jobs = LONGER * bench.jobs_to_fill_the_time(last, 2_000)
        worker: Command = [bench.product("queue-work"), "--quiet", "--allow-commands",
                           f"--concurrency={slots}"]
        sender: Command = [bench.product("dispatch"), "--each", "--wait", "--", "true"]
        with servers.plain(bench) as server:
            stage = Stage(bench, server, Workload())
            with running(worker, bench.scratch, stage.environment) as fleet:
                wait_until_idle(stage, fleet)
                sample = whole_run(bench, sender, stage.environment, jobs)
            listed = run([bench.product("queue-ctl"), "batches", "--json"], stage.environment)
        if f'"done":{jobs},' not in listed:
            raise BenchError(f"the batch does not have {jobs:,} jobs done")
        return sample

    return Entrant(name, measure, QUEUE_WORK)


def gnu_parallel(slots: int) -> Entrant:
    """Like us, it keeps each job's output together."""
    def measure(bench: Bench, last: Sample) -> Sample:
        return whole_run(bench, ["parallel", "--will-cite", f"-j{slots}", "true"], {},
                         LONGER * bench.jobs_to_fill_the_time(last, 400))

    return Entrant(f"GNU parallel -j{slots}", measure)


register(Scenario(
    "each-wait", "flows",
    [each_and_wait("queue-work", 64), each_and_wait("4 at once", 4), gnu_parallel(4),
     gnu_parallel(64)],
    [Row("`--each --wait -- true`, 64 at once", target=Ratio(5)),
     Row("`--each --wait -- true`, 4 at once", target=Ratio(5), subject="4 at once",
         rival="GNU parallel -j4")]))
