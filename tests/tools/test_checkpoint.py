"""Copies of a controller in mid-run."""

import math
import zlib

import msgspec
import numpy as np
import pytest

from tests.navigate.test_rooms import WALL, Room
from trundle.controller.core.states import State
from trundle.controller.missions.navigate.orders import Survey
from trundle.controller.missions.network.node import Node
from trundle.sim.network.building import Building
from trundle.sim.network.installation import Installation
from trundle.tools.recording import checkpoint
from trundle.tools.recording.messages import Checkpoint
from trundle.tools.recording.writer import Writer
from trundle.tools.store.policies import factory_policy


def test_a_checkpoint_keeps_its_kind_and_what_was_shared():
    grid = np.zeros((4, 4), np.int16)
    fields = {"grid": grid, "same": grid, "corner": grid[2:, ::-1], "rng": np.random.default_rng(1)}
    node = object.__new__(Node)
    vars(node).update(fields)
    copy = checkpoint.restore(checkpoint.pack(checkpoint.capture(node)))
    assert type(copy) is Node
    copy.corner[0, 0] = 9
    assert (copy.grid[2, 3], copy.same is copy.grid, grid.any()) == (9, True, False)
    assert copy.rng.random() == fields["rng"].random()


def test_a_checkpoint_from_any_moment_of_a_detour_drives_on_the_same():
    room = Room(keep_outs=(tuple(WALL),))
    room.simulator._rng = np.random.default_rng(2)  # it shares the job's, which a real world does not
    controller = room.loop.controller
    assert room.order("goto", (400.0, 100.0)) is None
    while controller.state is State.RUNNING:
        twin = checkpoint.restore(checkpoint.pack(checkpoint.capture(controller)))
        for _ in range(97):
            inputs, outputs = room.loop.step()
            assert twin.tick(inputs) == outputs
        assert twin.mission.snapshot()[0].table_sha256() == controller.mission.snapshot()[0].table_sha256()
    assert math.dist(room.at, (400, 100)) < 10


def test_a_checkpoint_of_either_kind_of_network_node_goes_on_the_same():
    rng = np.random.default_rng(0)
    site = Installation(Building(2, rng), factory_policy("navigate"), rng)
    site.tick(Survey("the test"))
    for _ in range(4):
        site.wait(6)
        for loop in [site.loop, *(loop for _, loop in site.loops.values())]:
            twin = checkpoint.restore(checkpoint.pack(checkpoint.capture(loop.controller)))
            inputs, outputs = loop.tick()
            assert twin.tick(inputs).mail == outputs.mail
            assert twin.status() == loop.controller.status()


@pytest.mark.parametrize(
    "node",
    [
        ["name", "os:getcwd"],
        ["object", "trundle.controller.core.states:Machine", {}],
        ["struct", "trundle.controller.core.gate:gate", {}],
        ["array", "O", [1], bytes(8)],
    ],
)
def test_a_checkpoint_can_name_only_parts_of_a_controller(tmp_path, cli, node):
    nodes = [0, "object", "trundle.controller.core.controller:Controller", {"job": [1, *node]}]
    packed = zlib.compress(msgspec.msgpack.encode(nodes))
    with pytest.raises((ValueError, TypeError)):
        checkpoint.restore(packed)
    writer = Writer(tmp_path / "odd.mcap")
    writer.write([Checkpoint(packed)])
    writer.close()
    cli("replay", "odd.mcap").assert_refused("cannot restore")
