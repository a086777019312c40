"""Cases, each of which is fixed by its seed and number and touches no other."""

from dataclasses import dataclass, field
from itertools import count, islice
from random import Random
from typing import Any, Callable, Optional


class Dice(Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def weighted(self, weights: dict) -> Any:
        return self.choices(list(weights), list(weights.values()))[0]


@dataclass
class Case:
    """`plan` goes to PHP. `features` are what the test's tables know a kind of case by."""

    label: str
    dice: Dice
    plan: dict = field(default_factory=dict)
    features: set[str] = field(default_factory=set)


def draw_cases(
    draw: Callable[[Case], None], seed: int, size: int, without: set[str], only: Optional[int]
) -> list[Case]:
    def numbered(number: int) -> Case:
        case = Case(f"case{number}", Dice(f"{seed}/{number}"))
        draw(case)
        return case

    if only is not None:
        return [numbered(only)]
    return list(islice((c for c in map(numbered, count(1)) if not c.features & without), size))
