"""A Roomba's driver and emulator on an open floor, whose sensors a test sets by hand."""

from trundle.controller.core.loop import TICK_S
from trundle.hal.interfaces import STOP, Surroundings
from trundle.hal.roomba import codec
from trundle.hal.roomba.driver import Roomba
from trundle.sim.body import Body, move
from trundle.sim.clock import VirtualClock
from trundle.sim.emulators.roomba import Firmware, RoombaEmulator
from trundle.sim.emulators.roomba_body import RoombaBody
from trundle.sim.emulators.wire import WirePort

CLIFF = Surroundings(cliffs=(False, True, False, False))


class Floor:
    def __init__(self):
        self.body = Body(lag_s=0.05)
        self.around = Surroundings()
        self.held = self.slippery = False
        self.dock = self.battery_s = None

    def sees(self, dock):
        return True

    def move(self, speed_m_s, turn_rad_s, elapsed_s):
        if self.held or self.slippery:
            return self.slippery * speed_m_s * elapsed_s, self.slippery * turn_rad_s * elapsed_s
        return move(self.body, speed_m_s, turn_rad_s, elapsed_s)

    def feel(self):
        return self.around

    def truth(self):
        return {"pose": {"x_m": self.body.x_m, "y_m": self.body.y_m, "heading_rad": self.body.heading_rad}}


class Cable(WirePort):
    """Keeps what the host wrote. `spoil` changes it on the way, and `brc` says whether RTS is wired."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.written, self.spoil, self.brc, self.hears = b"", lambda data: data, False, True

    def write(self, data):
        self.written += data
        super().write(self.spoil(data))

    def read(self):
        return super().read() * self.hears

    def set_modem_lines(self, asserted):
        if asserted and self.brc:
            self.wire.device.pulse_brc()


class Ticking:
    """Turns a `driver` on a `clock`, as the loop does."""

    def run(self, seconds, drive=STOP):
        """Returns the readings."""
        readings = []
        for _ in range(round(seconds / TICK_S)):
            self.clock.sleep_until(self.clock.now_s() + TICK_S)
            readings.append(self.driver.poll(self.clock.now_s()))
            self.driver.drive(drive, self.clock.now_s())
        return [reading for reading in readings if reading]

    def boot(self):
        assert self.run(1.6)
        return self


class Stand(Ticking):
    def __init__(self, docked=False, **firmware):
        self.floor, self.clock = Floor(), VirtualClock()
        self.body = RoombaBody(self.floor, codec.WHEEL_BASE_M, codec.COUNTS_PER_M)
        self.floor.body.x_m = 0.0 if docked else -1.0
        self.robot = RoombaEmulator(self.body, Firmware(**firmware))
        self.cable = Cable("roomba", self.robot, self.clock)
        self.driver = Roomba(self.cable)

    def send(self, data, then_s=0.1):
        """As another program, while the driver does nothing. Returns what the robot sends."""
        self.cable.write(data)
        self.clock.sleep_until(self.clock.now_s() + then_s)
        return self.cable.read()

    @property
    def still(self):
        return (self.body.wheels_mm_s, self.body.brushes, self.robot.cycle) == ((0, 0), 0, None)
