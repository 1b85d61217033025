"""`trundle run` and `trundle emulate` with a video camera, as a user meets them."""

import base64
import math
import signal
import time
import tomllib
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader

from tests.processes import PATIENCE_S, children_of, command_of, finish, is_alive, wait_for
from tests.tools.served import Served, patient, status, wait_for_state
from tests.video.films import Live, Stub, config, webcam
from trundle.hal.addresses import public_name
from trundle.hal.video.source import parse_source
from trundle.tools.config_file import parse_config

SECRET = "Zq7dummy"  # in every spelling of the password below
PATIENT = "stale_s = 2"  # for a busy machine
DENIED = b'%b 401 Unauthorized\r\nCSeq: 1\r\nWWW-Authenticate: Basic realm="camera"\r\n\r\n'


@pytest.fixture
def filmed(keep, tmp_path):
    """An emulated robot under a live camera. The config is robot.toml."""

    def start(*keys, user=""):
        worlds = []
        live = keep(Live(lambda: worlds[0].jpeg(worlds[0].world.body) if worlds else b""))
        text = patient(config(live.url.replace("//", f"//{user}"), *keys))
        served = keep(Served(tmp_path / "robot.toml", text))
        renderer = webcam()
        renderer.world = served.rig.camera
        worlds.append(renderer)
        return live, served.robot.device

    return start


def test_it_drives_from_the_pixels_of_an_emulated_camera(processes, tmp_path):
    (tmp_path / "robot.toml").write_text(patient(config(f"rtsp://me:{SECRET}@127.0.0.1:1/live", PATIENT)))
    emulator = processes.start("emulate", "robot.toml", "--json")
    ready = tmp_path / "robot.emulated.toml"
    wait_for(ready.exists, "the emulator")
    assert SECRET not in ready.read_text()
    code, ran, err = processes.run("run", ready, "--goto", "300,200")
    assert (code, ran["fault"]) == (0, None), err
    time.sleep(0.5)  # the robot coasts
    emulator.terminate()
    assert math.dist(finish(emulator)[1]["position_px"], (300, 200)) < 12
    source = tomllib.loads(ready.read_text())["camera"]["source"]
    assert source in processes.run("emulate", ready, "--for", 0)[2]  # the ready config serves its own address


def test_when_the_stream_freezes_the_wheels_stop_and_ctrl_c_still_works(filmed, processes, tmp_path):
    live, board = filmed(PATIENT)
    running = processes.start("run", "robot.toml")
    wait_for(lambda: status(tmp_path / "robot.toml").get("position_px"), "the marker")
    assert processes.run("send", "robot.toml", "goto", "560,400")[0] == 0
    wait_for(lambda: board.pwm != (0, 0), "motion")
    live.paused = True
    wait_for(lambda: board.pwm == (0, 0), "the stop")
    assert "camera" in wait_for_state(tmp_path / "robot.toml", "fault")["fault"] and board.pwm == (0, 0)
    started = children_of(running.pid)
    running.send_signal(signal.SIGINT)
    running.wait(PATIENCE_S)
    assert started
    wait_for(lambda: not any(map(is_alive, started)), "its processes to end")
    running.communicate()


def test_the_worker_shows_no_password_and_dies_with_a_killed_controller(filmed, processes, tmp_path):
    filmed(PATIENT, user=f"me:{SECRET}@")
    running = processes.start("run", "robot.toml")
    wait_for_state(tmp_path / "robot.toml", "idle")
    started = children_of(running.pid)
    public = b"".join(map(command_of, started))
    assert b"video.worker" in public and SECRET.encode() not in public
    running.kill()
    wait_for(lambda: not any(map(is_alive, started)), "its processes to end")
    assert SECRET not in "".join(running.communicate())


