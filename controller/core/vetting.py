"""Takes what cannot be true out of the devices' readings, whichever driver they came from."""

import math

from trundle.controller.command import MAX_BOOST_RAD_S, Limits
from trundle.hal.interfaces import Frame, RobotReading
from trundle.hal.odometer import Odometer

SPEED_MARGIN = 2.0  # over the fastest that a wheel is ever told to go
TIMING_SLACK_S = 0.04
GYRO_RAD_S = 20.0
PATIENCE_S = 0.5
FULLEST = 1.1  # a battery fresh from its charger may hold more than its rating
MOST_OUTSIDE = 0.5  # of the picture's size: a marker's middle may lie a little beyond its edge


class Vetting:
    def __init__(self, limits: Limits) -> None:
        spin_m_s = (limits.turn_rad_s + MAX_BOOST_RAD_S) * limits.wheel_base_m / 2
        top_m_s = SPEED_MARGIN * max(limits.speed_m_s, Limits.speed_m_s) + spin_m_s
        self._odometers = [Odometer(rate, TIMING_SLACK_S) for rate in (top_m_s, top_m_s, GYRO_RAD_S)]
        self._totals = [0.0, 0.0, 0.0]
        self._battery: float | None = None  # the last possible one
        self._sound_s: float | None = None
        self.complaint: str | None = None  # about a sensor that keeps reading the impossible

    @property
    def doubts_wheels(self) -> bool:
        return self._odometers[0].doubtful or self._odometers[1].doubtful

    def robot(self, reading: RobotReading) -> RobotReading:
        """The rest of a reading is kept: it may hold a cliff."""
        wheels_m, gyro_rad, battery, around = (
            reading.wheels_m,
            reading.gyro_rad,
            reading.battery,
            reading.around,
        )
        wrong = None
        if wheels_m:
            wheels_m = self._follow(0, wheels_m[0], reading.at_s), self._follow(1, wheels_m[1], reading.at_s)
            if self.doubts_wheels:
                wrong = f"{'left' if self._odometers[0].doubtful else 'right'} encoder"
        if gyro_rad is not None:
            gyro_rad = self._follow(2, gyro_rad, reading.at_s)
            wrong = "gyro" if self._odometers[2].doubtful else wrong
        if battery is not None:
            if 0.0 <= battery <= FULLEST:
                self._battery = battery = min(battery, 1.0)
            else:
                battery, wrong = self._battery, "battery gauge"
        if around.ranges_m and not all(it >= 0.0 for it in around.ranges_m):
            around, wrong = around._replace(ranges_m=None), "range sensor"
        if around.light and not all(0 <= it < math.inf for it in around.light):
            around, wrong = around._replace(light=None), "light bumper"
        if wrong is None or self._sound_s is None:
            self._sound_s = reading.at_s
        lasting = reading.at_s - self._sound_s > PATIENCE_S
        self.complaint = f"The robot's {wrong} reads what cannot be true. Check it." if lasting else None
        return RobotReading(reading.at_s, wheels_m, around, gyro_rad, battery, *reading[5:])

    def _follow(self, which: int, total: float, at_s: float) -> float:
        self._totals[which] += self._odometers[which].step(total, at_s)
        return self._totals[which]


def frame_of(frame: Frame, marker: str, *, alone: bool) -> Frame:
    """As the camera of a lone robot with that marker would give it. For one that is, `sighting` will do."""
    sighting = frame.markers.get(marker, frame.sighting if alone else None)
    return Frame(frame.at_s, frame.width_px, frame.height_px, sighting)


def vet_frame(frame: Frame) -> Frame:
    if sighting := frame.sighting:
        off = abs(sighting.x_px / frame.width_px - 0.5), abs(sighting.y_px / frame.height_px - 0.5)
        if not (math.isfinite(sum(sighting)) and max(off) <= 0.5 + MOST_OUTSIDE):
            return frame._replace(sighting=None)
    return frame
