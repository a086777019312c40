"""The jobs of a measurement, the same for every system."""
import csv
import json
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

PROSE = "Thank you for your order. It has left our warehouse and should reach you on Friday. "


def reference(number: int) -> str:
    """Fixed in width, so that one job's text is a template for all."""
    return f"job#{number:08d}"


@dataclass(frozen=True)
class Workload:
    data_bytes: int = 250
    queues: int = 1
    delay_ms: int = 0
    fail_once: bool = False
    sleep_ms: int = 0
    groups: int = 0  # so many users take turns in the data; 0 gives every job USER

    USER: ClassVar[int] = 48213

    @property
    def queue_names(self) -> list[str]:
        return ["default"] + [f"queue-{number}" for number in range(2, self.queues + 1)]

    @property
    def starts_each(self) -> int:
        return 2 if self.fail_once else 1

    @property
    def environment(self) -> dict[str, str]:
        """How the programs in programs/ learn of it."""
        settings = {"BENCH_DELAYED": self.delay_ms, "BENCH_FAIL_ONCE": self.fail_once,
                    "BENCH_SLEEP_MS": self.sleep_ms}
        return {name: str(value) for name, value in settings.items() if value}

    @property
    def first_data(self) -> str:
        """The data of job 0, as JSON. The others differ in their reference."""
        head = (f'{{"ref":"{reference(0)}","user":{self.USER},"to":"al@example.com",'
                '"tags":["eu"],"text":"')
        room = self.data_bytes - len(head) - len('"}')
        return head + (PROSE * (room // len(PROSE) + 1))[:room] + '"}'

    def write_data(self, path: Path, numbers: range) -> Path:
        """A line of JSON a job."""
        head, rest = self.first_data.split(reference(0))
        middle, tail = rest.split(str(self.USER))
        with path.open("w") as file:
            file.writelines(
                f"{head}{reference(number)}{middle}"
                f"{number % self.groups if self.groups else self.USER}{tail}\n"
                for number in numbers)
        return path

    def write_rows(self, path: Path, numbers: range) -> None:
        """The same jobs as CSV."""
        first = json.loads(self.first_data) | {"tags": "eu,new"}
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, list(first))
            writer.writeheader()
            writer.writerows(first | {"ref": reference(number)} for number in numbers)

    def deal(self, jobs: int) -> dict[str, range]:
        """Which numbers go on which queue."""
        return {queue: range(first, jobs, self.queues)
                for first, queue in enumerate(self.queue_names[:jobs])}
