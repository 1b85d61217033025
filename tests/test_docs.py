"""Keeps the manual honest. Commands in `console` blocks are run, and all others are parsed."""

import pkgutil
import re
import shlex
import tomllib
from pathlib import Path

import pytest
import typer

from tests.bench import NAVIGATE
from trundle.controller.failure import Code
from trundle.tools import benchmarks
from trundle.tools.cli import app
from trundle.tools.config import LearningSection
from trundle.tools.config_file import _File, parse_config
from trundle.tools.drivers.keys import CameraSection, RobotSection
from trundle.tools.drivers.registry import OWN_KEYS, drivers_for
from trundle.tools.missions import order_kinds

VERBS = order_kinds().keys() - {"keep_out", "no_go", "shut_down"}
ROOT = Path(__file__).parents[1]
PAGES = {
    str(path.relative_to(ROOT)): path.read_text()
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
    if path.name != "CHANGELOG.md"
}
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(
    r"(?:^ *(?:\$ )?|&& |; )(?:sudo (?:-u \w+ )?|uv run |\w+=\S+ )*trundle (.*?)(?= [|>&#]|;|$)", re.MULTILINE
)
NEEDS_A_CONTROLLER = re.compile("send |network flash ")
SHORTER = {
    "train": "--episodes=2",
    "eval": "--episodes=1",
    "run": "--for=0.3",
    "doctor": "--for=0.5",
    "emulate": "--for=0",
    "bench": "--quick",
}
SWEEP = {"job": "sweep", "flash": "robot.flash", "robot": {"driver": "sim"}}


def blocks(page, *languages):
    return [text for language, text in BLOCK.findall(PAGES[page]) if language in languages]


def commands(page, languages=("", "sh", "bash", "console")):
    texts = (text.replace("\\\n", " ") for text in blocks(page, *languages))
    return [shlex.split(line) for text in texts for line in COMMAND.findall(text)]


def inert(command):
    """The real parser, with nothing behind it."""
    command.callback = None
    for parameter in command.params:
        if parameter.name in ("install_completion", "show_completion"):
            parameter.callback = None
    for child in getattr(command, "commands", {}).values():
        inert(child)
    return command


PARSER = inert(typer.main.get_command(app))


def parse(words):
    if not words[0].endswith("-completion"):
        PARSER.main(words, "trundle", standalone_mode=False)
    if words[0] == "send":
        assert words[2] in VERBS
    if words[0] == "bench":
        assert {*words[1:]} <= {
            "--quick",
            "--json",
            *(it.name for it in pkgutil.iter_modules(benchmarks.__path__)),
        }


def test_the_parser_here_refuses_a_wrong_command():
    assert sum(len(commands(page)) for page in PAGES) > 20
    for line in ("fly", "run", "run a.toml --go", "eval navigate --episodes many"):
        with pytest.raises(typer.TyperException):
            parse(line.split())


@pytest.mark.parametrize("page", PAGES)
def test_commands_parse(page):
    for words in commands(page):
        parse(words)
    for mention in re.findall(r"`trundle ([a-z][^`]*)`", BLOCK.sub("", PAGES[page])):  # may be only a part
        command, words = PARSER, mention.split()
        assert words[0] in command.commands, mention
        while words and words[0] in getattr(command, "commands", {}):
            command = command.commands[words.pop(0)]
        family = [command, *getattr(command, "commands", {}).values()]
        flags = {flag for member in family for parameter in member.params for flag in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= {*flags, "--help"}, mention


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page, ["console"])])
def test_console_blocks_run(cli, page):
    """In order, in one folder, with the simulator in place of hardware."""
    for words in commands(page, ["console"]):
        if NEEDS_A_CONTROLLER.match(" ".join(words)):
            continue
        if words[0] in ("run", "doctor"):
            if not (config := Path(words[1])).exists():
                cli("init", config, "--camera", "none" if "--start" in words else "sim")
            config.write_text(re.sub('driver = ".*?"', 'driver = "sim"', config.read_text()))
        shorter = [SHORTER[words[0]]] if words[0] in SHORTER else []
        if shorter and "=" in shorter[0] and (flag := shorter[0].partition("=")[0]) in words:
            del words[words.index(flag) : words.index(flag) + 2]
        outcome = cli(*words, *shorter)
        assert outcome.code == 0, (words, outcome)


@pytest.mark.parametrize("page", PAGES)
def test_configs_load(page):
    for data in map(tomllib.loads, blocks(page, "toml")):
        if "job" not in data:
            if not all(isinstance(table, dict) for table in data.values()):
                continue  # loose keys
            base = SWEEP if data.keys() & {"sweep", "gyro"} else tomllib.loads(NAVIGATE)
            data = base | {
                name: it if "driver" in it else base.get(name, {}) | it for name, it in data.items()
            }
        parse_config(data, Path(page))


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", PAGES[page])):
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), name
        if anchor:
            titles = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in titles], name


def test_the_references_are_complete():
    for kind in (_File, RobotSection, CameraSection, LearningSection):
        for key in {*kind.__struct_fields__} - {"markers"}:  # which the controller fills in
            assert re.search(rf"^\| `\[?{key}\]?` ", PAGES["docs/config.md"], re.MULTILINE), key
    manual = " ".join(PAGES.values())
    for section, own in OWN_KEYS.items():
        for name, kind in drivers_for(section).items():
            assert f'`"{name}"`' in PAGES["docs/config.md"]
            assert not [
                key for key in (*kind.__struct_fields__, *own.__struct_fields__) if f"{key}`" not in manual
            ]
    for name in PARSER.commands:
        assert f"trundle {name}" in manual, name
    for name in (*VERBS, *Code):
        assert re.search(f"`{name}[ `]", PAGES["docs/running.md"]), name


def test_the_pages_that_code_names_exist():
    for folder in ("controller", "examples", "hal", "sim", "tools"):
        for path in (ROOT / folder).rglob("*"):
            if path.suffix in (".py", ".js", ".service"):
                assert {*re.findall(r"docs/[\w/-]+\.md", path.read_text())} <= PAGES.keys(), path


def test_every_page_and_picture_is_linked():
    linked = {
        ((ROOT / page).parent / name).resolve()
        for page, text in PAGES.items()
        for name in re.findall(r"\]\(([^)#]+)", text)
    }
    assert {it.resolve() for it in ROOT.glob("docs/**/*.*")} <= linked
