"""A camera that is turned slowly, as the picture's background shows it."""

import cv2
import numpy as np
import pytest

from tests.navigate.test_rooms import WALL, Room
from tests.video.films import at, webcam
from trundle.hal.video.background import background_of
from trundle.sim.video.render import Optics


def watched(film, seconds):
    """A site with a keep-out. The marker is never seen, so only the background can tell."""
    room = Room(keep_outs=[WALL])
    room.simulator.hidden, newest = lambda: True, room.simulator.newest_frame

    def with_background(now_s):
        frame = newest(now_s)
        due = frame and round(frame.at_s * 20) % 20 == 0
        return frame._replace(background=background_of(film(round(now_s)))) if due else frame

    room.simulator.newest_frame = with_background
    for _ in range(seconds // 4):
        room.wait(3)
        room.reboot(keep_outs=[WALL])
    return room.job.site


@pytest.mark.parametrize(("pan_px", "turn_deg"), [(1.0, 0.0), (0.0, 0.3)])
def test_a_slow_turn_is_noticed_across_restarts(pan_px, turn_deg):
    renderer = webcam(optics=Optics(clutter=24))

    def film(second):
        matrix = cv2.getRotationMatrix2D((320, 240), turn_deg * second, 1.0)
        matrix[0, 2] += pan_px * second
        return cv2.warpAffine(renderer.picture(), matrix, (640, 480), borderMode=cv2.BORDER_REFLECT)

    assert watched(film, 24).needs_confirming


def test_people_robots_dusk_and_darkness_are_no_turn():
    renderer, rng = webcam(optics=Optics(clutter=24)), np.random.default_rng(0)

    def film(second):
        renderer.optics = Optics(light=[1.0, 0.6, 0.3, 0.02][second // 3 % 4], clutter=24)
        picture = renderer.picture(at(renderer, *rng.uniform(100, 400, 2)))
        cv2.ellipse(picture, (100 + 12 * second, 240), (60, 110), 0, 0, 360, (40, 50, 60), cv2.FILLED)
        return picture

    site = watched(film, 36)
    assert site.background and not site.needs_confirming
