"""A round robot on a floor: what it bumps into, what it senses, how its odometry errs, and its true score."""

import cmath
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from trundle.controller.geometry import length, wrap
from trundle.controller.locate.range_sensors import RangeSensors
from trundle.controller.reflex.feel import Feel
from trundle.controller.robot_spec import RobotSpec, steps_in
from trundle.controller.world.floor_grid import sweep_strip
from trundle.hal.roomba.encoder import Encoder
from trundle.sim.body import CLIFF_SENSORS_M, WHEEL_BASE_M, Body, move
from trundle.sim.dock import Dock, in_near_field
from trundle.sim.room.floor import (
    BEAM,
    CELL_M,
    FORBIDDEN,
    STAIRS,
    SWEPT,
    UNSWEPT,
    Floor,
    cast,
    distance_m,
    kind_at,
    unswept,
)

RANGES_DEG, LIGHTS_DEG = (90, 0, -90), (44, 24, 10, -10, -30, -70)  # where the sensors point
RANGE_M = 0.6
LIGHT_RANGE_M = 0.3
BUMPER_TRAVEL_M = 0.002
BOTH_BUMPERS_RAD = 0.35
PAINT_M = 0.02
SHADE_M = 1.0  # walls change colour this often
MARKS = (0.8, 0.9, 0.95, 0.98)
STEPS, SECONDS, METRES = 0, 1, 2  # at each mark
# Odometry errors. The first two have a random sign, and the rest are standard deviations.
SCALE_ERROR, MISMATCH = 0.01, 0.002
SLIP = 0.02  # of each wheel in one step
BUMP_RAD, BUMP_M, RANGE_NOISE_M = math.radians(2.0), 0.02, 0.005
GYRO_BIAS_RAD, GYRO_NOISE_RAD, GYRO_SCALE_ERROR = math.radians(0.006), math.radians(0.03), 0.003


@dataclass(slots=True)
class Quirks:
    """This robot's own errors, which its controller is not told."""

    scale: float = 1.0
    turn_scale: float = 1.0
    mismatch: float = 0.0
    gyro_bias_rad: float = 0.0
    gyro_scale: float = 1.0
    range_m: float = RANGE_M
    signs_by_command: bool = False  # at the compiled level; an emulated Roomba does this itself
    # What real floors add:
    nap_x: float = 0.0  # a carpet drifts the robot this way, for each metre driven
    nap_y: float = 0.0
    slides: bool = False  # along what it meets, while its wheels slip
    reflectance: float = 1.0
    other_curve: bool = False  # of light against range


@dataclass(slots=True)
class Score:
    cells: int  # within reach
    swept: int = 0
    steps: float = 0.0
    seconds: float = 0.0
    metres: float = 0.0
    bumps: int = 0
    blocked: bool = False  # its last move forwards was cut short
    touching: bool = False
    brushing: bool = True
    fell: bool = False
    trespassed: bool = False
    marks: int = 0
    traced: int = 0  # rows of its path that have been kept
    painted_x_m: float = 0.0
    painted_y_m: float = 0.0


class RoomWorld(NamedTuple):
    floor: Floor
    spec: RobotSpec
    body: Body
    quirks: Quirks
    score: Score
    dust: NDArray[np.uint8]
    marks: NDArray[np.float64]
    aims: NDArray[np.float64]  # where the sensors truly point: rows of (ahead, left)
    gains: NDArray[np.float64]  # of the light bumpers
    shades: NDArray[np.float64]
    left: Encoder
    right: Encoder
    dock: Dock


