"""One run: jobs are pushed and faults strike in step, then the queues drain in peace."""

import random
import time
from concurrent.futures import Future
from contextlib import closing, redirect_stdout, suppress
from datetime import datetime
from pathlib import Path
from signal import SIGTERM
from typing import Any, Iterator, NamedTuple

from support import procfs
from support.paths import BIN
from support.waiting import TIMEOUT, eventually

from . import faults, outages  # noqa: F401  They declare the recipes.
from .evidence import Evidence
from .recipes import RECIPES, Missed, Recipe
from .records import adopt, read_runs, read_sightings, true_times
from .setups import ALL_QUEUES, SETUPS, WithPhp
from .stage import Client, Stage
from .workloads import KINDS, PHP_KINDS, deal_orders, produce

FAULT_INTERVAL = 0.18  # Seconds, on average.
FAULTS_PER_WAVE = 3
MOST_FAULTS_AHEAD = 40  # Of the jobs that were to be pushed among them.
LARGEST_WAVE = 3000
PRODUCERS = 3
MOST_MISSES = 5
MOST_TURNS = 10_000


class Plan(NamedTuple):
    """The seed fixes the jobs and the faults drawn. When each strikes what is up to the machine."""

    setup: str
    jobs: int
    faults: int
    seed: int
    worker_program: Path = BIN / "queue-work"
    fault_names: frozenset[str] = frozenset(recipe.name for recipe in RECIPES)  # To draw from.


def unix_time(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


class Trial:
    def __init__(self, plan: Plan, stage: Stage) -> None:
        self._plan = plan
        self._stage = stage
        self._accidents: list[str] = []

    def run(self) -> Evidence:
        self._storm()
        self._drain()
        self._stop_workers()
        return self._gather()

    def _storm(self) -> None:
        plan, chance = self._plan, random.Random(self._plan.seed)
        waves = max(1, plan.faults // FAULTS_PER_WAVE, plan.jobs // LARGEST_WAVE)
        kinds = KINDS + PHP_KINDS if isinstance(self._stage.setup, WithPhp) else KINDS
        orders = list(deal_orders(kinds, plan.jobs, waves, chance))
        recipes = self._draw_recipes(chance)
        steps = max(1, plan.faults)
        pushes: list[Future] = []
        strikes: list[Future] = []

        with self._stage.threads(PRODUCERS) as producers, self._stage.threads(32) as strikers:
            for step in range(steps):
                for order in orders[len(pushes):len(orders) * (step + 1) // steps]:
                    pushes.append(producers.submit(produce, self._stage, order))
                if overdue := len(orders) * max(0, step - MOST_FAULTS_AHEAD) // steps:
                    pushes[overdue - 1].result()
                for strike in filter(Future.done, strikes[-MOST_FAULTS_AHEAD:]):
                    strike.result()  # Ends the trial early if a fault could not be undone.
                if step < plan.faults:
                    time.sleep(chance.uniform(0, 2 * FAULT_INTERVAL))
                    own_chance = random.Random(chance.random())
                    strikes.append(strikers.submit(self._strike, next(recipes), own_chance))
            for future in strikes + pushes:
                future.result()

    def _recipes(self) -> list[Recipe]:
        return [
            recipe for recipe in RECIPES
            if recipe.name in self._plan.fault_names and recipe.targets(self._stage)
        ]

    def _draw_recipes(self, chance: random.Random) -> Iterator[Recipe]:
        """Each comes once before any is drawn by its weight, so that a short run has them all."""
        recipes = self._recipes()
        assert recipes, f"none of those faults can strike the setup '{self._plan.setup}'"
        yield from chance.sample(recipes, len(recipes))
        while True:
            yield from chance.choices(recipes, [recipe.weight for recipe in recipes])

    def _strike(self, recipe: Recipe, chance: random.Random) -> None:
        """Waits for a target that no other fault has. It may give way to another fault."""
        misses = 0
        for turn in range(1, MOST_TURNS):
            self._stage.check_not_called_off()
            target = chance.choice(recipe.targets(self._stage))
            if target.lock.acquire(blocking=False):
                try:
                    return self._inject(recipe, target, chance)
                except Missed:
                    misses += 1
                finally:
                    target.lock.release()
            time.sleep(0.05)
            has_struck = any(fault.name == recipe.name for fault in self._stage.faults)
            if misses == MOST_MISSES or (has_struck and turn % 20 == 0):
                recipe, misses = chance.choice(self._recipes()), 0
        raise AssertionError("no fault finds a target")

    def _inject(self, recipe: Recipe, target: Any, chance: random.Random) -> None:
        worker = target.name if isinstance(target, Client) else ""
        with self._stage.recording(recipe.name, recipe.effect, worker, is_part=False) as record:
            recipe.inject(target, chance, record)

    def _drain(self) -> None:
        """Waits for as long as the ledger grows, but not for ever if jobs go round in circles."""
        stage = self._stage
        deadline = time.monotonic() + 2 * TIMEOUT + self._plan.jobs / 1000

        def is_drained() -> bool:
            return not any(map(stage.setup.has_jobs, ALL_QUEUES))

        while not is_drained() and time.monotonic() < deadline:
            size = stage.ledger.stat().st_size
            try:
                eventually(lambda: is_drained() or stage.ledger.stat().st_size > size)
            except AssertionError:
                return
            time.sleep(0.05)

    def _stop_workers(self) -> None:
        workers = [seat.worker for seat in self._stage.seats]
        self._accidents += [worker.summary() for worker in workers if not worker.is_running()]
        for worker in workers:
            # The last fault may have started it only now.
            eventually(lambda: procfs.catches(worker.pid, SIGTERM) or not worker.is_running())
            worker.popen.terminate()
        for worker in workers:
            if worker.popen.wait(TIMEOUT) != 0:
                self._accidents.append(worker.summary())

    def _gather(self) -> Evidence:
        stage = self._stage
        failures = stage.ctl("failed", "--json").rows
        stage.ctl("forget", "--all", "--force")
        group_keys = stage.setup.lasting_group_keys()
        stage.lift_limits()
        sightings = read_sightings(stage.sightings.read_text())
        adopt(stage.jobs, sightings, stage.faults)
        with suppress(AssertionError):
            eventually(lambda: not stage.runner.live_pids(), 5)
        return Evidence(
            stage.jobs, read_runs(stage.ledger.read_text()),
            {row["id"]: row["reason"] for row in failures}, stage.faults,
            worker_pids={name: worker.pid for name, worker in stage.workers.items()},
            sightings=sightings,
            batches=stage.batches,
            failure_times={
                row["id"]: max(true_times(unix_time(row["failed_at"]), stage.faults))
                for row in failures
            },
            starved_queues=list(filter(stage.setup.has_ready_jobs, ALL_QUEUES)),
            leftover_keys=group_keys + stage.setup.leftover_keys(),
            leftover_processes=[
                f"{pid} {procfs.read(pid, 'cmdline')!r}" for pid in stage.runner.live_pids()
            ],
            accidents=self._accidents,
        )


def run_trial(plan: Plan, folder: Path) -> Evidence:
    """Leaves the ledger, the list of faults and the programs' output in the folder."""
    with closing(SETUPS[plan.setup](folder / "redis")) as setup:
        stage = Stage(folder, setup, plan.worker_program)
        accidents: list[str] = []
        try:
            evidence = Trial(plan, stage).run()
        finally:
            with (folder / "last-output").open("w") as output, redirect_stdout(output):
                try:
                    stage.close()
                except AssertionError as crashes:
                    accidents.append(str(crashes))
    evidence.accidents += accidents
    return evidence
