"""The measurements behind the docs' figures. Each module's `measure(quick)` yields tables."""

import os
import resource
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple


class Figures(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]

    def markdown(self) -> str:
        lines = [self.columns, ["---"] * len(self.columns), *self.rows]
        return "\n".join(
            [f"### {self.title}", "", *(f"| {' | '.join(map(str, line))} |" for line in lines), ""]
        )


def spread(values: Sequence[float], form: str) -> str:
    """The median and the range, each in that format."""
    return f"{median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def cpu_s(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def processor_s(work: Callable[[], object]) -> float:
    """What it takes of this process, and of those that it starts and waits for."""

    def so_far_s() -> float:
        return sum(sum(resource.getrusage(it)[:2]) for it in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))

    before_s = so_far_s()
    work()
    return so_far_s() - before_s


def peak_mib(pid: int) -> int:
    """Not from getrusage, which starts at the parent's peak."""
    return round(int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024)


def caching_environment() -> dict[str, str]:
    """For a process whose start or memory is measured. Compiling its modules each time would add to both."""
    return {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
