"""Finding and keeping the robot in drawn frames."""

import math
from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from tests.video.films import assert_at, at, settle, webcam
from trundle.hal.video.marker import SYMMETRIC_TAGS, TAG_IDS, Marker
from trundle.hal.video.messages import Disc
from trundle.hal.video.tag import Tag, tag_cells
from trundle.hal.video.tracker import Tracker
from trundle.sim.camera.world import reference
from trundle.sim.navigate.scoring import SUCCESS
from trundle.sim.video.render import Optics, Renderer
from trundle.sim.video.scenery import GREEN, MAGENTA
from trundle.sim.video.trials import Trial
from trundle.tools.store.policies import factory_policy

both_markers = pytest.mark.parametrize("marker", ["colours", "aruco-1"])


@both_markers
@pytest.mark.parametrize("flipped", [False, True])
def test_it_follows_a_turning_robot_and_a_flipped_video_gives_the_flipped_track(marker, flipped):
    renderer = webcam(marker, Optics(clutter=12))
    tracker = Tracker(renderer.marker)
    for step in range(40):
        x_px, y_px, heading_rad = 100 + 6 * step, 300 - 3 * step, 0.16 * step
        picture = renderer.picture(at(renderer, x_px, y_px, heading_rad))
        if flipped:
            picture, x_px, heading_rad = cv2.flip(picture, 1), 639 - x_px, math.pi - heading_rad
        sighting = tracker.see(picture)
        if step > 4:
            assert_at(sighting, x_px, y_px, heading_rad, within_px=2)


@both_markers
@pytest.mark.parametrize("size", [(320, 240), (1080, 1920), (3840, 2160)])
def test_any_size_of_picture(marker, size):
    renderer = webcam(marker, size=(640, 480), side_m=0.3)
    picture = cv2.resize(renderer.picture(at(renderer, 320, 240)), size)
    tracker = Tracker(renderer.marker)
    settle(tracker, renderer.picture(at(renderer, 100, 100)))  # the camera's size was changed since
    assert_at(settle(tracker, picture), size[0] / 2, size[1] / 2, within_px=max(size) / 200)


@both_markers
def test_a_still_marker_never_jumps_in_a_thousand_frames(marker):
    renderer = webcam(marker, Optics(noise=6, light=0.5, clutter=0), size=(160, 120), side_m=0.4)
    robot, tracker = at(renderer, 80, 60, 2.0), Tracker(renderer.marker)
    settle(tracker, renderer.picture(robot))
    headings_rad = [tracker.see(renderer.picture(robot)).heading_rad for _ in range(1000)]
    assert np.abs(np.array(headings_rad) - 2.0).max() < math.radians(10)


def test_the_colours_are_followed_as_the_light_fades_and_turns_orange():
    renderer, tracker = webcam(), Tracker(Marker())
    for step in range(30):
        share = step / 29
        renderer.optics = Optics(light=1 - 0.75 * share, cast=(1 - 0.5 * share, 1.0, 1 + 0.4 * share))
        sighting = tracker.see(renderer.picture(at(renderer, 200 + step, 200)))
        if step > 4:
            assert_at(sighting, 200 + step, 200)


@pytest.mark.parametrize("cast", [(1.3, 0.7, 1.3), (0.7, 1.3, 0.7), (0.6, 1.0, 1.3), (1.3, 1.0, 0.7)])
def test_it_is_found_in_dim_and_tinted_light(cast):
    renderer = webcam(optics=Optics(light=0.3, cast=cast, clutter=0), side_m=0.07)
    assert_at(settle(Tracker(Marker()), renderer.picture(at(renderer, 400, 100, -2.0))), 400, 100, -2.0)


@pytest.mark.parametrize("ink", [MAGENTA, GREEN])
def test_a_rug_in_one_of_its_colours_does_not_pull_it(ink):
    renderer, tracker = webcam(), Tracker(Marker())
    renderer.scenery[200:400, 250:450] = ink
    for step in range(40):
        x_px, y_px = 180 + 4 * step, 180 + step
        sighting = tracker.see(renderer.picture(at(renderer, x_px, y_px, 0.25)))
        if step > 4:
            assert_at(sighting, x_px, y_px, 0.25, within_px=2.5)


def test_things_in_both_its_colours_do_not_stretch_it():
    renderer, tracker = webcam(), Tracker(Marker())
    renderer.scenery[200:240, 322:380], renderer.scenery[235:290, 230:285] = MAGENTA, GREEN
    for step in range(60):
        x_px, heading_rad = min(300, 150 + 5 * step), 0.03 * max(0, step - 30)
        sighting = tracker.see(renderer.picture(at(renderer, x_px, 240, heading_rad)))
        if step > 4:
            assert_at(sighting, x_px, 240, heading_rad)


