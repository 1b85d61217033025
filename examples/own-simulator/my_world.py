"""A small simulator: a robot with a weak left wheel, under a camera that looks straight down."""

import cmath
import random

from trundle.tools.api import Frame, RobotReading, Sighting, wheel_speeds

SIMULATED = True  # no hardware is touched, so --virtual-time is allowed
PX_PER_M = 120


class Robot:
    def __init__(self):
        self.at_m, self.heading_rad = 0j, 0.0
        self.wheel_base_m, self.speeds_m_s, self.then_s = 0.2, (0.0, 0.0), None

    def poll(self, now_s):
        """Take all time from `now_s`, and never from the computer's clock."""
        elapsed_s, self.then_s = 0.0 if self.then_s is None else now_s - self.then_s, now_s
        left, right = 0.9 * self.speeds_m_s[0], self.speeds_m_s[1]
        self.at_m += cmath.rect((left + right) / 2 * elapsed_s, self.heading_rad)
        self.heading_rad += (right - left) / self.wheel_base_m * elapsed_s
        return RobotReading(now_s)

    def drive(self, drive, now_s):
        self.speeds_m_s = wheel_speeds(drive.speed_m_s, drive.turn_rad_s, drive.trim, self.wheel_base_m)

    def close(self):
        self.speeds_m_s = 0.0, 0.0


class Camera:
    def poll(self, now_s):
        x_px, y_px = 320 + PX_PER_M * robot.at_m.real, 240 - PX_PER_M * robot.at_m.imag  # y is down
        sighting = Sighting(random.gauss(x_px, 0.3), random.gauss(y_px, 0.3), -robot.heading_rad)
        return Frame(now_s, 640, 480, sighting)

    def close(self):
        pass


robot = Robot()


def open_robot(keys, make_port):
    robot.wheel_base_m = keys.wheel_base_m
    return robot


def open_camera(keys, make_port):
    return Camera()
