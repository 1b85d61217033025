"""The Open Interface codec, on bytes that real robots sent, and on any bytes at all."""

import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trundle.hal.odometer import Odometer
from trundle.hal.roomba import codec
from trundle.hal.roomba.codec import Op, StreamDecoder
from trundle.hal.roomba.driver import STREAMED

# A Roomba 770's, as captured by the project hyper1FU/roomba-770-oi.
SAFE_FRAME = bytes.fromhex("13 07 07 00 23 02 16 41 AA B9")
MODE_FRAMES = {mode: bytes([0x13, 2, 0x23, mode, check]) for mode, check in ((1, 0xC7), (2, 0xC6), (3, 0xC5))}
ALL_SENSORS = bytes.fromhex(
    "0001 0000 0000 0000 0000 0000 0000 0000 04 413B FFD9 1D 0A88 0A88 0096 0943 06A3 08F4 0948 000000 02 02"
    "000000 0000 0000 0000 0000 16BA 12B4 30 0000 0004 0002 0004 0096 0259 0000 000A 0008 000F 001A 02"
)
LISTED, READ = (7, 35, 22), {7: 0, 35: 2, 22: 16810}
FLASH = b"    Flash CRC successful: 0x0 (0x0)\n\r"
TEXTS = [
    FLASH,
    FLASH.replace(b"cessful:", b"c\x94\xcd\xcd\xe9"),
    b"start-charge: 2012-08-22-1754-L   \r\n",
    b"bat:   min 863  sec 54  mV 18229  mA 1070  tenths-deg-C 362  mAH 2696  state 5  \r\n",
    b"bl-start\r\nSTR730\r\nbootloader id: #x47186549 82ECCFFF\r\n",
    b"Soft reset!\n\xfe",
]


def decode(packets, *chunks):
    decoder = StreamDecoder(packets)
    return [sensors for chunk in chunks for sensors in decoder.feed(chunk)]


def framed(packet, data):
    head = bytes([19, len(data) + 1, packet]) + data
    return head + bytes([-sum(head) % 256])


def test_a_real_request_and_its_frame():
    assert codec.stream(LISTED) == bytes.fromhex("94 03 07 23 16")
    assert decode(LISTED, SAFE_FRAME) == [READ]
    assert codec.frame(LISTED, READ) == SAFE_FRAME


def test_frames_that_run_into_charging_text():
    data = MODE_FRAMES[3] * 2 + MODE_FRAMES[2] + MODE_FRAMES[1] + TEXTS[2]
    assert [it[35] for it in decode([35], data)] == [3, 3, 2, 1]


def test_frames_of_a_left_over_list_do_not_count():
    same_length = codec.frame((8, 35, 22), READ)
    assert decode(LISTED, MODE_FRAMES[1] * 2 + MODE_FRAMES[2] * 2 + same_length + SAFE_FRAME) == [READ]


@pytest.mark.parametrize(
    ("group", "data", "expected"),
    [
        (
            100,
            ALL_SENSORS.hex(),
            {22: 16699, 23: -39, 29: 1699, 34: 2, 35: 2, 43: 5818, 44: 4788, 51: 601, 58: 2},
        ),
        (
            0,
            "0001" + "00" * 10 + "FF47 0005 04 4157 0037 1D 0A88 0A88",
            {8: 1, 19: -185, 20: 5, 23: 55, 26: 2696},
        ),
        (3, "04 413B 0008 1D 0A88 0A88", {21: 4, 22: 16699, 23: 8, 24: 29, 25: 2696}),
        (4, "0097 0955 06AA 0908 095F 000000 02", {27: 151, 28: 2389, 31: 2399, 34: 2}),
        (
            101,
            "16BA 12B4 30 0000 0008 0001 0007 0096 0260 0000 000C 0006 000A 001A 02",
            {45: 48, 47: 8, 54: 12},
        ),
        (106, "0000 0009 0001 0007 0095 025E", {46: 0, 47: 9, 48: 1, 49: 7, 50: 149, 51: 606}),
        (107, "000A 0006 000F 0017 02", {54: 10, 55: 6, 56: 15, 57: 23, 58: 2}),
    ],
)
def test_real_groups(group, data, expected):
    [sensors] = decode([group], framed(group, bytes.fromhex(data)))
    assert expected.items() <= sensors.items()
    assert codec.packet_data(group, sensors) == bytes.fromhex(data)


