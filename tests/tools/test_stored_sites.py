"""What a robot learned, and its history, in the files that a release wrote. Never write them again."""

import lzma
import shutil
from pathlib import Path

import numpy as np
import pytest
import tomli_w
from PIL import Image

from trundle.controller.core.controller import Inputs, RobotInputs
from trundle.controller.missions.sweep.memory import stored_wheels
from trundle.hal.interfaces import Frame
from trundle.tools.assembly import make_controller
from trundle.tools.config_file import parse_config
from trundle.tools.labs.taped import CONFIGS
from trundle.tools.store.images import open_image
from trundle.tools.store.logbook import Flashed, Judged, only, read_logbook

STORED = Path(__file__).parents[1] / "stored"


def booted(folder, name, kind, **tables):
    (path := folder / "robot.flash").write_bytes(lzma.decompress((STORED / f"{name}.flash.xz").read_bytes()))
    config = parse_config(CONFIGS[kind] | tables | {"flash": path.name}, folder / "robot.toml")
    with open_image(path) as image:
        return make_controller(config, image.policy(), image.directory.site, 0)


def test_a_room_keeps_its_places_barriers_slow_floor_and_adapted_steering(tmp_path):
    devices = {"robot": {"driver": "roomba", "port": "unused"}, "camera": {"driver": "video", "source": 0}}
    controller = booted(tmp_path, "learned-room-v1", "navigate", **devices)
    controller.tick(Inputs(0.0, frame=Frame(0.0, 640, 480)))
    mission = controller.mission
    status, scene = mission.status(), mission.scene()
    assert (status.commissioned, status.adapted) == (True, True)
    places = [(it["name"], it["point_px"], it["heading_deg"]) for it in scene["places"]]
    assert places == [("desk", (500, 300), None), ("Küche", (100, 120), 90)]
    assert len(scene["barriers"]) == 6 and scene["barriers"][0] == pytest.approx((321, 255, 27), abs=0.5)
    assert [120, 280, 20, 120] in scene["slow_floor"]
    assert mission.snapshot()[1]["last_good"]  # which is written back only if it could be read


def test_a_team_keeps_its_lens_and_each_robots_handling(tmp_path):
    team = booted(tmp_path, "team-v1", "team")
    team.tick(Inputs(0.0, frame=Frame(0.0, 640, 480), robots=[RobotInputs()] * 2))
    sites = [team.named(it).mission.site for it in ("ada", "bo")]
    assert all(it.commissioned and it.eye.lens.scale_m == pytest.approx(3.108, abs=0.001) for it in sites)
    assert [round(it.eye.handling.latency_s, 3) for it in sites] == [0.2, 0.184]


def test_several_sweepers_keep_their_own_wheels(tmp_path):
    team = booted(tmp_path, "sweepers-v1", "sweepers")
    wheels = [stored_wheels(team.named(it).mission.memory.site) for it in ("ada", "bo")]
    assert [round(it["turn_scale"], 3) for it in wheels] == [0.988, 1.011]


def test_a_home_made_by_lidar_keeps_its_walls_rooms_zones_and_unfinished_clean(tmp_path):
    memory = booted(tmp_path, "lidar-home-v1", "lidar").mission.memory
    home, draft = memory.home, memory.draft
    assert (memory.room_names, home.cleans, memory.stuck) == (["room1", "study"], 1, [(2.0, 0.5, 10)])
    assert len(home.walls.places) > 200 and 3 < np.ptp(home.walls.places.real) < 5
    assert [*map(list, memory.drawn_zones)] == [[(2.6, -0.2), (3.1, -0.2), (3.1, 0.4)]]
    assert (draft.rooms, round(draft.tally.seconds), round(draft.pose[0], 2)) == (("study",), 40, 3.31)
    assert stored_wheels(memory.site)["turn_scale"] == pytest.approx(0.987, abs=0.001)


def test_a_logbook_and_the_pictures_of_cleans_are_read(cli):
    shutil.copy(STORED / "sweep-v1.flash.logbook", "robot.flash.logbook")
    shutil.copytree(STORED / "sweep-v1.flash.history", "robot.flash.history")
    Path("robot.toml").write_text(tomli_w.dumps(CONFIGS["sweep"] | {"flash": "robot.flash"}))
    (clean,), (trip,) = cli("history", "robot.toml", "--json").json.values()
    assert (clean["outcome"], clean["swept_m2"], clean["seconds"]) == ("done", 6.87, 251.3)
    assert (trip["outcome"], trip["time_ratios"]) == ("stopped", [1.12])
    with Image.open(clean["picture"]) as picture:
        assert len(picture.convert("RGB").getcolors(10_000)) > 3
    entries = read_logbook(Path("robot.flash"))
    assert (only(Flashed, entries)[0].name, only(Judged, entries)[0].failure) == ("mine", "has failed twice")
