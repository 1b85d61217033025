"""Flashing a policy into an image's file."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from trundle.controller.store.image import Image
from trundle.controller.store.policy import Policy
from trundle.tools.store.images import create_image, open_image
from trundle.tools.store.logbook import note_flashed


@contextlib.contextmanager
def installed(path: Path, policy: Policy, name: str) -> Iterator[Image]:
    """It goes on trial. A missing image is made."""
    missing = not os.path.exists(path)
    if missing:
        create_image(path, policy, on_trial=True)
    with open_image(path, write=True) as image:
        if not missing:
            image.install(policy)
        note_flashed(path, image.directory.active.lineage, name)
        yield image
