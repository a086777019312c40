"""What forking handlers from one boot gains over separate processes of `queue:work`."""
import time
from contextlib import AbstractContextManager

from .. import project
from ..bench import Bench
from ..processes import BenchError, Command
from ..project import Shift
from ..registry import Entrant, Metric, Ratio, Row, Scenario, register
from ..results import Sample
from ..systems.base import Setup, Stage
from ..throughput import Drain
from .php import Bridged, Stock

JOBS_EACH = 100
BUDGET_MIB = 512
MANY = 64
VERSIONS = ("8.83", "12", "13")


class OnVersion(Stock):
    """The small application of the other PHP rows, on a Composer install unless it is 8.83."""

    def __init__(self, version: str = VERSIONS[0]) -> None:
        super().__init__("file")
        self.laravel = version

    def worker_environment(self, stage: Stage) -> dict[str, str]:
        environment = super().worker_environment(stage)
        if self.laravel != VERSIONS[0]:
            cache = project.installed(self.laravel)
            environment["LARAVEL_VENDOR"] = f"{cache}/{self.laravel}/vendor"
            if self.laravel == "13":
                environment |= {"PATH": f"{cache}/php/bin:/usr/bin:/bin", "REDIS_CLIENT": "predis"}
        return environment


class Separate(OnVersion):
    """On the project, PHP has the settings that it comes with."""
    isolated_jobs = 20

    def processes(self, bench: Bench, count: int) -> AbstractContextManager[Shift]:
        command = ["php", "artisan", "queue:work", "--quiet", "--sleep=0.5"]
        return project.working(bench, command, count)

    def isolating(self, bench: Bench) -> Command:
        return ["php", "artisan", "queue:listen", "--quiet"]

    def seconds_to_get_busy(self, bench: Bench) -> float:
        project.push(bench, "hold", MANY)
        start = time.monotonic()
        with self.processes(bench, MANY) as shift:
            return last_start(shift, MANY) - start


class Forked(Bridged, Separate):
    isolated_jobs = 200

    def command(self, bench: Bench, *flags: str) -> Command:
        return [bench.product("queue-work"), "--quiet", *flags]

    def processes(self, bench: Bench, count: int) -> AbstractContextManager[Shift]:
        flags = (f"--concurrency={count}", f"--min-handlers={count}")
        return project.working(bench, self.command(bench, *flags))

    def isolating(self, bench: Bench) -> Command:
        return self.command(bench, "--isolate")

    def seconds_to_get_busy(self, bench: Bench) -> float:
        with project.working(bench, self.command(bench, f"--concurrency={MANY}")) as shift:
            shift.drain("noop", 1)
            start = time.monotonic()
            project.push(bench, "hold", MANY)
            return last_start(shift, 1 + MANY) - start


def last_start(shift: Shift, jobs: int) -> float:
    shift.fleet.wait_until(lambda: len(shift.starts()) >= jobs, f"{jobs} jobs to start", poll=0.1)
    return max(moment for _, moment in shift.starts())


def warm_up(shift: Shift, kind: str, processes: int, jobs_each: int) -> None:
    """Until each process has run so many."""
    counts = shift.jobs_by_process()
    while len(counts) < processes or min(counts.values()) < jobs_each:
        shift.drain(kind, processes * 10)
        counts = shift.jobs_by_process()
    if len(counts) > processes:
        raise BenchError(f"{len(counts)} processes ran jobs instead of {processes}")


def rate(starts: list[tuple[int, float]]) -> float:
    moments = sorted(moment for _, moment in starts)
    return (len(moments) - 1) / (moments[-1] - moments[0])


def memory(bench: Bench, system: Separate, processes: int) -> float:
    with system.processes(bench, processes) as shift:
        jobs_each = round(JOBS_EACH * min(bench.seconds, 1))
        project.push(bench, "mail", processes * (jobs_each - 10))
        warm_up(shift, "mail", processes, jobs_each)
        return shift.total_pss_mib()


def rate_within_budget(bench: Bench, system: Separate) -> float:
    """Two small runs say how many processes should fit. If they do not, fewer are tried."""
    def pss(processes: int) -> float:
        with system.processes(bench, processes) as shift:
            warm_up(shift, "wait", processes, 1)
            return shift.total_pss_mib()

    few, more = pss(2), pss(10)
    each = (more - few) / 8
    processes = 2 + int((BUDGET_MIB - few) / each)
    while True:
        with system.processes(bench, processes) as shift:
            warm_up(shift, "wait", processes, 1)
            before = len(shift.starts())
            shift.drain("wait", processes * 30)
            excess = shift.total_pss_mib() - BUDGET_MIB
            if excess <= 0:
                # The first of them find some processes asleep.
                return rate(shift.starts()[before + processes * 6:])
        processes -= 1 + int(excess / each)


def isolated_rate(bench: Bench, system: Separate) -> float:
    project.push(bench, "noop", system.isolated_jobs)
    with project.working(bench, system.isolating(bench)) as shift:
        last_start(shift, system.isolated_jobs)
        if len(shift.jobs_by_process()) != system.isolated_jobs:
            raise BenchError("some jobs shared a process")
        return rate(shift.starts())


def entrant(kind: type[Separate]) -> Entrant:
    system = kind()

    def measure(bench: Bench, _: Sample) -> Sample:
        project.install(bench)
        bench.server.client.flushall()
        sample = {f"pss_{count}": memory(bench, system, count) for count in (MANY, 16)}
        sample["waiting"] = rate_within_budget(bench, system)
        sample["busy_after"] = system.seconds_to_get_busy(bench)
        for version in VERSIONS:
            drained = Drain(setup=Setup(1, 1)).measure(bench, kind(version), {})
            sample[f"noop_{version}"] = drained["rate"]
        # Last, as the final child of `queue:listen` outlives it and would take another row's job.
        sample["isolated"] = isolated_rate(bench, system)
        return sample

    return Entrant(system.name, measure, system, rounds=1)


def jobs_a_second(key: str) -> Metric:
    return Metric(key, "jobs/s", more_is_better=True)


register(Scenario("php-processes", "php", [entrant(Forked), entrant(Separate)], [
    Row(f"Memory of {MANY} PHP handlers", Metric(f"pss_{MANY}", "MiB"), Ratio(6)),
    Row("Memory of 16 PHP handlers", Metric("pss_16", "MiB"), Ratio(4)),
    Row(f"PHP jobs that wait 100 ms, within {BUDGET_MIB} MiB", jobs_a_second("waiting"), Ratio(6)),
    Row(f"From idle to {MANY} busy PHP handlers", Metric("busy_after", "s"), Ratio(5)),
    Row("No-op PHP jobs, a new process for each", jobs_a_second("isolated"), Ratio(10)),
    *(Row(f"No-op PHP jobs, one process, Laravel {version}", jobs_a_second(f"noop_{version}"),
          Ratio(2)) for version in VERSIONS),
]))
