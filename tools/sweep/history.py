"""The last cleans, each as a record and a picture in a folder beside the flash image."""

import contextlib
import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import msgspec

from trundle.controller.core.controller import Inputs, Outputs
from trundle.controller.missions.sweep.mission import Sweep
from trundle.hal.errors import BadInput
from trundle.tools.files import naming, read_text, write_whole
from trundle.tools.missions import Watcher
from trundle.tools.store.logbook import history_folder, now
from trundle.tools.store.wear import CLEANS_BURST_BYTES, CLEANS_BYTES_A_DAY, Allowance, on_card_bytes

MOST_CLEANS = 50

log = logging.getLogger(__name__)


class Record(msgspec.Struct):
    ended: str
    outcome: str  # "done", or a failure's code
    why: str | None
    seconds: float  # of driving
    swept_m2: float
    estimated_coverage: float
    charges: int
    rooms: list[str]  # none for the whole home


def read_history(flash: Path) -> list[dict[str, Any]]:
    """The newest first. A record that cannot be read is left out, with a warning."""
    cleans = []
    for path in reversed(_records(flash)):
        try:
            record = msgspec.json.decode(read_text(path), type=Record)
            cleans.append(msgspec.to_builtins(record) | {"picture": str(path.with_suffix(".png"))})
        except (BadInput, ValueError) as error:
            log.warning("%s is left out: %s", path, error)
    return cleans


@contextlib.contextmanager
def keeping_history(flash: Path, mission: Sweep) -> Iterator[Watcher]:
    cleans = Cleans(flash)
    with ThreadPoolExecutor(1, "history") as writer:

        def watch(inputs: Inputs, outputs: Outputs) -> None:
            for event in outputs.events:
                if event.verb == "start" and mission.clean:
                    status = mission.status()
                    figures = status.sweeping_s, status.swept_m2, status.estimated_coverage, status.charges
                    record = Record(now(), event.outcome, event.why, *figures, list(mission.clean.rooms))
                    writer.submit(cleans.add, record, mission.scene()["floor"], inputs.now_s)

        yield watch


def _records(flash: Path) -> list[Path]:
    return sorted(history_folder(flash).glob("[0-9]" * 8 + ".json"))


class Cleans:
    def __init__(self, flash: Path) -> None:
        self._flash, self._allowance = flash, Allowance(CLEANS_BYTES_A_DAY, CLEANS_BURST_BYTES)

    def add(self, record: Record, floor: dict[str, Any], now_s: float) -> None:
        try:
            if self._allowance.left_bytes(now_s) <= 0:
                raise BadInput("so many have ended lately that their pictures would wear the card.")
            self._allowance.spend(_write(self._flash, record, floor))
        except BadInput as error:
            log.warning("This clean is not in the history: %s", error)


def _write(flash: Path, record: Record, floor: dict[str, Any]) -> int:
    """Returns the bytes that it cost the card."""
    from trundle.tools.sweep.floor_map import all_swept
    from trundle.tools.sweep.pictures import draw_belief

    with naming(folder := history_folder(flash)):
        folder.mkdir(exist_ok=True)
        earlier = _records(flash)
        for old in earlier[: -MOST_CLEANS + 1]:
            old.with_suffix(".png").unlink(missing_ok=True)
            old.unlink()
    path = folder / f"{int(earlier[-1].stem) + 1 if earlier else 1:08}.json"
    about = f"{record.ended[:16]}, {record.outcome}: {record.swept_m2:.0f} m2 in "
    about += f"{record.seconds / 60:.0f} minutes"
    draw_belief(picture := path.with_suffix(".png"), floor | {"swept": all_swept(floor)}, about)
    write_whole(path, msgspec.json.encode(record))
    with naming(folder):
        return sum(on_card_bytes(it.stat().st_size) for it in (picture, path))
