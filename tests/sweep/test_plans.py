"""Floor plans as people save them."""

import math

import numpy as np
import pytest
from PIL import Image

from trundle.hal.errors import BadInput
from trundle.sim.room.floor import CELL_M, OPEN
from trundle.tools.sweep.plan_file import load_plan

KEYS = {
    "image": "home.pgm",
    "resolution": "0.05",
    "origin": "[-1.0, 2.0, 0.0]",
    "negate": "0",
    "occupied_thresh": "0.65",
    "free_thresh": "0.196",
}
FLOOR_M2 = 2.0 * 1.0 + 1.0 * 1.0


def greys():
    """An L-shaped room in unknown space. Its short leg is at the top left."""
    grey = np.full((60, 70), 205, np.uint8)
    grey[29:51, 9:51] = grey[9:31, 9:31] = 0
    grey[30:50, 10:50] = grey[10:30, 10:30] = 254
    return grey


def save(folder, picture=None, name="home.pgm", **changes):
    (picture or Image.fromarray(greys())).save(folder / name)
    keys = KEYS | {"image": name} | changes
    path = folder / "home.yaml"
    path.write_text("".join(f"{key}: {value}\n" for key, value in keys.items() if value is not None))
    return path


def free_points(path):
    plan = load_plan(path)
    cells = np.argwhere(plan.floor.kinds == OPEN)
    return plan.in_map_frame(np.c_[(cells + 0.5) * CELL_M, np.zeros(len(cells))])[:, :2]


def assert_is_the_room(path):
    points = free_points(path)
    assert len(points) * CELL_M**2 == pytest.approx(FLOOR_M2)
    assert points.min(axis=0) == pytest.approx((-0.5, 2.5), abs=CELL_M)
    assert points[points[:, 1] > 3.5].max(axis=0) == pytest.approx((0.5, 4.5), abs=CELL_M)


def with_clear_outside():
    alpha = np.where(greys() == 205, 0, 255).astype(np.uint8)
    return Image.fromarray(np.dstack([np.where(greys() == 0, 0, 255).astype(np.uint8)] * 3 + [alpha]))


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"image": "/home/pi/maps/home.pgm"},
        {"name": "cafe\u0301.pgm", "image": "caf\u00e9.pgm"},
        {"image": r"C:\maps\home.pgm"},
        {"resolution": "5e-2", "negate": "false", "mode": "Trinary", "unknown_key": "{a: 1}"},
        {"name": "1.png", "picture": Image.fromarray(greys()).convert("RGBA")},
        {"name": "a.png", "picture": Image.fromarray(greys()).convert("P")},
        {"name": "a.png", "picture": Image.fromarray(greys().astype(np.uint16) * 257)},
        {"name": "a.png", "picture": with_clear_outside(), "mode": "scale"},
        {"picture": Image.fromarray(255 - greys()), "negate": "1"},
        {"picture": Image.fromarray(255 - greys()), "negate": "true", "free_thresh": "0.25"},
        {"picture": Image.fromarray(np.where(greys() == 254, 0, 100).astype(np.uint8)), "mode": "raw"},
        {"picture": Image.fromarray(greys().repeat(5, 0).repeat(5, 1)), "resolution": "0.01"},
    ],
)
def test_every_form_gives_the_same_floor(tmp_path, form):
    assert_is_the_room(save(tmp_path, **form))


def test_a_file_saved_on_windows(tmp_path):
    path = save(tmp_path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert_is_the_room(path)


def test_unknown_grey_is_not_floor_whatever_the_threshold_says(tmp_path, caplog):
    assert_is_the_room(save(tmp_path, free_thresh="0.25"))
    assert "unknown space" in caplog.text


def test_the_origin_may_be_turned(tmp_path):
    points = free_points(save(tmp_path, origin=f"[0, 0, {math.pi / 2}]"))
    assert [*points.min(axis=0), *points.max(axis=0)] == pytest.approx([-2.5, 0.5, -0.5, 2.5], abs=CELL_M)


def test_a_wall_one_fine_pixel_thick_survives(tmp_path):
    grey = np.full((100, 300), 254, np.uint8)
    grey[:, 101] = 0
    floor = load_plan(save(tmp_path, Image.fromarray(grey), resolution="0.01")).floor
    assert np.ptp(np.argwhere(floor.poses)[:, 0]) * CELL_M < 2.0


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ({"resolution": None}, "resolution"),
        ({"resolution": "0,05"}, "resolution"),
        ({"resolution": "-1"}, "resolution"),
        ({"origin": "[0, 0]"}, "origin"),
        ({"origin": "[nan, 0, 0]"}, "origin"),
        ({"origin": "[0, 0"}, "YAML"),
        ({"mode": "binary"}, "trinary"),
        ({"image": "other.pgm"}, "other.pgm"),
        ({"image": "home.yaml"}, "cannot be read as a picture"),
        ({"picture": Image.new("L", (50, 50), 0)}, "no free floor"),
        ({"resolution": "0.005"}, "no floor that a robot"),
        ({"picture": Image.new("L", (500, 500), 254), "resolution": "0.5"}, "limit"),
    ],
)
def test_a_bad_plan_is_refused_with_its_cause(tmp_path, form, words):
    with pytest.raises(BadInput, match=words):
        load_plan(save(tmp_path, **form))


@pytest.mark.parametrize(
    ("data", "words"), [(b"P5 9000 9000 255 ", "pixels"), (b"P5 70 60 255 abc", "picture")]
)
def test_a_huge_or_cut_picture_is_refused(tmp_path, data, words):
    path = save(tmp_path)
    (tmp_path / "home.pgm").write_bytes(data)
    with pytest.raises(BadInput, match=words):
        load_plan(path)


def test_the_trace_is_in_the_maps_frame(tmp_path, cli):
    path = save(tmp_path, origin="[10, -20, 0.5]")
    assert (
        cli("eval", "sweep", "--map", path, "--episodes", 1, "--trace", "t.csv", "--json").json["coverage"]
        > 0.9
    )
    trace = np.loadtxt("t.csv", delimiter=",", skiprows=1)
    nearest_m = np.linalg.norm(trace[::10, None, :2] - free_points(path), axis=2).min(axis=1)
    assert nearest_m.max() < CELL_M


@pytest.mark.parametrize("yaw", ["-nan", "nan", ".nan"])
def test_a_yaw_that_is_no_number_is_zero_with_a_warning(tmp_path, caplog, yaw):
    assert_is_the_room(save(tmp_path, origin=f"[-1.0, 2.0, {yaw}]"))
    assert "yaw" in caplog.text


def test_in_scale_mode_too_unknown_grey_is_no_floor(tmp_path):
    assert_is_the_room(save(tmp_path, mode="scale", free_thresh="0.25"))


@pytest.mark.parametrize("escape", [r"\UFFFFFFFF", r"\U00110000", r"\uD800"])
def test_an_escape_for_no_letter_is_refused(tmp_path, escape):
    with pytest.raises(BadInput, match=r"home\.yaml"):
        load_plan(save(tmp_path, image=f'"{escape}"'))
