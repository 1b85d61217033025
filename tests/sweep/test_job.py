"""The sweep job on the runtime, in virtual time."""

import math

import numpy as np
import pytest

from trundle.controller.command import Limits
from trundle.controller.core.controller import Controller
from trundle.controller.core.loop import TICK_S, Loop
from trundle.controller.core.states import State
from trundle.controller.missions.sweep.memory import stored_wheels
from trundle.controller.missions.sweep.methods import blank_policy
from trundle.controller.missions.sweep.mission import Sweep
from trundle.controller.robot_spec import new_spec
from trundle.controller.world.floor_grid import HAZARD
from trundle.hal.interfaces import Drive
from trundle.sim.body import WHEEL_BASE_M
from trundle.sim.clock import VirtualClock
from trundle.sim.hal import SimRobot
from trundle.sim.room.floor import BEAM, BORDER, CELL_M, FORBIDDEN, STAIRS, new_floor
from trundle.sim.room.world import new_world
from trundle.sim.simulator import Simulator
from trundle.tools.labs.wired import order_of
from trundle.tools.store.policies import factory_policy


class Doctored(SimRobot):
    """A robot whose readings a test can overrule."""

    def __init__(self, room):
        super().__init__(room)
        self.changes = {}

    def poll(self, now_s):
        return super().poll(now_s)._replace(**self.changes)


def empty(wide_m=1.5, high_m=1.2):
    return np.zeros((round(wide_m / CELL_M), round(high_m / CELL_M)), np.uint8)


class Run:
    def __init__(self, kinds=None, robot="roomba", odometry="wheels", policy=None, site=None, passes=1):
        rng, start_m = np.random.default_rng(0), BORDER * CELL_M + 0.4
        floor = new_floor(empty() if kinds is None else kinds)
        self.world = new_world(floor, new_spec(robot, odometry), (start_m, start_m, 0.2), rng)
        policy = policy or factory_policy(f"sweep-{robot}")
        self.job = Sweep(policy, site or {}, new_spec(robot, odometry), rng, passes=passes)
        self.robot = Doctored(Simulator(rng, room=self.world))
        self.controller = Controller(self.job, Limits(), has_camera=False)
        self.clock = VirtualClock()
        self.loop = Loop(self.controller, self.robot, None, self.clock)

    def order(self, verb, point_px=None):
        return self.loop.step([order_of(verb, point_px)])[1].refusals[0]

    def wait(self, seconds):
        for _ in range(round(seconds / TICK_S)):
            self.loop.step()

    def drives(self, seconds=600):
        """Until the time is up, or it is no longer running."""
        drives = []
        while self.controller.state is State.RUNNING and len(drives) * TICK_S < seconds:
            drives.append(self.loop.step()[1].drive)
        return drives

    @property
    def coverage(self):
        return self.world.score.swept / self.world.score.cells


@pytest.mark.parametrize("hazard", [STAIRS, BEAM])
def test_it_backs_from_a_hazard_straight_and_briefly_and_remembers_it(hazard):
    kinds = empty(2.0)
    kinds[52:] = hazard
    kinds[64:] = FORBIDDEN if hazard == BEAM else STAIRS
    run = Run(kinds, passes=3)
    run.order("start")
    backed_m = longest_m = 0.0
    while run.job.status().passes < 2:
        assert run.controller.state is State.RUNNING
        drive, speed_m_s = run.loop.step()[1].drive, run.world.body.speed_m_s
        backed_m = backed_m - speed_m_s * TICK_S if speed_m_s < 0 else 0.0
        longest_m = max(longest_m, backed_m)
        assert drive.speed_m_s >= 0 or drive.turn_rad_s == 0
    run.wait(1)
    assert not run.world.score.fell
    assert not run.world.score.trespassed
    assert (run.job.sweeper.grid.ground & HAZARD).any()
    assert 0.03 < longest_m <= 0.1


def test_it_never_reverses_over_floor_that_it_has_not_driven():
    run = Run()
    run.order("start")
    run.robot.changes = {"around": run.robot.poll(0.0).around._replace(cliffs=(False, True, True, False))}
    assert all(drive.speed_m_s == 0 for drive in run.drives(200))
    assert "front left cliff sensor" in run.controller.failure
    assert "away from the edge" in run.order("start")


def at_a_corner(corner_y_m):
    """It has just felt a stairwell whose corner came in between two cliff sensors."""
    kinds, corner = empty(2.0, 2.0), round(corner_y_m / CELL_M)
    for x in range(40, 80):
        kinds[x, max(0, corner - (x - 40)) : corner + (x - 40) + 1] = STAIRS
    run = Run(kinds)
    run.order("start")
    while not run.job.sweeper.reflex.feel.cliffs:
        run.loop.step()
    return run


@pytest.mark.parametrize("corner_y_m", [0.425, 0.45, 0.575, 0.6])
@pytest.mark.parametrize("verb", ["pause", "stop"])
def test_interrupted_at_a_brink_it_backs_off_before_it_turns(verb, corner_y_m):
    run = at_a_corner(corner_y_m)
    run.order(verb)
    run.wait(2)
    assert run.order("start") is None
    assert run.drives(0.1)[-1][:2] == (-0.15, 0.0)
    run.drives(6)
    assert not run.world.score.fell


