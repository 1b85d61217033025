"""Draws the robot into the scenery, and spoils the picture as a cheap camera does."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from trundle.hal.video.finder import Floats, Picture
from trundle.hal.video.marker import Marker
from trundle.hal.video.tag import CELLS, tag_cells
from trundle.sim.body import Body
from trundle.sim.camera.lens import project
from trundle.sim.camera.world import CameraWorld
from trundle.sim.video.scenery import GREEN, MAGENTA, draw_scenery

SPRITE, MARKER = 144, 96  # pixels across the drawing of the robot, and across the marker on it
BODY = (45, 45, 45, 255)
BODY_SIDES = 1.3  # its diameter: the marker's corners stand out
SUPERSAMPLED_PX = 160  # a smaller robot is drawn this large, and then shrunk


@dataclass(frozen=True)
class Optics:
    blur_px: float = 0.8
    noise: float = 4.0  # of 255
    light: float = 1.0
    cast: tuple[float, float, float] = (1.0, 1.0, 1.0)  # gains of blue, green and red
    exposure_s: float = 0.02
    jpeg_quality: int = 80
    clutter: int = 8

    @classmethod
    def harsh(cls, rng: Generator) -> "Optics":
        """A random poor camera in a cluttered room."""
        blue, green, red = rng.uniform(0.8, 1.2, 3).tolist()
        return cls(
            blur_px=rng.uniform(0.6, 1.2),
            noise=rng.uniform(3.0, 7.0),
            light=rng.uniform(0.3, 1.0),
            cast=(blue, green, red),
            exposure_s=rng.uniform(0.01, 0.04),
            jpeg_quality=int(rng.integers(60, 90)),
            clutter=24,
        )


class Renderer:
    def __init__(
        self, world: CameraWorld, marker: Marker, side_m: float, optics: Optics, rng: Generator
    ) -> None:
        self.world, self.marker, self.side_m, self.optics, self._rng = world, marker, side_m, optics, rng
        self.scenery = draw_scenery(world, optics.clutter, rng)
        self._lens_shade = _lens_shade(world, self.scenery.shape)
        # Each frame takes a random stretch of one long run of noise, which is far cheaper than new noise.
        self._noise = np.rint(rng.standard_normal(2 * self.scenery.size, np.float32) * optics.noise).astype(
            np.int8
        )

    def jpeg(self, *robots: Body, markers: Sequence[Marker] = ()) -> bytes:
        """A frame as the camera sends it, with a robot at each pose, and perhaps a marker for each."""
        picture, optics = self.scenery.copy(), self.optics
        for robot, marker in zip(robots, markers or [self.marker] * len(robots), strict=True):
            self._draw(picture, robot, _sprite(marker))
        picture = cv2.GaussianBlur(cv2.min(picture, self._lens_shade), (5, 5), optics.blur_px)
        picture = cv2.transform(picture, np.diag(optics.cast) * optics.light)
        start = self._rng.integers(picture.size)
        noise = self._noise[start : start + picture.size].reshape(picture.shape)
        picture = cv2.add(picture, noise, dtype=cv2.CV_8U)
        return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, optics.jpeg_quality])[1].tobytes()

    def picture(self, *robots: Body, markers: Sequence[Marker] = ()) -> Picture:
        """That frame, decoded."""
        return np.asarray(
            cv2.imdecode(np.frombuffer(self.jpeg(*robots, markers=markers), np.uint8), cv2.IMREAD_COLOR)
        )

    def short_side_px(self, x_m: float, y_m: float) -> float:
        """How small the marker is there, in its most foreshortened direction."""
        corners_px = self._corners_px(Body(x_m=x_m, y_m=y_m), 0.0, self.side_m)
        axes_px = np.array([corners_px[1] - corners_px[3], corners_px[2] - corners_px[0]]) / math.sqrt(2)
        return float(np.linalg.svd(axes_px, compute_uv=False)[1])

    def _corners_px(self, robot: Body, after_s: float, side_m: float) -> Floats:
        """Front left, front right, rear right and rear left."""
        heading_rad, ahead_m = robot.heading_rad + robot.turn_rad_s * after_s, robot.speed_m_s * after_s
        x_m, y_m = robot.x_m + ahead_m * math.cos(heading_rad), robot.y_m + ahead_m * math.sin(heading_rad)
        reach_m, lens, view = side_m / math.sqrt(2), self.world.lens, self.world.fov
        marker_rad = heading_rad + self.world.conditions.marker_rad
        ways_rad = (marker_rad + math.pi / 4 * eighths for eighths in (1, -1, -3, 3))
        return np.array(
            [
                project(lens, view, x_m + reach_m * math.cos(it), y_m + reach_m * math.sin(it))
                for it in ways_rad
            ]
        )

    def _draw(self, picture: Picture, robot: Body, sprite: Picture) -> None:
        outline_px = self._corners_px(robot, 0.0, 1.2 * self.side_m * SPRITE / MARKER)
        low = np.maximum(np.floor(outline_px.min(axis=0)) - 1, 0).astype(int)
        high = np.minimum(np.ceil(outline_px.max(axis=0)) + 2, picture.shape[1::-1]).astype(int)
        if (high <= low).any():
            return
        size = high - low
        fine = max(1, SUPERSAMPLED_PX // int(size.max()))
        drawn = (np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]], np.float32) * MARKER + SPRITE - 1) / 2
        moments_s = np.array([-1, 0, 1]) * self.optics.exposure_s / 3
        layer = np.zeros((size[1], size[0], 4), np.float32)
        for after_s in moments_s:
            corners = (self._corners_px(robot, after_s, self.side_m) - low + 0.5) * fine - 0.5
            matrix = cv2.getPerspectiveTransform(drawn, corners.astype(np.float32))
            large = cv2.warpPerspective(sprite, matrix, (size * fine).tolist())
            layer += cv2.resize(large, size.tolist(), interpolation=cv2.INTER_AREA)
        layer /= len(moments_s)
        under = picture[low[1] : high[1], low[0] : high[0]]
        under[:] = (under * (1 - layer[..., 3:] / 255) + layer[..., :3] + 0.5).clip(0, 255)


@functools.cache
def _sprite(marker: Marker) -> Picture:
    """The robot from above with its front at the top, and an alpha channel."""
    sprite = np.zeros((SPRITE, SPRITE, 4), np.uint8)
    cv2.circle(sprite, (SPRITE // 2, SPRITE // 2), round(MARKER * BODY_SIDES / 2), BODY, cv2.FILLED)
    edge, cell = (SPRITE - MARKER) // 2, MARKER // CELLS
    plate = sprite[edge:-edge, edge:-edge]
    if marker.tag_id is None:
        plate[: MARKER // 2], plate[MARKER // 2 :] = (*MAGENTA, 255), (*GREEN, 255)
    else:
        sprite[edge - cell : cell - edge, edge - cell : cell - edge] = (230, 230, 230, 255)
        plate[..., :3] = tag_cells(marker.tag_id).repeat(cell, 0).repeat(cell, 1)[..., None].clip(35, 230)
    return sprite


def _lens_shade(world: CameraWorld, shape: tuple[int, ...]) -> Picture:
    """Dark in a mirror's blind disc, and white elsewhere."""
    view, shade = world.fov, np.full(shape, 255, np.uint8)
    if view.inner_px > 0:
        centre = round(view.centre_x_px), round(view.centre_y_px)
        cv2.circle(shade, centre, round(view.inner_px), (20, 20, 20), cv2.FILLED)
    return shade
