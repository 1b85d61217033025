"""What has happened to a robot, as lines of JSON beside its flash image: results, and changes of policy.

Lines are only appended, which costs the card little. One that a power cut has torn is skipped.
"""

import contextlib
import datetime
import itertools
import logging
import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import msgspec
from msgspec import Meta

from trundle.controller.core.states import BUSY, State
from trundle.controller.core.work import DONE
from trundle.hal.errors import BadInput
from trundle.hal.flash import BLOCK_BYTES
from trundle.tools.files import naming, read_start, require_plain, write_whole
from trundle.tools.store.wear import LOGBOOK_BURST_BYTES, LOGBOOK_BYTES_A_DAY, Allowance

if TYPE_CHECKING:
    from trundle.controller.core.controller import Controller, Inputs, Outputs

LARGEST_BYTES = 256 * 1024  # beyond which it is thinned, to half of that at most
LONGEST_WHY, MOST_WAITING, RETRY_S = 500, 100, 5.0
MOST_RESULTS, MOST_OTHERS, MOST_RATIOS = 200, 20, 40
FIRST_RESULTS = 10  # with timed trips. They stay, as the measure of what learning has brought

log = logging.getLogger(__name__)


def now() -> str:
    return datetime.datetime.now().astimezone().isoformat(timespec="seconds")


class Result(msgspec.Struct, tag=True):
    """Of all the work from setting off until coming to rest."""

    ended: str
    verb: str
    outcome: str
    why: str | None
    seconds: float
    arrivals: int
    time_ratios: list[Annotated[float, Meta(gt=0.0)]]  # of its trips: the time over a perfect driver's


class Flashed(msgspec.Struct, tag=True):
    at: str
    lineage: int
    name: str


class Judged(msgspec.Struct, tag=True):
    """A policy's trial has ended."""

    at: str
    lineage: int
    failure: str | None


Entry = Result | Flashed | Judged
Kind = TypeVar("Kind", Result, Flashed, Judged)
_DECODER = msgspec.json.Decoder(Entry)


def logbook_of(flash: Path) -> Path:
    return flash.with_name(f"{flash.name}.logbook")


def history_folder(flash: Path) -> Path:
    """Of a sweeper's cleans."""
    return flash.with_name(f"{flash.name}.history")


def read_logbook(flash: Path) -> list[Entry]:
    """The oldest first."""
    entries = []
    with naming(path := logbook_of(flash)), contextlib.suppress(FileNotFoundError):
        for line in read_start(path, 4 * LARGEST_BYTES).removeprefix(b"\xef\xbb\xbf").splitlines():
            with contextlib.suppress(ValueError):
                entries.append(_DECODER.decode(line))
    return entries


def only(kind: type[Kind], entries: list[Entry]) -> list[Kind]:
    return [it for it in entries if isinstance(it, kind)]


def note(flash: Path, *entries: Entry) -> None:
    """A failure is only a warning, since what is noted has happened anyway."""
    try:
        with naming(path := logbook_of(flash)):
            require_plain(path)
            with path.open("ab") as file:
                file.writelines(map(_line, entries))
                full = file.tell() > LARGEST_BYTES
        if full:
            write_whole(path, *map(_line, _thinned(read_logbook(flash))))
    except BadInput as error:
        log.warning("The logbook misses an entry: %s", error)


class Logbook:
    """A run's results. A script may end work on every tick, and then they are written several at a time."""

    def __init__(self, flash: Path) -> None:
        self._flash, self._allowance = flash, Allowance(LOGBOOK_BYTES_A_DAY, LOGBOOK_BURST_BYTES)
        self.waiting: deque[Result] = deque(maxlen=MOST_WAITING)
        self._warned = False

    def add(self, result: Result, now_s: float) -> None:
        if len(self.waiting) == MOST_WAITING and not self._warned:
            self._warned = True
            log.warning("Work ends so often that the logbook leaves some results out, to spare the card.")
        result.why = result.why and result.why[:LONGEST_WHY]
        self.waiting.append(result)
        self.write_if_allowed(now_s)

    def write_if_allowed(self, now_s: float) -> None:
        if self._allowance.left_bytes(now_s) > 0:
            self.write()

    def write(self) -> None:
        """The last block is written anew, and thinning will write as much as the lines again."""
        if self.waiting:
            self._allowance.spend(BLOCK_BYTES + 2 * sum(len(_line(it)) for it in self.waiting))
            note(self._flash, *self.waiting)
            self.waiting.clear()


def note_flashed(flash: Path, lineage: int, name: str) -> None:
    note(flash, Flashed(now(), lineage, "".join(filter(str.isprintable, name))[:80]))


@contextlib.contextmanager
def keeping_logbook(flash: Path, controller: "Controller") -> Iterator[Callable[["Inputs", "Outputs"], None]]:
    logbook, began_s, arrivals_before = Logbook(flash), math.inf, 0
    ratios: list[float] = []
    retry_s = -math.inf

    def watch(inputs: "Inputs", outputs: "Outputs") -> None:
        nonlocal began_s, arrivals_before, ratios, retry_s
        if logbook.waiting and inputs.now_s > retry_s:
            retry_s = inputs.now_s + RETRY_S
            writer.submit(logbook.write_if_allowed, inputs.now_s)
        recalled = outputs.events and controller.state is State.DOCKING
        if any(outputs.work) and (began_s == math.inf or recalled):
            began_s = inputs.now_s
        if ratio := outputs.progress.time_ratio:
            ratios = [*ratios[: MOST_RATIOS // 2], *ratios[MOST_RATIOS // 2 :][1 - MOST_RATIOS // 2 :]]
            ratios.append(round(ratio, 2))
        if outputs.events and controller.state not in BUSY:
            last, arrivals = outputs.events[-1], getattr(controller.mission.status(), "arrivals", 0)
            outcome, why = last.outcome, last.why
            if outcome == DONE and controller.failure_code:  # an earlier target was left out
                outcome, why = controller.failure_code, controller.failure
            seconds = round(max(0.0, inputs.now_s - began_s), 1)
            result = Result(now(), last.verb, outcome, why, seconds, arrivals - arrivals_before, ratios)
            writer.submit(logbook.add, result, inputs.now_s)
            began_s, arrivals_before, ratios = math.inf, arrivals, []

    with ThreadPoolExecutor(1, "logbook") as writer:
        try:
            yield watch
        finally:
            writer.submit(logbook.write)


def _line(entry: Entry) -> bytes:
    """It begins with the newline, so that a torn line before it cannot spoil it."""
    return b"\n" + msgspec.json.encode(entry)


def _thinned(entries: list[Entry]) -> list[Entry]:
    results = only(Result, entries)
    first = [it for it in results if it.time_ratios][:FIRST_RESULTS]
    others: list[Entry] = [*only(Flashed, entries)[-MOST_OTHERS:], *only(Judged, entries)[-MOST_OTHERS:]]
    wanted: list[Entry] = [*others, *first, *reversed(results[-MOST_RESULTS:])]
    totals_bytes = itertools.accumulate(len(_line(it)) for it in wanted)
    kept = {id(it) for it, total in zip(wanted, totals_bytes, strict=True) if total <= LARGEST_BYTES / 2}
    return [it for it in entries if id(it) in kept]
