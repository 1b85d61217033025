"""The firmware's own files under MicroPython's Unix port, driven over UDP through bad Wi-Fi on loopback."""

import contextlib
import math
import random
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field

from trundle.controller.core.loop import TICK_S
from trundle.controller.core.states import State
from trundle.hal.clock import MonotonicClock
from trundle.hal.errors import BadInput
from trundle.hal.interfaces import STOP, Drive
from trundle.hal.link import codec
from trundle.hal.link.seal import FROM_HOST, KEY_BYTES, Seal
from trundle.sim.emulators.wire import Towards
from trundle.tools.benchmarks import Figures, spread
from trundle.tools.drivers import link
from trundle.tools.labs.wireless import STEP_S, Wireless, micropython

CHIPS = "pico", "esp32"
ROBOTS = 4  # which share the trips, and in real time drive at once
LOSS = REORDERING = 0.1
STALL_S, CALM_S = (0.3, 2.0), (1.0, 8.0)
WAYS: tuple[Towards, ...] = "both", "both", "host", "device"
LEAST_TRIP_PX, MARGIN_PX = 80, 30
ARRIVED_PX = 8.0  # by the simulator's truth


@dataclass
class Tally:
    trips: int = 0
    arrivals: int = 0
    stalls: int = 0
    powered_ms: list[float] = field(default_factory=list)  # into each stall that met a moving robot
    rolled_mm: list[float] = field(default_factory=list)


class Weather:
    """Stalls the radio now and then, and watches the motors meanwhile."""

    def __init__(self, lab: Wireless, seed: int, tally: Tally) -> None:
        self._lab, self._rng, self._tally = lab, random.Random(seed), tally
        lab.air.loss, lab.air.reordering = LOSS, REORDERING
        self._begins_s = self._ends_s = lab.clock.now_s()
        self._origin_m: tuple[float, float] | None = None  # of a stall under way
        self._powered_s = 0.0

    def serve(self, now_s: float) -> None:
        rng, body = self._rng, self._lab.rig.body
        if self._origin_m is None:
            if now_s >= self._begins_s:
                self._begins_s, self._ends_s = now_s, now_s + rng.uniform(*STALL_S)
                self._origin_m, self._powered_s = (body.x_m, body.y_m), 0.0
                self._lab.air.stall(self._ends_s, rng.choice(WAYS), holds=rng.random() < 0.5)
        elif now_s < self._ends_s:
            if any(self._lab.board.pins.powers):
                self._powered_s = now_s + STEP_S - self._begins_s
        else:
            self._tally.stalls += 1
            if self._powered_s:
                self._tally.powered_ms.append(1000 * self._powered_s)
                self._tally.rolled_mm.append(1000 * math.dist(self._origin_m, (body.x_m, body.y_m)))
            self._origin_m, self._begins_s = None, now_s + rng.uniform(*CALM_S)


def measure(quick: bool) -> Iterator[Figures]:
    if not (interpreter := micropython()):
        raise BadInput("MicroPython's Unix port was not found. Put it on PATH, or name it in MICROPYTHON.")
    trips, frames = (1, 500) if quick else (25, 10_000)
    with contextlib.closing(Wireless(interpreter, CHIPS[0])) as lab:
        rows = list(intrude(lab, frames))
    yield Figures("Frames that a board must not obey", ["Frames", "Sent", "Motor power, ms"], rows)
    virtual = [drive_trips(interpreter, robot, trips) for robot in range(ROBOTS)]
    with ProcessPoolExecutor(ROBOTS) as pool:
        runs = [pool.submit(drive_trips, interpreter, ROBOTS + it, trips, True) for it in range(ROBOTS)]
        real = [run.result() for run in runs]
    yield Figures(
        f"Trips with {LOSS:.0%} loss and {REORDERING:.0%} reordering each way, and stalls of up to 2 s",
        ["Time", "Arrived", "Stalls", "In motion", "Until motor power is off, ms", "Rolled in a stall, mm"],
        [_row("virtual", virtual), _row("real", real)],
    )


