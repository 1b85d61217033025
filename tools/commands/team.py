"""`trundle demo robots`."""

from pathlib import Path

from trundle.hal.errors import Unfinished
from trundle.tools.commands import groups, live
from trundle.tools.commands.common import Json, Seed, show

DEMO_PICTURE = Path("trundle-robots.png")


@groups.demo.command("robots", epilog="Example: trundle demo robots")
def demo(
    seed: Seed = 0,
    dashboard: live.Dashboard = False,
    dashboard_lan: live.DashboardLan = False,
    dashboard_port: live.DashboardPort = None,
    as_json: Json = False,
) -> None:
    """Six simulated robots swap sides, on open floor and through a doorway. Draw their paths."""
    if live.wants_dashboard(dashboard, dashboard_lan, dashboard_port):
        return live.live_demo("robots", dashboard_lan, dashboard_port, as_json)
    from trundle.tools.team.demo import swap_sides

    report = swap_sides(DEMO_PICTURE, seed)
    show(report, as_json)
    if not all(it["arrived"] == report["robots"] and it["least_gap_m"] > 0 for it in report["swaps"]):
        raise Unfinished(f"Not every robot got there untouched. {DEMO_PICTURE} shows what happened.")
