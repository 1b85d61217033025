"""One simulator, in which any robot can have any sensor."""

import dataclasses

import numpy as np
import pytest

from trundle.controller.command import Limits
from trundle.controller.core.controller import Controller
from trundle.controller.core.loop import Loop
from trundle.controller.core.orders import Start
from trundle.controller.core.states import State
from trundle.controller.locate.locator import CLIFF
from trundle.controller.missions.navigate.mission import Navigate
from trundle.controller.missions.navigate.orders import Goto
from trundle.controller.missions.sweep.mission import Sweep
from trundle.controller.robot_spec import new_spec
from trundle.controller.world.camera.site import Mounting
from trundle.sim.camera.lens import project, unified
from trundle.sim.camera.world import through_ring
from trundle.sim.clock import VirtualClock
from trundle.sim.hal import SimCamera, SimRobot
from trundle.sim.room.floor import BORDER, CELL_M, SOLID, STAIRS, new_floor
from trundle.sim.room.world import new_world
from trundle.sim.simulator import Simulator
from trundle.tools.store.policies import factory_policy

MIDDLE_M = BORDER * CELL_M + 1.5
# No shipped robot is like this: range sensors, cliff sensors and a gyro.
SPEC = dataclasses.replace(new_spec("ranger", "gyro"), cliff_sensors=True)


def furnished(kind):
    """A 3 m room with something in its middle, under a camera."""
    rng, kinds = np.random.default_rng(0), np.zeros((120, 120), np.uint8)
    kinds[55:65, 45:75] = kind
    room = new_world(new_floor(kinds), SPEC, (MIDDLE_M - 0.9, MIDDLE_M, 0.0), rng)
    view = Mounting().view_of(640, 480)
    camera = through_ring(view, 3.0)._replace(lens=unified(0.0, view.outer_px, 40.0, 3.0))
    return Simulator(rng, room=room, camera=camera, camera_at_m=complex(MIDDLE_M, MIDDLE_M)), rng


@pytest.mark.parametrize(("kind", "outcome"), [(SOLID, "done"), (STAIRS, "cliff")])
def test_a_navigating_robot_meets_what_stands_in_the_room(kind, outcome):
    simulator, rng = furnished(kind)
    controller = Controller(
        Navigate(factory_policy("navigate"), {}, Mounting(), rng), Limits(), has_camera=True
    )
    loop = Loop(controller, SimRobot(simulator), SimCamera(simulator), VirtualClock())
    while controller.state is State.BOOTING:
        loop.step()
    lens, view = simulator.camera.lens, simulator.camera.fov
    loop.step([Goto("the test", project(lens, view, x_m, 0.0)) for x_m in (-0.6, 0.9, 1.0)])
    while controller.state is State.RUNNING:
        loop.step()
    status = controller.status()
    assert [it.outcome for it in status.events] == ["done", outcome, outcome]
    assert (simulator.truth()["bumps"] > 0) == (kind == SOLID) and not simulator.truth()["fell"]


def test_a_sweeper_uses_the_sensors_that_it_turns_out_to_have():
    simulator, rng = furnished(STAIRS)
    sweep = Sweep(factory_policy("sweep-ranger"), {}, new_spec("ranger", "wheels"), rng, passes=1)
    controller = Controller(sweep, Limits(), has_camera=False)
    loop = Loop(controller, SimRobot(simulator), None, VirtualClock())
    loop.step([Start("the test")])
    while controller.state is State.RUNNING:
        loop.step()
    assert controller.status().capabilities == ["encoders", "gyro", "range_sensors", "cliff_sensors"]
    assert (sweep.memory.home.walls.kinds == CLIFF).any()
    assert (controller.failure, simulator.truth()["fell"], simulator.truth()["coverage"] > 0.85) == (
        None,
        False,
        True,
    )
