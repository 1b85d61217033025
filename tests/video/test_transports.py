"""Streams as cheap cameras send them, and what is said of those that cannot be read."""

import contextlib
import re
import socket
import struct
import threading
import time

import pytest

from tests.processes import wait_for
from tests.video.films import Stub, at, encoded, webcam
from trundle.hal.errors import DeviceError
from trundle.hal.video.driver import VideoCamera
from trundle.hal.video.messages import Settings
from trundle.hal.video.source import parse_source

HOST = "127.0.0.1"
SDP = f"v=0\r\no=- 0 0 IN IP4 {HOST}\r\ns=-\r\nc=IN IP4 {HOST}\r\nt=0 0\r\nm=video 0 RTP/AVP 26\r\n"


@pytest.fixture(scope="module")
def jpeg():
    renderer = webcam()
    return encoded(renderer.picture(at(renderer, 300, 200)))


@pytest.fixture
def in_background():
    """Runs functions of an event, which is set at the end of the test."""
    over = threading.Event()

    def quietly(work):
        with contextlib.suppress(OSError):
            work(over)

    yield lambda work: threading.Thread(target=quietly, args=(work,), daemon=True).start()
    over.set()


def first_word(source):
    with contextlib.closing(VideoCamera(Settings(parse_source(source)))) as camera:
        try:
            return wait_for(lambda: (it := camera.poll(time.monotonic())) and it.sighting, "a sighting")
        except DeviceError as error:
            return str(error)


def rtp_packets(jpeg, frame):
    """As RFC 2435 has it: 640 x 480, 4:2:0, with the quantisation tables in the first packet."""
    tables = b"".join(jpeg[it.end() : it.end() + 64] for it in re.finditer(rb"\xff\xdb\0C.", jpeg, re.DOTALL))
    scan = jpeg[jpeg.index(b"\xff\xda") + 14 : -2]
    offsets = range(0, len(scan), 30_000)
    for number, offset in enumerate(offsets, frame * len(offsets)):
        marker = 128 * (offset == offsets[-1])
        head = struct.pack(">BBHIIIBBBB", 128, 26 | marker, number, 4500 * frame, 1, offset, 1, 255, 80, 60)
        yield head + (struct.pack(">HH", 0, len(tables)) + tables) * (offset == 0) + scan[offset:][:30_000]


def test_rtsp_is_read_over_udp_from_a_camera_that_refuses_tcp(jpeg, in_background):
    server, sender = socket.create_server((HOST, 0)), socket.socket(type=socket.SOCK_DGRAM)
    sender.bind((HOST, 0))

    def play(over, port):
        for frame in range(2000):
            for packet in rtp_packets(jpeg, frame):
                sender.sendto(packet, (HOST, port))
            if over.wait(0.05):
                return

    def answer(over):
        with server, server.accept()[0] as connection:
            while request := connection.recv(4096).decode():
                status, lines, body = (
                    "200 OK",
                    ["CSeq: " + re.search(r"CSeq: (\d+)", request)[1], "Session: 7"],
                    "",
                )
                if request.startswith("DESCRIBE"):
                    lines, body = [*lines, f"Content-Length: {len(SDP)}"], SDP
                elif asked := re.search(r"client_port=(\d+)", request):
                    port = int(asked[1])
                    ports = f"client_port={port}-{port + 1};server_port={sender.getsockname()[1]}"
                    lines.append(f"Transport: RTP/AVP;unicast;{ports}")
                elif request.startswith("SETUP"):
                    status = "461 Unsupported Transport"
                elif request.startswith("PLAY"):
                    in_background(lambda over, port=port: play(over, port))
                connection.sendall("\r\n".join([f"RTSP/1.0 {status}", *lines, "", body]).encode())

    in_background(answer)
    with sender:
        assert first_word(f"rtsp://{HOST}:{server.getsockname()[1]}/live")[:2] == pytest.approx(
            (300, 200), abs=2
        )


def test_a_bare_tcp_stream_is_read(jpeg, in_background):
    server = socket.create_server((HOST, 0))

    def send(over):
        with server, server.accept()[0] as connection:
            while not over.wait(0.05):
                connection.sendall(jpeg)

    in_background(send)
    assert first_word(f"tcp://{HOST}:{server.getsockname()[1]}")[:2] == pytest.approx((300, 200), abs=2)


@pytest.mark.parametrize(("status", "words"), [(404, "404 Not Found"), (500, "error 500"), (200, "no video")])
def test_the_message_says_what_came_back(status, words):
    with contextlib.closing(Stub(b"HTTP/1.1 %d Whatever\r\nContent-Length: 2\r\n\r\nno" % status)) as stub:
        message = first_word(f"http://viewer:hunter2@{stub.address}/live")
    assert words in message and "hunter2" not in message
