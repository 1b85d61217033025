"""`train sweep`, `eval sweep` and `demo sweep`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from trundle.hal.errors import BadInput, Unfinished
from trundle.tools.commands import groups, live
from trundle.tools.commands.common import (
    Differences,
    From,
    Json,
    Like,
    Out,
    Policies,
    Runtime,
    Seed,
    Set,
    Trace,
    finite,
    show,
)

DEMO_PICTURE = Path("trundle-sweep.png")
DEMO_ROOM_M = 3.6
MAX_EPISODES = 100_000

Map = Annotated[
    Path | None,
    typer.Option("--map", metavar="YAML", help="A ROS map_server plan, in place of random rooms."),
]
Robot = Annotated[
    Literal["ranger", "roomba"], typer.Option(help="Three range sensors, or a Roomba's light bumpers.")
]
Odometry = Annotated[
    Literal["exact", "wheels", "gyro", "lidar", "camera"],
    typer.Option(help="What the robot's pose comes from."),
]
Room = Annotated[
    float | None,
    typer.Option(min=1.5, max=40, metavar="METRES", callback=finite, help="The side of a random room: 8.7."),
]


@groups.train.command("sweep")
def train(
    out: Out,
    method: Annotated[
        str | None, typer.Option(metavar="NAME", help="default, lcrs, sarsa-s, sarsa-m or sarsa.")
    ] = None,
    episodes: Annotated[
        int | None, typer.Option(min=0, max=MAX_EPISODES, metavar="N", help="How many.")
    ] = None,
    seed: Seed = 0,
    parent: From = None,
    changes: Set = None,
    plan: Map = None,
    robot: Robot = "ranger",
    odometry: Odometry = "exact",
    room: Room = None,
    like: Like = None,
    online: Annotated[bool, typer.Option("--online", help="Learn as a running robot does.")] = False,
    as_json: Json = False,
) -> None:
    """Train a sweeping policy in simulation.

    Example: trundle train sweep --out mine.policy --episodes 100
    """
    from trundle.controller.missions.sweep import methods
    from trundle.tools.store.methods import starting_policy
    from trundle.tools.sweep import practice

    start = starting_policy(methods, method, parent, changes or [])
    choices = practice.Choices(robot, odometry, plan, room, like=like)
    show(practice.train(start, choices, out, episodes, seed, online), as_json)


@groups.evaluate.command("sweep")
def evaluate(
    policy: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Or bounce, spiral or nearest. Default: the factory policy."),
    ] = None,
    episodes: Annotated[
        int | None, typer.Option(min=1, max=MAX_EPISODES, metavar="N", help="How many.")
    ] = None,
    seed: Seed = 0,
    runtime: Runtime = False,
    plan: Map = None,
    robot: Robot = "ranger",
    odometry: Odometry = "exact",
    room: Room = None,
    stairs: Annotated[bool, typer.Option("--stairs", help="Put a stairwell in every room.")] = False,
    passes: Annotated[
        int | None, typer.Option(min=1, max=10, metavar="N", help="Default: as many as it takes.")
    ] = None,
    days: Annotated[
        int | None, typer.Option(min=1, max=1000, metavar="N", help="Live in each home for this many cleans.")
    ] = None,
    has_plan: Annotated[
        bool, typer.Option("--with-plan", help="With --days: import the true plan first.")
    ] = False,
    forgets: Annotated[
        bool, typer.Option("--forget", help="With --days: wipe its memory every night.")
    ] = False,
    plot: Annotated[Path | None, typer.Option(metavar="PNG", help="Draw the first episode.")] = None,
    trace: Trace = None,
    as_json: Json = False,
) -> None:
    """Judge a sweeping policy on unseen floors, by true coverage, with learning off.

    Example: trundle eval sweep --robot roomba --odometry wheels --plot floor.png
    """
    from trundle.tools.sweep import practice

    choices = practice.Choices(robot, odometry, plan, room, stairs, passes)
    episodes = episodes or (2 if runtime else 10 if days else 30)
    if (has_plan or forgets) and not days:
        raise BadInput("--with-plan and --forget are about living in a home. Add --days 1, or more.")
    life = practice.Days(days, has_plan, forgets) if days else None
    show(
        practice.examine(policy, choices, episodes, seed, runtime=runtime, plot=plot, trace=trace, days=life),
        as_json,
    )


@groups.compare.command("sweep")
def compare(
    policies: Policies,
    episodes: Annotated[int, typer.Option(min=2, max=MAX_EPISODES, metavar="N", help="For each.")] = 30,
    seed: Seed = 0,
    plan: Map = None,
    robot: Robot = "ranger",
    odometry: Odometry = "exact",
    room: Room = None,
    like: Like = None,
    plot: Differences = None,
    as_json: Json = False,
) -> None:
    """Sweep the same unseen floors with each policy, and say which are faster than the first.

    Example: trundle compare sweep factory spiral bounce
    """
    from trundle.tools.sweep import practice

    show(
        practice.compare(
            policies, practice.Choices(robot, odometry, plan, room, like=like), episodes, seed, plot
        ),
        as_json,
    )


@groups.demo.command("sweep")
def demo(
    seed: Seed = 0,
    dashboard: live.Dashboard = False,
    dashboard_lan: live.DashboardLan = False,
    dashboard_port: live.DashboardPort = None,
    as_json: Json = False,
) -> None:
    """Sweep a small simulated room on drifting odometry, and draw the path.

    Example: trundle demo sweep
    """
    if live.wants_dashboard(dashboard, dashboard_lan, dashboard_port):
        return live.live_demo("sweep", dashboard_lan, dashboard_port, as_json)
    from trundle.tools.sweep import practice

    choices = practice.Choices("ranger", "wheels", room_m=DEMO_ROOM_M, passes=1)
    report = practice.examine(None, choices, 1, seed, runtime=True, plot=DEMO_PICTURE)
    show(report | {"picture": str(DEMO_PICTURE)}, as_json)
    if not report["finished"]:
        raise Unfinished(f"The room was not finished. {DEMO_PICTURE} shows what happened.")
