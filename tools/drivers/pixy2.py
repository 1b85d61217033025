"""`driver = "pixy2"`."""

from trundle.hal.pixy2.codec import BAUD, parse_marker
from trundle.hal.pixy2.driver import Pixy2
from trundle.sim.emulators.chassis import Look
from trundle.sim.emulators.pixy2 import HEIGHT_PX, WIDTH_PX, Pixy2Emulator
from trundle.tools.drivers.keys import Baud, CameraSection, Location
from trundle.tools.drivers.registry import PortMaker

EMULATED_SIZE_PX = WIDTH_PX, HEIGHT_PX


class CameraKeys(CameraSection, frozen=True, kw_only=True):
    port: Location
    baud: Baud = BAUD
    marker: str | int = "12"

    def __post_init__(self) -> None:
        parse_marker(str(self.marker))


def open_camera(keys: CameraKeys, make_port: PortMaker) -> Pixy2:
    several = {it: parse_marker(it) for it in keys.markers}
    return Pixy2(make_port(keys.port, keys.baud), several or parse_marker(str(keys.marker)))


def marker_identity(text: str) -> int:
    """A code and its reverse are one to the camera."""
    return parse_marker(text).signature


def emulate_markers(keys: CameraKeys, looks: dict[str, Look]) -> Pixy2Emulator:
    first, *rest = ((parse_marker(name), look) for name, look in looks.items())
    camera = Pixy2Emulator(*first, keys.baud)
    for it in rest:
        camera.add_marker(*it)
    return camera


def emulate_camera(keys: CameraKeys, look: Look) -> Pixy2Emulator:
    return Pixy2Emulator(parse_marker(str(keys.marker)), look, keys.baud)
