"""The real driver and its worker against streams on loopback: the troubles that OpenCV's users report."""

import itertools
import math
import os
import signal
import time

import cv2
import numpy as np
import pytest

from tests.processes import wait_for
from tests.video.films import Live, Stub, assert_at, at, encoded, webcam
from trundle.hal.errors import DeviceError
from trundle.hal.video import capture
from trundle.hal.video.driver import VideoCamera
from trundle.hal.video.marker import Marker
from trundle.hal.video.messages import Settings
from trundle.sim.video.scenery import MAGENTA

SMALL = 320, 240


@pytest.fixture(scope="module")
def still():
    renderer = webcam(size=SMALL)
    jpeg = renderer.jpeg(at(renderer, 100, 80))
    return lambda: jpeg


def poll(camera):
    """A frame, an error's text, or None."""
    try:
        return camera.poll(time.monotonic())
    except DeviceError as error:
        return str(error)


def sighting_of(camera, where=lambda sighting: True):
    def look():
        sighting = getattr(poll(camera), "sighting", None)
        return sighting and where(sighting) and sighting

    return wait_for(look, "a sighting")


def error_of(camera):
    return wait_for(lambda: isinstance(found := poll(camera), str) and found, "an error")


def test_a_slow_reader_gets_the_newest_frame_and_none_twice(keep):
    """The marker's place says which frame it is. OpenCV's buffer size is never set: streams ignore it."""
    renderer, sent_s = webcam(size=SMALL), []
    places = [(160 + 90 * math.cos(step / 30), 120 + 90 * math.sin(step / 30)) for step in range(188)]
    jpegs = [renderer.jpeg(at(renderer, *place)) for place in places]

    def film():
        sent_s.append(time.monotonic())
        return jpegs[(len(sent_s) - 1) % len(jpegs)]

    camera = keep(VideoCamera(Settings(keep(Live(film)).url)))
    sighting_of(camera)
    numbers, ages_s = [], []

    def read_slowly():
        """A queue would have grown by a second in 15 turns, and would never give a young frame again."""
        time.sleep(0.08)
        for frame in filter(None, [poll(camera), poll(camera)]):
            step = min(range(len(places)), key=lambda it: math.dist(places[it], frame.sighting[:2]))
            numbers.append(max(range(step, len(sent_s), len(places))))
            ages_s.append(time.monotonic() - sent_s[numbers[-1]])
            assert frame.at_s <= time.monotonic() and (frame.width_px, frame.height_px) == SMALL
        return sum(age_s < 0.1 for age_s in ages_s[15:]) >= 3

    wait_for(read_slowly, "young frames")
    assert numbers == sorted(set(numbers))


class Scripted:
    """A capture whose frames take these times to arrive, on a clock of its own."""

    def __init__(self, monkeypatch, waits_s):
        self.now_s, self.worked_s, self._waits_s = 0.0, 0.0, iter(waits_s)
        monkeypatch.setattr(capture, "time", self)

    def monotonic(self):
        return self.now_s

    def sleep(self, seconds):
        self.now_s += seconds

    def thread_time(self):
        return self.worked_s

    def grab(self):
        wait_s = next(self._waits_s, None)
        self.worked_s += 0.01
        self.now_s += 0.01 + (wait_s or 0.0)
        return wait_s is not None

    def retrieve(self):
        return True, None


def test_frames_that_were_queued_or_held_up_do_not_count_as_new(monkeypatch):
    video = Scripted(monkeypatch, [0, 0, 0.04, 0.04, 1.0, 0, 0, 0.04])
    ages_s = [video.now_s - shot.at_s for shot in capture._live(video)]
    assert ages_s == pytest.approx([0.01, 0.01, 1.02, 1.03, 1.04, 0.01])


def test_a_stream_that_is_never_caught_up_with_is_an_error(monkeypatch):
    with pytest.raises(Exception, match="Lower its resolution"):
        list(capture._live(Scripted(monkeypatch, [0.04] + [0] * 300)))


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
def test_a_silent_camera_is_named_long_before_its_opening_would_time_out(keep, scheme):
    source = f"{scheme}://{keep(Stub()).address}"
    camera, began_s = keep(VideoCamera(Settings(f"{source}/live"))), time.monotonic()
    assert error_of(camera).startswith(f"The camera {source} does not answer.")
    assert time.monotonic() - began_s < capture.OPEN_LIMIT_S


def test_a_camera_that_returns_is_used_again_beside_dead_ones(keep, still):
    dead = [keep(VideoCamera(Settings(f"rtsp://{keep(Stub()).address}/live"))) for _ in range(2)]
    live = keep(Live(still))
    camera = keep(VideoCamera(Settings(live.url)))
    assert_at(sighting_of(camera), 100, 80)
    live.close()
    wait_for(lambda: "refuses the connection" in error_of(camera), "the refusal")
    live = keep(Live(still, live.port))
    assert_at(sighting_of(camera), 100, 80)
    live.paused = True
    assert f"127.0.0.1:{live.port}" in error_of(camera)
    live.paused = False
    assert_at(sighting_of(camera), 100, 80)
    assert all("does not answer" in error_of(each) for each in dead)


