"""The LD06, and a sweeper that finds its way by a lidar."""

import cmath
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.bench import Bench
from tests.sweep.flat import CORNER_M, DOCK_M, Flat, planned
from tests.sweep.test_gyro import Tape
from trundle.controller.core.orders import Cancel
from trundle.controller.core.states import State
from trundle.controller.locate.localiser import Localiser
from trundle.controller.locate.locator import new_locator, reckon
from trundle.controller.locate.observations import Observations
from trundle.controller.missions.orders import Dock, Goto
from trundle.controller.reflex.feel import Feel
from trundle.controller.robot_spec import new_spec
from trundle.controller.world.home import Rows, stored_home
from trundle.controller.world.survey import thinned
from trundle.hal.errors import DeviceError
from trundle.hal.ld06 import Ld06
from trundle.sim.body import Body
from trundle.sim.emulators.ld06 import Ld06Emulator, crc8
from trundle.sim.lidar import SimLidar
from trundle.sim.room.floor import SOLID, distance_m, new_floor
from trundle.tools.recording import checkpoint
from trundle.tools.sweep.floor_map import all_swept

CONFIG = """\
job = "sweep"
flash = "robot.flash"
[robot]
driver = "roomba"
port = "robot"
[lidar]
driver = "ld06"
port = "lidar"
x_m = -0.05
yaw_deg = 90
[sweep]
room_m = 1.3
"""
MANUAL = bytes.fromhex(
    "54 2C 68 08 AB 7E E0 00 E4 DC 00 E2 D9 00 E5 D5 00 E3 D3 00 E4 D0 00 E9 CD 00 E4 CA 00 E2 C7 00 E9"
    "C5 00 E5 C2 00 E5 C0 00 E5 BE 82 3A 1A 50"
)
ZONE = [(2.6, -0.2), (3.1, -0.2), (3.1, 0.4), (2.6, 0.4)]


def spoken(seconds=1.0):
    """By a lidar in the middle of a bare room, 2 m square."""
    lidar = SimLidar(new_floor(np.zeros((80, 80), np.uint8)), np.random.default_rng(0))
    device = Ld06Emulator(lidar, Body(x_m=1.3, y_m=1.3))
    return b"".join(device.exchange(b"", it) for it in np.arange(0, seconds, 0.004))


def scans_in(data, size=300):
    chunks = [data[at : at + size] for at in range(0, len(data), size)]
    driver = Ld06(Tape(*chunks))
    return [it for it in (driver.poll(0.0) for _ in chunks) if it]


SPOKEN = spoken()[-47 * 200 :]


