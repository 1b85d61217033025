"""What a recording holds for Foxglove, as the `mcap` library reads it."""

import collections
import json
import math

import numpy as np
import pytest
from mcap.reader import make_reader

from tests.tools.taped import Taped
from trundle.controller.core.controller import Inputs
from trundle.hal.interfaces import RobotReading, Scan
from trundle.tools.recording.messages import Poses, Tick
from trundle.tools.recording.writer import Writer

PLAIN = {"boolean": bool, "integer": int, "number": int | float, "string": str}


def by_topic(path):
    found = collections.defaultdict(list)
    with path.open("rb") as file:
        for schema, channel, message in make_reader(file, validate_crcs=True).iter_messages():
            found[channel.topic, schema.name].append(value := json.loads(message.data))
            assert_foxglove_takes(value, json.loads(schema.data))
    return found


def assert_foxglove_takes(value, schema):
    """It needs one type for each property, and knows no list of lists."""
    if schema["type"] == "object":
        for name, inner in schema["properties"].items():
            assert_foxglove_takes(value[name], inner)
    elif schema["type"] == "array":
        assert schema["items"]["type"] != "array" and "contentEncoding" not in schema["items"]
        for item in value:
            assert_foxglove_takes(item, schema["items"])
    else:
        assert isinstance(value, PLAIN[schema["type"]])


def flat(pose):
    position, turn = pose["position"], pose["orientation"]
    return position["x"], position["y"], 2 * math.atan2(turn["z"], turn["w"])


def test_each_robot_of_a_team_has_its_pose_and_a_fault_is_logged(tmp_path):
    taped = Taped(tmp_path, "team").work(99).fail("The cat sat on it.").close()
    for found in map(by_topic, (taped.path, taped.fault_path)):
        for name in "ada", "bo":
            poses, mission = (
                found[f"/{name}/pose", "foxglove.PoseInFrame"],
                taped.controller.named(name).mission,
            )
            assert len(poses) >= 19
            assert flat(poses[-1]["pose"]) == pytest.approx(mission.believed_pose(), abs=1e-3)
        assert "The cat sat on it." in found["/log", "foxglove.Log"][0]["message"]


def test_scans_from_a_moving_robot_fall_on_the_same_walls(tmp_path):
    scans = by_topic(Taped(tmp_path, "lidar").work(400).close().path)["/scan", "foxglove.LaserScan"]

    def walls_m(scan):
        (x_m, y_m, heading_rad), ranges_m = flat(scan["pose"]), np.array(scan["ranges"])
        bearings_rad = heading_rad + np.linspace(scan["start_angle"], scan["end_angle"], len(ranges_m))
        return (complex(x_m, y_m) + ranges_m * np.exp(1j * bearings_rad))[ranges_m > 0]

    assert len(scans) > 70 and math.dist(flat(scans[2]["pose"]), flat(scans[-1]["pose"])) > 0.5
    assert np.median(abs(walls_m(scans[-1])[:, None] - walls_m(scans[2])).min(axis=1)) < 0.08


def test_a_scan_of_any_shape_is_drawn_even_without_a_pose(tmp_path):
    bearings_rad = np.array([-math.pi / 2, 0.0, 0.001, 1.0, math.nan, 2.0, 3.0])
    scan = Scan(1.0, bearings_rad, np.array([3.0, 2.0, 1.234, math.inf, 1.0, math.nan]))
    writer = Writer(tmp_path / "run.mcap")
    writer.write([Tick(0, Inputs(1.5, robot=RobotReading(1.5, scan=scan))), Poses({"": None})])
    writer.close()
    _, (drawn,) = by_topic(tmp_path / "run.mcap").values()
    assert {beam: it for beam, it in enumerate(drawn["ranges"]) if it} == {0: 1.23, 270: 3.0}
    assert (drawn["timestamp"], flat(drawn["pose"])) == ({"sec": 1, "nsec": 500_000_000}, (0, 0, 0))
