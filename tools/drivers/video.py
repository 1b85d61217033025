"""`driver = "video"`."""

from typing import TYPE_CHECKING, Annotated

from msgspec import Meta
from numpy.random import Generator

from trundle.hal.addresses import public_name
from trundle.hal.video.driver import VideoCamera
from trundle.hal.video.marker import COLOURS, PRINTED_SIDE_M, parse_marker
from trundle.hal.video.messages import MAX_SIDE_PX, Disc, Settings
from trundle.hal.video.opencv import require_opencv
from trundle.hal.video.source import parse_source
from trundle.tools.drivers.keys import CameraSection, Location
from trundle.tools.drivers.registry import PortMaker

if TYPE_CHECKING:
    from trundle.sim.camera.world import CameraWorld
    from trundle.sim.video.render import Renderer

EMULATED_SIZE_PX = 640, 480
marker_identity = parse_marker
EMULATED_MARKER_PX = 24  # at least, where the robot starts

Pixels = Annotated[int, Meta(ge=120, le=MAX_SIDE_PX)]


class CameraKeys(CameraSection, frozen=True, kw_only=True):
    source: Annotated[int, Meta(ge=0, le=255)] | Location
    marker: str = COLOURS
    size_px: tuple[Pixels, Pixels] | None = None

    def __post_init__(self) -> None:
        parse_source(self.source)
        parse_marker(self.marker)

    def __repr__(self) -> str:
        """Tracebacks and failed tests show it, so it leaves out any password."""
        return f"<video camera {public_name(self.source)}>"


def open_camera(keys: CameraKeys, make_port: PortMaker) -> VideoCamera:
    blind = Disc(*keys.ring.centre, keys.ring.inner) if keys.ring and keys.ring.inner else None
    source, markers = parse_source(keys.source), {it: parse_marker(it) for it in keys.markers}
    return VideoCamera(Settings(source, parse_marker(keys.marker), keys.size_px, blind, markers))


def emulate_video(keys: CameraKeys, world: "CameraWorld", rng: Generator) -> "Renderer":
    """In place of `emulate_camera`: this camera is not on a serial wire."""
    require_opencv()
    from trundle.sim.video.render import Optics, Renderer

    renderer = Renderer(world, parse_marker(keys.marker), PRINTED_SIDE_M, Optics(clutter=3), rng)
    renderer.side_m *= max(1.0, EMULATED_MARKER_PX / renderer.short_side_px(world.body.x_m, world.body.y_m))
    return renderer
