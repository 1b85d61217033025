"""The `trundle` command: puts the commands together, and turns errors into one line and an exit code."""

import atexit
import copy
import gc
import importlib
import os
import pkgutil
import sys
from typing import Annotated, Any, NoReturn, TextIO

import typer
from typer.core import TyperGroup

from trundle.hal.errors import BadInput, DeviceError, Unfinished
from trundle.tools import commands
from trundle.tools.commands import groups
from trundle.tools.text import printable

# In the order that a newcomer needs them. Any other command is listed under OTHERS.
CHAPTERS = {
    "Get started": ("demo", "ports", "init", "marker", "firmware", "doctor"),
    "Drive": ("run", "send", "home", "history", "emulate", "replay"),
    "Policies": ("train", "eval", "compare", "flash", "inspect", "export", "rollback"),
}
OTHERS = "More"


class _Chapters(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        listed = {name for names in CHAPTERS.values() for name in names}
        others = [name for name, it in self.commands.items() if name not in listed and not it.hidden]
        width = max(map(len, self.commands))
        for title, names in (*CHAPTERS.items(), (OTHERS, others)):
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(width), self.commands[name].get_short_help_str(200)) for name in names]
                )


app = typer.Typer(
    cls=_Chapters,
    epilog="Example: trundle demo",
    context_settings={"help_option_names": ["--help", "-h"]},
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
# Each module of `commands` adds itself to the groups when imported, or has commands of its own in `app`.
for found in pkgutil.iter_modules(commands.__path__):
    if own := getattr(importlib.import_module(f"{commands.__name__}.{found.name}"), "app", None):
        app.add_typer(own)
app.add_typer(groups.demo, name="demo")
app.add_typer(groups.train, name="train")
app.add_typer(groups.evaluate, name="eval")
app.add_typer(groups.compare, name="compare")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"trundle {version('trundle')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the release.")
    ] = False,
) -> None:
    """A learning controller for cheap wheeled robots."""


def main(arguments: list[str] | None = None) -> NoReturn:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # a thread pool would only cost time and memory
    arguments = sys.argv[1:] if arguments is None else arguments
    _open_closed_streams()
    atexit.register(gc.freeze)  # Python's last search for garbage is of no use, and slow after compiling
    try:
        try:
            command = typer.main.get_command(_only(arguments[0]) if arguments else app)
            _refuse_repeats(command, arguments)
            sys.exit(command(arguments or ["--help"], prog_name="trundle", standalone_mode=False))
        finally:
            _flush()
    except typer.TyperException as error:
        path = getattr(getattr(error, "ctx", None), "command_path", "trundle")
        _fail(f"{error.format_message()} See {path} --help.", 2)
    except (typer.Abort, KeyboardInterrupt):  # at a prompt, or outside the command
        sys.exit(130)
    except BadInput as error:
        _fail(str(error), 2)
    except (Unfinished, DeviceError) as error:
        _fail(str(error), 1)
    except OSError as error:
        _discard(sys.stdout)
        _fail(f"{error.filename or 'The output'} cannot be written or read: {error.strerror or error}.", 1)


def _only(name: str) -> typer.Typer:
    """The app with just the part that has this command. Building them all would delay every stop."""
    for group in app.registered_groups:
        commands = group.typer_instance.registered_commands if group.typer_instance else []
        named = [it.name or getattr(it.callback, "__name__", None) for it in commands]
        if name in ([group.name] if isinstance(group.name, str) else named):
            part = copy.copy(app)
            part.registered_groups = [group]
            return part
    return app


def _open_closed_streams() -> None:
    """Or else a serial port would get the descriptor, and the robot our messages."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115 - for the life of the process


def _refuse_repeats(command: Any, arguments: list[str]) -> None:
    """The parser would keep the last value, and say nothing."""
    for word in arguments:
        command = getattr(command, "commands", {}).get(word, command)
    given = [word.partition("=")[0] for word in arguments]
    for option in command.params:
        takes_one = not (option.multiple or getattr(option, "is_flag", True))
        if takes_one and sum(map(given.count, option.opts)) > 1:
            raise BadInput(f"{option.opts[0]} is given more than once, and takes one value. Keep one.")


def _flush() -> None:
    """A reader may have gone, as `head` does. Left to Python's exit, that would print an error."""
    try:
        print(end="", flush=True)
    except BrokenPipeError:
        _discard(sys.stdout)


def _discard(stream: TextIO) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _fail(message: str, code: int) -> NoReturn:
    try:
        print(f"trundle: {printable(message)}", file=sys.stderr, flush=True)
    except OSError:
        _discard(sys.stderr)
    sys.exit(code)
