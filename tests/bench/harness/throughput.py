"""Jobs a second: draining a queue, and filling one."""
import sys
import time
from dataclasses import dataclass

from . import servers
from .bench import Bench, Server
from .processes import Fleet, memory_mib
from .registry import Entrant
from .results import Sample
from .systems.base import Setup, Stage, System
from .workload import Workload

MOST_DATA_BYTES = 300 << 20
# The share of the jobs that goes untimed, so that no JIT compiler is measured while it is cold.
WARM_UP = 0.2
# One slow round must not cost a peer its best setup.
SETUP_ROUNDS = 2


def server_totals(server: Server) -> tuple[float, int]:
    """Redis's processor seconds, and the scripts that it has run."""
    info = server.client.info("all")
    scripts = sum(info.get(f"cmdstat_{name}", {}).get("calls", 0) for name in ("eval", "evalsha"))
    return info["used_cpu_sys"] + info["used_cpu_user"], scripts


def wait_until_idle(stage: Stage, fleet: Fleet) -> None:
    fleet.wait_until(
        lambda: stage.server.client.info("clients")["connected_clients"] > len(fleet.processes),
        "the workers to connect")
    fleet.wait_until_at_rest()


@dataclass(frozen=True)
class Drain:
    """Fills the queues, then times workers as they empty them."""
    workload: Workload = Workload()
    setup: Setup | None = None  # None: each system's fastest
    conditions: servers.Conditions = servers.plain
    jobs: int | None = None  # None: as many as fill the time
    slowdown: float = 1  # against the plain drain, roughly, to size a first round
    gated: bool = False  # hides the jobs until every worker has booted
    warm_up: float = WARM_UP

    def by(self, system: System, rounds: int = 3) -> Entrant:
        return Entrant(system.name, lambda bench, last: self.measure(bench, system, last), system,
                       rounds)

    def size(self, bench: Bench, system: System, last: Sample) -> int:
        if self.jobs:
            return round(self.jobs * min(bench.seconds, 1))
        jobs = bench.jobs_to_fill_the_time(last, system.guessed_drain_rate / self.slowdown)
        return min(jobs, MOST_DATA_BYTES // self.workload.data_bytes)

    def measure(self, bench: Bench, system: System, last: Sample) -> Sample:
        setup = self.setup or best_setup(bench, system)
        jobs = self.size(bench, system, last)
        with self.conditions(bench) as server:
            stage = Stage(bench, server, self.workload)
            ledger = stage.new_ledger()
            system.fill(stage, jobs)
            time.sleep(self.workload.delay_ms / 1000)
            if self.gated:
                server.client.swapdb(0, 1)
            cpu_before, scripts_before = server_totals(server)
            with system.working(stage, setup, ledger) as fleet:
                if self.gated:
                    wait_until_idle(stage, fleet)
                    server.client.swapdb(0, 1)
                system.wait_until_drained(stage, fleet)
                peak = memory_mib(fleet.processes[0].pid, "status", "VmHWM")
                cpu, scripts = server_totals(server)
        # The first jobs are not like the rest when they are the ones that fail or fall due.
        warm_up = 0 if self.workload.fail_once or self.workload.delay_ms else self.warm_up
        rate = ledger.rate(jobs, self.workload.starts_each, warm_up, self.workload.sleep_ms / 1000)
        return {"rate": rate, "jobs": jobs,
                "peak_mib": peak, "redis_us_per_job": (cpu - cpu_before) * 1e6 / jobs,
                "scripts_per_job": (scripts - scripts_before) / jobs}


def best_setup(bench: Bench, system: System) -> Setup:
    """Tries each of the system's setups on the plain drain. The results file keeps the winner."""
    if len(system.setups) == 1:
        return system.setups[0]
    if system.name not in bench.results.best_setups:
        rates = {}
        for setup in system.setups:
            drain = Drain(system.tuning_workload, setup)
            trials = (drain.measure(bench, system, {}) for _ in range(SETUP_ROUNDS))
            rates[setup] = max(trial["rate"] for trial in trials)
            print(f"  trying {system.name} at {setup}: {rates[setup]:,.0f} jobs/s", file=sys.stderr)
        fastest = max(rates, key=lambda setup: rates[setup])
        bench.results.best_setups[system.name] = list(fastest)
    return Setup(*bench.results.best_setups[system.name])


def bulk_add(system: System) -> Entrant:
    def measure(bench: Bench, last: Sample) -> Sample:
        jobs = bench.jobs_to_fill_the_time(last, system.guessed_add_rate)
        with servers.plain(bench) as server:
            return {"rate": jobs / system.fill(Stage(bench, server, Workload()), jobs),
                    "jobs": jobs}

    return Entrant(system.name, measure, system)
