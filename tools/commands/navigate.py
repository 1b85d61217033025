"""`train navigate`, `eval navigate` and `demo navigate`."""

from pathlib import Path
from typing import Annotated

import typer

from trundle.controller.missions.navigate.orders import parse_point
from trundle.hal.errors import BadInput, Unfinished
from trundle.tools.commands import groups, live
from trundle.tools.commands.common import (
    MAX_EPISODES,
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

DEMO_PICTURE = Path("trundle-navigate.png")
DEMO_TRIPS = 6

Lens = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A lens as JSON (docs/training.md), in place of the reference mirror."),
]
Height = Annotated[
    float | None,
    typer.Option(min=0.5, max=6, metavar="METRES", callback=finite, help="The camera's height: 1.5."),
]
Tilt = Annotated[
    float,
    typer.Option(
        min=0, max=70, metavar="DEGREES", callback=finite, help="The lens's slant from straight down."
    ),
]
Pull = Annotated[
    float,
    typer.Option(
        min=-2, max=2, metavar="RAD_PER_M", callback=finite, help="The robot pulls left by this much."
    ),
]
Lag = Annotated[
    float | None, typer.Option(min=0, max=1, metavar="SECONDS", callback=finite, help="Motor lag: 0.1.")
]


@groups.train.command("navigate")
def train(
    out: Out,
    method: Annotated[str | None, typer.Option(metavar="NAME", help="default, or paper.")] = None,
    episodes: Annotated[
        int | None, typer.Option(min=0, max=MAX_EPISODES, metavar="N", help="How many.")
    ] = None,
    seed: Seed = 0,
    parent: From = None,
    changes: Set = None,
    lens: Lens = None,
    height: Height = None,
    tilt: Tilt = 0.0,
    pull: Pull = 0.0,
    lag: Lag = None,
    like: Like = None,
    varied: Annotated[bool, typer.Option("--varied", help="Train on random cameras, not on one.")] = False,
    online: Annotated[bool, typer.Option("--online", help="Learn as a running robot does.")] = False,
    plot: Annotated[Path | None, typer.Option(metavar="PNG", help="Draw the learning curve.")] = None,
    as_json: Json = False,
) -> None:
    """Train a navigation policy in simulation.

    Example: trundle train navigate --out mine.policy --episodes 2000
    """
    from trundle.controller.missions.navigate import methods
    from trundle.tools.navigate import practice
    from trundle.tools.store.methods import starting_policy

    stage = practice.Stage(lens, height, tilt, pull, lag, like)
    if varied and stage != practice.Stage():
        raise BadInput(
            "--varied draws its own worlds. Leave out --like, --lens, --height, --tilt, --pull and --lag."
        )
    start = starting_policy(methods, method, parent, changes or [])
    show(practice.train(start, None if varied else stage, out, episodes, seed, online, plot), as_json)


@groups.evaluate.command("navigate")
def evaluate(
    policy: Annotated[
        str | None, typer.Option(metavar="FILE", help="Or pursuit. Default: the factory policy.")
    ] = None,
    episodes: Annotated[
        int | None, typer.Option(min=1, max=MAX_EPISODES, metavar="N", help="How many.")
    ] = None,
    seed: Seed = 0,
    runtime: Runtime = False,
    lens: Lens = None,
    height: Height = None,
    tilt: Tilt = 0.0,
    pull: Pull = 0.0,
    lag: Lag = None,
    target: Annotated[
        str | None, typer.Option(metavar="X,Y", help="One fixed target, as in the paper's test.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(metavar="PNG", help="Draw the first six paths.")] = None,
    trace: Trace = None,
    as_json: Json = False,
) -> None:
    """Judge a navigation policy on unseen episodes, with learning off.

    Example: trundle eval navigate --episodes 1000 --plot paths.png
    """
    from trundle.tools.navigate import practice

    report = practice.examine(
        policy,
        practice.Stage(lens, height, tilt, pull, lag),
        episodes or (200 if runtime else 1000),
        seed,
        runtime=runtime,
        target_px=None if target is None else parse_point(target),
        plot=plot,
        trace=trace,
    )
    show(report, as_json)


@groups.compare.command("navigate")
def compare(
    policies: Policies,
    episodes: Annotated[int, typer.Option(min=2, max=MAX_EPISODES, metavar="N", help="For each.")] = 1000,
    seed: Seed = 0,
    lens: Lens = None,
    height: Height = None,
    tilt: Tilt = 0.0,
    pull: Pull = 0.0,
    lag: Lag = None,
    like: Like = None,
    plot: Differences = None,
    as_json: Json = False,
) -> None:
    """Drive the same unseen trips with each policy, and say which are faster than the first.

    Example: trundle compare navigate factory pursuit --plot difference.png
    """
    from trundle.tools.navigate import practice

    show(
        practice.compare(policies, practice.Stage(lens, height, tilt, pull, lag, like), episodes, seed, plot),
        as_json,
    )


@groups.demo.command("navigate")
def demo(
    seed: Seed = 0,
    dashboard: live.Dashboard = False,
    dashboard_lan: live.DashboardLan = False,
    dashboard_port: live.DashboardPort = None,
    as_json: Json = False,
) -> None:
    """Drive a simulated robot to six targets under a mirror camera, and draw its paths.

    Example: trundle demo navigate
    """
    if live.wants_dashboard(dashboard, dashboard_lan, dashboard_port):
        return live.live_demo("navigate", dashboard_lan, dashboard_port, as_json)
    from trundle.tools.navigate import practice

    report = practice.examine(None, practice.Stage(), DEMO_TRIPS, seed, runtime=True, plot=DEMO_PICTURE)
    show(report | {"picture": str(DEMO_PICTURE)}, as_json)
    if report["success"] < 1:
        raise Unfinished(f"Not every target was reached. {DEMO_PICTURE} shows what happened.")


@groups.demo.command("learning")
def learning(seed: Seed = 0, as_json: Json = False) -> None:
    """Watch a simulated robot with a weak wheel learn its way round a box, and draw its paths.

    Example: trundle demo learning
    """
    from trundle.tools.navigate import learning_demo

    report = learning_demo.demo(Path("trundle-learning.png"), seed)
    show(report, as_json)
    if any(it["seconds"] is None for it in report["trips"] if it["learning"] == "on"):
        raise Unfinished(f"Not every target was reached. {report['picture']} shows what happened.")


@groups.demo.callback(invoke_without_command=True)
def default_demo(
    context: typer.Context,
    dashboard: live.Dashboard = False,
    dashboard_lan: live.DashboardLan = False,
    dashboard_port: live.DashboardPort = None,
    as_json: Json = False,
) -> None:
    """Watch a job in simulation: learning, unless another is named. It saves a picture here."""
    if context.invoked_subcommand is None:
        if live.wants_dashboard(dashboard, dashboard_lan, dashboard_port):
            live.live_demo("navigate", dashboard_lan, dashboard_port, as_json)
        else:
            learning(0, as_json)
    elif as_json or live.wants_dashboard(dashboard, dashboard_lan, dashboard_port):
        raise typer.BadParameter("put the options after the job's name.")
