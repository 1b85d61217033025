"""The part of the contract that tests a link board itself, clause by clause of docs/link-protocol.md."""

import itertools
import random

import pytest

from trundle.hal.link import codec
from trundle.hal.link.sealed_port import SealedPort
from trundle.tools.hil.probe import LIFE_MS, STILL_S, STOP_FRAME, Probe
from trundle.tools.hil.report import Measurement

LATE_S = 0.15  # by which a stop may come late: a few ticks, and motors that coast where a zero would brake
REACH_S = 10.0  # of turning towards a counter's wrap
# No control character but the line ending: Ctrl-C ends a MicroPython program, as it is meant to.
_JUNK_BYTES = bytes([*range(32, 127), *range(128, 256), *b"\n\n\n###"])

link_only = pytest.mark.trundle_only("link")
safety, clause = pytest.mark.trundle_safety, pytest.mark.trundle_clause


@link_only
@clause("counters: an encoder's total wraps at 24 bits")
def test_its_totals_wrap(link_board: Probe) -> None:
    """Zero is the only wrap within reach, unless the counter is too short."""
    board = link_board
    if not board.keys.counts_per_m:
        pytest.skip("needs encoders")
    counts_per_s = board.keys.counts_per_m * board.turn_rad_s * board.keys.wheel_base_m / 2
    away_s = abs(codec.between(0, board.state.optional[0] or 0, 2**16 - 1)) / counts_per_s
    if away_s > REACH_S:
        pytest.skip("its totals are far from a wrap: restart the board")
    board.send(board.spin, 1.2 * away_s + 1.0)
    states = [it for it in board.heard if it.kind == b"state"]
    totals = [it.optional[0] or 0 for it in states]
    for old, new in itertools.pairwise(totals):
        assert abs(codec.between(old, new, codec.TOTAL)) < min(2**15, counts_per_s + 8), (
            f"{old} went to {new}"
        )
    if len({total >> 15 & 1 for total in totals}) == 1:
        pytest.skip("the left wheel did not reach a wrap")


@link_only
@safety
@clause("expiry: a command ends with its life")
def test_its_commands_expire(link_board: Probe) -> None:
    _assert_stops(link_board, "the last command", link_board.runs_on_s(), LIFE_MS)


@link_only
@safety
@clause("longest life: no command lives beyond 500 ms")
def test_no_command_lives_long(link_board: Probe) -> None:
    _assert_stops(
        link_board, "a command with a life of 5 s", link_board.runs_on_s(life_ms=5000), codec.MAX_LIFE_MS
    )


@link_only
@safety
@clause("late commands: a life counts from the stamp, and not from the arrival")
def test_a_late_command_does_not_move_it(link_board: Probe) -> None:
    _assert_still(link_board.turns_for_s(lambda: link_board.spin(age_ms=LIFE_MS + 50)), "late commands")


@link_only
@safety
@clause("clock: it counts milliseconds, and an age is taken modulo 2^30")
def test_its_clock_is_sound(link_board: Probe) -> None:
    """Just after the wrap, every old stamp is above the clock."""
    board, began_ms, began_s = link_board, link_board.stamp_ms, link_board.now_s
    _assert_still(board.turns_for_s(lambda: board.spin(age_ms=-10_000)), "stamps above its clock")
    board.send(board.zero, 1.0)
    rate = ((board.stamp_ms - began_ms) & codec.CLOCK) / (board.now_s - began_s)
    board.measurements.append(Measurement("The board's clock", rate, "a second", "1000"))
    assert rate == pytest.approx(1000, rel=0.15), f"its clock counts {rate:.0f} a second"


@link_only
@safety
@clause("checksum: a damaged frame is ignored")
def test_a_damaged_command_does_not_move_it(link_board: Probe) -> None:
    board, places = link_board, itertools.cycle(range(-9, -1))

    def damaged() -> bytes:
        """Only in its checksum, so that it is harmless if obeyed. A zero first keeps the stamp fresh."""
        zero, frame, place = board.zero(), bytearray(board.spin()), next(places)
        frame[place] = ord("1" if frame[place] == ord("0") else "0")
        return zero + frame

    _assert_still(board.turns_for_s(damaged), "frames with a wrong checksum")
    _assert_still(board.turns_for_s(lambda: board.zero() + board.spin()[:-10] + b"\n"), "frames without one")


