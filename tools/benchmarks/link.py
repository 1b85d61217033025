"""The link protocol's driver against the firmware's logic, on an emulated wire in virtual time."""

import random
from collections.abc import Iterator

from trundle.controller.command import Limits
from trundle.controller.core.loop import TICK_S
from trundle.hal.interfaces import Drive, RobotReading, Surroundings
from trundle.hal.link.driver import LinkRobot
from trundle.sim.body import Body, move
from trundle.sim.clock import VirtualClock
from trundle.sim.emulators.link import LinkBoardEmulator, RobotSpec
from trundle.sim.emulators.wire import Towards, WirePort
from trundle.tools.benchmarks import Figures, spread

AROUND = Surroundings(ranges_m=(0.05, 0.123, 0.25))
CUTS: dict[str, Towards] = {"commands are lost": "device", "readings are lost": "host"}


class _Rig:
    """A host that keeps ordering the robot ahead, whatever happens: there is no gate here."""

    brushing = False

    def __init__(self, seed: int) -> None:
        self.clock, self._body, spec = VirtualClock(), Body(), RobotSpec()
        self.board = LinkBoardEmulator(spec, self)
        self.port = WirePort("board", self.board, self.clock, seed)
        self._robot = LinkRobot(self.port, spec.wheel_base_m, spec.counts_per_m, Limits.robot_stale_s)
        self._due_s = 0.0
        self.run(1.0 + random.Random(seed).random() * 2)

    def move(self, speed_m_s: float, turn_rad_s: float, elapsed_s: float) -> tuple[float, float]:
        return move(self._body, speed_m_s, turn_rad_s, elapsed_s)

    def feel(self) -> Surroundings:
        return AROUND

    def run(self, seconds: float) -> list[RobotReading]:
        end_s, readings = self.clock.now_s() + seconds, []
        while self._due_s <= end_s:
            self.clock.sleep_until(self._due_s)
            readings.append(self._robot.poll(self._due_s))
            self._robot.drive(Drive(0.3), self._due_s)
            self._due_s += TICK_S
        self.clock.sleep_until(end_s)
        self.port.write(b"")  # brings the board up to the present
        return [reading for reading in readings if reading]

    def is_true(self, reading: RobotReading) -> bool:
        """For one that is at most a tick or two old."""
        wheels_m = reading.wheels_m or ()
        return reading.around == AROUND and all(abs(it - self._body.x_m) < 0.02 for it in wheels_m)


def measure(quick: bool) -> Iterator[Figures]:
    tries, ticks = (5, 1000) if quick else (100, 50_000)
    yield Figures(
        f"From a cut wire to motor power off, by the board alone ({tries} tries)",
        ["Fault", "Milliseconds: median (range)"],
        [[name, spread([_stop_ms(way, seed) for seed in range(tries)], ".0f")] for name, way in CUTS.items()],
    )
    yield Figures(
        f"Readings on a noisy wire ({ticks:,} ticks each)",
        ["Bytes dropped, and as many flipped", "Readings that arrive", "Wrong readings"],
        [[f"{share:.2%}", *_noisy(share, ticks)] for share in (0.0001, 0.001, 0.01)],
    )


def _stop_ms(towards: Towards, seed: int) -> int:
    rig, elapsed_ms = _Rig(seed), 0
    rig.port.wire.disturb(drop=1.0, towards=towards)
    while any(rig.board.pins.powers):
        rig.run(0.001)
        elapsed_ms += 1
    return elapsed_ms


def _noisy(share: float, ticks: int) -> tuple[str, int]:
    rig = _Rig(0)
    rig.port.wire.disturb(drop=share, flip=share)
    verdicts = [rig.is_true(reading) for _ in range(ticks) for reading in rig.run(TICK_S)]
    return f"{len(verdicts) / ticks:.1%}", verdicts.count(False)