def new_world(floor: Floor, spec: RobotSpec, start: tuple[float, float, float], rng: Generator) -> RoomWorld:
    quirks, aims_rad = Quirks(), np.radians(LIGHTS_DEG if spec.light_bumpers else RANGES_DEG)
    signs = rng.choice([-1.0, 1.0], 5).tolist()
    if spec.drifts:
        quirks.scale, quirks.turn_scale = 1 + SCALE_ERROR * signs[0], 1 + SCALE_ERROR * signs[1]
        quirks.mismatch, quirks.gyro_bias_rad = MISMATCH * signs[2], GYRO_BIAS_RAD * signs[3]
        quirks.gyro_scale = 1 + GYRO_SCALE_ERROR * signs[4]
    if spec.light_bumpers:
        aims_rad += np.radians(rng.uniform(-5.0, 5.0, len(aims_rad)))
    dust = unswept(floor, spec.width_m)
    score = Score(int(np.count_nonzero(dust == UNSWEPT)), painted_x_m=start[0], painted_y_m=start[1])
    body = Body(x_m=start[0], y_m=start[1], heading_rad=start[2])
    marks = np.full((len(MARKS), 3), math.inf)
    gains, shades = rng.uniform(0.75, 1.25, len(aims_rad)), rng.uniform(0.5, 1.3, (16, 16))
    aims = np.column_stack((np.cos(aims_rad), np.sin(aims_rad)))
    return RoomWorld(
        floor,
        spec,
        body,
        quirks,
        score,
        dust,
        marks,
        aims,
        gains,
        shades,
        Encoder(),
        Encoder(),
        Dock(*start, False),
    )


def add_quirks(quirks: Quirks, rng: Generator) -> None:
    """Each of those that real floors and robots have, one time in three."""
    turns, carpet, dark, quirks.other_curve, quirks.slides = (rng.random(5) < 1 / 3).tolist()
    nap = cmath.rect(0.015 * carpet, rng.uniform(0.0, math.tau))
    quirks.nap_x, quirks.nap_y, quirks.reflectance = nap.real, nap.imag, 0.17 if dark else 1.0
    quirks.turn_scale *= 1.0 + turns * rng.uniform(0.12, 0.17)


def drive(world: RoomWorld, speed_m_s: float, turn_rad_s: float, elapsed_s: float) -> tuple[float, float]:
    """Follow a command. Returns the wheels' movement."""
    body = world.body
    world.score.seconds += elapsed_s
    if world.score.fell:
        return 0.0, 0.0
    x_m, y_m = body.x_m, body.y_m
    forward_m, turned_rad = move(body, speed_m_s, turn_rad_s, elapsed_s)
    body.x_m += world.quirks.nap_x * abs(forward_m)
    body.y_m += world.quirks.nap_y * abs(forward_m)
    after_m = distance_m(world.floor, body.x_m, body.y_m) - world.spec.radius_m
    world.score.blocked = False
    if after_m < 0.0:
        before_m = distance_m(world.floor, x_m, y_m) - world.spec.radius_m
        if world.quirks.slides and after_m < before_m and _slide(world, -after_m):
            world.score.blocked = forward_m > 0.0
        elif after_m < before_m:
            share = max(0.0, before_m) / (before_m - after_m)
            body.x_m, body.y_m = x_m + share * (body.x_m - x_m), y_m + share * (body.y_m - y_m)
            world.score.blocked = forward_m > 0.0
            body.speed_m_s, forward_m = 0.0, share * forward_m
    return forward_m, turned_rad


def _slide(world: RoomWorld, depth_m: float) -> bool:
    """Push the body out of what it has run into. False in a corner."""
    body, floor = world.body, world.floor
    east = distance_m(floor, body.x_m + 0.002, body.y_m) - distance_m(floor, body.x_m - 0.002, body.y_m)
    north = distance_m(floor, body.x_m, body.y_m + 0.002) - distance_m(floor, body.x_m, body.y_m - 0.002)
    share = depth_m / max(0.002, length(east, north))
    x_m, y_m = body.x_m + share * east, body.y_m + share * north
    if distance_m(floor, x_m, y_m) < world.spec.radius_m - 0.0005:
        return False
    body.x_m, body.y_m = x_m, y_m
    return True


