"""The very files that go onto a Pico, run as a process on a pseudo-terminal against the real driver."""

import contextlib
import math
import os
import random
import shutil
import subprocess
import sys
import time
import tty
from pathlib import Path

import pytest

from tests.processes import wait_for
from trundle.hal.interfaces import STOP, Drive
from trundle.hal.link import codec
from trundle.hal.link.driver import LinkRobot
from trundle.hal.port import SerialPort

BOOT = Path(__file__).parent / "pico" / "boot.py"


@pytest.fixture(params=["cpython", "micropython"])
def python(request, cli):
    """An interpreter that cannot import Trundle, in a folder that holds the firmware."""
    assert cli("firmware", ".").code == 0
    if request.param == "cpython":
        return [sys.executable, "-S", "-u", "-B"]
    if not (found := os.environ.get("MICROPYTHON") or shutil.which("micropython")):
        pytest.skip("MicroPython's Unix port is not installed")
    return [found, "-X", "heapsize=200k"]  # a Pico's, though pointers are twice as wide here


class Pico:
    def __init__(self, process, robot):
        self.process, self.robot, self.reading = process, robot, None

    def drive_until(self, drive, condition):
        def tick():
            self.reading = self.robot.poll(time.monotonic()) or self.reading
            self.robot.drive(drive, time.monotonic())
            return self.reading and condition()

        wait_for(tick, "the board")

    @property
    def outputs(self):
        """The last change, and the board's time then."""
        lines = [line.split() for line in Path("log").read_text().split("\n")[:-1]]
        return [("off", 0), *((it[0], int(it[1])) for it in lines if it and it[0] in ("on", "off"))][-1]


@pytest.fixture
def pico(python):
    master, slave = os.openpty()
    tty.setraw(slave)
    with open("log", "w") as log:
        process = subprocess.Popen([*python, BOOT], stdin=master, stdout=master, stderr=log)
    try:
        with contextlib.closing(
            LinkRobot(SerialPort(os.ttyname(slave), codec.BAUD), 0.2, 1000, 0.5)
        ) as robot:
            yield Pico(process, robot)
    finally:
        process.kill()
        process.wait()
        os.close(master)
        os.close(slave)
        print(Path("log").read_text())


def test_it_drives_senses_and_stops_by_itself(pico):
    pico.drive_until(Drive(0.2, 0.8, brushes=True), lambda: pico.reading.wheels_m[1] > 0.25)
    left_m, right_m = pico.reading.wheels_m
    assert left_m / right_m == pytest.approx(0.12 / 0.28, rel=0.15)
    assert pico.reading.gyro_rad == pytest.approx((right_m - left_m) / 0.2, abs=0.03)
    assert pico.reading.around.bumps == (True, False)
    assert pico.reading.around.ranges_m == (0.06, math.inf, 0.0)
    wait_for(lambda: pico.outputs[0] == "off", "the last command to expire")
    assert pico.outputs[1] < 10**6  # the board's clock has wrapped
    pico.drive_until(Drive(-0.2), lambda: pico.reading.wheels_m[0] < 0.05)


def test_noise_does_not_move_or_stop_the_firmware(pico):
    pico.drive_until(STOP, lambda: True)
    pico.robot.port.write(random.Random(0).randbytes(2000))
    began_s = time.monotonic()
    pico.drive_until(STOP, lambda: pico.reading.at_s > began_s)
    assert pico.outputs == ("off", 0)


def test_an_exception_leaves_the_motors_off(pico):
    pico.drive_until(Drive(0.0, -3.0, brushes=True), lambda: pico.process.poll() is not None)
    assert pico.outputs[0] == "off" and pico.outputs[1] > 0


EXPIRY = """
from trundle_link import codec
from trundle_link.board import CameraBoard, MotorBoard

class Hardware:
    def power(self, left, right, brushes): self.on = left > 0
    def counts(self): return 0, 0
    def bumps(self): return False, False
    def ranges_mm(self): return None
    def turned_mrad(self): return None

for wrap in (2**30, 2**32, 2**62):
    for life_ms, lived_ms in ((250, 250), (9999, 500)):
        hardware, stamp_ms = Hardware(), wrap - 100
        board = MotorBoard(hardware, 600, 0.15)
        drive = codec.encode(b"drive", 1, stamp_ms & codec.CLOCK, life_ms, 100, 100, 0)
        assert board.exchange(drive, stamp_ms) == codec.encode(b"reset")
        board.exchange(codec.encode(b"hello", 1, 0), stamp_ms)
        on = []
        for ms in range(20, 700):
            board.exchange(drive if ms == 20 else b"", (stamp_ms + ms) % wrap)
            on += [ms] * hardware.on
        assert on == list(range(20, lived_ms)), (wrap, on)
camera = CameraBoard(320, 240)
camera.exchange(codec.encode(b"hello", 1, 7) + codec.encode(b"look", 5), 0)
print(camera.marker, camera.report((12.34, 200, -1.5)).decode(), end="")
"""


def test_commands_expire_to_the_millisecond_across_the_clocks_wrap(python):
    ran = subprocess.run([*python, "-c", EXPIRY], capture_output=True, timeout=60, check=False)
    assert ran.stdout == b"7 " + codec.encode(b"sight", 5, 320, 240, 123, 2000, -1500), ran.stderr


def test_writing_it_again_keeps_the_users_files(cli):
    settings = Path(cli("firmware", "board", "--json").json["edit"])
    settings.write_text("mine")
    assert cli("firmware", "board").code == 0
    assert settings.read_text() == "mine"
    Path("main.py").write_text("mine")
    cli("firmware", ".").assert_refused("main.py", "another folder")
    cli("firmware", "main.py").assert_refused("main.py")
    assert Path("main.py").read_text() == "mine"
