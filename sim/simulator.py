"""The simulator: one body, with any of a floor to bump about on, a stairwell, and a camera above.

Emulators drive it through `move`, `feel` and `look`. The simulated HAL sets `drive`, and lets time `advance`.
"""

import cmath
from collections import deque
from collections.abc import Callable
from typing import Any

from numpy.random import Generator

from trundle.controller.geometry import clip
from trundle.controller.locate.range_sensors import new_sensors
from trundle.controller.reflex.feel import Feel
from trundle.hal.interfaces import STOP, Frame, RobotReading, Sighting, Surroundings
from trundle.sim.body import CLIFF_SENSORS_M, WHEEL_BASE_M, Body, move
from trundle.sim.camera.lens import project
from trundle.sim.camera.world import FRAME_S, CameraWorld, in_view, sight
from trundle.sim.dock import Dock, SeekDock, on_contacts
from trundle.sim.lidar import SimLidar
from trundle.sim.motors import Motors
from trundle.sim.room.world import RoomWorld, advance, sees_dock, sense
from trundle.sim.rug import Rug
from trundle.sim.stairwell import Stairwell

CASTER_M_S = 0.05  # faster than this, a caster reports that it rolls
LONGEST_MOVE_S = 0.05  # or a late caller would pass through a wall
_ROUNDING_S = 1e-9
_NOTHING_FELT = Surroundings()