def keep_score(world: RoomWorld, forward_m: float, steps: float) -> None:
    score, body, floor = world.score, world.body, world.floor
    score.steps += steps
    score.metres += abs(forward_m)
    if world.spec.cliff_sensors:
        cos, sin = (
            0.5 * WHEEL_BASE_M * math.cos(body.heading_rad),
            0.5 * WHEEL_BASE_M * math.sin(body.heading_rad),
        )
        for side in (-1.0, 0.0, 1.0):  # a wheel, or the middle
            kind = kind_at(floor, body.x_m - side * sin, body.y_m + side * cos)
            score.fell |= kind == STAIRS
            score.trespassed |= kind == FORBIDDEN
    if length(body.x_m - score.painted_x_m, body.y_m - score.painted_y_m) < PAINT_M:
        return
    x0, y0, x1, y1 = (
        score.painted_x_m / CELL_M,
        score.painted_y_m / CELL_M,
        body.x_m / CELL_M,
        body.y_m / CELL_M,
    )
    if score.brushing:
        score.swept += sweep_strip(world.dust, -1, x0, y0, x1, y1, 0.5 * world.spec.width_m / CELL_M, SWEPT)[
            0
        ]
    score.painted_x_m, score.painted_y_m = body.x_m, body.y_m
    while score.marks < len(MARKS) and score.swept >= MARKS[score.marks] * score.cells:
        mark = world.marks[score.marks]
        mark[STEPS], mark[SECONDS], mark[METRES] = score.steps, score.seconds, score.metres
        score.marks += 1


def advance(
    world: RoomWorld, speed_m_s: float, turn_rad_s: float, elapsed_s: float, feel: Feel, rng: Generator
) -> None:
    """Drive, score, and fill in all of `feel`."""
    forward_m, turned_rad = drive(world, speed_m_s, turn_rad_s, elapsed_s)
    bumped = touch(world, feel) and forward_m > 0.0
    # A move that a bump cuts short still costs a step.
    keep_score(world, forward_m, steps_in(forward_m, turned_rad) + (1.0 if bumped else 0.0))
    count_wheels(world, forward_m, turned_rad, bumped, feel, rng)
    feel.elapsed_s = elapsed_s


def touch(world: RoomWorld, feel: Feel) -> bool:
    """Set the bumpers, the cliff sensors and the virtual wall. True if a bumper has just closed."""
    body, floor, score = world.body, world.floor, world.score
    x_m, y_m = body.x_m, body.y_m
    feel.bump_left = feel.bump_right = feel.virtual_wall = False
    if distance_m(floor, x_m, y_m) < world.spec.radius_m + BUMPER_TRAVEL_M:
        east = distance_m(floor, x_m - 0.002, y_m) - distance_m(floor, x_m + 0.002, y_m)
        north = distance_m(floor, x_m, y_m - 0.002) - distance_m(floor, x_m, y_m + 0.002)
        bearing_rad = wrap(math.atan2(north, east) - body.heading_rad)
        ahead_m = distance_m(
            floor, x_m + 0.002 * math.cos(body.heading_rad), y_m + 0.002 * math.sin(body.heading_rad)
        )
        if score.blocked or ahead_m < distance_m(floor, x_m, y_m):
            feel.bump_left, feel.bump_right = bearing_rad > -BOTH_BUMPERS_RAD, bearing_rad < BOTH_BUMPERS_RAD
    if world.spec.cliff_sensors:
        cos, sin = math.cos(body.heading_rad), math.sin(body.heading_rad)
        feel.cliffs = 0
        for which in range(len(CLIFF_SENSORS_M)):
            ahead_m, left_m = CLIFF_SENSORS_M[which]
            if (
                kind_at(floor, x_m + cos * ahead_m - sin * left_m, y_m + sin * ahead_m + cos * left_m)
                == STAIRS
            ):
                feel.cliffs |= 1 << which
        feel.virtual_wall = kind_at(floor, x_m + 0.15 * cos, y_m + 0.15 * sin) == BEAM
    feel.near_dock = in_near_field(world.dock, body)
    was_touching, score.touching = score.touching, feel.bump_left or feel.bump_right
    bumped = score.touching and not was_touching
    score.bumps += bumped
    return bumped


