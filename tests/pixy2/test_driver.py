import math
import struct

import pytest

from trundle.controller.core.loop import TICK_S
from trundle.hal.errors import DeviceError
from trundle.hal.interfaces import Sighting
from trundle.hal.pixy2 import codec
from trundle.hal.pixy2.driver import Pixy2
from trundle.sim.clock import VirtualClock
from trundle.sim.emulators.pixy2 import Pixy2Emulator
from trundle.sim.emulators.wire import WirePort


def packet(kind, payload):
    """Built by hand, so that the codec is not checked against itself."""
    return bytes([0xAF, 0xC1, kind, len(payload)]) + struct.pack("<H", sum(payload)) + payload


def block(signature, x, y, angle):
    return struct.pack("<HHHHHhBB", signature, x, y, 24, 12, angle, 1, 200)


VERSION = packet(0x0F, struct.pack("<HBBH10s", 0x2300, 3, 0, 20, b"general"))


class Script:
    """A camera that greets properly, and answers every request for blocks with the same bytes."""

    baud = 19200

    def __init__(self, blocks_reply):
        self._replies = {
            0x0E: b"\x01" * 8 + VERSION,
            0x0C: packet(0x0D, struct.pack("<HH", 316, 208)),
            0x20: blocks_reply,
        }
        self._request = b""

    def port_opened(self, now_s):
        """It does not notice."""

    def exchange(self, received, now_s):
        self._request += received
        if len(self._request) < 4 or len(self._request) < 4 + self._request[3]:
            return b""
        kind, self._request = self._request[2], b""
        return self._replies[kind]


def frames(device, marker="12", seconds=1.5):
    clock, seen = VirtualClock(), []
    driver = Pixy2(WirePort("the port", device, clock), codec.parse_marker(marker))
    while clock.now_s() < seconds:
        clock.sleep_until(clock.now_s() + TICK_S)
        seen.append(driver.poll(clock.now_s()))
    return [frame for frame in seen if frame]


def test_a_marker_is_octal_and_its_angle_is_anticlockwise_on_a_screen_whose_y_points_down():
    frame = frames(Script(packet(0x21, block(0x0C, 9, 9, 0) + block(0x0A, 100, 50, 90))))[-1]
    assert (frame.width_px, frame.height_px) == (316, 208)
    assert frame.sighting == pytest.approx((100, 50, -math.pi / 2))
    assert codec.parse_marker("123").signature == 0o123


def test_a_marker_written_backwards_points_the_other_way():
    heading_rad = frames(Script(packet(0x21, block(0x0A, 100, 50, 0))), "21")[-1].sighting.heading_rad
    assert math.cos(heading_rad) == pytest.approx(-1)


@pytest.mark.parametrize("digits", ["1", "18", "121", "123456", "ab"])
def test_markers_that_cannot_show_a_heading_are_refused(digits):
    with pytest.raises(ValueError, match="marker"):
        codec.parse_marker(digits)


def test_nothing_in_view_is_a_frame_without_a_sighting():
    assert frames(Script(packet(0x21, b"")))[-1].sighting is None


@pytest.mark.parametrize(
    "reply", [bytes(30), packet(0x03, b"\xfe"), packet(0x21, block(10, 1, 1, 1))[:-1] + b"\0"]
)
def test_zeros_busy_or_bad_sums_are_a_timeout_and_never_an_empty_frame(reply):
    assert frames(Script(reply), seconds=4) == []
    with pytest.raises(DeviceError, match="sends no frames"):
        frames(Script(reply), seconds=6)


def test_replies_decode_whole_bytewise_and_after_idle_bytes():
    stream = b"\x01" * 8 + VERSION + b"\xaf" + packet(0x03, b"\xfe")
    decoder = codec.ReplyDecoder()
    bytewise = [found for byte in stream for found in decoder.feed(bytes([byte]))]
    assert bytewise == codec.ReplyDecoder().feed(stream)
    assert [found.kind for found in bytewise] == [0x0F, 0x03]


def test_it_stays_with_the_robot_when_a_larger_look_alike_appears():
    looks = []

    def look():
        looks.append(None)
        camera.other_blocks = [codec.Block(0o12, 300, 20, 60, 60, 0, 2, 9)] if len(looks) > 60 else []
        return Sighting(100.3, 50.0, 1.0)

    camera = Pixy2Emulator(codec.parse_marker("12"), look)
    seen = frames(camera, seconds=2)
    assert camera.other_blocks
    assert seen[-1].sighting == pytest.approx((100, 50, 1.0), abs=0.02)


def test_a_look_alike_is_not_taken_for_the_robot_while_that_is_hidden():
    looks = []

    def look():
        looks.append(None)
        camera.other_blocks = [codec.Block(0o12, 280, 180, 6, 4, 0, 2, 9)] if len(looks) > 20 else []
        return None if 60 < len(looks) < 150 else Sighting(50, 50, 0.0)

    camera = Pixy2Emulator(codec.parse_marker("12"), look)
    seen = [frame.sighting and frame.sighting[:2] for frame in frames(camera, seconds=3.5)]
    assert (set(seen), seen[-1]) == ({(50, 50), None}, (50, 50))


def test_replies_that_an_earlier_program_asked_for_are_no_frame():
    clock = VirtualClock()
    port = WirePort("the port", Script(b""), clock)
    driver = Pixy2(port, codec.parse_marker("12"))
    port.wire.stray(packet(0x0D, struct.pack("<HH", 316, 208)) + packet(0x21, block(0x0A, 100, 50, 0)))
    clock.sleep_until(0.1)
    assert driver.poll(0.1) is None


def test_a_marker_that_glare_splits_for_a_moment_is_still_seen_afterwards():
    looks = []

    def look():
        looks.append(None)
        split = 60 < len(looks) < 70
        camera.other_blocks = [codec.Block(0o12, 100, 55, 20, 4, 0, 2, 9)] if split else []
        return Sighting(100, 50, 0.0)

    camera = Pixy2Emulator(codec.parse_marker("12"), look)
    assert frames(camera, seconds=2)[-1].sighting == (100, 50, 0.0)