@pytest.mark.parametrize("size", [1, 47, 300])
def test_it_reads_the_manuals_frame_with_its_angles_clockwise(size):
    assert crc8(MANUAL[:-1]) == MANUAL[-1]
    scan = scans_in(6 * MANUAL + SPOKEN[: 47 * 40], size)[0]
    assert np.degrees(scan.bearings_rad[[0, 11]]) == pytest.approx([-324.27, -334.70])
    assert scan.ranges_m[[0, 11]] == pytest.approx([0.224, 0.192])


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(47 * 50, 47 * 140), st.integers(0, 60), st.binary(max_size=60))
def test_damage_loses_only_the_frames_that_it_touches_and_adds_no_wall(at, dropped, added):
    whole, scans = scans_in(SPOKEN), scans_in(SPOKEN[:at] + added + SPOKEN[at + dropped :])
    sound, points = ({it for scan in each for it in zip(*scan[1:], strict=True)} for each in (whole, scans))
    assert points <= sound and len(sound - points) <= 12 * (2 + dropped // 47)


def test_a_torn_frame_whose_crc_is_right_by_chance_is_left_out():
    torn = MANUAL[:20] + MANUAL[:26]
    assert not scans_in(8 * (torn + bytes([crc8(torn)])) + SPOKEN[:47])


@pytest.mark.parametrize(("data", "words"), [(b"", "silent"), (bytes(range(256)), "230400 baud")])
def test_silence_and_a_wrong_baud_are_named(data, words):
    driver = Ld06(Tape(data, data))
    assert driver.poll(0.0) is None
    with pytest.raises(DeviceError, match=words):
        driver.poll(6.0)


def test_through_the_drivers_it_holds_the_pose_on_bad_wheels_and_a_stall_stops_it():
    bench = Bench(CONFIG).boot()
    bench.rig.room.quirks.turn_scale, body = 1.15, bench.rig.body
    dock_m, turn = complex(body.x_m, body.y_m), cmath.rect(1.0, math.pi - body.heading_rad)
    bench.ports["lidar"].wire.disturb(flip=0.002)
    bench.order("start")
    bench.run(25)
    pose = bench.job.sweeper.locator.pose
    assert abs((complex(body.x_m, body.y_m) - dock_m) * turn - complex(pose.x_m, pose.y_m)) < 0.04
    bench.devices["lidar"].set_deg_s = 0.0
    assert bench.until_state(State.FAULT) < 1.0 and "lidar" in bench.controller.fault


def test_a_first_clean_maps_the_walls_and_not_someone_who_walks_about():
    flat = Flat(odometry="lidar")
    flat.simulator.lidar.walker_m = CORNER_M + 3 + 1j
    flat.start()
    assert flat.finish().ended_well and flat.coverage() > 0.96
    walls_m = stored_home(flat.site).walls.places + CORNER_M + DOCK_M
    assert len(walls_m) > 200 and max(distance_m(flat.world.floor, it.real, it.imag) for it in walls_m) < 0.12


def test_a_loop_round_a_building_is_closed():
    """Its lidar is short-sighted and misjudges angles, so the pose drifts on the way."""
    kinds, rng = np.zeros((560, 560), np.uint8), np.random.default_rng(0)
    kinds[64:-64, 64:-64] = SOLID
    for at in rng.integers(0, 550, 24):
        kinds[at : at + 10, :8] = kinds[:8, at : at + 10] = kinds[-8:, at : at + 10] = kinds[
            at : at + 10, -8:
        ] = SOLID
    lidar, body, locator, seen = (
        SimLidar(new_floor(kinds), rng),
        Body(x_m=1.1, y_m=1.1),
        new_locator(),
        Observations(),
    )
    localiser = Localiser(new_spec("roomba", "lidar"), locator, seen, knows_wheels=False)
    for forward_m, turned_rad in (4 * (62 * [(0.2, 0)] + 3 * [(0, math.pi / 6)])) + 25 * [(0.2, 0)]:
        body.heading_rad += turned_rad
        body.x_m, body.y_m = (
            body.x_m + forward_m * math.cos(body.heading_rad),
            body.y_m + forward_m * math.sin(body.heading_rad),
        )
        reckon(locator, Feel(forward_m=1.02 * forward_m, turned_rad=turned_rad))
        at_s, bearings_rad, ranges_m = scan = lidar.snapshot(body, 0.0)
        seen.stand(at_s, locator.raw)
        seen.note_scan(
            scan._replace(
                bearings_rad=bearings_rad + 0.003 * np.cos(bearings_rad),
                ranges_m=np.where(ranges_m < 3, ranges_m, math.inf),
            )
        )
        while localiser.busy:
            localiser.advance(0.0)
    assert localiser.scanning.loops and math.dist((locator.pose.x_m, locator.pose.y_m), (5.0, 0)) < 0.12


def test_set_down_anywhere_with_zones_it_stands_until_it_has_found_itself():
    flat = Flat(planned(), odometry="lidar", zones=[ZONE])
    flat.carry(3.3 + 0.8j, 2.0)
    assert flat.start() is None
    assert not any(out.drive.speed_m_s for out in flat.ticks(15) if flat.job.status().lost)
    assert abs(complex(*flat.job.status().pose_m[:2]) - flat.at_m) < 0.05
    for _ in range(3):
        twin = checkpoint.restore(checkpoint.pack(checkpoint.capture(flat.controller)))
        for _ in range(103):
            inputs, outputs = flat.loop.step()
            assert twin.tick(inputs).drive == outputs.drive


def test_in_another_home_with_zones_it_never_moves():
    flat = Flat(planned(), np.zeros((130, 130), np.uint8), odometry="lidar", zones=[ZONE])
    flat.carry(1 + 1j, 0.0)
    flat.start()
    assert not any(out.drive.speed_m_s for out in flat.ticks()) and flat.controller.failure_code == "lost"


def test_it_is_sent_to_a_point_and_a_room_and_back_to_its_dock():
    flat = Flat(planned(), odometry="lidar", zones=[ZONE])
    orders = [Goto("the test", it) for it in ((9.0, 9.0), (2.8, 0.0))] + [Goto("the test", place="attic")]
    refusals = flat.loop.step(orders)[1].refusals
    assert all(words in it for words, it in zip(("floor", "no-go", "Unknown room"), refusals, strict=True))
    flat.loop.step([Goto("the test", (3.4, 0.8), heading_deg=90.0), Goto("the test", place="room1")])
    ends = []
    for out in flat.ticks(200):
        assert not out.drive.brushes
        ends += [(it.outcome, flat.at_m, flat.world.body.heading_rad) for it in out.events]
    assert [it[0] for it in ends] == ["done", "done"] and ends[1][1].real < 1.9
    assert (
        abs(ends[0][1] - (3.4 + 0.8j)) < 0.07
        and abs(math.remainder(ends[0][2] - math.pi / 2, math.tau)) < 0.09
    )
    assert not all_swept(flat.job.scene()["floor"]).any()
    flat.loop.step([Dock("the test")])
    assert flat.finish(120).ended_well and flat.job.status().cleans == 0


def test_it_checks_a_remembered_pose_before_it_moves_and_one_target_can_be_cancelled():
    flat = Flat(planned(), odometry="lidar", zones=[ZONE])
    flat.loop.step([Goto("the test", (1.2, 0.0))])
    flat.finish().world.body.x_m += 2.0  # with no lift felt
    flat.world.body.y_m += 0.8
    first, _ = flat.loop.step([Goto("the test", (0.8, -0.5)), Goto("the test", (3.4, 0.8))])[1].work
    assert "busy" in flat.start() and flat.loop.step([Cancel("the test", first)])[1].refusals == [None]
    assert min(flat.at_m.real for _ in flat.ticks()) > 3.1 and abs(flat.at_m - (3.4 + 0.8j)) < 0.07
    flat.restart()
    flat.loop.step([Dock("the test")])
    assert flat.finish(90).ended_well


def test_a_covered_lidar_stops_it():
    bench = Bench(CONFIG).boot()
    bench.order("start")
    bench.run(5)
    bench.rig.lidar.ranges_m = lambda from_m, directions_rad, now_s: np.full(len(directions_rad), 0.05)
    assert bench.until_state(State.FAULT) < 1.1 and "sees nothing" in bench.controller.fault


def test_a_simulated_lidar_replays(cli):
    Path("robot.toml").write_text(CONFIG.replace('"roomba"', '"sim"'))
    assert cli("run", "robot.toml", "--start", "--virtual-time", "--for", 8, "--record", "run.mcap").code == 0
    assert cli("replay", "run.mcap").code == 0


OWN = """
import numpy as np
from trundle.tools.api import RobotReading, Scan

SIMULATED = True

class Device:
    def __init__(self, poll):
        self.poll, self.drive, self.close = poll, lambda drive, now_s: None, lambda: None

def open_robot(keys, make_port):
    return Device(lambda now_s: RobotReading(now_s, (0.0, 0.0)))

def open_lidar(keys, make_port, beams):
    return Device(lambda now_s: Scan(now_s, np.linspace(0, 6, 90), [float("inf")] + [2] * (beams - 1)))
"""


@pytest.mark.parametrize("beams", [90, 89])
def test_an_own_lidar_is_checked_recorded_and_replayed(cli, beams):
    Path("own.py").write_text(OWN)
    tables = '[robot]\ndriver = "own.py"\nwheel_base_m = 0.2\n[lidar]\ndriver = "own.py"\n'
    Path("robot.toml").write_text(
        f'job = "sweep"\nflash = "robot.flash"\n{tables}options = {{ beams = {beams} }}\n'
    )
    outcome = cli("run", "robot.toml", "--start", "--virtual-time", "--for", 1, "--record", "run.mcap")
    assert outcome.code == (beams != 90) == ("as many ranges" in outcome.err)
    assert cli("replay", "run.mcap").code == 0
    assert ("99% of its beams" in cli("doctor", "robot.toml", "--for", 0.5).out) == (beams == 90)


def test_init_writes_a_lidar_and_a_gyro(cli):
    words = "--robot", "roomba", "--port", "/dev/a", "--lidar", "/dev/b"
    cli("init", "robot.toml", *words, "--gyro", "/dev/b").assert_refused("one port")
    assert cli("init", "robot.toml", *words, "--gyro", "/dev/c").code == 0
    assert '[lidar]\nport = "/dev/b"' in Path("robot.toml").read_text()


def test_a_wall_that_is_drawn_again_is_kept_once_and_a_thin_walls_far_side_stays():
    places, arrows = np.array([1.0, 1.01, 1.0, 1.2]) + 0.03j, np.array([1j, 1j, -1j, 1j])
    walls = thinned(Rows(places, arrows, np.ones(4, np.uint8), np.array([3, 0, 5, 2])))
    assert walls.values.tolist() == [0, 5, 2]