@pytest.mark.parametrize("text", TEXTS)
def test_text_between_frames_split_at_every_byte(text):
    data = SAFE_FRAME + text + SAFE_FRAME
    for cut in range(len(data) + 1):
        assert decode(LISTED, data[:cut], data[cut:]) == [READ, READ]


def test_text_anywhere_in_a_frame_never_shifts_fields_onto_the_light_bumpers():
    whole = framed(100, ALL_SENSORS)
    [true] = decode([100], whole)
    for at in range(len(whole)):
        assert decode([100], whole[:at] + FLASH + whole[at:], whole) == [true] * (1 if at else 2)
    assert decode([100], framed(100, (FLASH + ALL_SENSORS)[:80])) == []


def test_the_checksum_includes_the_header():
    example = bytes.fromhex("13 05 1D 02 19 0D 00")
    assert decode([29, 13], example + b"\xa3") == [{29: 537, 13: 0}]
    assert decode([29, 13], example + b"\xb6") == []


def test_a_space_is_no_mode():
    assert decode([35], framed(35, b" "), framed(35, b"\x04")) == [{35: 4}]


@pytest.mark.parametrize("length", [0, 79, 83])
def test_a_short_frame_is_no_reading(length):
    assert decode([100], framed(100, ALL_SENSORS)[:length]) == []


@pytest.mark.parametrize(("old", "new", "step"), [(2, 0xFFFE, -4), (0xFFFE, 2, 4), (0x7FFF, -0x8000, 1)])
def test_counts_wrap_both_ways(old, new, step):
    odometer = Odometer(100.0, 1.0, codec.COUNTS_PERIOD)
    assert (odometer.step(old, 0.0), odometer.step(new, 0.0)) == (0, step)


def test_the_right_wheel_goes_first_and_speeds_are_limited():
    assert codec.wheels(-200, 900) == bytes.fromhex("91 01F4 FF38")


def test_no_speed_can_be_misread_as_reset_full_or_a_cycle():
    dangerous = {Op.RESET, Op.BAUD, Op.FULL, Op.POWER_DOWN, Op.SPOT, Op.CLEAN, Op.MAX, Op.SEEK_DOCK, Op.STOP}
    for speed in range(-500, 501):
        arguments = codec.wheels(speed, speed)[1:]
        assert not dangerous & set(arguments)
        assert struct.unpack(">hh", arguments) == pytest.approx((speed, speed), abs=3)


counts = st.integers(-(2**15), 2**15 - 1)
readings = st.fixed_dictionaries({7: st.integers(0, 15), 35: st.integers(0, 4), 43: counts, 44: counts})
frames = readings.map(lambda sensors: codec.frame(STREAMED, sensors))
torn = st.builds(lambda frame, end: frame[:end], frames, st.integers(1, 40))
rubbish = st.lists(st.binary(max_size=80) | torn | st.sampled_from([b"\x13", b"\x13\x3a", *TEXTS])).map(
    b"".join
)


@given(st.lists(st.tuples(rubbish, readings), max_size=4), rubbish, st.integers(1, 150))
def test_any_bytes_in_any_chunks_lose_no_good_frame_and_fill_no_buffer(parts, tail, chunk_bytes):
    data = b"".join(before + codec.frame(STREAMED, sensors) for before, sensors in parts) + tail
    decoder, found = StreamDecoder(STREAMED), []
    for at in range(0, len(data), chunk_bytes):
        found += decoder.feed(data[at : at + chunk_bytes])
        assert len(decoder.pending) < decoder.frame_bytes
    packets = [packet for it in STREAMED for packet in codec.MEMBERS[it]]
    assert found == [dict.fromkeys(packets, 0) | sensors for _, sensors in parts]


@given(frames, st.integers(0, 60), st.integers(1, 255))
def test_any_one_damaged_byte_costs_just_its_frame(frame, at, damage):
    damaged = frame[:at] + bytes([frame[at] ^ damage]) + frame[at + 1 :]
    assert decode(STREAMED, damaged + frame) == decode(STREAMED, frame) != []
