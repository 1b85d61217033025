"""Commands on policies and flash images."""

import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trundle.tools.commands.common import Json, show

if TYPE_CHECKING:
    from trundle.controller.store.image import Image
    from trundle.tools.dashboard.client import Remote

app = typer.Typer()
ImageOrUrl = Annotated[
    str, typer.Argument(metavar="IMAGE", help="A flash image, or the address of a controller's dashboard.")
]
PolicyPath = Annotated[Path, typer.Argument(metavar="POLICY", help="A policy file.")]
_BRIEF = ("job", "method", "updates", "table_sha256", "trial", "fallback")


@app.command(epilog="Example: trundle flash mine.policy robot.flash")
def flash(policy: PolicyPath, where: ImageOrUrl, as_json: Json = False) -> None:
    """Check a policy, write it to an image and read it back. It boots on trial.

    A missing IMAGE is created. A controller that is using IMAGE changes over when it is next at rest.
    """
    from trundle.tools.store.images import create_image, open_image
    from trundle.tools.store.policies import read_policy

    new, image = read_policy(policy), Path(where)
    if remote := _remote(where):
        show(remote.install(new), as_json)
        return
    missing = not os.path.exists(image)
    if missing:
        create_image(image, new, on_trial=True)
    with open_image(image, write=True) as opened:
        if not missing:
            opened.install(new)
        _show_briefly(image, opened, as_json)


@app.command(epilog="Example: trundle inspect robot.flash --json")
def inspect(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A policy or a flash image.")],
    as_json: Json = False,
) -> None:
    """Say what a policy or an image holds."""
    from trundle.tools.store.images import describe_image, describe_policy, open_image
    from trundle.tools.store.policies import is_image, read_policy

    if not is_image(file):
        show({"kind": "policy", **describe_policy(read_policy(file))}, as_json)
        return
    with open_image(file) as image:
        _warn_of_damage(file, image)
        report = {"kind": "image", **describe_image(image)}
    show(report, as_json)


@app.command(epilog="Example: trundle export robot.flash learned.policy")
def export(where: ImageOrUrl, policy: PolicyPath, as_json: Json = False) -> None:
    """Write the policy that an image has in use, with all it has learned, to a file."""
    from trundle.tools.store.images import open_image
    from trundle.tools.store.policies import write_policy

    if remote := _remote(where):
        found = remote.policy()
    else:
        with open_image(Path(where)) as opened:
            _warn_of_damage(Path(where), opened)
            found = opened.policy()
    write_policy(policy, found)
    show({"policy": str(policy), "updates": found.updates, "table_sha256": found.table_sha256()}, as_json)


@app.command(epilog="Example: trundle rollback robot.flash")
def rollback(where: ImageOrUrl, as_json: Json = False) -> None:
    """Go back to the policy from before the last flash. Doing it again undoes it."""
    from trundle.tools.store.images import open_image

    if remote := _remote(where):
        show(remote.roll_back(), as_json)
        return
    with open_image(Path(where), write=True) as opened:
        opened.roll_back()
        _show_briefly(Path(where), opened, as_json)


def _remote(where: str) -> "Remote | None":
    """An address that was typed without its http:// must not become the name of a new image."""
    if re.match(r"[\w.-]+:\d+(/|#|$)", where):
        where = f"http://{where}"
    if "://" not in where:
        return None
    from trundle.tools.dashboard.client import Remote

    return Remote(where)


def _show_briefly(path: Path, image: "Image", as_json: bool) -> None:
    from trundle.tools.store.images import describe_image

    _warn_of_damage(path, image)
    report = describe_image(image)
    show({"image": str(path), **{key: report[key] for key in _BRIEF}, "exported": image.exported}, as_json)


def _warn_of_damage(path: Path, image: "Image") -> None:
    from trundle.tools.store.images import damage_warning

    if warning := damage_warning(path, image):
        print(warning, file=sys.stderr)
