"""A robot as its config and its flash image describe it."""

from pathlib import Path
from typing import Any

from trundle.hal.errors import BadInput
from trundle.tools.config import Config
from trundle.tools.store.images import open_image


def stored_site(config: Config, job: str, path: Path) -> dict[str, Any]:
    """Empty for a robot that has not run yet."""
    if config.job != job:
        raise BadInput(f"{path} is for the {config.job} job. Give a config whose job is {job}.")
    if not config.flash.exists():
        return {}
    with open_image(config.flash) as image:
        return image.directory.site