@pytest.mark.parametrize("heading_rad", [0.0, 0.4, 0.8])
def test_it_is_found_where_its_seam_runs_on_into_another(heading_rad):
    renderer = webcam()
    renderer.scenery[250:300, 260:305], renderer.scenery[180:230, 295:340] = MAGENTA, GREEN
    picture = renderer.picture(at(renderer, 300, 240, heading_rad))
    assert_at(settle(Tracker(Marker()), picture), 300, 240, heading_rad)


def test_a_pair_of_its_colours_under_a_lifted_robot_is_never_reported():
    renderer, tracker = webcam(), Tracker(Marker())
    cv2.circle(renderer.scenery, (148, 300), 17, GREEN, cv2.FILLED)
    cv2.circle(renderer.scenery, (171, 300), 13, MAGENTA, cv2.FILLED)
    for step in range(15):
        tracker.see(renderer.picture(at(renderer, 216 - 4 * step, 300)))
    sightings = [tracker.see(renderer.picture(at(renderer, 400, 100))) for _ in range(8)]
    assert sightings[-1]
    for sighting in filter(None, sightings):
        assert_at(sighting, 400, 100)


def test_a_robot_that_is_put_down_soon_takes_the_track_from_a_poor_likeness():
    renderer, tracker = webcam(), Tracker(Marker())
    renderer.scenery[290:304, 140:148], renderer.scenery[292:301, 148:153] = GREEN, MAGENTA
    assert settle(tracker, renderer.picture())
    assert_at(settle(tracker, renderer.picture(at(renderer, 400, 100)), frames=12), 400, 100)


@pytest.mark.parametrize("blind", [None, Disc(0, 240, 100)], ids=["the picture's edge", "the blind disc"])
def test_a_marker_that_is_partly_out_of_view_is_placed_truly(blind):
    renderer, tracker, edge_px = webcam(), Tracker(Marker(), blind), 100 if blind else 0
    for x_px in range(edge_px + 80, edge_px + 7, -3):
        picture = renderer.picture(at(renderer, x_px, 240, 2.0))
        sighting = tracker.see(cv2.circle(picture, (0, 240), edge_px, (20, 20, 20), cv2.FILLED))
    assert_at(sighting, x_px, 240, 2.0, within_px=2.5)


@pytest.mark.parametrize(
    "halves",
    [
        ((45, 45, 200), GREEN),
        ((45, 45, 200), (190, 80, 45)),
        ((190, 80, 45), (50, 200, 225)),
        (MAGENTA, MAGENTA),
    ],
    ids=["red and green", "red and blue", "blue and yellow", "all magenta"],
)
def test_other_pairs_of_colours_are_not_the_robot(halves):
    renderer = webcam()
    renderer.scenery[200:240, 300:320], renderer.scenery[200:240, 320:340] = halves
    assert settle(Tracker(Marker()), renderer.picture()) is None


@both_markers
def test_a_spare_marker_is_not_taken_for_the_hidden_robot(marker):
    renderer = webcam(marker)
    tracker, spare = Tracker(renderer.marker), at(renderer, 500, 100)
    for step in range(15):
        tracker.see(renderer.picture(at(renderer, 100 + 4 * step, 300)))
    assert_at(settle(tracker, renderer.picture(at(renderer, 160, 300), spare)), 160, 300)
    assert [tracker.see(renderer.picture(spare)) for _ in range(12)] == [None] * 12
    assert_at(tracker.see(renderer.picture(at(renderer, 165, 300), spare)), 165, 300)
    carried = renderer.picture(at(renderer, 300, 400, 1.0), spare)
    assert tracker.see(carried) is None  # a jump always comes after a gap
    assert_at(settle(tracker, carried), 300, 400, 1.0)


def test_a_likeness_that_the_robot_had_stood_on_does_not_keep_the_track():
    renderer, tracker = webcam(), Tracker(Marker())
    for step in range(15):
        tracker.see(renderer.picture(at(renderer, 104 + 4 * step, 300)))
    for step in range(20):
        x_px = 400 + 3 * max(0, step - 5)
        sighting = tracker.see(renderer.picture(at(renderer, 150, 330, 0.9), at(renderer, x_px, 100)))
    assert_at(sighting, x_px, 100)


@both_markers
@pytest.mark.parametrize("mover", [0, 1])
def test_of_two_markers_the_one_that_moves_is_the_robot(marker, mover):
    renderer = webcam(marker)
    tracker, places = Tracker(renderer.marker), [[150, 150], [450, 350]]
    for step in range(25):
        places[mover][0] += 2 * (step > 8)
        sighting = tracker.see(renderer.picture(*(at(renderer, *it) for it in places)))
    assert_at(sighting, *places[mover])


@pytest.mark.parametrize("mover", [0, 1])
def test_a_test_pulse_is_enough_to_tell_two_markers_apart(mover):
    renderer, tracker, poses = webcam(), Tracker(Marker()), [[150, 150, 0.0], [450, 350, 0.0]]
    for step in range(25):
        poses[mover][2] = 0.3 * (step > 8)
        sighting = tracker.see(renderer.picture(*(at(renderer, *it) for it in poses)))
    assert_at(sighting, *poses[mover])


