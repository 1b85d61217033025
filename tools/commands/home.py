"""`trundle home` and `trundle history`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from trundle.tools.commands.common import ConfigOrUrl, Json, show

app = typer.Typer()
home = typer.Typer(
    help="Look after a sweeper's map of its home.", epilog="Example: trundle home rooms roomba.flash"
)
app.add_typer(home, name="home")
ImagePath = Annotated[Path, typer.Argument(metavar="IMAGE", help="A sweeper's flash image.")]
PlanPath = Annotated[Path, typer.Argument(metavar="PLAN.yaml", help="A ROS map_server plan.")]


@home.command("import", epilog="Example: trundle home import flat.yaml roomba.flash --dock 1.5,0.3,90")
def import_plan(
    plan: PlanPath,
    image: ImagePath,
    dock: Annotated[
        str,
        typer.Option(
            metavar="X,Y,DEG", help="The docked robot's middle in the plan, and the way out of the dock."
        ),
    ],
    robot: Annotated[Literal["roomba", "ranger"], typer.Option(help="Which robot it is for.")] = "roomba",
    as_json: Json = False,
) -> None:
    """Give the robot a floor plan, in place of any map that it has. A missing IMAGE is created."""
    from trundle.tools.sweep import home_files

    show(home_files.import_plan(plan, image, dock, robot), as_json)


@home.command("export", epilog="Example: trundle home export roomba.flash flat.yaml")
def export_plan(image: ImagePath, plan: PlanPath, as_json: Json = False) -> None:
    """Write the robot's map as a ROS plan and its picture."""
    from trundle.tools.sweep import home_files

    show(home_files.export_plan(image, plan), as_json)


@home.command(epilog="Example: trundle home rooms roomba.flash --picture rooms.png")
def rooms(
    image: ImagePath,
    picture: Annotated[
        Path | None, typer.Option(metavar="PNG", help="Draw them, on a grid of metres.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List the rooms that the robot has found."""
    from trundle.tools.sweep import home_files

    found = home_files.read_home(image)
    if picture:
        from trundle.tools.sweep.rooms_picture import draw_rooms

        draw_rooms(picture, found)
    show(home_files.describe(found), as_json)


@home.command(epilog="Example: trundle home name roomba.flash room2 kitchen")
def name(
    image: ImagePath,
    room: Annotated[str, typer.Argument(metavar="ROOM", help="Its name now.")],
    new: Annotated[str, typer.Argument(metavar="NAME", help="Its new name.")],
    as_json: Json = False,
) -> None:
    """Name a room. While a controller runs, use trundle send CONFIG name ROOM NAME."""
    from trundle.tools.sweep import home_files

    show(home_files.name_room(image, room, new), as_json)


@home.command(epilog="Example: trundle home forget roomba.flash")
def forget(image: ImagePath, as_json: Json = False) -> None:
    """Forget the map, its rooms, drawn no-go zones, places to avoid and any unfinished clean."""
    from trundle.tools.sweep import home_files

    show(home_files.forget(image), as_json)


@app.command(epilog="Example: trundle history roomba.toml")
def history(config: ConfigOrUrl, as_json: Json = False) -> None:
    """List the results of past work, the newest first."""
    from trundle.tools.client.client import link_to

    job, results = link_to(config).history()
    report: dict[str, list[dict[str, object]]] = {"cleans" if job == "sweep" else "trips": []}
    for result in results:
        shown = result if as_json else _for_a_terminal(result)
        report.setdefault("cleans" if "swept_m2" in result else "trips", []).append(shown)
    show(report, as_json)


def _for_a_terminal(result: dict[str, Any]) -> dict[str, Any]:
    """In local time, and with the sentence last. The picture and each trip's ratio are left to --json."""
    ended = f"{datetime.fromisoformat(result['ended']).astimezone():%Y-%m-%d %H:%M}"
    rest = {key: it for key, it in result.items() if key not in ("time_ratios", "picture", "why")}
    return rest | {"ended": ended, "why": result["why"]}