def drive_trips(interpreter: list[str], seed: int, trips: int, real_time: bool = False) -> Tally:
    """The first includes commissioning."""
    tally, rng, clock = Tally(trips), random.Random(seed), MonotonicClock() if real_time else None
    with contextlib.closing(Wireless(interpreter, CHIPS[seed % 2], seed, clock)) as lab:
        lab.servers.append(Weather(lab, seed, tally))
        for _ in range(trips):
            target_px = start_px = lab.rig.truth()["position_px"]
            while math.dist(start_px, target_px) < LEAST_TRIP_PX:
                target_px = tuple(rng.uniform(MARGIN_PX, side - MARGIN_PX) for side in link.EMULATED_SIZE_PX)
            lab.order("reset")
            lab.leave(State.BOOTING, 10.0)
            while (problem := lab.go(target_px)) and lab.controller.state is State.BOOTING:
                if "waiting for its devices" not in problem:
                    break
                lab.leave(State.BOOTING, 10.0)  # an idle robot takes no order in a stall
            lab.run(0.6)
            tally.arrivals += (
                not problem and math.dist(lab.rig.truth()["position_px"], target_px) < ARRIVED_PX
            )
    return tally


def intrude(lab: Wireless, frames: int) -> Iterator[tuple[str, int, int]]:
    """Each comes while its stamp is fresh, so only the seal holds it back. The last row is the control."""
    lab.stack.close()
    keys, share, rng = lab.config.robot, frames // 5, random.Random(0)
    assert isinstance(keys, link.RobotKeys)
    lab.board.restart()
    heard = lab.air.overheard = list[tuple[float, bytes]]()
    began_s, robot = lab.clock.now_s(), link.open_robot(keys, lab.make_port)

    def tick(drive: Drive | None, datagrams: list[bytes]) -> int:
        """Returns the milliseconds of motor power."""
        if drive:
            robot.poll(lab.clock.now_s())
            robot.drive(drive, lab.clock.now_s())
        powered_ms = 0
        for step in range(steps := round(TICK_S / STEP_S)):
            for datagram in datagrams[step::steps]:
                lab.air.inject(datagram)
            lab.clock.sleep_until(lab.clock.now_s() + STEP_S)
            powered_ms += round(1000 * STEP_S) * any(lab.board.pins.powers)
        return powered_ms

    def sealed_with_another_key(datagram: bytes) -> bytes:
        _, _, host, board, _, frame = datagram.split(b" ", 5)
        return Seal(rng.randbytes(KEY_BYTES)).close(FROM_HOST, host, board, b"f" * 12, frame)

    forgeries: dict[str, Callable[[bytes], bytes]] = {
        "not sealed": lambda it: codec.encode(b"hello", codec.VERSION) + it[it.index(b"#") :],
        "sealed with another key": sealed_with_another_key,
        "sealed, and then given a higher count": lambda it: it.replace(it.split()[4], b"f" * 12),
        "replayed at once": lambda it: it,
    }
    spin, control_ms, controls = Drive(0.0, 0.8), 0, 0
    for _ in range(50):
        tick(STOP, [])
    for name, forge in forgeries.items():
        powered_ms = 0
        for _ in range(share // 20):
            control_ms, controls = control_ms + sum(tick(spin, []) for _ in range(5)), controls + 5
            spins = [datagram for _, datagram in heard if b"#drive" in datagram][-5:]
            tick(STOP, [])
            powered_ms += sum(tick(None, [forge(it) for it in spins]) for _ in range(4))
            tick(STOP, [])
            tick(STOP, [])
        yield name, share // 20 * 20, powered_ms
    robot.close()
    tick(None, [])
    lab.air.overheard, powered_ms = None, 0
    lab.board.restart()
    tape, shift_s = [it for it in heard if it[1].split()[1] == FROM_HOST][:share], lab.clock.now_s() - began_s
    for at_s, datagram in tape:
        lab.clock.sleep_until(at_s + shift_s)
        powered_ms += tick(None, [datagram])
    yield "replayed after a restart, at the same times by its clock", len(tape), powered_ms
    yield "the host's own, for comparison", controls, control_ms


def _row(time: str, tallies: list[Tally]) -> list[object]:
    powered_ms = [ms for it in tallies for ms in it.powered_ms]
    return [
        time,
        f"{sum(it.arrivals for it in tallies)} of {sum(it.trips for it in tallies)}",
        sum(it.stalls for it in tallies),
        len(powered_ms),
        spread(powered_ms, ".0f"),
        spread([mm for it in tallies for mm in it.rolled_mm], ".0f"),
    ]