@pytest.mark.parametrize("mishap", [signal.SIGKILL, signal.SIGSTOP], ids=["crashed", "stuck"])
def test_a_broken_worker_is_replaced_and_never_blocks_a_poll(keep, still, mishap):
    camera = keep(VideoCamera(Settings(keep(Live(still)).url)))
    sighting_of(camera)
    broken = camera.worker
    os.kill(broken.pid, mishap)
    polls = itertools.count()
    wait_for(lambda: (poll(camera), next(polls)) and camera.worker is not broken, "a new worker")
    assert next(polls) > 2  # one that blocked would last until then
    assert broken.returncode is not None
    assert_at(sighting_of(camera), 100, 80)
    camera.close()
    assert camera.worker.returncode is not None


def test_frames_with_no_tag_one_tag_and_two_and_a_flipped_video(keep):
    ours, theirs = webcam("aruco-3"), webcam("aruco-4")
    one = ours.picture(at(ours, 200, 150, 0.5))
    two = np.hstack([one[:, :320], theirs.picture(at(theirs, 500, 300))[:, 320:]])
    showing = [encoded(ours.picture())]
    camera = keep(VideoCamera(Settings(keep(Live(lambda: showing[0])).url, Marker(3))))
    assert all(wait_for(lambda: poll(camera), "a frame").sighting is None for _ in range(8))
    flipped = 639 - 200, 150, math.pi - 0.5
    for picture, pose in [(one, (200, 150, 0.5)), (two[:, ::-1], flipped), (two, (200, 150, 0.5))]:
        showing[0] = encoded(picture)
        assert_at(sighting_of(camera, where=lambda it, x_px=pose[0]: abs(it.x_px - x_px) < 50), *pose)


def test_a_still_tag_on_a_noisy_stream_keeps_its_heading(keep):
    renderer = webcam("aruco-1")
    jpegs = itertools.cycle([renderer.jpeg(at(renderer, 320, 240, 1.0)) for _ in range(20)])
    camera = keep(VideoCamera(Settings(keep(Live(lambda: next(jpegs))).url, Marker(1))))
    for _ in range(20):
        assert_at(sighting_of(camera), 320, 240, 1.0)


def test_a_preview_is_small_and_made_only_when_asked_for(keep):
    renderer = webcam(size=(1280, 720))
    jpeg = renderer.jpeg(at(renderer, 400, 200))
    camera = keep(VideoCamera(Settings(keep(Live(lambda: jpeg)).url)))
    sighting_of(camera)
    assert camera.preview() is None
    preview = cv2.imdecode(np.frombuffer(wait_for(camera.preview, "a preview"), np.uint8), cv2.IMREAD_COLOR)
    assert preview.shape == (360, 640, 3)
    assert preview[100, 210].tolist() == pytest.approx(MAGENTA, abs=20)


def test_it_says_why_the_marker_is_unseen(keep, caplog):
    renderer = webcam(size=SMALL)
    jpeg = encoded(cv2.cvtColor(renderer.picture(at(renderer, 100, 80)), cv2.COLOR_BGR2GRAY))
    caplog.set_level("INFO", "trundle")
    keep(VideoCamera(Settings(keep(Live(lambda: jpeg)).url)))
    assert "night mode" in wait_for(lambda: caplog.text, "advice")


def test_a_file_is_played_once_at_its_own_speed(keep, tmp_path, monkeypatch):
    renderer, path = webcam(size=SMALL), tmp_path / "a film é.avi"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 20, SMALL)
    for step in range(30):
        writer.write(renderer.picture(at(renderer, 100 + 2 * step, 80)))
    writer.release()
    Scripted(monkeypatch, [])
    times_s = [shot.at_s for shot in capture._played(cv2.VideoCapture(str(path)))]
    assert times_s == pytest.approx(np.arange(30) / 20)
    camera, frames = keep(VideoCamera(Settings(str(path)))), []
    wait_for(lambda: frames.append(poll(camera)) or isinstance(frames[-1], str), "the end")
    assert "has ended" in frames.pop() and "has ended" in error_of(camera)
    first, *_, last = [it for it in frames if it and it.sighting]
    assert first.sighting.x_px < last.sighting.x_px and first.at_s < last.at_s


@pytest.mark.parametrize(("name", "words"), [("missing", "no device or file"), ("notes", "cannot be played")])
def test_a_path_that_is_no_video_is_named(keep, tmp_path, name, words):
    (tmp_path / "notes").write_text("not a film")
    error = error_of(keep(VideoCamera(Settings(str(tmp_path / name)))))
    assert words in error and name in error


def test_a_picture_beyond_the_limit_is_refused(keep):
    jpeg = encoded(np.zeros((16, 8208, 3), np.uint8))
    assert "8208 x 16 pixels" in error_of(keep(VideoCamera(Settings(keep(Live(lambda: jpeg)).url))))