@both_markers
def test_a_twin_that_drives_past_does_not_take_the_track_from_a_resting_robot(marker):
    renderer = webcam(marker)
    tracker = Tracker(renderer.marker)
    for step in range(15):
        tracker.see(renderer.picture(at(renderer, 104 + 4 * step, 300)))
    for step in range(110):
        picture = renderer.picture(at(renderer, 160, 300), at(renderer, 300 - 2 * step, 220))
        assert_at(tracker.see(picture), 160, 300)


def test_each_tag_is_told_from_all_others_in_both_flips_and_just_the_symmetric_ones_are_refused():
    sheet = np.full((5 * 50, 10 * 50, 3), 255, np.uint8)
    for tag_id in range(TAG_IDS):
        top, left = 50 * (tag_id // 10) + 10, 50 * (tag_id % 10) + 10
        sheet[top : top + 30, left : left + 30] = tag_cells(tag_id).repeat(5, 0).repeat(5, 1)[..., None]
    for tag_id in range(TAG_IDS):
        cells = tag_cells(tag_id)
        symmetric = any(np.array_equal(np.fliplr(cells), np.rot90(cells, turns)) for turns in range(4))
        assert symmetric == (tag_id in SYMMETRIC_TAGS)
        x_px, y_px = 50 * (tag_id % 10) + 24.5, 50 * (tag_id // 10) + 24.5
        for picture, seen_x_px in [] if symmetric else [(sheet, x_px), (cv2.flip(sheet, 1), 499 - x_px)]:
            (find,) = Tag(tag_id).search(picture, None)
            assert_at(find.sighting, seen_x_px, y_px, -math.pi / 2)


@both_markers
@pytest.mark.parametrize("shape", [(1, 1, 3), (3, 700, 3), (480, 640, 3)])
def test_noise_and_blank_pictures_show_no_robot(marker, shape):
    tracker, rng = Tracker(webcam(marker).marker), np.random.default_rng(0)
    for brightest in (256, 40, 1):
        assert not any(tracker.see(rng.integers(brightest, size=shape, dtype=np.uint8)) for _ in range(6))


@both_markers
def test_from_pixels_to_wheels(marker):
    rng = np.random.default_rng(1)
    optics = Optics.harsh(rng)
    renderer = (
        Renderer(reference(), Marker(), 0.3, optics, rng) if marker == "colours" else webcam(marker, optics)
    )
    trial = Trial(renderer, factory_policy("navigate"), rng)
    assert [trial.trip(), trial.trip()] == [SUCCESS, SUCCESS]


@pytest.mark.parametrize(
    "halves_bgr",
    [((0, 8, 85), (5, 64, 164)), ((4, 14, 62), (4, 42, 72)), ((10, 5, 20), (0, 8, 5))],
    ids=["mahogany beside oak", "two browns", "two near-blacks"],
)
def test_wood_and_shadow_are_no_marker(halves_bgr):
    picture = np.full((480, 640, 3), (150, 170, 190), np.uint8)
    picture[192:224, 304:320], picture[192:224, 320:336] = halves_bgr
    assert settle(Tracker(Marker()), cv2.GaussianBlur(picture, (3, 3), 0.7)) is None


def pale_tag(ink, cell_px, width_px=640):
    picture, half = np.full((480, width_px), 140, np.uint8), 3 * cell_px
    cv2.circle(picture, (320, 240), 8 * cell_px, 30, cv2.FILLED)
    paper = half + 6 * cell_px // 7
    picture[240 - paper : 240 + paper, 320 - paper : 320 + paper] = 240
    cells = tag_cells(5).repeat(cell_px, 0).repeat(cell_px, 1)
    picture[240 - half : 240 + half, 320 - half : 320 + half] = np.where(cells, 240, ink)
    return cv2.cvtColor(cv2.GaussianBlur(picture, (3, 3), 0.7), cv2.COLOR_GRAY2BGR)


@pytest.mark.parametrize(("ink", "cell_px"), [(150, 6), (170, 12)])
def test_a_pale_tag_on_a_dark_robot_is_followed(ink, cell_px):
    assert_at(settle(Tracker(Marker(5)), pale_tag(ink, cell_px)), 319.5, 239.5, -math.pi / 2)


@pytest.mark.parametrize(("width_px", "passes"), [(1920, 9), (3840, 3)])
def test_a_hidden_tag_costs_a_wide_picture_its_slowest_pass_only_now_and_then(width_px, passes):
    finder, blank = Tag(5), np.full((480, width_px, 3), 140, np.uint8)
    finder._plain = Mock(wraps=finder._plain)
    assert not any(finder.search(blank, None) for _ in range(9))
    assert finder._plain.detectMarkers.call_count == passes
    assert len(finder.search(pale_tag(150, 6, width_px), None)) == 1