class Simulator:
    def __init__(
        self,
        rng: Generator,
        *,
        room: RoomWorld | None = None,
        camera: CameraWorld | None = None,
        camera_at_m: complex = 0j,
        motors: Motors | None = None,
    ) -> None:
        """Without a room the floor has no end. Under a camera, commissioning needs motors to try out."""
        self.room, self.camera, self.motors = room, camera, motors or (Motors() if camera else None)
        self.body = room.body if room else camera.body if camera else Body()
        self.stairwell: Stairwell | None = None
        self.lidar: SimLidar | None = None
        self.has_encoders = True
        self.rugs: list[Rug] = []  # measured from the spot beneath the camera
        self.dock = room.dock if room and room.dock.fitted else None
        self.battery_s: float | None = None  # of work, and as long to charge
        self.battery, self.lifted, self._seeking = 0.95, False, SeekDock()
        self.hidden: Callable[[], bool] = lambda: False  # from the camera, by whatever is put in the way
        self.before_moving: Callable[[], None] | None = None  # for whatever else moves on its floor
        self.felt: dict[str, Any] = {}  # fields of Surroundings, by which a test overrules the sensors
        self.fell, self.drive, self.brushing = False, STOP, True
        self._rng, self._camera_at_m = rng, camera_at_m
        self._feel, self._sensors = Feel(), room and new_sensors(room.spec)
        self._now_s: float | None = None
        self._next_frame_s = self._forward_m = self._turned_rad = 0.0
        self._channels_m = (0.0, 0.0)
        self._turning: tuple[Any, ...] = ()  # the motors, their command, and what they make of it
        self._in_transit: deque[Frame] = deque(maxlen=64)

    def move(self, speed_m_s: float, turn_rad_s: float, elapsed_s: float) -> tuple[float, float]:
        """Returns the metres and radians that the wheels count."""
        forward_m = turned_rad = 0.0
        if self.before_moving:
            self.before_moving()
        share = self._grip() if self.rugs else 1.0
        speed_m_s, turn_rad_s = share * speed_m_s, share * turn_rad_s
        if self.room is None:
            forward_m, turned_rad = move(self.body, speed_m_s, turn_rad_s, elapsed_s)
        else:
            self.room.score.brushing = self.brushing
        while self.room and elapsed_s > 0.0:
            advance(self.room, speed_m_s, turn_rad_s, min(elapsed_s, LONGEST_MOVE_S), self._feel, self._rng)
            forward_m, turned_rad = forward_m + self._feel.forward_m, turned_rad + self._feel.turned_rad
            elapsed_s -= LONGEST_MOVE_S
        self.fell |= self.stairwell is not None and self.stairwell.has_dropped(self.body)
        return forward_m / share, turned_rad / share

    def feel(self) -> Surroundings:
        around, feel = _NOTHING_FELT, self._feel
        if self.room and self._sensors:
            sense(self.room, self._sensors, self._rng)
            spec, signals = self.room.spec, self._sensors.signals.tolist()
            cliffs = tuple(bool(feel.cliffs >> at & 1) for at in range(len(CLIFF_SENSORS_M)))
            around = Surroundings(
                (feel.bump_left, feel.bump_right),
                None if spec.light_bumpers else tuple(signals),
                tuple(map(int, signals)) if spec.light_bumpers else None,
                cliffs if spec.cliff_sensors else None,
                feel.virtual_wall,
            )
        if self.stairwell:
            around = around._replace(cliffs=self.stairwell.cliffs(self.body))
        return around._replace(**self.felt) if self.felt else around

    def sees(self, dock: Dock) -> bool:
        return self.room is None or sees_dock(self.room)

    def look(self) -> Sighting | None:
        camera = self.camera_now()
        visible = camera and in_view(camera) and not self.hidden()
        return Sighting(*sight(camera, self._rng)) if camera and visible else None

    def truth(self) -> dict[str, Any]:
        body, truth = self.body, dict[str, Any]()
        if camera := self.camera_now():
            truth["position_px"] = project(camera.lens, camera.fov, camera.body.x_m, camera.body.y_m)
        truth["pose"] = {"x_m": body.x_m, "y_m": body.y_m, "heading_rad": body.heading_rad}
        truth |= {"speed_m_s": body.speed_m_s, "turn_rad_s": body.turn_rad_s, "fell": self.fell}
        if score := self.room and self.room.score:
            truth |= {
                "coverage": score.swept / score.cells,
                "docked": self._is_docked(),
                "bumps": score.bumps,
                "fell": self.fell or score.fell,
            }
        return truth

    def advance(self, now_s: float) -> None:
        if now_s == self._now_s:  # each device asks, on every tick
            return
        if self._now_s is None:
            self._now_s = self._next_frame_s = now_s
        while self.camera and self._next_frame_s <= now_s + _ROUNDING_S:
            self._roll_until(self._next_frame_s)
            fov, due_s = self.camera.fov, self._next_frame_s + self.camera.conditions.delay_frames * FRAME_S
            self._in_transit.append(Frame(due_s, round(fov.width_px), round(fov.height_px), self.look()))
            self._next_frame_s += FRAME_S
        self._roll_until(now_s)

    def reading(self, now_s: float) -> RobotReading:
        if self.motors:
            wheels_m = self._channels_m if self.motors.encoders else None
        else:
            round_m = 0.5 * WHEEL_BASE_M * self._turned_rad
            wheels_m = (self._forward_m - round_m, self._forward_m + round_m) if self.has_encoders else None
        spec = self.room and self.room.spec
        gyro_rad = self._turned_rad if spec and spec.has_gyro else None
        advancing = self.body.speed_m_s > CASTER_M_S if spec and spec.caster else None
        battery = self.battery if self.battery_s else None
        docked, near_dock = self._is_docked() if self.dock else None, self._feel.near_dock
        return RobotReading(
            now_s,
            wheels_m,
            self.feel(),
            gyro_rad,
            battery,
            docked,
            lifted=self.lifted,
            advancing=advancing,
            near_dock=near_dock,
            scan=self.lidar.follow(self.body, now_s) if self.lidar else None,
        )

    def newest_frame(self, now_s: float) -> Frame | None:
        frame = None
        while self._in_transit and self._in_transit[0].at_s <= now_s + _ROUNDING_S:
            frame = self._in_transit.popleft()
        return frame

    def _is_docked(self) -> bool:
        return self.dock is not None and on_contacts(self.dock, self.body)

    def _dock_and_charge(self, dock: Dock, elapsed_s: float) -> tuple[float, float]:
        """Returns the motion, which on the way to the dock is the robot's own."""
        feel, docked, motion = self._feel, self._is_docked(), self.drive[:2]
        if not self.drive.dock:
            self._seeking = SeekDock()
        elif not docked:
            blocked = bool(feel.bump_left or feel.bump_right or feel.cliffs or feel.virtual_wall)
            motion = self._seeking.steer(dock, self.body, in_sight=self.sees(dock), blocked=blocked)
        if self.battery_s:
            self.battery = clip(
                self.battery + (-1 if any(motion) else docked) * elapsed_s / self.battery_s, 0.0, 1.0
            )
        return motion

    def _grip(self) -> float:
        at_m = complex(self.body.x_m, self.body.y_m) - self._camera_at_m
        return min(rug.share_at(at_m, cmath.rect(1.0, self.body.heading_rad)) for rug in self.rugs)

    def _roll_until(self, now_s: float) -> None:
        if self._now_s is None or now_s <= self._now_s:
            return
        elapsed_s, self._now_s, motion = now_s - self._now_s, now_s, self.drive[:2]
        if self.dock:
            motion = self._dock_and_charge(self.dock, elapsed_s)
        if self.motors:
            if self._turning[:2] != (self.motors, self.drive):  # a command lasts for many ticks
                channels = self.motors.channels(self.drive)
                self._turning = self.motors, self.drive, channels, self.motors.motion(channels)
            _, _, (left, right), motion = self._turning
            self._channels_m = self._channels_m[0] + left * elapsed_s, self._channels_m[1] + right * elapsed_s
        forward_m, turned_rad = self.move(*motion, elapsed_s)
        self._forward_m, self._turned_rad = self._forward_m + forward_m, self._turned_rad + turned_rad

    def camera_now(self) -> CameraWorld | None:
        """A camera measures from the spot beneath it, and a room from its corner."""
        if self.camera and self.camera.body is not self.body:
            seen, at_m = self.camera.body, complex(self.body.x_m, self.body.y_m) - self._camera_at_m
            seen.x_m, seen.y_m, seen.heading_rad = at_m.real, at_m.imag, self.body.heading_rad
        return self.camera
