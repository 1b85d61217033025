"""`trundle bench`."""

import importlib
import pkgutil
from typing import Annotated

import typer

from trundle.hal.errors import BadInput
from trundle.tools.commands.common import Json, show

app = typer.Typer()
DEFAULT = "speed"


@app.command(epilog="Example: trundle bench navigate --quick")
def bench(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help=f"Which benchmarks. Default: {DEFAULT}.")
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Far fewer trials: a check, not a measurement.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Measure the figures that the docs quote, and print them as Markdown tables."""
    from trundle.tools.strict import suggest

    benchmarks = importlib.import_module("trundle.tools.benchmarks")  # which run the commands in turn

    known = [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
    for name in names or []:
        if name not in known:
            raise BadInput(f"Unknown benchmark {name!r}. {suggest(name, known)}")
    tables = []
    for name in names or [DEFAULT]:
        for table in importlib.import_module(f"{benchmarks.__name__}.{name}").measure(quick):
            tables.append(table._asdict())
            if not as_json:
                print(table.markdown(), flush=True)
    if as_json:
        show({"tables": tables}, as_json)
