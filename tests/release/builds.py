"""Two versions of the programs in one test, and how to compare what they show."""

from pathlib import Path
from typing import Any, Optional

import pytest

from support.ledger import Ledger
from support.process import Process
from support.product import Product
from support.runner import Runner
from support.schedule import Schedule

TAKEOVER = 60.0  # Seconds to wait for a default lease to end and be judged abandoned.
PASSING = {"age", "wait", "done_per_second"}  # Members that change as time passes.

on_server_and_cluster = pytest.mark.usefixtures("queue_named")


class Build(Product):
    """The programs of one folder. Their handlers and tasks find its name in $BUILD."""

    def __init__(self, name: str, programs: Path, runner: Runner, ledger: Ledger) -> None:
        super().__init__(runner)
        self.name = name
        self._programs = programs
        self.schedule = Schedule(self, ledger)

    def start(
        self, program: str, *arguments: Any, env: Optional[dict] = None, **options: Any
    ) -> Process:
        return self.runner.start(self._programs / program, *arguments, env=self._named(env),
                                 **options)

    def run(
        self, program: str, *arguments: Any, env: Optional[dict] = None, **options: Any
    ) -> Process:
        __tracebackhide__ = True
        return self.runner.run(self._programs / program, *arguments, env=self._named(env),
                               **options)

    def _named(self, env: Optional[dict]) -> dict:
        return {"BUILD": self.name, **(env or {})}


def cut_to(found: Any, model: Any) -> Any:
    """`found` without the members that `model` lacks, as a later version may add some."""
    if isinstance(found, dict) and isinstance(model, dict):
        return {name: cut_to(found[name], model[name]) for name in found if name in model}
    if isinstance(found, list) and isinstance(model, list) and len(found) == len(model):
        return [cut_to(*pair) for pair in zip(found, model)]
    return found


def shown_alike(
    old: Build, new: Build, program: str, *arguments: Any, but: tuple = (), **options: Any
) -> list[dict]:
    """Returns the rows that the release prints, having checked that today's program agrees."""
    before, after = (
        [{name: value for name, value in row.items() if name not in PASSING.union(but)}
         for row in build.run(program, *arguments, "--json", **options).rows]
        for build in (old, new)
    )
    assert before, "there is nothing to compare"
    assert cut_to(after, before) == before
    return before


def numbered_lines(count: int, first: int = 0) -> bytes:
    return b"".join(b'{"n":%d}\n' % number for number in range(first, first + count))
