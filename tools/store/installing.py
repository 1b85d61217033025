"""Flashing a policy into an image's file."""

import os
from pathlib import Path

from trundle.controller.store.policy import Policy
from trundle.tools.store.images import create_image, open_image
from trundle.tools.store.logbook import note_flashed


def install(path: Path, policy: Policy, name: str) -> None:
    """It goes on trial. A missing image is made."""
    missing = not os.path.exists(path)
    if missing:
        create_image(path, policy, on_trial=True)
    with open_image(path, write=True) as image:
        if not missing:
            image.install(policy)
        note_flashed(path, image.directory.active.lineage, name)
