"""Keeps what a simulated robot learns apart from what a real one has."""

import logging
import os
from pathlib import Path
from typing import Any

from trundle.tools.config import Config
from trundle.tools.drivers.registry import is_simulated
from trundle.tools.files import write_whole
from trundle.tools.store.images import open_image

MARK = "simulated"  # in the site data of an image that only simulated robots have used

log = logging.getLogger(__name__)


def has_simulated_robot(config: Config) -> bool:
    return any(is_simulated(it.robot.driver) for it in config.each_robot())


def image_to_simulate_on(path: Path) -> Path:
    """That image, or a copy beside it if a real robot has used it."""
    if os.path.exists(path):
        with open_image(path) as image:
            if image.directory.site and MARK not in image.directory.site:
                return path.with_suffix(f".{MARK}{path.suffix}")
    return path


def refresh_copy(path: Path, copy: Path) -> None:
    """The copy goes on from run to run, until the image itself has changed."""
    log.info("%s may hold a real robot's learning, so this simulated run uses a copy: %s", path, copy)
    if os.path.exists(copy):
        with open_image(copy):  # or else it is not ours to replace
            if copy.stat().st_mtime_ns > path.stat().st_mtime_ns:
                return
    with open_image(path):
        whole = path.read_bytes()
    write_whole(copy, whole)


def site_for_run(site: dict[str, Any], *, simulated: bool) -> dict[str, Any]:
    """A simulated camera's calibration is of no use to a real robot."""
    if simulated:
        return site | {MARK: True}
    return {} if MARK in site else site