def count_wheels(
    world: RoomWorld, forward_m: float, turned_rad: float, bumped: bool, feel: Feel, rng: Generator
) -> None:
    """What odometry makes of a true movement."""
    quirks, steps = world.quirks, steps_in(forward_m, turned_rad)
    feel.forward_m, feel.turned_rad = forward_m, turned_rad
    if not world.spec.drifts or steps < 1e-9:
        return
    ahead_m, round_m = forward_m * quirks.scale, 0.5 * WHEEL_BASE_M * turned_rad * quirks.turn_scale
    slip = SLIP / math.sqrt(steps)  # so that a step's slip is the same, however many ticks it takes
    left_m = (ahead_m - round_m) * (1.0 - 0.5 * quirks.mismatch + slip * rng.standard_normal())
    right_m = (ahead_m + round_m) * (1.0 + 0.5 * quirks.mismatch + slip * rng.standard_normal())
    feel.forward_m, feel.turned_rad = 0.5 * (left_m + right_m), (right_m - left_m) / WHEEL_BASE_M
    if bumped:
        feel.forward_m += BUMP_M * rng.random()
        feel.turned_rad += BUMP_RAD * rng.standard_normal()
    if world.spec.has_gyro:
        noise_rad = GYRO_NOISE_RAD * math.sqrt(steps) * rng.standard_normal()
        feel.turned_rad = turned_rad * quirks.gyro_scale + quirks.gyro_bias_rad * steps + noise_rad


def sense(world: RoomWorld, sensors: RangeSensors, rng: Generator) -> None:
    body, spec = world.body, world.spec
    reach_m = spec.radius_m + (LIGHT_RANGE_M if spec.light_bumpers else world.quirks.range_m)
    clear_m = distance_m(world.floor, body.x_m, body.y_m)
    east, north = math.cos(body.heading_rad), math.sin(body.heading_rad)
    for which in range(len(world.aims)):
        ahead, left = float(world.aims[which, 0]), float(world.aims[which, 1])
        cos, sin = east * ahead - north * left, north * ahead + east * left
        hit_m = cast(world.floor, body.x_m, body.y_m, cos, sin, clear_m, reach_m)
        gap_m = max(0.0, hit_m - spec.radius_m)
        if spec.light_bumpers:
            sensors.signals[which] = _light(world, which, cos, sin, gap_m, rng)
        elif spec.drifts and gap_m < math.inf:
            sensors.signals[which] = max(0.0, gap_m + RANGE_NOISE_M * rng.standard_normal())
        else:
            sensors.signals[which] = gap_m


def _light(world: RoomWorld, which: int, cos: float, sin: float, gap_m: float, rng: Generator) -> float:
    """Fitted to logs of a Create 2: it peaks at 20 mm, and depends on the wall's colour and slant."""
    if gap_m == math.inf:
        return 10.0
    body = world.body
    x_m, y_m = (
        body.x_m + cos * (world.spec.radius_m + gap_m),
        body.y_m + sin * (world.spec.radius_m + gap_m),
    )
    slant = max(0.2, min(1.0, distance_m(world.floor, x_m - 0.03 * cos, y_m - 0.03 * sin) / 0.03))
    shade = float(world.shades[int(x_m / SHADE_M) % 16, int(y_m / SHADE_M) % 16])
    far_m = max(gap_m, 0.02) + 0.012
    strength = 3.3 / (far_m * far_m) * min(1.0, 0.4 + 30.0 * gap_m)
    if world.quirks.other_curve:
        strength = 20_000.0 * math.sqrt(gap_m) * math.exp(-20.0 * gap_m)
    strength *= world.quirks.reflectance * shade * slant * float(world.gains[which])
    noisy = 10.0 + strength + (3.0 + 0.02 * strength) * rng.standard_normal()
    return float(math.floor(max(0.0, min(4095.0, noisy))))


def sees_dock(world: RoomWorld) -> bool:
    body, dock = world.body, world.dock
    far_m = length(dock.x_m - body.x_m, dock.y_m - body.y_m) + 1e-9
    cos, sin = (dock.x_m - body.x_m) / far_m, (dock.y_m - body.y_m) / far_m
    return cast(world.floor, body.x_m, body.y_m, cos, sin, 0.0, far_m) == math.inf
