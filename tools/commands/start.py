"""From a box of parts to a robot that is ready: `ports`, `init` and `doctor`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from trundle.hal.errors import Unfinished
from trundle.tools.commands.common import ConfigPath, Json, finite, show
from trundle.tools.text import printable

app = typer.Typer()


@app.command(epilog="Example: trundle ports")
def ports(as_json: Json = False) -> None:
    """List serial ports and cameras by their stable names.

    No port is opened, so nothing is sent and no board restarts.
    """
    from trundle.tools.bringup.ports import find_ports

    found = find_ports()
    if as_json:
        show({"ports": [port._asdict() for port in found]}, as_json)
        return
    for port in found:
        print(printable(port.name))
        print("    " + printable(", ".join(filter(None, (port.kind, port.device, port.about, port.problem)))))
    if not found:
        print(
            "No serial port or camera was found. Plug one in, with a cable that has data wires.",
            file=sys.stderr,
        )


@app.command(epilog="Example: trundle init robot.toml --robot arduino-bridge --camera pixy2")
def init(
    config: Annotated[Path, typer.Argument(metavar="[CONFIG]", help="The file to write.")] = Path(
        "robot.toml"
    ),
    robot: Annotated[
        Literal["roomba", "arduino-bridge", "link", "sim"] | None,
        typer.Option(help="Asked for in a terminal; otherwise sim."),
    ] = None,
    camera: Annotated[
        Literal["video", "pixy2", "link", "sim", "none"] | None,
        typer.Option(help="With one the robot navigates, and with none it sweeps."),
    ] = None,
    port: Annotated[
        str | None, typer.Option("--port", metavar="PORT", help="The robot's, from trundle ports.")
    ] = None,
    camera_port: Annotated[
        str | None, typer.Option(metavar="PORT", help="The camera's port, or its video source.")
    ] = None,
    lidar: Annotated[
        str | None, typer.Option(metavar="PORT", help="A sweeper's LD06 or LD19 is there.")
    ] = None,
    gyro: Annotated[str | None, typer.Option(metavar="PORT", help="A sweeper's BNO085 is there.")] = None,
    as_json: Json = False,
) -> None:
    """Write a short, commented config for a robot and camera.

    It never overwrites a file.
    """
    from trundle.tools.bringup import starter

    starter.refuse_existing(config)
    if robot is None and not as_json and sys.stdin.isatty():
        robot = _ask("Robot", list(starter.ROBOTS), "sim")  # type: ignore[assignment]
        if robot != "sim" and camera is None and not (lidar or gyro):
            cameras = [name for name in starter.CAMERAS if name != "sim"]
            camera = _ask("Camera", [*cameras, "none"], starter.usual_camera(robot))  # type: ignore[assignment]
    sensors = {table: it for table, it in (("lidar", lidar), ("gyro", gyro)) if it}
    show(starter.write_config(config, robot or "sim", camera, port, camera_port, sensors), as_json)


@app.command(epilog="Example: trundle doctor robot.toml")
def doctor(
    config: ConfigPath,
    listen_s: Annotated[
        float,
        typer.Option(
            "--for", min=0.5, max=600, metavar="SECONDS", callback=finite, help="Watch the sensors this long."
        ),
    ] = 2.0,
    as_json: Json = False,
) -> None:
    """Check a robot without moving it, and say how to mend it.

    It checks permissions, each device's handshake, the sensors, the camera's marker and the flash image.
    It changes no file.
    """
    from trundle.tools.bringup.doctor import examine
    from trundle.tools.bringup.findings import FAIL

    findings = []
    for finding in examine(config, listen_s):
        findings.append(finding)
        if not as_json:
            print(f"{finding.verdict:4}  {finding.check:13}  {printable(finding.message)}", flush=True)
    failed = [finding.check for finding in findings if finding.verdict == FAIL]
    if as_json:
        show({"ok": not failed, "checks": [finding._asdict() for finding in findings]}, as_json)
    if failed:
        raise Unfinished(f"{config} is not ready ({', '.join(failed)}). Mend that, and check again.")


def _ask(question: str, choices: list[str], default: str) -> str:
    while True:
        answer = typer.prompt(f"{question} ({', '.join(choices)})", default, err=True).strip().lower()
        if answer in choices:
            return str(answer)
