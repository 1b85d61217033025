"""A whole site at the runtime level: the robot's node and every agent, on one bus, in virtual time."""

import cmath
import math
from collections import deque
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from numpy.random import Generator

from trundle.controller.command import Limits
from trundle.controller.core.loop import TICK_S, Loop
from trundle.controller.core.orders import Order
from trundle.controller.core.states import State
from trundle.controller.learning.actions import FAST_M_S
from trundle.controller.locate.camera.view import TOLERANCE_UNITS
from trundle.controller.missions.navigate.mission import Navigate
from trundle.controller.missions.navigate.orders import Survey
from trundle.controller.missions.network.agent import Agent
from trundle.controller.missions.network.dispatcher import MEETING_S, Dispatcher
from trundle.controller.missions.network.messages import EVERYONE, ROBOT, agent_address
from trundle.controller.missions.network.node import Node
from trundle.controller.missions.orders import Goto
from trundle.controller.store.policy import Policy
from trundle.controller.world.camera.site import Mounting
from trundle.hal.interfaces import Frame, Sighting
from trundle.hal.network import Network
from trundle.sim.body import Body, place
from trundle.sim.camera.world import FRAME_S, CameraWorld, Conditions, in_view, sight
from trundle.sim.clock import VirtualClock
from trundle.sim.hal import SimRobot
from trundle.sim.motors import Motors
from trundle.sim.network.building import Building, Room
from trundle.sim.network.bus import Bus, Socket, Spoilt
from trundle.sim.simulator import Simulator

SOURCE = "the simulation"
FAR_M = 6.5
FAR_EVERY = 15  # an idle agent that cannot see the robot gets only every 15th tick, to save computing
PATH_EVERY = 3  # ticks
TARGET_INSET_M = 0.5


class CeilingCamera:
    def __init__(self, room: Room, body: Body, rng: Generator) -> None:
        self.world = CameraWorld(room.view, room.lens, Body(), Conditions())
        self._room, self._body, self._rng = room, body, rng
        self._in_transit: deque[Frame] = deque()
        self._next_s = 0.0

    def poll(self, now_s: float) -> Frame | None:
        view, frame = self._room.view, None
        if now_s >= self._next_s - 1e-9:
            self._next_s = max(self._next_s + FRAME_S, now_s)
            due_s = now_s + self.world.conditions.delay_frames * FRAME_S
            self._in_transit.append(Frame(due_s, round(view.width_px), round(view.height_px), self.look()))
        while self._in_transit and self._in_transit[0].at_s <= now_s + 1e-9:
            frame = self._in_transit.popleft()._replace(at_s=now_s)
        return frame

    def look(self) -> Sighting | None:
        room, at = self._room, complex(self._body.x_m, self._body.y_m)
        if not room.in_sight(at):
            return None
        local = room.local(at)
        place(self.world.body, local.real, local.imag, self._body.heading_rad - cmath.phase(room.turn))
        return Sighting(*sight(self.world, self._rng)) if in_view(self.world) else None

    def close(self) -> None:
        """There is nothing to let go of."""


class Trip(NamedTuple):
    failure: str | None
    seconds: float
    shortest_m: float
    collided: bool
    path: list[tuple[complex, str | None]]  # with who was in control


def summarise(trips: Sequence[Trip]) -> dict[str, Any]:
    arrived = [trip for trip in trips if not trip.failure]
    shortest_s = sum(trip.shortest_m for trip in arrived) / FAST_M_S
    return {
        "trips": len(trips),
        "success": len(arrived) / len(trips),
        "collisions": sum(trip.collided for trip in trips),
        "time_ratio": sum(trip.seconds for trip in arrived) / shortest_s if arrived else None,
    }


