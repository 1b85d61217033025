"""Corrects the pose at each keyframe, and draws the walls that are new. A keyframe takes a few ticks.

Three kinds of evidence go into the joint filter: walls that are on the map already, straight walls that run
square to the others, and the dock.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

from trundle.controller.geometry import wrap
from trundle.controller.locate import locator as notes_of
from trundle.controller.locate.cloud import Cloud
from trundle.controller.locate.joint_filter import (
    AXIS,
    DOCK,
    FIRST,
    FRAME,
    HEADING,
    MAX_ANCHORS,
    NAP_X,
    NAP_Y,
    POSE,
    PULL,
    SCALE,
    TURN_SCALE,
    Floats,
    Indices,
    JointFilter,
    Points,
    X,
    Y,
    states_of,
)
from trundle.controller.locate.locator import DEVIATION, EDGE_X, FACING, GLIMPSE, KIND, Locator
from trundle.controller.locate.marks import Marks
from trundle.controller.locate.scan_match import Scan, match
from trundle.controller.robot_spec import RobotSpec

MAX_WALLS, MAX_TRACK = 12_000, 60_000
MARK_M = 0.06  # between two marks of a wall
ANCHOR_M, TILE_M = 1.2, 1.6  # of new wall for one anchor; the same for a stored map
RECENT_M, WINDOW_POINTS, WINDOW_M = 3.0, 56, 1.2
LOOSE_M, CLOSING_M, RESCUE_M, RESCUE_RAD_M = 0.1, 0.03, 0.25, 0.5
SQUARE_RAD, SNAP_RAD = 0.08, 0.6
LONG_M, SURE_LONG_M, LONG_SHARE, SHORT_SHARE = 1.2, 1.3, 0.9, 0.5
EDGE_LINE, TURN_LINE = (0.009, 0.18), (0.015, 0.2)  # the roughest and the shortest
EDGE_RAD, TURN_RAD = 0.022, 0.08
SHORT_FIT, LONG_FIT = 0.5, 0.8
UNSURE, SURE = (0.6, 0.2), (0.12, 0.07)  # metres and radians
FIXING_M, RESPITE_M, BY_WALL = 4.0, 3.0, 14
STORED, SEEN = -math.inf, 128  # a wall mark's value is the odometer when it was made; and a bit of its kind
# Standard deviations. Slip is for one step.
WHEEL_SLIP_RAD, GYRO_SLIP_RAD, SLIP_M = 0.02, 0.002, 0.004
BUMP_RAD, BUMP_M = 0.05, 0.015
WHEELS, GYRO = (0.01, 0.08), (0.002, 0.007)  # of the pull and the turn scale, before any is learned
SPIN_SHARE = 0.012
SCALE_DOUBT, NAP_DOUBT, AXIS_RAD = 0.012, 0.01, 0.1
NEAR_FIELD_M, DOCK_SQUARE_RAD = 0.25, 0.3
_ERRORS, _SQUARE = np.arange(PULL, AXIS), np.array([HEADING, AXIS])
_NO_SCAN = Scan(np.zeros(0, complex), np.zeros(0, complex), np.zeros(0), np.zeros(0, complex))
_TAKE, _MATCH, _SETTLE, _DRAW = range(4)


class _Nearby(NamedTuple):
    walls: Points
    facings: Points
    anchors: np.typing.NDArray[np.uint8]
    stored: np.typing.NDArray[np.bool_]


class _Line(NamedTuple):
    direction_rad: float
    variance: float
    length_m: float


def _line_through(points: Points, rough_m: float, shortest_m: float) -> _Line | None:
    """None unless they lie on one."""
    if len(points) < 5:
        return None
    offsets = points - points.mean()
    spread, lean = (
        float(np.vdot(offsets, offsets).real) / len(points),
        complex(offsets @ offsets) / len(points),
    )
    along, across = (spread + abs(lean)) / 2, (spread - abs(lean)) / 2
    straight = across < rough_m**2 and 12 * along > shortest_m**2
    return _Line(cmath.phase(lean) / 2, 0.3 * across / along, math.sqrt(12 * along)) if straight else None


def _mapped_line(nearby: _Nearby, scan: Scan) -> _Line | None:
    off_m = np.abs(nearby.walls[:, None] - scan.places[:: 1 + len(scan.places) // 8]).min(
        axis=1, initial=np.inf
    )
    facing = (nearby.facings * scan.facings.sum().conjugate()).real > 0.0
    return _line_through(nearby.walls[(off_m < 0.2) & facing], 0.025, 0.3)


class Localiser:
    def __init__(self, spec: RobotSpec, locator: Locator, *, knows_wheels: bool) -> None:
        self.filter, self.walls, self.track = JointFilter(), Marks(MAX_WALLS), Marks(MAX_TRACK)
        self._cloud = Cloud()
        self._run_rad = self._run_m = 0.0  # of the straight wall that it is passing, by raw odometry
        self.anchor = FRAME  # that the robot is best known against
        self.knows_dock = self.knows_axis = self._axis_guessed = False
        self.local_doubt_m = 0.0  # of the position, against the walls near by
        self.scan, self.known = _NO_SCAN, False  # the last keyframe's, and whether it fitted stored walls
        self._spec, self._locator, self._stage = spec, locator, _TAKE
        self._raw_m, self._raw_rad = complex(locator.raw.x_m, locator.raw.y_m), float(locator.raw.heading_rad)
        self._points = self._rows = self._window = np.zeros((0, 5))
        self._tracking, self._near_dock = False, True
        self._anchored_m, self._misfit, self._unsure_m = -math.inf, False, -math.inf
        belief, pose, mean = locator.belief, locator.pose, self.filter.mean
        mean[: TURN_SCALE + 1] = pose.x_m, pose.y_m, pose.heading_rad, belief.pull_rad_m, belief.turn_scale
        if spec.drifts:
            turning = np.multiply(GYRO if spec.has_gyro else WHEELS, 0.2 if knows_wheels else 1.0)
            self.filter.add_noise(_ERRORS, (*turning, SCALE_DOUBT, NAP_DOUBT, NAP_DOUBT))
        locator.notes.kept = True
        self._clear_notes()

    @property
    def busy(self) -> bool:
        return bool(self._stage != _TAKE or self._locator.notes.due)

    def load(self, walls: Points, facings: Points, kinds: Floats, deviation_m: float) -> Floats:
        """A stored map, with an anchor for each tile. Returns the order in which its marks now stand."""
        tile_m = TILE_M
        while (
            len(
                tiles := np.unique(keys := np.floor(walls.real / tile_m) + 1j * np.floor(walls.imag / tile_m))
            )
            > 0.7 * MAX_ANCHORS
        ):
            tile_m *= 1.25
        order = np.argsort(keys, kind="stable")
        for own in np.split(order, np.searchsorted(keys[order], tiles[1:])) if len(tiles) else ():
            middle = walls[own].mean()
            deviations = (deviation_m, deviation_m, 0.5 * deviation_m)
            anchor = self.filter.add_anchor(np.array([middle.real, middle.imag, 0.0]), deviations)
            self.walls.add(self.filter.poses, anchor, walls[own], facings[own], kinds[own], STORED)
        return order

    def doubt_pose(self, deviation_m: float, deviation_rad: float) -> None:
        if self._spec.drifts:
            self.filter.add_noise(POSE, (deviation_m, deviation_m, deviation_rad))

    def mark_dock(self, pose: Floats | None = None, deviation_m: float = 0.0) -> None:
        """By default, where the robot stands. Only between keyframes."""
        self.filter.copy_pose(states_of(DOCK), POSE if pose is None else states_of(FRAME))
        if pose is not None:
            self.filter.mean[states_of(DOCK)] = pose
            self.filter.add_noise(states_of(DOCK), (deviation_m, deviation_m, deviation_m))
        self.knows_dock = True

    def set_axis(self, axis_rad: float, deviation_rad: float = AXIS_RAD) -> None:
        self.filter.mean[AXIS], self.knows_axis = axis_rad, True
        self.filter.add_noise(np.array([AXIS]), (deviation_rad,))
        self._locator.belief.axis_rad, self._locator.belief.axis_m = axis_rad, math.inf

    def catch_up(self) -> None:
        """Make a keyframe now, all at once."""
        for _ in range(2):
            while self.busy:
                self.advance(0.0)
            self._locator.notes.due = self._locator.notes.steps > 0.0

    def meet_dock(self) -> float:
        """The robot stands on it. Returns how far from it it was thought to be."""
        self.catch_up()
        off_m = 0.0
        if self.knows_dock:
            off = self.filter.poses[DOCK] - self.filter.mean[POSE]
            off_m = math.hypot(off[0], off[1])
            self._measure_dock(complex(off[0], off[1]), 0.03, wrap(off[2]))
        while not self.filter.settle():
            pass
        if not self.knows_dock:
            self.mark_dock()
        self._give_pose()
        return off_m

    def advance(self, miss: float) -> bool:
        """One stage of the keyframe. True after the last. `miss` is kept with its stretch of the track."""
        if self._stage == _TAKE:
            self._take_notes()
            self._stage = _MATCH
        elif self._stage == _MATCH:
            self._match()
            self._give_pose()
            self._ask_for_walls()
            self._stage = _SETTLE
        elif self._stage == _SETTLE:
            self._stage = _DRAW if self.filter.settle() else _SETTLE
        else:
            self._draw(miss)
            self._stage = _TAKE
        return self._stage == _TAKE

    def _clear_notes(self) -> None:
        notes = self._locator.notes
        notes.forward_m = notes.turned_rad = notes.steps = notes.looked_steps = 0.0
        notes.bumps = notes.points = notes.rows = 0
        notes.due = notes.near_dock = False

    def _take_notes(self) -> None:
        locator, notes = self._locator, self._locator.notes
        self._points, self._rows = locator.points[: notes.points].copy(), locator.track[: notes.rows].copy()
        self._predict()
        if self._spec.drifts:
            if spun_scale := float(locator.belief.spun_scale):
                locator.belief.spun_scale = 0.0
                self.filter.correct(
                    np.array([TURN_SCALE]),
                    np.ones(1),
                    spun_scale - self.filter.mean[TURN_SCALE],
                    SPIN_SHARE**2,
                )
            if notes.near_dock and not self._near_dock and self.knows_dock:
                x_m, y_m, heading_rad = self.filter.poses[DOCK].tolist()
                off_m = complex(x_m, y_m) - cmath.rect(0.15, heading_rad) - complex(*self.filter.mean[:2])
                self._measure_dock(off_m, NEAR_FIELD_M)
        self._near_dock = bool(notes.near_dock)
        self._clear_notes()

    def _predict(self) -> None:
        raw, notes, mean, spec = self._locator.raw, self._locator.notes, self.filter.mean, self._spec
        raw_m, raw_rad = complex(raw.x_m, raw.y_m), float(raw.heading_rad)
        moved, forward_m = (
            (raw_m - self._raw_m) * cmath.rect(1.0, mean[HEADING] - self._raw_rad),
            float(notes.forward_m),
        )
        step = moved * mean[SCALE] + abs(forward_m) * complex(mean[NAP_X], mean[NAP_Y])
        mean[:3] += step.real, step.imag, raw_rad - self._raw_rad
        self._raw_m, self._raw_rad = raw_m, raw_rad
        if not spec.drifts:
            return
        lever, bumps, steps = (
            np.array([-moved.imag / 2, moved.real / 2, 1.0]),
            int(notes.bumps),
            float(notes.steps),
        )
        slopes = np.eye(3, FIRST)
        slopes[:2, HEADING], slopes[:, PULL], slopes[:, TURN_SCALE] = (
            2 * lever[:2],
            lever * forward_m,
            lever * notes.turned_rad,
        )
        slopes[:2, SCALE], slopes[X, NAP_X], slopes[Y, NAP_Y] = (
            (moved.real, moved.imag),
            abs(forward_m),
            abs(forward_m),
        )
        turning = (
            steps * GYRO_SLIP_RAD**2 if spec.has_gyro else steps * WHEEL_SLIP_RAD**2 + bumps * BUMP_RAD**2
        )
        noise = turning * np.outer(lever, lever)
        noise[:2, :2] *= 4 / 3
        noise[[X, Y], [X, Y]] += steps * SLIP_M**2 + bumps * BUMP_M**2
        self.filter.predict(slopes, noise)
        self._cloud.drive(step)
        self.filter.add_noise(
            _ERRORS, (1e-4 * (not spec.has_gyro) + 1e-5, 2e-4, 0.0, 3e-4, 3e-4)
        )  # floors differ

    def _measure_dock(self, off_m: complex, deviation_m: float, off_rad: float | None = None) -> None:
        """There is only one dock, so it is believed however far off it seems."""
        states, slopes = self.filter.slopes_against(DOCK, complex(*self.filter.mean[:2]))
        prior = slopes[:2] @ self.filter.covariance(states) @ slopes[:2].T + deviation_m**2 * np.eye(2)
        if (off_m.real, off_m.imag) @ np.linalg.solve(prior, (off_m.real, off_m.imag)) > 9.0:
            self.doubt_pose(abs(off_m), 0.3)
        before = self.filter.mean[states]
        for row, off, deviation in zip(
            slopes, (off_m.real, off_m.imag, off_rad), (deviation_m, deviation_m, 0.15), strict=True
        ):
            if off is not None:
                self.filter.correct(
                    states, row, off - row @ (self.filter.mean[states] - before), deviation**2
                )

    def _placed(self, raw: Floats) -> Points:
        mean = self.filter.mean
        turn = cmath.rect(1.0, mean[HEADING] - self._raw_rad)
        return np.asarray((raw[:, 0] + 1j * raw[:, 1] - self._raw_m) * turn + complex(mean[X], mean[Y]))

    def _scan_of(self, points: Floats) -> Scan:
        facings = np.exp(1j * (points[:, FACING] + self.filter.mean[HEADING] - self._raw_rad))
        return Scan(self._placed(points), facings, points[:, DEVIATION], self._placed(self._rows[::-4]))

    def _match(self) -> None:
        points, tracking, self._tracking, self.known = self._points, self._tracking, False, False
        self._window = np.concatenate((self._window, points))[-WINDOW_POINTS:] if len(points) else points
        self.scan = scan = self._scan_of(points)
        (walls, facings), made_m = self.walls.where(self.filter.poses), self.walls.values[: self.walls.count]
        here_m, driven_m = complex(*self.filter.mean[:2]), float(self._locator.belief.driven_m)
        near = np.flatnonzero((np.abs(walls - here_m) < 3.5) & (made_m < driven_m - RECENT_M))
        nearby = _Nearby(walls[near], facings[near], self.walls.anchors[near], made_m[near] == STORED)
        stored = _Nearby(*(it[nearby.stored] for it in nearby))
        if not len(points):
            self._misfit = False
            if self._spec.drifts and len(stored.walls):
                self._fit(scan, stored, 0.0)
            return
        on_edge, window = bool((self._rows[:, KIND] == notes_of.EDGE).any()), self._scan_of(self._window)
        is_long = np.abs(window.places - window.places.mean()).max() > WINDOW_M / 2
        # Stored walls come first: one drawn today may be a stored one, drawn again while the pose was wrong.
        self.known = self._fit(scan, stored, 0.0) or (is_long and self._fit(window, stored, RESCUE_M))
        # On a new edge, any short stretch of wall looks like some other. So closing a loop takes a long one.
        self._tracking = self.known or (
            not nearby.stored.all()
            and (
                self._fit(scan, nearby, 0.0, LOOSE_M if on_edge and not tracking else math.inf)
                or (is_long and self._fit(window, nearby, CLOSING_M))
            )
        )
        self._misfit = not (self._tracking or on_edge) and len(points) >= 3
        if self._tracking:
            self._anchored_m = driven_m
        if self._spec.drifts:
            self._square_up(stored if self.known else nearby, on_edge)

    def _square_up(self, nearby: _Nearby, on_edge: bool) -> None:
        """Most long walls run square to the others. Short ones are often furniture, which stands at any angle."""
        scan, mean = self._scan_of(self._points), self.filter.mean
        if on_edge:  # or after a corner, its end
            beside = scan.places[self._points[:, KIND] == notes_of.BESIDE]
            line = _line_through(beside, *EDGE_LINE) or _line_through(beside[-6:], *EDGE_LINE)
        else:
            line = _line_through(scan.places[scan.deviations_m != notes_of.TOUCH_M], *TURN_LINE)
        if line is None:
            return
        raw_rad = line.direction_rad - mean[HEADING] + self._raw_rad
        self._run_m = line.length_m + self._run_m * (
            on_edge and abs(wrap(2 * (raw_rad - self._run_rad))) < 0.3
        )
        self._run_rad, is_long, axis_rad = raw_rad, self._run_m > LONG_M, wrap(4 * line.direction_rad) / 4
        if not self.knows_axis:
            # A dock stands square to its wall, which fixes the frame better than the first turns can.
            begun_on_dock = self.knows_dock and not self.filter.poses[DOCK, :2].any()
            if (
                begun_on_dock
                and on_edge
                and abs(axis_rad) < DOCK_SQUARE_RAD
                and abs(complex(*mean[:2])) < 2.0
            ):
                self.set_axis(0.0, 0.03)
                self._axis_guessed = True
            elif is_long:
                self.set_axis(axis_rad)
            else:
                return
        elif self._axis_guessed and is_long:
            self._axis_guessed = False
            if abs(wrap(4 * (mean[AXIS] - axis_rad))) > 4 * DOCK_SQUARE_RAD:  # it stands against furniture
                self.set_axis(axis_rad, DOCK_SQUARE_RAD)
        noise = line.variance + (EDGE_RAD if on_edge or not self._spec.light_bumpers else TURN_RAD) ** 2
        mapped = _mapped_line(nearby, scan) if self._tracking else None
        if self._tracking and not (
            mapped and abs(wrap(4 * (mapped.direction_rad - mean[AXIS]))) < 4 * SQUARE_RAD
        ):
            return
        off_rad, share = (
            wrap(4 * (mean[AXIS] - axis_rad)) / 4,
            LONG_SHARE if mapped or is_long else SHORT_SHARE,
        )
        chance = self._turn_by(_SQUARE, np.array([1.0, -1.0]), off_rad, noise, share)
        if chance < 0.5 and self._run_m > SURE_LONG_M and abs(off_rad) < SNAP_RAD and not self.known:
            self.doubt_pose(0.0, 0.5 * abs(off_rad))  # some furniture has misled it

    def _turn_by(self, states: Indices, slopes: Floats, off_rad: float, noise: float, share: float) -> float:
        """That `share` of such walls truly run so, or at a right angle. Returns the chance that this does."""
        off_rad, own = (
            wrap(4 * off_rad) / 4,
            max(0.0, float(slopes @ self.filter.covariance(states) @ slopes)),
        )
        density = share * math.exp(-0.5 * off_rad**2 / (own + noise)) / math.sqrt(math.tau * (own + noise))
        chance = density / (density + (1.0 - share) * 2 / math.pi)
        # The heading moves by the chance's share of a whole correction, and keeps the doubt of both cases.
        gain = own / (own + noise)
        shrunk = chance * gain * own - chance * (1.0 - chance) * (gain * off_rad) ** 2
        if chance > 0.5 and shrunk > 0.05 * own:
            self.filter.correct(
                states, slopes, chance * gain * off_rad * own / shrunk, own * (own / shrunk - 1.0)
            )
        return chance

    def _fit(self, scan: Scan, nearby: _Nearby, wider_m: float, most_doubt_m: float = math.inf) -> bool:
        """A long scan may be `wider_m` further off than the filter allows for, if it fits very well."""
        here_m, sensed = complex(*self.filter.mean[:2]), len(scan.places) > 0
        middle_m = complex(scan.places.mean()) if sensed else here_m
        away_m, anchor = np.abs(nearby.walls - middle_m), self.anchor
        if sensed:
            facing = np.flatnonzero((nearby.facings * scan.facings.sum().conjugate()).real > 0.0)
            if not len(facing):
                return False
            anchor = int(nearby.anchors[facing[away_m[facing].argmin()]])
        states, slopes = self.filter.slopes_against(anchor, here_m)
        wider = np.array([wider_m, wider_m, RESCUE_RAD_M * wider_m])
        prior = slopes @ self.filter.covariance(states) @ slopes.T + np.diag(wider**2)
        doubt_m = math.sqrt(max(0.0, prior[0, 0] + prior[1, 1]))
        reached = (
            away_m
            < np.abs(np.append(scan.places, scan.path) - middle_m).max(initial=0.0) + 3.0 * doubt_m + 0.15
        )
        if doubt_m > most_doubt_m or not reached.any():
            return False
        moves = self._cloud.shaped(prior)
        found = match(scan, here_m, moves, nearby.walls[reached], nearby.facings[reached])
        fits = found.chance > 0.5 and found.fit >= (LONG_FIT if wider_m else SHORT_FIT)
        if fits:
            self.anchor = anchor
        if self._spec.drifts and (fits or (not wider_m and nearby.stored.all())):
            self.filter.add_noise(POSE, wider)
            self.filter.narrow(states, slopes, *self._cloud.weigh(moves, found.weights))
        return fits

    def _give_pose(self) -> None:
        """The robot has driven on since the keyframe."""
        raw, pose, belief, mean = (
            self._locator.raw,
            self._locator.pose,
            self._locator.belief,
            self.filter.mean,
        )
        at_m = self._placed(np.array([[raw.x_m, raw.y_m]]))[0]
        pose.x_m, pose.y_m, pose.heading_rad = (
            float(at_m.real),
            float(at_m.imag),
            float(mean[HEADING] + raw.heading_rad - self._raw_rad),
        )
        belief.pull_rad_m, belief.turn_scale = mean[PULL : TURN_SCALE + 1].tolist()
        states, slopes = self.filter.slopes_against(self.anchor, at_m)
        covariance = self.filter.covariance(states)
        belief.doubt_m = math.sqrt(max(0.0, covariance[X, X], covariance[Y, Y]))
        self.local_doubt_m = math.sqrt(max(0.0, np.trace(slopes[:2] @ covariance @ slopes[:2].T)))

    def _ask_for_walls(self) -> None:
        belief, joint = self._locator.belief, self.filter
        slopes = joint.slopes_against(self.anchor, 0j)
        doubts = (
            self.local_doubt_m,
            math.sqrt(max(0.0, slopes[1][2] @ joint.covariance(slopes[0]) @ slopes[1][2])),
        )
        if belief.unsure:
            walls = self.walls.where(joint.poses)[0]
            belief.by_wall = (
                np.count_nonzero(np.abs(walls - complex(*joint.mean[:2])) < 0.8 + doubts[0]) >= BY_WALL
            )
        if belief.unsure and not (len(self._points) and belief.by_wall):  # it has yet to find one
            self._unsure_m = float(belief.driven_m)
        since_m = belief.driven_m - self._unsure_m
        if belief.unsure:
            sure = self._tracking and doubts[0] < SURE[0] and doubts[1] < SURE[1]
            if sure or since_m > FIXING_M:
                belief.unsure, self._unsure_m = False, float(belief.driven_m) - sure * RESPITE_M
        elif (
            self._spec.drifts
            and since_m > RESPITE_M
            and (self._misfit or doubts[0] > UNSURE[0] or doubts[1] > UNSURE[1])
        ):
            belief.unsure, self._unsure_m = True, float(belief.driven_m)

    def _draw(self, miss: float) -> None:
        drawn, rows, driven_m = (
            self._points[self._points[:, KIND] != GLIMPSE],
            self._rows,
            float(self._locator.belief.driven_m),
        )
        if len(drawn):
            scan, (walls, facings) = self._scan_of(drawn), self.walls.where(self.filter.poses)
            near = np.flatnonzero(np.abs(walls - scan.places[0]) < 1.2)
            alike = (facings[near] * scan.facings[:, None].conj()).real > 0.0
            same = alike & (
                np.abs(walls[near] - scan.places[:, None]) < MARK_M * (1.5 if self._tracking else 0.8)
            )
            self.walls.kinds[near[same.any(axis=0)]] |= SEEN
            new: list[int] = []
            for at in np.flatnonzero(~same.any(axis=1)).tolist():
                if not new or abs(scan.places[at] - scan.places[new[-1]]) > 0.7 * MARK_M:
                    new.append(at)
            if new:
                if driven_m - self._anchored_m > ANCHOR_M:
                    self.anchor, self._anchored_m = self._new_anchor(), driven_m
                kinds = drawn[new, KIND].astype(np.uint8) | SEEN
                self.walls.add(
                    self.filter.poses, self.anchor, scan.places[new], scan.facings[new], kinds, driven_m
                )
        if len(rows):
            places = self._placed(rows)
            self.track.add(
                self.filter.poses,
                self.anchor,
                places,
                self._placed(rows[:, EDGE_X:]) - places,
                rows[:, KIND],
                miss,
            )

    def _new_anchor(self) -> int:
        """When there is no room, the two that stand closest together become one."""
        joint = self.filter
        if joint.anchors < MAX_ANCHORS:
            anchor = joint.add_anchor(np.zeros(3), (0.0, 0.0, 0.0))
        else:
            places = joint.poses[DOCK + 1 :, 0] + 1j * joint.poses[DOCK + 1 :, 1]
            anchor = DOCK + 1 + int(np.abs(np.diff(places)).argmin())
            for marks in (self.walls, self.track):
                marks.move_over(joint.poses, anchor, anchor + 1)
        joint.copy_pose(states_of(anchor))
        return anchor
