"""Jobs that a fault pushes for itself, and that run for as long as it needs them."""

from pathlib import Path
from typing import Optional

from .stage import Seat, Stage
from .workloads import Kind, Order, Unique, produce


class Lingering:
    """One job of each kind. A handler names its worker in one file, and watches for another."""

    def __init__(self, stage: Stage, kinds: list[Kind]) -> None:
        self._stage = stage
        numbers = [next(stage.spare_numbers) for _ in kinds]
        self._orders = [Order(kind, range(n, n + 1)) for kind, n in zip(kinds, numbers)]

    def __enter__(self) -> "Lingering":
        for order in self._orders:
            produce(self._stage, order)
        return self

    def __exit__(self, *_: object) -> None:
        self.end()

    def holders(self) -> list[Optional[Seat]]:
        """Where each job last started, or None if no present worker has started it."""
        seats = {seat.name: seat for seat in self._stage.seats}
        files = (self._file("holder", order) for order in self._orders)
        return [seats.get(file.read_text().strip()) if file.exists() else None for file in files]

    def push_duplicates(self) -> None:
        for order in self._orders:
            if isinstance(order.kind, Unique):
                produce(self._stage, order)

    def end(self) -> None:
        for order in self._orders:
            self._file("over", order).touch()

    def _file(self, name: str, order: Order) -> Path:
        return Path(f"{self._stage.ledger}-{name}-{order.numbers.start}")
