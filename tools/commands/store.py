"""Commands on policies and flash images."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trundle.hal.addresses import dashboard_url
from trundle.hal.errors import Unfinished
from trundle.tools.commands.common import Json, finite, show
from trundle.tools.text import printable

if TYPE_CHECKING:
    from trundle.controller.store.image import Image
    from trundle.controller.store.policy import Policy
    from trundle.tools.dashboard.client import Remote

app = typer.Typer()
ImageOrUrl = Annotated[
    str, typer.Argument(metavar="IMAGE", help="A flash image, or the address of a controller's dashboard.")
]
PolicyPath = Annotated[Path, typer.Argument(metavar="POLICY", help="A policy file.")]
_BRIEF = ("job", "method", "updates", "table_sha256", "trial", "fallback")


@app.command(epilog="Example: trundle flash mine.policy robot.flash")
def flash(
    policy: PolicyPath,
    targets: Annotated[
        list[str],
        typer.Argument(
            metavar="TARGET...", help="Images, dashboards' addresses, or configs of network nodes."
        ),
    ],
    trial_s: Annotated[
        float | None,
        typer.Option(
            "--wait-for-trial",
            min=0,
            metavar="SECONDS",
            callback=finite,
            help="Flash the rest only if the first running target confirms the policy within this time.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Check a policy, write it to each target and read it back. It boots on trial.

    A missing image is created. A lone image that is in use changes over when its controller is next at rest.
    Of several targets, those that are busy or have the policy already are left alone, so it can be repeated.
    """
    from trundle.tools.store.installing import installed
    from trundle.tools.store.policies import read_policy

    new, where, image = read_policy(policy), targets[0], Path(targets[0])
    if len(targets) > 1 or trial_s is not None or image.suffix == ".toml":
        _flash_fleet(new, policy.stem, targets, trial_s, as_json)
        return
    if remote := _remote(where):
        show(remote.install(new, policy.stem), as_json)
        return
    with installed(image, new, policy.stem) as opened:
        _show_briefly(image, opened, as_json)


@app.command(epilog="Example: trundle inspect robot.flash --json")
def inspect(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A policy, a flash image or a recording.")],
    at_s: Annotated[
        float | None,
        typer.Option("--at", min=0, metavar="SECONDS", callback=finite, help="Show a recording's tick then."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Say what a policy, an image or a recording holds."""
    from trundle.tools.recording.file import is_recording

    if at_s is not None or is_recording(file):
        from trundle.tools.recording.story import describe, describe_moment

        show(describe(file) if at_s is None else describe_moment(file, at_s, flat=not as_json), as_json)
        return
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


def _flash_fleet(
    policy: "Policy", name: str, targets: list[str], trial_s: float | None, as_json: bool
) -> None:
    from trundle.tools.fleet.rollout import Rollout

    rollout = Rollout(policy, name, targets, trial_s)
    try:
        rollout.run()
    finally:  # after Ctrl-C too
        rows = [member.row() for member in rollout.members]
        for row in () if as_json else rows:
            row["table_sha256"] = row["table_sha256"] and row["table_sha256"][:12]
            if why := row.pop("why"):
                print(printable(why), file=sys.stderr)
        show({"table_sha256": policy.table_sha256(), "targets": rows}, as_json)
    if undone := sum(not member.done for member in rollout.members):
        raise Unfinished(f"{undone} of {len(rows)} targets are not done. Mend that, and repeat the command.")


def _remote(where: str) -> "Remote | None":
    if not (url := dashboard_url(where)):
        return None
    from trundle.tools.dashboard.client import Remote

    return Remote(url)


def _show_briefly(path: Path, image: "Image", as_json: bool) -> None:
    from trundle.tools.store.images import describe_image

    _warn_of_damage(path, image)
    report = describe_image(image)
    show({"image": str(path), **{key: report[key] for key in _BRIEF}, "exported": image.exported}, as_json)


def _warn_of_damage(path: Path, image: "Image") -> None:
    from trundle.tools.store.images import damage_warning

    if warning := damage_warning(path, image):
        print(warning, file=sys.stderr)
