"""Commands that deal with a robot, real or emulated."""

import gc
import math
from pathlib import Path
from typing import Annotated

import typer

from trundle.hal.errors import BadInput, Unfinished
from trundle.tools.commands.common import ConfigOrUrl, ConfigPath, For, Json, Seed, show
from trundle.tools.commands.live import Dashboard, DashboardLan, DashboardPort, looking_on

app = typer.Typer()
COMMON_VERBS = "status, start, pause, stop, reset, dock, goto, patrol, place, forget, cancel or name"
Laps = Annotated[int | None, typer.Option(min=1, metavar="N", help="End a patrol after so many rounds.")]


@app.command(epilog="Example: trundle run robot.toml --goto 120,80")
def run(
    context: typer.Context,
    config: ConfigPath,
    goto: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[ROBOT=]TARGET",
            help="Drive to X,Y[,DEG] or a named place (CAMERA:X,Y in a network), then exit. Repeatable.",
        ),
    ] = None,
    patrol: Annotated[
        list[str] | None, typer.Option(metavar="[ROBOT=]TARGET", help="A stop of a patrol. Give two or more.")
    ] = None,
    laps: Laps = None,
    start: Annotated[bool, typer.Option("--start", help="Start the job, and exit when it is done.")] = False,
    room: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="With --start, sweep only this room. Repeatable.")
    ] = None,
    for_s: For = None,
    virtual_time: Annotated[
        bool, typer.Option("--virtual-time", help="Run simulated devices as fast as the computer can.")
    ] = False,
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Record every tick as MCAP, for trundle replay.")
    ] = None,
    record_mb: Annotated[
        int, typer.Option(min=8, metavar="MB", help="The most that the recording may take on disk.")
    ] = 256,
    dashboard: Dashboard = False,
    dashboard_lan: DashboardLan = False,
    dashboard_port: DashboardPort = None,
    as_json: Json = False,
) -> None:
    """Boot the controller. With no work given, it stays idle and waits for orders."""
    gc.disable()  # until it ticks: searching the imports for garbage would take a tenth of the start
    context.call_on_close(gc.enable)
    from trundle.tools.config_file import load_config
    from trundle.tools.orders import order_from_words, patrols_from_words
    from trundle.tools.recording.recorder import Tape
    from trundle.tools.running import run as running

    work = [order_from_words("goto", [point], "--goto") for point in goto or []]
    if patrol or laps:
        work += patrols_from_words(patrol or [], laps)
    if room and (work or not start):
        raise BadInput("--room says what to sweep. Give it with --start, and without --goto.")
    loaded = load_config(config)
    if start and work and loaded.job == "sweep":
        raise BadInput("--start cleans, and --goto only drives to a point. Give one of them.")
    if start and not work:  # a target starts a navigating robot by itself
        work.append(order_from_words("start", room or [], "--start"))
    tape = Tape(record, record_mb * 1_000_000) if record else None
    with looking_on(dashboard, dashboard_lan, dashboard_port) as onlookers:
        if keys := loaded.mqtt:
            from trundle.tools.mqtt.launch import prepare

            onlookers.append(prepare(keys, config))
        ending = running.run(
            config, work, math.inf if for_s is None else for_s, tape, onlookers, virtual_time=virtual_time
        )
    show(ending.report, as_json)
    if ending.problem:
        raise Unfinished(ending.problem)


_AFTER_AN_ORDER = ("state", "fault", "failure", "waiting", "stopped", "warning", "flash_error", "outcome")


# Unknown options are let through for the sake of a point such as -1.5,2.
@app.command(
    epilog="Example: trundle send robot.toml goto 120,80 --wait",
    context_settings={"ignore_unknown_options": True},
)
def send(
    config: ConfigOrUrl,
    verb: Annotated[str, typer.Argument(metavar="ORDER", help=f"Such as {COMMON_VERBS}.")],
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[WORD]...", help="What the order takes: goto, a target; start, any rooms."),
    ] = None,
    wait: Annotated[
        bool, typer.Option("--wait", help="Return when the work has ended. Ctrl-C cancels it.")
    ] = False,
    laps: Laps = None,
    robot: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which of several robots. Without it, stop stops all.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Give an order to the controller that is running CONFIG."""
    from trundle.tools.client.client import Client, link_to
    from trundle.tools.errors import NoAnswer, Refused
    from trundle.tools.orders import order_from_words

    if stray := [word for word in words or [] if word.startswith("--")]:
        raise BadInput(f"No such option: {stray[0]}. See trundle send --help.")
    order = order_from_words(verb, words or [], "trundle send", laps=laps, robot=robot)
    with Client(link_to(config), order.source, order.robot) as client:
        try:
            status, work = client.send(order)
        except Refused as error:
            raise (Unfinished if error.state in ("fault", "booting") else BadInput)(str(error)) from error
        report = status.fields
        if wait and work:
            ending = {"outcome": work.wait().outcome}
            try:
                report = client.status().fields | ending
            except NoAnswer:  # a run that was given work exits when that is done
                report = ending
    if not (as_json or order.verb() == "status"):
        report = {key: it for key, it in report.items() if key in _AFTER_AN_ORDER and it is not False}
    show(report | {"work": work and work.id}, as_json)


@app.command(epilog="Example: trundle emulate bench.toml, and in another terminal trundle run bench.toml")
def emulate(
    config: ConfigPath,
    job: Annotated[
        str, typer.Option(metavar="NAME", help="The job of a CONFIG that does not exist yet.")
    ] = "navigate",
    robots: Annotated[
        int,
        typer.Option(min=1, max=8, metavar="N", help="How many, in a CONFIG that does not exist yet."),
    ] = 1,
    seed: Seed = 0,
    for_s: For = None,
    as_json: Json = False,
) -> None:
    """Serve emulated devices on pseudo-terminals, until Ctrl-C.

    A missing CONFIG is written, ready to run. A real robot's CONFIG is left alone: its devices are emulated,
    and the ready config is written beside it as NAME.emulated.toml.
    """
    from trundle.tools.bringup import emulate as emulating
    from trundle.tools.missions import MISSIONS
    from trundle.tools.strict import suggest

    if job not in MISSIONS:
        raise BadInput(f"Unknown job {job!r}. {suggest(job, MISSIONS)}")
    show(emulating.emulate(config, job, seed, math.inf if for_s is None else for_s, robots), as_json)
