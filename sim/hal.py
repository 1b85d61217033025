"""The simulated HAL: a robot and a camera on one simulator."""

from trundle.hal.interfaces import STOP, Drive, Frame, RobotReading
from trundle.sim.simulator import Simulator


class SimRobot:
    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator

    def poll(self, now_s: float) -> RobotReading | None:
        self._simulator.advance(now_s)
        return self._simulator.reading(now_s)

    def drive(self, drive: Drive, now_s: float) -> None:
        self._simulator.advance(now_s)
        self._simulator.drive, self._simulator.brushing = drive, drive.brushes or drive.dock

    def close(self) -> None:
        self._simulator.drive = STOP


class SimCamera:
    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator

    def poll(self, now_s: float) -> Frame | None:
        self._simulator.advance(now_s)
        return self._simulator.newest_frame(now_s)

    def close(self) -> None:
        """There is nothing to let go of."""