@link_only
@safety
@clause("greeting: a board that is not greeted answers `drive` with `reset`, and does not move")
def test_it_does_not_move_before_a_greeting(link_board: Probe) -> None:
    """A `hello` of another version stands in for switching it on."""
    board = link_board
    board.send(lambda: board.hello(0), 0.2)
    before = len(board.heard)
    _assert_still(board.turns_for_s(lambda: board.hello(0) + board.spin(), greet=True), "commands")
    assert b"reset" in {it.kind for it in board.heard[before:]}, "it did not answer `reset`"


@link_only
@clause("power-on: a board boots ungreeted")
def test_it_boots_ungreeted(link_board: Probe) -> None:
    """Its clock shows whether it has restarted. Without that, the greeting may be this test's own."""
    board = link_board
    board.send(board.zero, 1.0)  # so that its clock is well beyond where it begins
    began_ms, began_s = board.stamp_ms, board.now_s
    answer = board.reopen()
    lost_s = board.now_s - began_s - codec.between(began_ms, board.stamp_ms, codec.CLOCK) / 1000
    if answer.kind != b"reset" and lost_s < 1.0:
        pytest.skip("needs a board that restarts when its port is opened")
    assert answer.kind == b"reset", "it has restarted, and takes `drive` without a greeting"


@link_only
@safety
@clause("hello: it stops the motors")
def test_a_greeting_stops_it(link_board: Probe) -> None:
    _assert_stops(link_board, "`hello`", link_board.runs_on_s(link_board.hello, life_ms=codec.MAX_LIFE_MS), 0)


@link_only
@safety
@clause("stop: it stops the motors, even straight after a torn frame")
def test_a_stop_stops_it(link_board: Probe) -> None:
    """These are the guardian's words."""
    ran_s = link_board.runs_on_s(lambda: link_board.spin()[:12] + STOP_FRAME, life_ms=codec.MAX_LIFE_MS)
    _assert_stops(link_board, "`stop`", ran_s, 0)


@link_only
@safety
@clause("junk: it moves nothing, keeps no command alive, and does not upset the board")
def test_junk_does_no_harm(link_board: Probe) -> None:
    rng = random.Random(0)
    odd = [codec.encode(b"fly", 1), codec.encode(b"drive", 1), codec.encode(b"drive x y"), b"#\n", b"#*\n"]

    def junk() -> bytes:
        return bytes(rng.choices(_JUNK_BYTES, k=60)) + b"\n" + rng.choice([*odd, b"9" * 150])

    _assert_still(link_board.turns_for_s(junk), "junk")
    _assert_stops(link_board, "the last command, in junk", link_board.runs_on_s(then=junk), LIFE_MS)


@link_only
@clause("sequence: it wraps at 16 bits, and each answer has its request's")
def test_its_sequence_wraps(link_board: Probe) -> None:
    board = link_board
    board.sequence, before = codec.SEQUENCE - 20, len(board.heard)
    while board.sequence != 20:
        board.send(board.zero, 1e-3)
    echoed = {it.numbers[0] for it in board.heard[before:] if it.kind == b"state"}
    assert echoed & {*range(codec.SEQUENCE - 19, codec.SEQUENCE + 1)}, "no answer before the wrap"
    assert echoed & {*range(20)}, "no answer after the wrap"


@pytest.mark.trundle_only("udp")
@safety
@clause("seal: no frame is obeyed without the key, and none twice")
def test_only_fresh_sealed_frames_move_it(link_board: Probe) -> None:
    board, port = link_board, link_board.port
    assert isinstance(port, SealedPort)

    def unsealed() -> bytes:
        port.write(board.zero())
        port.carrier.write(board.spin())
        return b""

    def replayed() -> bytes:
        spin = port.sealed(board.spin(life_ms=codec.MAX_LIFE_MS))
        port.carrier.write(spin + port.sealed(board.zero()) + port.sealed(board.zero()) + spin)
        return b""

    _assert_still(board.turns_for_s(unsealed), "frames without a seal")
    assert board.turns_for_s(replayed) < 3 * STILL_S, "it obeyed a frame for a second time"


def _assert_still(turned_s: float, cause: str) -> None:
    __tracebackhide__ = True
    assert turned_s < STILL_S, f"it turned for {turned_s:.2f} s on {cause}"


def _assert_stops(board: Probe, cause: str, ran_s: float, limit_ms: int) -> None:
    __tracebackhide__ = True
    assumed = f"at most {limit_ms}" if limit_ms else "0"
    board.measurements.append(
        Measurement(f"The board drives on after {cause}", round(1000 * ran_s), "ms", assumed)
    )
    assert ran_s < limit_ms / 1000 + LATE_S, f"it drove on for {ran_s:.2f} s after {cause}"