class Installation:
    def __init__(
        self,
        building: Building,
        policy: Policy,
        rng: Generator,
        loss: float = 0.0,
        delay_s: float = 0.0,
        body: Body | None = None,
    ) -> None:
        self.building, self.clock, self.body = building, VirtualClock(), body or Body()
        self._rng, self._bus, self._spoiling = rng, Bus(), (loss, delay_s)
        start = self.point_in(building.rooms[0])
        place(self.body, start.real, start.imag, 0.0)
        self.simulator = Simulator(rng, motors=Motors())
        self.simulator.body = self.body
        self.sockets: dict[str, Socket] = {}
        self.dispatcher = Dispatcher(policy, {}, Limits(), rng)
        self.robot = Node(self.dispatcher, Limits())
        self.loop = Loop(self.robot, SimRobot(self.simulator), None, self.clock, self._connect(ROBOT))
        self._arrived: dict[str, Policy] = {}  # stands in for each agent's image
        self.agents: dict[str, Agent] = {}
        self.loops: dict[str, tuple[Room, Loop]] = {}  # take one out to kill that agent
        for room in building.rooms:
            self.add_agent(room, policy)
        self.wait(MEETING_S + 0.1)

    @property
    def at(self) -> complex:
        return complex(self.body.x_m, self.body.y_m)

    def add_agent(
        self, room: Room, policy: Policy, stored: dict[str, object] | None = None, *, copies: bool = True
    ) -> None:
        mounting = Mounting(Mounting.of(room.view).ring, [room.keep_out()])
        navigate = Navigate(policy, stored or {}, mounting, self._rng)
        self.agents[room.name] = agent = Agent(
            room.name, navigate, stored or {}, self._rng, untrained=copies and not stored
        )
        camera, network = CeilingCamera(room, self.body, self._rng), self._connect(agent_address(room.name))
        self.loops[room.name] = room, Loop(Node(agent, Limits()), None, camera, self.clock, network)

    def point_in(self, room: Room) -> complex:
        """Clear of the walls, and of a mirror's blind disc."""
        while True:
            x = self._rng.uniform(room.low.real + TARGET_INSET_M, room.high.real - TARGET_INSET_M)
            point = complex(
                x, self._rng.uniform(room.low.imag + TARGET_INSET_M, room.high.imag - TARGET_INSET_M)
            )
            if not room.view.inner_px or abs(point - room.centre) > 0.8:
                return point

    def tick(self, *orders: Order) -> list[str | None]:
        refusals = self.loop.step(orders)[1].refusals
        self.tick_agents()
        return refusals

    def tick_agents(self) -> None:
        at = self.at
        for index, (room, loop) in enumerate(self.loops.values()):
            due = (self.loop.ticks + index) % FAR_EVERY == 0
            if (
                due
                or (abs(at - room.centre) < FAR_M and room.in_sight(at))
                or loop.controller.state is not State.IDLE
            ):
                policy = loop.tick()[1].progress.install
                if policy:
                    self._arrived[room.name] = policy
                if room.name in self._arrived and loop.controller.state is State.IDLE:
                    loop.controller.mission.adopt(self._arrived.pop(room.name))

    def wait(self, seconds: float) -> None:
        for _ in range(round(seconds / TICK_S)):
            self.tick()

    def survey(self) -> Trip:
        return self._carry_out(Survey(SOURCE), 0.0)

    def go(self, room: Room, target: complex) -> Trip:
        """Timed as a single camera's trips are: until the robot last came within the tolerance."""
        order = Goto(SOURCE, room.pixel(target), room.name)
        trip = self._carry_out(order, self.building.shortest_m(self.at, target))

        def on_target(point: complex) -> bool:
            return math.dist(room.pixel(point), room.pixel(target)) <= TOLERANCE_UNITS * room.view.unit_px

        if not (trip.failure or on_target(self.at)):
            return trip._replace(failure="It stopped off the target.")
        settling = sum(1 for _ in takewhile(on_target, (point for point, _ in reversed(trip.path))))
        return trip._replace(seconds=trip.seconds - max(0, settling - 1) * PATH_EVERY * TICK_S)

    def go_anywhere_else(self) -> Trip:
        others = [room for room, _ in self.loops.values() if not room.holds(self.at)]
        room = others[self._rng.integers(len(others))]
        return self.go(room, self.point_in(room))

    def _carry_out(self, order: Order, shortest_m: float) -> Trip:
        began_s, path, collided = self.clock.now_s(), [], False
        (refusal,) = self.tick(order)
        while self.robot.state is State.RUNNING:
            self.tick()
            if self.loop.ticks % PATH_EVERY == 0:
                lease = self.dispatcher.leases.lease
                path.append((self.at, lease.agent if lease else None))
                collided = collided or self.building.touches_wall(self.at)
        failure = refusal or self.robot.fault or self.robot.failure
        return Trip(failure, self.clock.now_s() - began_s, shortest_m, collided, path)

    def _connect(self, address: str) -> Network:
        if address in self.sockets:
            self.sockets[address].close()
        self.sockets[address] = socket = Socket(self._bus, (address, EVERYONE))
        return Spoilt(socket, self.clock, self._rng, *self._spoiling) if any(self._spoiling) else socket
