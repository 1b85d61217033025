"""An emulated Roomba below its serial port: motors, encoders, sensors, battery and dock."""

import math

from trundle.hal.interfaces import Surroundings
from trundle.hal.roomba import codec
from trundle.hal.roomba.codec import CLIFFS, FRAME_S, LIGHTS, Packet, Sensors
from trundle.sim.body import Body
from trundle.sim.dock import Dock, SeekDock, beams, in_near_field, in_reach, on_contacts
from trundle.sim.emulators.chassis import Located
from trundle.sim.room.encoders import count_by_command

CAPACITY_MAH = 2696
CHARGING_MA, AWAKE_MA, WHEELS_MA, BRUSHES_MA = 1100, 180, 300, 700
LIGHT_BUMPS_FROM = (125, 125, 125, 125, 125, 285)
FLOOR_SIGNAL = 2300


class RoombaBody:
    """A test may set `lifted`, `plugged_in`, `overcurrents`, `charge_mah` and `counts` at any time."""

    def __init__(self, chassis: Located, wheel_base_m: float, counts_per_m: float) -> None:
        self._chassis, self.wheel_base_m, self._counts_per_m = chassis, wheel_base_m, counts_per_m
        self.wheels_mm_s = (0.0, 0.0)  # left and right, as told
        self.brushes = 0
        self.lifted = self.plugged_in = False
        self.overcurrents = 0
        self.signs_by_command = True  # as specified; some firmware may go by its ramped speed
        self.capacity_mah = (
            round((AWAKE_MA + WHEELS_MA + BRUSHES_MA) * chassis.battery_s / 3600)
            if chassis.battery_s
            else CAPACITY_MAH
        )
        self.charge_mah = 0.95 * self.capacity_mah
        self.counts = [5818.0, 4788.0]  # they do not begin at zero
        self.current_ma = 0
        self.around = Surroundings()
        self.pose = Body(**chassis.truth()["pose"])
        self.dock = chassis.dock or Dock(self.pose.x_m, self.pose.y_m, self.pose.heading_rad)
        self.seeking = SeekDock()
        self._advancing = False
        self._told_mm_s = (0, 0)  # during the last frame

    @property
    def docked(self) -> bool:
        return on_contacts(self.dock, self.pose) and not self.lifted

    @property
    def blocked(self) -> bool:
        return any(self.around.bumps) or any(self.around.cliffs or ()) or self.around.virtual_wall

    @property
    def sees_dock(self) -> bool:
        return in_reach(self.dock, self.pose) and self._chassis.sees(self.dock)

    def halt(self) -> None:
        self.wheels_mm_s, self.brushes = (0.0, 0.0), 0

    def steer(self, speed_m_s: float, turn_rad_s: float) -> None:
        spin_m_s = turn_rad_s * self.wheel_base_m / 2
        self.wheels_mm_s = 1000 * (speed_m_s - spin_m_s), 1000 * (speed_m_s + spin_m_s)

    def run_frame(self, *, awake: bool, may_charge: bool) -> None:
        step = codec.SPEED_STEP_MM_S
        self._told_mm_s = round(self.wheels_mm_s[0]), round(self.wheels_mm_s[1])
        left, right = (0.0 if self.lifted else round(it / step) * step / 1000 for it in self.wheels_mm_s)
        self._chassis.brushing = bool(self.brushes)
        forward_m, turned_rad = self._chassis.move(
            (left + right) / 2, (right - left) / self.wheel_base_m, FRAME_S
        )
        for wheel, side in enumerate((-1, 1)):
            step = (forward_m + side * turned_rad * self.wheel_base_m / 2) * self._counts_per_m
            self.counts[wheel] += (
                count_by_command(step, self._told_mm_s[wheel]) if self.signs_by_command else step
            )
        before, self.pose = self.pose, Body(**self._chassis.truth()["pose"])
        self._advancing = (
            min(left, right) > 0
            and math.hypot(before.x_m - self.pose.x_m, before.y_m - self.pose.y_m) > 0.01 * FRAME_S
        )
        self.around = self._chassis.feel()
        if may_charge and (self.docked or self.plugged_in):
            self.current_ma = CHARGING_MA
        else:
            self.current_ma = -(
                AWAKE_MA * awake + WHEELS_MA * bool(left or right) + BRUSHES_MA * bool(self.brushes)
            )
        self.charge_mah = min(self.capacity_mah, max(0.0, self.charge_mah + self.current_ma * FRAME_S / 3600))

    def _dock_code(self) -> int:
        if not self.sees_dock:
            return 0
        red, green = beams(self.dock, self.pose)
        bits = 8 * red + 4 * green + in_near_field(self.dock, self.pose)
        return bits and 160 + bits

    def sensors(self) -> Sensors:
        around = self.around
        light = [min(codec.MAX_SIGNAL, int(it)) for it in around.light or [0] * len(LIGHTS)]
        cliffs = [self.lifted or bool(it) for it in around.cliffs or [False] * len(CLIFFS)]
        light_bumps = sum(int(it >= LIGHT_BUMPS_FROM[bit]) << bit for bit, it in enumerate(light))
        left, right = ((math.floor(it) + 2**15) % 2**16 - 2**15 for it in self.counts)
        bumps = codec.BUMP_LEFT * bool(around.bumps[0]) | codec.BUMP_RIGHT * bool(around.bumps[1])
        return {
            Packet.BUMPS_AND_DROPS: bumps | codec.WHEEL_DROPS * self.lifted,
            8: light_bumps >> 5,  # the wall sensor is the right light bumper
            **dict(zip(CLIFFS, cliffs, strict=True)),
            Packet.VIRTUAL_WALL: bool(around.virtual_wall),
            Packet.OVERCURRENTS: self.overcurrents,
            **dict.fromkeys((17, 52, 53), 162 if around.virtual_wall else self._dock_code()),  # infrared
            21: 2 if self.current_ma > 0 else 4 * self.docked,  # charging, or waiting to
            22: round(13_000 + 3_800 * self.charge_mah / self.capacity_mah),  # mV
            23: self.current_ma,
            24: 29,  # degrees Celsius
            Packet.CHARGE_MAH: round(self.charge_mah),
            Packet.CAPACITY_MAH: self.capacity_mah,
            27: light[-1] // 4,  # wall signal
            **{28 + at: 0 if cliff else FLOOR_SIGNAL for at, cliff in enumerate(cliffs)},
            Packet.POWER_SOURCE: codec.HOME_BASE * self.docked | codec.CHARGER * self.plugged_in,
            Packet.LEFT_TOLD_MM_S: self._told_mm_s[0],
            Packet.RIGHT_TOLD_MM_S: self._told_mm_s[1],
            Packet.LEFT_COUNTS: left,
            Packet.RIGHT_COUNTS: right,
            45: light_bumps,
            **dict(zip(LIGHTS, light, strict=True)),
            Packet.STASIS: codec.CASTER_ROLLING * self._advancing,
        }
