"""The pytest plugin. It does nothing, and imports nothing heavy, until a test asks for its fixtures."""

import contextlib
import importlib.util
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from trundle.hal.errors import BadInput, DeviceError
from trundle.tools.hil.catalogue import BUILT_IN, VIDEO, Backend
from trundle.tools.hil.report import JSON_START, MARKDOWN_START
from trundle.tools.hil.reporter import BACKEND, CLAUSE, MEASURED, SAFETY, Reporter

if TYPE_CHECKING:
    from trundle.tools.hil.probe import Probe
    from trundle.tools.hil.robot import RobotUnderTest

pytest.register_assert_rewrite("trundle.tools.hil.assumptions", "trundle.tools.hil.clauses")

_BACKENDS = pytest.StashKey[list[Backend]]()
_MARKERS = (
    "trundle_safety: the test shows that a robot stops, so that a skip is not a pass",
    "trundle_clause(text): the rule that the test checks, which a failure names",
    'trundle_only(*kinds): only with one of these drivers, with a port in such a table, or on "udp"',
)


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("trundle", "Trundle's robot fixture").addoption
    add("--trundle-hardware", metavar="CONFIG", type=Path, help="Test this real robot. It will move.")
    add("--trundle-emulate", metavar="CONFIG", type=Path, help="Test emulators of this config's devices.")
    add("--trundle-real-time", action="store_true", help="Run emulators by the clock, and not flat out.")
    add("--trundle-report", metavar="FILE", type=Path, help="Write what was measured, as .md or .json.")
    add(
        "--trundle-wheels-off-floor",
        action="store_true",
        help="The real robot is on a stand, so its wheels may turn at the config's full speed.",
    )


def pytest_configure(config: pytest.Config) -> None:
    option = config.option
    hardware, emulated, off_floor = (
        option.trundle_hardware,
        option.trundle_emulate,
        option.trundle_wheels_off_floor,
    )
    if hardware and getattr(option, "numprocesses", None):
        raise pytest.UsageError("--trundle-hardware drives one robot, one test at a time. Leave out -n.")
    if off_floor and not hardware:
        raise pytest.UsageError("--trundle-wheels-off-floor is for a real robot. Add --trundle-hardware.")
    named = [Backend("emulated", emulated.stem, emulated.absolute())] if emulated else []
    named += [Backend("hardware", hardware.stem, hardware.absolute(), off_floor)] if hardware else []
    report = option.trundle_report and option.trundle_report.absolute()
    try:
        for backend in named:
            _check_config(backend)
        if report:
            _check_report(report)
    except BadInput as error:
        raise pytest.UsageError(str(error)) from error
    films = option.trundle_real_time and importlib.util.find_spec("cv2")
    config.stash[_BACKENDS] = named or ([*BUILT_IN, VIDEO] if films else BUILT_IN)
    config.pluginmanager.register(Reporter(named, report))
    for marker in _MARKERS:
        config.addinivalue_line("markers", marker)


def _check_config(backend: Backend) -> None:
    from trundle.tools.hil.backends import config_of

    if not getattr(config_of(backend).robot, "counts_per_m", True) and backend.off_floor:
        raise BadInput("With its wheels off the floor, only encoders can tell how it moves. Put it down.")


def _check_report(path: Path) -> None:
    from trundle.tools.files import check_replaceable

    if not (start := {".md": MARKDOWN_START, ".json": JSON_START}.get(path.suffix)):
        raise BadInput(f"{path}: a report's name ends with .md or .json. Choose another.")
    check_replaceable(path, start.encode(), "a report")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    # A project with a `robot` fixture of its own never asks for this one, and so is left alone.
    if "trundle_backend" in metafunc.fixturenames:
        backends = metafunc.config.stash[_BACKENDS]
        metafunc.parametrize("trundle_backend", backends, ids=[backend.name for backend in backends])


@pytest.hookimpl(tryfirst=True)  # before any are deselected
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    kept, kinds = [], dict[str, set[str]]()
    for item in items:
        if backend := getattr(getattr(item, "callspec", None), "params", {}).get("trundle_backend"):
            from trundle.tools.hil.backends import kinds_of

            kinds[backend.name] = its_kinds = kinds.get(backend.name) or kinds_of(backend)
            if (only := item.get_closest_marker("trundle_only")) and its_kinds.isdisjoint(only.args):
                continue
            item.user_properties.append((BACKEND, backend.name))
            if item.get_closest_marker("trundle_safety"):
                item.user_properties.append((SAFETY, True))
            if clause := item.get_closest_marker("trundle_clause"):
                item.user_properties.append((CLAUSE, clause.args[0]))
        kept.append(item)
    items[:] = kept


@pytest.fixture
def robot(request: pytest.FixtureRequest, trundle_backend: Backend) -> Iterator["RobotUnderTest"]:
    """A booted Trundle robot at rest: simulated, emulated, or real with --trundle-hardware CONFIG."""
    from trundle.tools.hil.backends import connect
    from trundle.tools.hil.robot import RobotUnderTest

    logging.getLogger("transitions").setLevel(logging.ERROR)  # it warns on every tick of a fault
    with contextlib.ExitStack() as stack:
        with _vital(request.session, trundle_backend):
            devices = stack.enter_context(connect(trundle_backend, request.config.option.trundle_real_time))
            under_test = RobotUnderTest(trundle_backend, devices)
            under_test.reset()
        yield under_test
        _finish(request, trundle_backend, under_test)


@pytest.fixture
def link_board(request: pytest.FixtureRequest, trundle_backend: Backend) -> Iterator["Probe"]:
    """A greeted link board at rest, with no driver or controller in between."""
    from trundle.tools.drivers import link
    from trundle.tools.hil.backends import Bench
    from trundle.tools.hil.probe import probing
    from trundle.tools.running.devices import open_camera

    with contextlib.ExitStack() as stack:
        with _vital(request.session, trundle_backend):
            bench, camera = Bench(trundle_backend, request.config.option.trundle_real_time, stack), None
            if not isinstance(keys := bench.config.robot, link.RobotKeys):
                pytest.skip("needs a link board")
            if bench.config.camera and not keys.counts_per_m:
                camera = stack.enter_context(open_camera(bench.config.camera, bench.make_port))
            probe = stack.enter_context(
                probing(link.board_port(keys, bench.make_port), keys, bench.clock, camera)
            )
        yield probe
        _finish(request, trundle_backend, probe)


def _finish(request: Any, backend: Backend, under_test: "RobotUnderTest | Probe") -> None:
    if under_test.measurements:
        request.node.user_properties.append((MEASURED, [list(it) for it in under_test.measurements]))
    with _vital(request.session, backend):
        under_test.finish()


@contextlib.contextmanager
def _vital(session: pytest.Session, backend: Backend) -> Iterator[None]:
    """A real robot that fails to boot or to stop gets no further tests."""
    try:
        yield
    except (BadInput, DeviceError, pytest.fail.Exception) as error:
        if backend.kind == "hardware":
            session.shouldfail = f"{backend.name} is unfit for further tests"
        raise pytest.fail.Exception(str(error), pytrace=False) from None
