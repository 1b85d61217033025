"""A stop at an agent, against work that the robot's node has yet to begin."""

import math
from collections import deque
from concurrent.futures import Future
from types import SimpleNamespace

import numpy as np
import pytest

from trundle.controller.command import Limits
from trundle.controller.core.loop import Loop
from trundle.controller.core.states import State
from trundle.controller.missions.navigate.mission import Navigate
from trundle.controller.missions.network.agent import Agent
from trundle.controller.missions.network.dispatcher import Dispatcher
from trundle.controller.missions.network.messages import EVERYONE, ROBOT
from trundle.controller.missions.network.node import Node
from trundle.controller.missions.orders import Goto
from trundle.controller.world.camera.site import Mounting
from trundle.hal.clock import MonotonicClock
from trundle.hal.interfaces import RobotReading
from trundle.sim.network.bus import Bus, Socket
from trundle.tools.labs.wired import order_of
from trundle.tools.running.runner import Runner
from trundle.tools.store.policies import factory_policy


class SlowRobot:
    def __init__(self, silent_ticks):
        self.silent_ticks = silent_ticks

    def poll(self, now_s):
        self.silent_ticks -= 1
        return RobotReading(now_s) if self.silent_ticks < 0 else None

    def drive(self, drive, now_s):
        assert drive[:2] == (0, 0)


@pytest.mark.parametrize(("verb", "silent_ticks"), [("stop", 15), ("pause", 15), ("stop", 0)])
def test_a_stop_at_an_agent_cancels_work_that_waits_for_the_devices_or_the_image(verb, silent_ticks):
    policy, rng, bus = factory_policy("navigate"), np.random.default_rng(0), Bus()
    robot = Node(Dispatcher(policy, {}, Limits(), rng), Limits())
    agent = Agent("hall", Navigate(policy, {}, Mounting(), rng), {}, rng, untrained=False)
    hall = Loop(Node(agent, Limits()), None, None, MonotonicClock(), Socket(bus, [EVERYONE]))
    states, image = [], Future()

    def at_the_agent(inputs, outputs):
        states.append(robot.state)
        assert not any(hall.tick([order_of(verb)] if len(states) == 2 else [])[1].refusals)
        if len(states) == 15:  # the agent has stopped repeating itself
            image.set_result(None)
        assert robot.state is not State.RUNNING

    flash, network = SimpleNamespace(create=lambda: image), Socket(bus, [ROBOT])
    runner = Runner(
        Loop(robot, SlowRobot(silent_ticks), None, MonotonicClock(), network),
        deque(),
        math.inf,
        [at_the_agent],
        flash,
    )
    runner.do([Goto("--goto", (100.0, 100.0), "hall")])
    assert runner.undone == "Stopped by the agent hall."