@pytest.mark.parametrize("how", ["lifted", "pushed"])
def test_moved_by_hand_at_a_brink_it_neither_reverses_nor_turns(how):
    run = at_a_corner(0.45)
    run.order("stop")
    run.wait(2)
    left_m, right_m = run.robot.poll(run.clock.now_s()).wheels_m
    run.robot.changes = {"lifted": True} if how == "lifted" else {"wheels_m": (left_m + 0.03, right_m)}
    run.wait(0.1)
    run.robot.changes.pop("lifted", None)
    assert "away from the edge" in run.order("start")


def test_it_keeps_its_place_on_the_map_when_pushed_in_a_pause():
    run = Run(empty(3.0, 3.0), "ranger", "exact")
    run.order("start")
    run.drives(1)
    run.order("pause")
    run.wait(1)
    paused_at_m = run.world.body.x_m, run.world.body.y_m
    for push in [(0.3, 0.0)] * 50 + [(0.0, 1.5)] * 100 + [(0.0, 0.0)] * 50:
        run.robot.drive(Drive(*push), run.clock.now_s())
        run.loop.step()
    run.order("start")
    pose, body, start_m = run.job.sweeper.locator.pose, run.world.body, BORDER * CELL_M + 0.4
    seen_m = complex(pose.x_m, pose.y_m) * complex(math.cos(0.2), math.sin(0.2))
    assert seen_m == pytest.approx(complex(body.x_m - start_m, body.y_m - start_m), abs=0.01)
    assert math.dist(paused_at_m, (body.x_m, body.y_m)) > 0.25


def test_it_does_not_stop_along_a_lane_and_brushes_as_it_goes():
    run = Run(empty(4.0), "ranger", "exact")
    run.order("start")
    drives = run.drives(40)
    assert all(drive.brushes for drive in drives)
    assert "+" * round(10 / TICK_S) in "".join("+" if drive.speed_m_s > 0.25 else " " for drive in drives)


def test_a_low_battery_ends_the_work_of_a_robot_without_a_dock_and_keeps_it_from_starting():
    run = Run()
    run.robot.changes = {"battery": 0.5}
    run.order("start")
    run.drives(2)
    run.robot.changes["battery"] = 0.1
    run.drives(10)
    assert "battery" in run.controller.failure
    run.order("stop")
    assert "Charge" in run.order("start")


def test_a_lasting_stall_ends_the_work():
    run = Run()
    run.order("start")
    run.drives(2)
    run.robot.changes = {"stalled": True}
    assert all(drive.speed_m_s <= 0 for drive in run.drives(10))
    assert "stalled" in run.controller.failure


def test_a_pause_keeps_the_map_and_a_stop_drops_it():
    run = Run()
    run.order("start")
    run.drives(10)
    swept_m2 = run.job.status().swept_m2
    for verb, least_m2, most_m2 in (("pause", swept_m2, math.inf), ("stop", 0.0, swept_m2 / 2)):
        run.order(verb)
        run.order("start")
        assert least_m2 <= run.job.status().swept_m2 < most_m2


def test_it_refuses_targets_and_robots_without_encoders():
    run = Run()
    assert "Send start" in run.order("goto", (1.0, 2.0))
    run.robot.changes = {"wheels_m": None}
    assert "encoders" in run.order("start")


def test_it_learns_how_its_wheels_err_and_starts_from_that_next_time():
    run = Run(empty(3.0, 2.0), "ranger")
    run.world.quirks.mismatch = 0.01
    run.order("start")
    run.drives(90)
    run.order("stop")
    site = run.job.snapshot()[1]
    assert site["wheels"]["pull_rad_m"] == pytest.approx(-0.01 / WHEEL_BASE_M, abs=0.02)
    assert Run(site=site).job.snapshot()[1] == site
    assert stored_wheels({"wheels": {"turn_scale": 50.0}}) == {}


@pytest.mark.parametrize("robot", ["ranger", "roomba"])
def test_lcrs_drives_and_learns_on_the_runtime(robot):
    run = Run(robot=robot, policy=blank_policy("lcrs"))
    run.order("start")
    run.drives(60)
    policy = run.job.snapshot()[0]
    assert run.coverage > 0.25
    assert policy.updates == run.job.updates > 20
    assert policy.table.any()


def test_an_adopted_policy_is_not_changed_and_is_the_one_in_use():
    run, other = Run(), blank_policy("sarsa")
    run.order("start")
    run.drives(2)
    run.order("stop")
    run.job.adopt(other)
    run.order("start")
    run.drives(10)
    assert run.job.snapshot()[0].method == "sarsa"
    assert run.job.snapshot()[0].table.any()
    assert not other.table.any()


def test_a_second_pass_that_is_asked_for_is_driven_however_sure_the_pose():
    runs = [Run(empty(2.25, 2.25), robot="ranger", odometry="exact", passes=it) for it in (1, 2)]
    for run in runs:
        run.order("start")
        run.drives()
    once_m, twice_m = (it.job.status().driven_m for it in runs)
    strip_m = new_spec("ranger", "exact").width_m
    assert (twice_m - once_m) * strip_m > (
        2.25 - 2 * strip_m
    ) ** 2  # all but the edges, which are followed once
