"""The whole controller sweeping with a Roomba: in virtual time, and once over a pseudo-terminal."""

import contextlib

import pytest

from tests.bench import Bench
from tests.processes import finish, wait_for
from tests.tools.served import Served
from trundle.controller.command import Limits
from trundle.controller.core.states import State
from trundle.hal.roomba.codec import Mode, Op

CONFIG = """\
job = "sweep"
flash = "roomba.flash"

[robot]
driver = "roomba"
port = "robot"
"""


class Home(Bench):
    def __init__(self, text=CONFIG, **firmware):
        super().__init__(text)
        self.robot = self.devices["robot"]
        vars(self.robot.firmware).update(firmware)
        self.boot()

    def reach(self, state):
        assert self.order("start") is None
        self.run(9)
        if state is not State.RUNNING:
            self.order({State.DOCKING: "dock", State.PAUSED: "pause"}[state])
            self.run(0.1)
            self.until_state(state)
            self.run(0.5)
        assert self.controller.state is state
        assert self.still == (state is State.PAUSED)
        return self

    @property
    def still(self):
        return (self.robot.body.wheels_mm_s, self.robot.body.brushes, self.robot.cycle) == ((0, 0), 0, None)

    def assert_stops(self, state, within_s=0.15):
        self.until(lambda: self.still and self.controller.state is state, within_s)
        for _ in range(100):
            self.loop.step()
            assert self.still
        assert self.robot.mode is Mode.PASSIVE

    def assert_charging(self, state=State.IDLE):
        self.run(2)
        assert (self.controller.state, self.controller.status().docked) == (state, True)
        assert self.robot.body.current_ma > 0


def test_a_whole_room_from_the_dock_and_back_with_every_quirk():
    home = Home(CONFIG + "[sweep]\nroom_m = 1.2\n", mode_offset=1, burst_s=0.08, flash_text_every_s=3)
    home.robot.body.counts = [32000, -32700]
    home.run(0.5)
    home.robot.press()
    home.until_state(State.RUNNING, limit_s=0.3)
    home.until_state(State.IDLE, State.FAULT, limit_s=600)
    assert (home.controller.fault, home.controller.failure) == (None, None)
    assert home.rig.truth()["coverage"] > 0.9
    assert Op.FULL not in home.robot.opcodes
    home.assert_charging()


@pytest.mark.parametrize("state", [State.RUNNING, State.DOCKING])
@pytest.mark.parametrize("how", ["stop", "button"])
def test_stop_and_the_button_end_sweeping_and_docking(state, how):
    home = Home().reach(state)
    if how == "button":
        home.robot.press()
    else:
        home.order("stop")
    home.assert_stops(State.IDLE)


def test_it_resumes_after_a_pause_in_passive_mode():
    home = Home().reach(State.PAUSED)
    home.assert_stops(State.PAUSED)
    home.robot.press()
    home.run(1)
    assert (home.controller.state, home.robot.mode, home.robot.body.brushes) == (State.RUNNING, Mode.SAFE, 7)


@pytest.mark.parametrize("state", [State.RUNNING, State.DOCKING, State.PAUSED])
def test_lifting_is_a_fault_that_neither_putting_down_nor_the_button_ends(state):
    home = Home().reach(state)
    home.robot.body.lifted = True
    home.run(0.1)
    assert "lifted" in home.controller.fault
    home.robot.body.lifted = False
    home.robot.press()
    home.assert_stops(State.FAULT)
    home.order("reset")
    assert home.boot().order("start") is None


def test_an_idle_robot_may_be_carried():
    home = Home()
    for lifted in (True, False):
        home.robot.body.lifted = lifted
        home.run(1)
    home.reach(State.RUNNING)


@pytest.mark.parametrize("state", [State.RUNNING, State.DOCKING])
def test_a_robot_that_falls_silent_is_stopped_and_stays_so_when_it_is_heard_again(state):
    home = Home().reach(state)
    home.ports["robot"].wire.disturb(drop=1.0, towards="host")
    home.assert_stops(State.FAULT, within_s=Limits.robot_stale_s + 0.15)
    home.ports["robot"].wire.disturb()
    home.assert_stops(State.FAULT)


@pytest.mark.parametrize("state", [State.RUNNING, State.DOCKING])
def test_it_is_stopped_as_soon_as_an_unplugged_cable_is_back(state):
    home = Home().reach(state)
    home.ports["robot"].unplug()
    home.run(0.3)
    assert not home.still
    home.ports["robot"].plug_in()
    home.assert_stops(State.FAULT, within_s=1.0)


def test_docking_ends_at_its_time_limit(monkeypatch):
    home = Home()
    monkeypatch.setattr("trundle.controller.behaviours.dock.LIMIT_S", 1.0)
    home.reach(State.DOCKING).until_state(State.RUNNING, limit_s=1.5)  # it takes over, to feel for the dock
    monkeypatch.setattr("trundle.controller.missions.sweep.homing.HOMING_LIMIT_S", 0.1)
    home.assert_stops(State.IDLE, within_s=0.65)
    assert "dock was not found" in home.controller.failure


def test_a_low_battery_sends_it_home_to_charge():
    home = Home().reach(State.RUNNING)
    home.robot.body.charge_mah = 300
    home.until_state(State.CHARGING)
    home.assert_charging(State.CHARGING)


def test_it_does_not_fall_asleep_in_the_middle_of_a_charge(monkeypatch):
    for name, seconds in (("NUDGE_EVERY_S", 1.2), ("CHARGING_NUDGE_S", 4.0)):
        monkeypatch.setattr(f"trundle.hal.roomba.driver.{name}", seconds)
    home = Home(sleep_after_s=7)
    home.robot.body.charge_mah = 900
    home.run(20)
    assert home.controller.state is State.IDLE and home.robot.body.charge_mah > 900


def test_an_order_to_dock_leaves_a_docked_robot_charging():
    home = Home()
    assert home.order("dock") is None
    home.assert_charging()
    assert not {Op.SAFE, Op.SEEK_DOCK} & home.robot.opcodes


def test_sleep_does_not_go_unnoticed():
    home = Home(sleep_after_s=2)
    home.until_state(State.BOOTING, limit_s=3)
    assert "waiting for its devices" in home.order("start")
    home.until_state(State.FAULT, limit_s=7)
    assert "Press Clean" in home.controller.fault


def test_trundle_run_sweeps_over_a_pseudo_terminal(tmp_path, processes):
    patient = CONFIG + "stale_s = 2.0\n"  # the emulator shares a loaded machine with us
    with contextlib.closing(Served(tmp_path / "roomba.toml", patient)) as served:
        robot = served.robot.device
        run = processes.start("run", served.path, "--start", "--json")
        wait_for(lambda: robot.body.brushes or run.poll() is not None, "the brushes")
        undocked = served.rig.truth()["coverage"]
        wait_for(
            lambda: served.rig.truth()["coverage"] > undocked + 0.02 or run.poll() is not None, "sweeping"
        )
        processes.run("send", served.path, "dock")
        code, report, log = finish(run)
        assert (code, report["fault"], report["docked"]) == (0, None, True), log
        assert report["driven_m"] > 0.5
        wait_for(lambda: robot.body.current_ma > 0, "charging")
        assert (robot.mode, served.powered) == (Mode.PASSIVE, False)
