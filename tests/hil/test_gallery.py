"""The contract's power to catch a bad board, on pseudo-terminals in virtual time."""

import contextlib
import sys
import tomllib

import pytest

from tests.link.test_driver import LINKED
from trundle.hal.link import codec
from trundle.sim.clock import VirtualClock
from trundle.sim.emulators.gallery import BUGS, COUNTS_PER_M, WHEEL_BASE_M, GalleryBoard
from trundle.sim.emulators.serving import ServingClock
from trundle.sim.emulators.terminal import Terminal
from trundle.tools.drivers import link
from trundle.tools.hil import clauses
from trundle.tools.hil.backends import Bench, UnguardedPort
from trundle.tools.hil.catalogue import Backend
from trundle.tools.hil.probe import probing
from trundle.tools.labs.wireless import Wireless, micropython
from trundle.tools.running.devices import open_camera

CLAUSES = {
    mark.args[0].partition(":")[0]: test
    for test in vars(clauses).values()
    for mark in getattr(test, "pytestmark", ())
    if mark.name == "trundle_clause"
}
KEYS = link.RobotKeys(driver="link", port="board", wheel_base_m=WHEEL_BASE_M, counts_per_m=COUNTS_PER_M)
Failed, Skipped = pytest.fail.Exception, pytest.skip.Exception


@contextlib.contextmanager
def probe_of(board, keys=KEYS):
    with contextlib.closing(Terminal(board)) as terminal:
        clock = ServingClock(VirtualClock(), [terminal])
        with probing(UnguardedPort(terminal.path, codec.BAUD), keys, clock) as probe:
            yield probe


def run(clause, probe):
    """Here a skip would hide a failure."""
    try:
        CLAUSES[clause](probe)
    except Skipped as skip:
        raise RuntimeError(skip) from None


def test_every_clause_has_a_board_that_breaks_it():
    assert {*BUGS.values(), "seal"} == set(CLAUSES)


@pytest.mark.parametrize(("bug", "clause"), BUGS.items())
def test_a_planted_bug_fails_its_clause(bug, clause):
    with probe_of(GalleryBoard(bug)) as probe, pytest.raises((AssertionError, Failed)):
        run(clause, probe)


@pytest.mark.parametrize("clause", dict.fromkeys(BUGS.values()))
def test_a_sound_board_passes(clause):
    with probe_of(GalleryBoard()) as probe:
        run(clause, probe)
        probe.finish()


def test_a_board_that_never_moves_does_not_pass_for_one_that_stops():
    board = GalleryBoard()
    board._roll = lambda now_s: None
    with probe_of(board) as probe, pytest.raises(Failed, match="turns it at only"):
        run("expiry", probe)


@pytest.mark.parametrize("clause", ["expiry", "checksum"])
def test_a_camera_shows_how_a_board_without_encoders_moves(monkeypatch, clause):
    config = tomllib.loads(LINKED.replace("counts_per_m = 9400", ""))
    with contextlib.ExitStack() as stack:
        bench = Bench(Backend("emulated", "blind", config), False, stack)
        keys, camera = (
            bench.config.robot,
            stack.enter_context(open_camera(bench.config.camera, bench.make_port)),
        )
        probe = stack.enter_context(
            probing(link.board_port(keys, bench.make_port), keys, bench.clock, camera)
        )
        run(clause, probe)
        monkeypatch.setattr(
            codec, "_parse", lambda it, parse=codec._parse: parse(it[:-9] + codec._ending(it[:-9]))
        )
        monkeypatch.setattr(codec, "MAX_LIFE_MS", 5000)
        monkeypatch.setattr(probe, "spin", lambda life_ms=0, spin=probe.spin, **rest: spin(5000, **rest))
        with pytest.raises(AssertionError, match=r"it (drove on|turned) for"):
            run(clause, probe)


def test_encoders_that_are_too_coarse_to_tell_are_no_pass():
    coarse = link.RobotKeys(driver="link", port="board", wheel_base_m=WHEEL_BASE_M, counts_per_m=100)
    with probe_of(GalleryBoard("ignores checksums"), coarse) as probe, pytest.raises(Skipped, match="finer"):
        CLAUSES["checksum"](probe)


@pytest.mark.parametrize(
    ("flaw", "words"),
    [((), None), (("if count <= self._count", "if False"), "second time")],
    ids=["ours", "replays"],
)
def test_the_seal_of_the_firmware_over_udp(flaw, words):
    with contextlib.closing(Wireless(micropython() or [sys.executable, "-S", "-u", "-B"], "pico")) as lab:
        if flaw:
            seal = lab.folder / "trundle_link" / "seal.py"
            seal.write_text(seal.read_text().replace(*flaw))
            lab.board.restart()
        keys = lab.config.robot
        with probing(link.board_port(keys, lab.make_port), keys, lab.clock) as probe:
            with pytest.raises(AssertionError, match=words) if flaw else contextlib.nullcontext():
                run("seal", probe)
            for clause in () if flaw else ("expiry", "checksum", "greeting", "stop"):
                run(clause, probe)