@pytest.mark.parametrize(
    "source",
    [
        f"rtsp://me:{SECRET}%40x@{{}}/live",
        f"http://me:x@{SECRET}@{{}}/video?pwd={SECRET}",
        f"me:{SECRET}@{{}}/live",
    ],
    ids=["encoded", "raw and in the query", "no scheme"],
)
def test_a_refused_password_is_in_no_output_or_file(cli, keep, processes, tmp_path, monkeypatch, source):
    stub = keep(Stub(DENIED % (b"RTSP/1.0" if source.startswith("rtsp") else b"HTTP/1.1")))
    keep(Served(tmp_path / "robot.toml", patient(config(source.format(stub.address)))))
    monkeypatch.setenv("OPENCV_FFMPEG_DEBUG", "1")  # as talkative as it can be
    monkeypatch.setenv("OPENCV_LOG_LEVEL", "VERBOSE")
    code, ran, err = processes.run("run", "robot.toml", "--goto", "300,200", "--record", "run.mcap")
    assert code == 1 and ran["fault"].startswith("The camera ")
    saved = [path.read_bytes() for path in tmp_path.iterdir() if path.is_file() and path.name != "robot.toml"]
    assert SECRET not in f"{ran} {err} {saved}"
    with (tmp_path / "run.mcap").open("rb") as file:
        recorded = b"".join(message.data for _, _, message in make_reader(file).iter_messages())
    assert b"video" in recorded and SECRET.encode() not in recorded
    assert cli("replay", "run.mcap").code == 0
    if source.startswith("http"):  # it was given to the camera
        assert base64.b64encode(f"me:x@{SECRET}".encode()) in b"".join(stub.requests)


@given(
    st.text("@:/?#%&= .1aé[]", max_size=4),
    st.text("@:/?#%&= .1aé[]", max_size=4),
    st.sampled_from(
        ["rtsp://me:{}@camera/a", "http://camera/a?pwd={}", "rtsp://camera/pwd={}&b", "me:{}@camera"]
    ),
    st.booleans(),
)
def test_no_spelling_of_a_password_can_be_shown(before, after, form, quoted):
    password = before + SECRET + after
    source = form.format(quote(password, safe="") if quoted else password)
    try:
        shown = public_name(parse_source(source))
    except ValueError as error:
        shown = str(error)
    assert SECRET not in shown + public_name(source)


@pytest.mark.parametrize(
    ("written", "used"),
    [(0, 0), ("2", 2), ("/dev/video0", "/dev/video0"), (" RTSP://camera:554/A ", "rtsp://camera:554/A")],
)
def test_sources_as_people_write_them(tmp_path, written, used):
    keys = parse_config(tomllib.loads(config(written)), tmp_path / "robot.toml").camera
    assert parse_source(keys.source) == used


def test_printing_a_config_shows_no_password(tmp_path):
    text = config(f"rtsp://me:{SECRET}@camera/live")
    assert SECRET not in repr(parse_config(tomllib.loads(text), tmp_path / "robot.toml"))


@pytest.mark.parametrize(
    ("source", "key", "words"),
    [
        *(("film.avi", f'marker = "aruco-{tag_id}"', "mirror image") for tag_id in (8, 9, 17, 47)),
        ("film.avi", 'marker = "aruco-50"', "0 to 49"),
        ("film.avi", 'marker = "12"', "aruco-1"),
        (f"rtsp://me:{SECRET}#1@127.0.0.1/live", "", "%23"),
        (f"ftp://me:{SECRET}@127.0.0.1/live", "", "rtsp://"),
        (-1, "", "source"),
    ],
)
def test_a_bad_camera_section_is_refused(cli, tmp_path, source, key, words):
    (tmp_path / "robot.toml").write_text(config(source, key))
    outcome = cli("run", "robot.toml")
    outcome.assert_refused(words)
    assert SECRET not in outcome.err


@pytest.mark.parametrize(
    ("module", "words"),
    [("raise ImportError('none')", "need OpenCV"), ("__version__ = '4.6.0'", "4.6.0 is older")],
)
def test_a_missing_or_old_opencv_gets_one_line(cli, keep, tmp_path, monkeypatch, module, words):
    (tmp_path / "cv2.py").write_text(module)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    keep(Served(tmp_path / "robot.toml", config("film.avi")))
    cli("run", "robot.toml").assert_refused(words, "`vision` extra")
