"""How much faster than real time `trundle run --virtual-time` is, with all of its learning."""

import json
from collections.abc import Iterator

from trundle.controller.core.loop import TICK_S
from trundle.tools.benchmarks import Figures
from trundle.tools.benchmarks.speed.homes import IMAGE, LARGE_M2, PLAN, USUAL_M2, move_in
from trundle.tools.benchmarks.speed.shell import scratch_shell

SECONDS = 1200
NAVIGATE = 'job = "navigate"\n[camera]\ndriver = "sim"\n'
SWEEP = f'job = "sweep"\n[sweep]\nmap = "{PLAN}"\n'
PATROL = "--patrol 220,150 --patrol 420,330 --patrol 200,340"


def measure(quick: bool) -> Iterator[Figures]:
    for_s = SECONDS // (60 if quick else 1)
    rows = [["Navigate", *_pace(NAVIGATE, PATROL, for_s), "200x"]]
    rows.append([f"Sweep a known home of {USUAL_M2} m²", *_pace(SWEEP, "--start", for_s, USUAL_M2), "50x"])
    if not quick:
        rows.append([f"The same, {LARGE_M2:,} m²", *_pace(SWEEP, "--start", for_s, LARGE_M2), "50x"])
        lidar = _pace(f'{SWEEP}[lidar]\ndriver = "ld06"\n', "--start", for_s // 2, USUAL_M2)
        rows.append([f"{USUAL_M2} m² with a lidar", *lidar, "-"])
    columns = "Work", "Simulated s", "Times real time", "By processor time", "Target"
    yield Figures("`run --virtual-time`, from launch to exit", columns, rows)


def _pace(keys: str, work: str, for_s: int, home_m2: float = 0) -> list[str]:
    with scratch_shell() as shell:
        (shell.folder / "robot.toml").write_text(f'flash = "{IMAGE}"\n{keys}[robot]\ndriver = "sim"\n')
        if home_m2:
            move_in(shell, home_m2)
        ran = shell.run(f"run robot.toml --virtual-time {work} --for {for_s} --json")
    simulated_s = json.loads(ran.out)["ticks"] * TICK_S
    return [f"{simulated_s:,.0f}", *(f"{simulated_s / it:.0f}x" for it in (ran.seconds, ran.processor_s))]
