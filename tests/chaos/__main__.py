"""The long run."""

import argparse
import random
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from .checks import judge, summarise
from .flow_checks import grouped
from .recipes import RECIPES
from .setups import SETUPS
from .trial import Plan, run_trial

MOST_SHOWN = 5  # Of the violations that one check finds.


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tests/chaos/run", description="Runs jobs among faults, and checks every job's story."
    )
    parser.add_argument("--jobs", type=int, default=1_000_000, help="in all (%(default)s)")
    parser.add_argument("--faults", type=int, default=1000, help="in all (%(default)s)")
    parser.add_argument(
        "--seed", type=int, default=random.randrange(10**6), help="chooses the faults (random)"
    )
    parser.add_argument(
        "--setup", action="append", choices=SETUPS, help="may be repeated (each of them in turn)"
    )
    fault_names = [recipe.name for recipe in RECIPES]
    parser.add_argument(
        "--fault", action="append", choices=fault_names, metavar="NAME",
        help=f"may be repeated (all that the setup allows): {', '.join(fault_names)}",
    )
    arguments = parser.parse_args()
    arguments.fault = frozenset(arguments.fault or fault_names)
    arguments.setup = arguments.setup or list(SETUPS)
    if arguments.jobs < len(arguments.setup) or arguments.faults < 0:
        parser.error("give at least a job for each setup, and no fewer than 0 faults")
    return arguments


def passes(plan: Plan) -> bool:
    folder = Path(tempfile.mkdtemp(prefix="chaos-"))
    started = time.monotonic()
    print(f"{plan.setup}, seed {plan.seed}, in {folder}", flush=True)
    evidence = run_trial(plan, folder)
    violations = judge(evidence)

    for line in summarise(evidence):
        print(f"  {line}")
    for name, found in grouped(violations, lambda text: text.partition(":")[0]).items():
        print(*found[:MOST_SHOWN], f"{name}: {len(found)} in all", sep="\n")
    print(f"  {len(violations)} violations, after {time.monotonic() - started:.0f} s", flush=True)
    if not violations:
        shutil.rmtree(folder)
    return not violations


def main() -> int:
    arguments = parse_arguments()
    count = len(arguments.setup)
    results = [
        passes(Plan(
            setup, (arguments.jobs + index) // count, (arguments.faults + index) // count,
            arguments.seed, fault_names=arguments.fault,
        ))
        for index, setup in enumerate(arguments.setup)
    ]
    return 0 if all(results) else 1


signal.signal(signal.SIGTERM, signal.default_int_handler)
try:
    sys.exit(main())
except KeyboardInterrupt:
    print("interrupted: the folder of this run is kept", file=sys.stderr)
    sys.exit(128 + signal.SIGINT)
