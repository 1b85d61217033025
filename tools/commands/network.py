"""`trundle network` and `demo network`."""

from pathlib import Path
from typing import Annotated

import typer

from trundle.hal.errors import BadInput, Unfinished
from trundle.tools.commands import groups, live
from trundle.tools.commands.common import ConfigPath, Json, Seed, show

DEMO_PICTURE = Path("trundle-network.png")

app = typer.Typer()
network = typer.Typer(
    help="Look after a network of cameras.", epilog="Example: trundle network certify keys robot hall"
)
app.add_typer(network, name="network")


@network.command(epilog="Example: trundle network certify keys robot hall kitchen")
def certify(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Made if it is missing.")],
    names: Annotated[
        list[str], typer.Argument(metavar="NAME...", help="The nodes, as in their [network] tables.")
    ],
    as_json: Json = False,
) -> None:
    """Make a site's certificates. Run it again to add nodes.

    Each node needs site.authority.pem, and its own NAME.pem and NAME.key.
    Keep site.authority.key to yourself.
    """
    from trundle.tools.config import NetworkSection
    from trundle.tools.strict import convert

    for name in names:
        convert({"name": name}, NetworkSection, repr(name))
    try:
        from trundle.tools.network import certificates
    except ImportError as error:
        raise BadInput("Certificates need the `network` extra. Install Trundle with it.") from error
    show({"made": [str(path) for path in certificates.certify(folder, names)]}, as_json)


@network.command(epilog="Example: trundle network flash mine.policy hall.toml --to hall")
def flash(
    policy: Annotated[Path, typer.Argument(metavar="POLICY", help="A policy file.")],
    config: ConfigPath,
    to: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="An agent. Repeatable; all by default.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Flash a policy to running agents, on trial. CONFIG is that of any node of the site."""
    from trundle.tools.config_file import load_config
    from trundle.tools.network.flashing import flash_agents
    from trundle.tools.store.policies import read_policy

    new, keys = read_policy(policy, "navigate"), load_config(config).network
    if keys is None:
        raise BadInput(f"{config} has no [network] table. For a single robot, use trundle flash.")
    done = flash_agents(keys, new, to or [])
    show({"table_sha256": new.table_sha256(), "in_use": done}, as_json)
    if late := [name for name, in_use in done.items() if not in_use]:
        raise Unfinished(
            f"{', '.join(late)} did not confirm. An agent that is driving changes over later; see its log."
        )


@groups.demo.command("network", epilog="Example: trundle demo network")
def demo(
    seed: Seed = 0,
    dashboard: live.Dashboard = False,
    dashboard_lan: live.DashboardLan = False,
    dashboard_port: live.DashboardPort = None,
    as_json: Json = False,
) -> None:
    """Survey a simulated building of five cameras, and hand the robot across it."""
    if live.wants_dashboard(dashboard, dashboard_lan, dashboard_port):
        from trundle.tools.live_network import run_live

        with live.looking_on(True, dashboard_lan, dashboard_port) as onlookers:
            return show(run_live(seed, onlookers), as_json)
    from trundle.tools.network import demo as demonstrating

    report = demonstrating.demo(DEMO_PICTURE, seed)
    show(report, as_json)
    if report["success"] < 1:
        raise Unfinished(f"Not every target was reached. {DEMO_PICTURE} shows what happened.")
