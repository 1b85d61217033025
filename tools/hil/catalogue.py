"""What tests can run on. Pytest loads this in every project, so it imports next to nothing."""

from pathlib import Path
from typing import Any, Literal, NamedTuple


class Backend(NamedTuple):
    kind: Literal["simulated", "emulated", "hardware"]
    label: str
    config: Path | dict[str, Any]  # a user's file, or a config without its flash
    off_floor: bool = False  # its wheels are

    @property
    def name(self) -> str:
        return f"{self.kind}-{self.label}"


def _config(job: str, robot: str, camera: str | None = None, **robot_keys: Any) -> dict[str, Any]:
    config = {"job": job, "robot": {"driver": robot, "port": "robot", **robot_keys}}
    return config | ({"camera": {"driver": camera, "port": "camera"}} if camera else {})


_BUILD = {"wheel_base_m": 0.2, "counts_per_m": 9400}
BUILT_IN = [
    Backend("simulated", "navigate", _config("navigate", "sim", "sim")),
    Backend("simulated", "sweep", _config("sweep", "sim") | {"sweep": {"robot": "ranger"}}),  # no dock
    Backend("emulated", "arduino-pixy2", _config("navigate", "arduino-bridge", "pixy2", **_BUILD)),
    Backend(
        "emulated", "arduino-open-loop", _config("navigate", "arduino-bridge", "pixy2", wheel_base_m=0.2)
    ),
    Backend(
        "emulated", "arduino-sweep", _config("sweep", "arduino-bridge", None, **_BUILD, bump_pins=[4, 5])
    ),
    Backend("emulated", "link-sweep", _config("sweep", "link", None, **_BUILD)),
    Backend("emulated", "link-navigate", _config("navigate", "link", "link", **_BUILD)),
    Backend("emulated", "roomba", _config("sweep", "roomba")),
    Backend(
        "emulated",
        "roomba-lidar",
        _config("sweep", "roomba") | {"lidar": {"driver": "ld06", "port": "lidar"}},
    ),
]
# A video camera's worker process keeps real time, so this runs only when that is asked for.
VIDEO = Backend(
    "emulated",
    "video",
    _config("navigate", "link", None, **_BUILD) | {"camera": {"driver": "video", "source": "emulated"}},
)
