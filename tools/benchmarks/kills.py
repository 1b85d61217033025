"""SIGKILL at random moments of a real run that saves on every tick. Does its image survive?"""

import random
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

from trundle.controller.missions.navigate.mission import Navigate
from trundle.controller.store import slots
from trundle.controller.store.policy import Policy
from trundle.hal.errors import BadInput
from trundle.hal.flash import Flash
from trundle.tools.benchmarks import Figures
from trundle.tools.running.forks import FORK, forked_run
from trundle.tools.store import flash_sync as flash
from trundle.tools.store import simulated
from trundle.tools.store.images import open_image

CONFIG = 'job = "navigate"\nflash = "robot.flash"\nrobot.driver = "sim"\ncamera.driver = "sim"\n'
COLUMNS = (
    "Kills",
    "During a save",
    "Left a slot torn or erased",
    "Image opened",
    "Held the last save or the next",
)
SAVE_S = 0.002  # about as long as writing a slot takes


class _Saves:
    """Shared with the run. Every save has a number, which fills its table and is in its site data too."""

    def __init__(self) -> None:
        self.begun, self.finished = FORK.RawValue("q"), FORK.RawValue("q")

    def rig(self) -> None:
        snapshot, write, make_flash = Navigate.snapshot, slots.write, flash.FlashSync.__init__
        numbers = iter(range(self.begun.value + 1, 2**24))

        def numbered(job: Navigate) -> tuple[Policy, dict[str, Any]]:
            policy, number = snapshot(job)[0], next(numbers)
            policy.table.fill(number)
            return policy, {"save": number, simulated.MARK: True}

        def noted(flash: Flash, slot: slots.Slot) -> None:
            self.begun.value = slot.directory.site["save"]
            write(flash, slot)
            self.finished.value = slot.directory.site["save"]

        def eager(made: flash.FlashSync, path: Path, job: str, factory: Any, save_every_s: float) -> None:
            make_flash(made, path, job, factory, 0.0)

        mock.patch.object(Navigate, "snapshot", numbered).start()
        mock.patch.object(Navigate, "updates", property(lambda job: time.monotonic_ns())).start()
        mock.patch.object(slots, "write", noted).start()
        mock.patch.object(flash.FlashSync, "__init__", eager).start()


def measure(quick: bool) -> Iterator[Figures]:
    kills, rng, saves = 10 if quick else 1000, random.Random(0), _Saves()
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory(prefix="trundle-") as folder:
        config_path = Path(folder, "robot.toml")
        config_path.write_text(CONFIG)
        for kill in range(kills):
            before = saves.finished.value
            with forked_run(config_path, [], saves.rig) as process:
                if kill % 2:  # at any moment from its launch on
                    time.sleep(rng.uniform(0.0, 0.15))
                else:  # within a save, once one is whole
                    while saves.finished.value == before or saves.begun.value == saves.finished.value:
                        assert process.is_alive()
                        time.sleep(SAVE_S / 10)
                    time.sleep(rng.uniform(0.0, SAVE_S))
            counts.update(_look(config_path.with_suffix(".flash"), saves))
    yield Figures("Kills at random moments", COLUMNS, [[counts[column] for column in COLUMNS]])


def _look(path: Path, saves: _Saves) -> list[str]:
    """The columns that this kill counts in."""
    begun, finished = saves.begun.value, saves.finished.value
    torn = opened = right = False
    try:
        with open_image(path) as image:
            number, table = image.directory.site.get("save"), image.policy().table
            torn = image.directory.sequence >= slots.SLOTS > len(image._slots)
        opened, right = True, number in (begun, finished) and bool((table == number).all())
        saves.begun.value = saves.finished.value = number
    except BadInput:
        pass
    facts = True, begun != finished, torn, opened, right
    return [column for column, fact in zip(COLUMNS, facts, strict=True) if fact]
