"""Pictures with markers at known places, and cameras on loopback that send them."""

import contextlib
import math
import socket
import threading
import time

import cv2
import numpy as np

from tests.bench import NAVIGATE
from trundle.controller.locate.camera.view import whole_picture
from trundle.hal.video.marker import parse_marker
from trundle.sim.body import Body
from trundle.sim.camera.lens import unified, unproject
from trundle.sim.camera.world import through_ring
from trundle.sim.video.render import Optics, Renderer
from trundle.sim.video.stream import HOST, Stream

CLEAN = Optics(clutter=0)


def webcam(marker="colours", optics=CLEAN, size=(640, 480), side_m=0.18, seed=0):
    """A plain lens that looks down. The default marker is 41 px across."""
    view = whole_picture(*size, False)
    world = through_ring(view, 2.5)._replace(lens=unified(0.0, view.outer_px, 35.0, 2.5))
    return Renderer(world, parse_marker(marker), side_m, optics, np.random.default_rng(seed))


def at(renderer, x_px, y_px, heading_rad=0.0):
    """A robot that this webcam shows so."""
    x_m, y_m = unproject(renderer.world.lens, renderer.world.fov, x_px, y_px)
    return Body(x_m=x_m, y_m=y_m, heading_rad=-heading_rad)


def assert_at(sighting, x_px, y_px, heading_rad=0.0, within_px=1.5):
    assert sighting, "not seen"
    assert math.dist(sighting[:2], (x_px, y_px)) < within_px, sighting
    assert abs(math.remainder(sighting.heading_rad - heading_rad, math.tau)) < 0.12, sighting


def settle(tracker, picture, frames=7):
    return [tracker.see(picture) for _ in range(frames)][-1]


def encoded(picture):
    return cv2.imencode(".jpg", picture)[1].tobytes()


def config(source, *keys):
    camera = "\n".join(['[camera]\ndriver = "video"', f"source = {source!r}", *keys, ""])
    return NAVIGATE.partition("[camera]")[0] + camera


class Live:
    """A camera that sends 25 frames a second. While `paused` it keeps its connections, and is silent."""

    def __init__(self, film, port=0):
        self.stream, self.paused = Stream(film, port, 0.04), False
        self.url, self.port = self.stream.url, self.stream.server_port
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def _serve(self):
        while not self._closing.wait(0.002):
            if not self.paused:
                self.stream.serve(time.monotonic())

    def close(self):
        if not self._closing.is_set():
            self._closing.set()
            self._thread.join()
            self.stream.close()


class Stub:
    """Answers every request with `reply`, or says nothing."""

    def __init__(self, reply=None):
        self._listener = socket.create_server((HOST, 0))
        self.address, self.requests = f"{HOST}:{self._listener.getsockname()[1]}", []
        if reply:
            threading.Thread(target=self._answer, args=(reply,), daemon=True).start()

    def _answer(self, reply):
        while self._listener.fileno() >= 0:
            with contextlib.suppress(OSError), self._listener.accept()[0] as connection:
                self.requests.append(connection.recv(4096))
                connection.sendall(reply)

    def close(self):
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
