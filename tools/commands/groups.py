"""The commands that take a job's name. Each job's module adds itself to them."""

import typer

demo = typer.Typer(epilog="Example: trundle demo navigate")
train = typer.Typer(
    help="Train a policy in simulation.", epilog="Example: trundle train navigate --out mine.policy"
)
evaluate = typer.Typer(help="Judge a policy in simulation.", epilog="Example: trundle eval navigate")
compare = typer.Typer(
    help="Run policies on the same episodes.", epilog="Example: trundle compare navigate factory mine.policy"
)
