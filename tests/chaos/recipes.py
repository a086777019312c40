"""How a fault is declared. faults.py and outages.py have the faults."""

import random
from typing import Any, Callable, NamedTuple

from .evidence import Effect, Fault
from .stage import Stage


class Missed(Exception):
    """There was nothing to strike just now, so it does not count as a fault."""


class Recipe(NamedTuple):
    """`inject` takes the target, the fault's own chance, and its record to complete."""

    inject: Callable[[Any, random.Random, Fault], None]
    weight: float
    effect: Effect
    targets: Callable[[Stage], list]  # Each has a `lock`. None if it does not apply to the setup.

    @property
    def name(self) -> str:
        return self.inject.__name__.replace("_", "-")


RECIPES: list[Recipe] = []


def fault(weight: float, effect: Effect, targets: Callable[[Stage], list]) -> Callable:
    return lambda inject: RECIPES.append(Recipe(inject, weight, effect, targets))
