"""Living in a home: its map, the dock, rooms, no-go zones, and what changes from day to day."""

import math

import numpy as np
import pytest

from tests.sweep.flat import CORNER_M, DOOR, Flat, planned, two_rooms
from trundle.controller.core.orders import ShutDown, Stop
from trundle.controller.core.states import State
from trundle.controller.locate.locator import CLIFF
from trundle.controller.missions.orders import Dock
from trundle.controller.missions.sweep.homing import HandOver
from trundle.controller.missions.sweep.orders import NameRoom, NoGo
from trundle.controller.world.floor_grid import WARY, ground_at
from trundle.controller.world.home import HOME_KEY, STUCK_KEY, stored_home
from trundle.hal.interfaces import STOP
from trundle.sim.room.floor import SOLID, STAIRS
from trundle.tools.recording import checkpoint

ZONE = [(2.6, -0.2), (3.1, -0.2), (3.1, 0.4), (2.6, 0.4)]
SECOND_ROOM = slice(92, None)


def test_a_first_clean_on_wheels_charges_once_ends_on_the_dock_and_leaves_a_map():
    flat = Flat(odometry="wheels")
    flat.simulator.battery_s, flat.simulator.battery = 600.0, 0.55
    flat.start()
    progress = []
    for _ in flat.ticks():
        if flat.controller.state is State.CHARGING:
            assert (
                flat.controller.status().docked and flat.controller.stopped
            ) or flat.simulator.battery < 0.3
        if flat.loop.ticks % 50 == 0:
            progress.append(flat.job.status().progress)
    status = flat.job.status()
    assert flat.ended_well and (status.charges, status.cleans, status.rooms) == (1, 1, ["room1", "room2"])
    assert flat.coverage() > 0.94 and status.estimated_coverage == pytest.approx(flat.coverage(), abs=0.04)
    assert progress == sorted(progress) and status.progress == 1.0


def test_a_start_after_a_restart_goes_on_and_one_after_a_stop_begins_anew():
    flat = Flat()
    flat.start()
    swept_m2 = flat.finish(150).job.status().swept_m2
    flat.restart()
    flat.start()
    assert flat.finish(2).job.status().swept_m2 > 0.9 * swept_m2
    flat.loop.step([Stop("the test")])
    assert "unfinished" not in flat.site
    flat.loop.step([Dock("the test")])
    assert flat.finish(90).ended_well
    flat.start()
    assert flat.finish(2).job.status().swept_m2 < 0.2


def test_it_sweeps_only_the_room_that_is_named():
    flat = Flat(planned())
    assert flat.start("attic") == "Unknown room 'attic'. Choose from: room1, room2."
    assert flat.loop.step([NameRoom("the test", "room2", "Cafe\N{COMBINING ACUTE ACCENT}")])[1].progress.save
    flat.restart()
    assert flat.start(" café") is None
    elsewhere = [out.drive.brushes and flat.at_m.real < 1.9 for out in flat.ticks()]
    assert flat.ended_well and flat.coverage(SECOND_ROOM) > 0.95 and np.mean(elsewhere) < 0.1
    assert flat.job.status().rooms == ["Café", "room1"]
    assert flat.coverage(slice(88)) < 0.1  # it crossed that room, and brushed only while it docked


def test_it_keeps_out_of_a_zone_and_will_not_start_where_it_cannot_place_it():
    flat = Flat(planned(), odometry="wheels", zones=[ZONE])
    flat.start()
    deepest_m = max(0.17 - _from_zone_m(flat.at_m) for _ in flat.ticks())
    assert flat.ended_well and deepest_m < 0.05 and flat.coverage(slice(88)) > 0.93
    flat.carry(1.0 + 0j, 0.0)
    assert "Put it on its dock" in flat.start()


def _from_zone_m(at_m):
    return math.hypot(max(0, 2.6 - at_m.real, at_m.real - 3.1), max(0, -0.2 - at_m.imag, at_m.imag - 0.4))


def test_a_closed_door_shows_in_the_estimate_and_the_room_is_not_forgotten():
    kinds = two_rooms()
    kinds[DOOR] = SOLID
    kinds[SECOND_ROOM] = SOLID
    flat = Flat(planned(), kinds)
    flat.start()
    status = flat.finish().job.status()
    assert flat.ended_well and 0.45 < status.estimated_coverage < 0.65 and len(status.rooms) == 2


@pytest.mark.parametrize("zones", [(), [ZONE]])
def test_after_the_dock_has_moved_it_finds_itself_or_with_zones_says_that_it_is_lost(zones):
    site, docked = planned(), (CORNER_M.real + 3.93, CORNER_M.imag + 1.5, 0.0)
    flat = Flat(site, zones=zones, docked=docked)
    flat.start()
    flat.finish()
    if zones:
        assert flat.controller.failure_code == "lost" and flat.site[HOME_KEY] == site[HOME_KEY]
        assert "cannot keep out of the no-go zones" in flat.controller.failure
    else:
        assert flat.ended_well and flat.coverage() > 0.9
        assert math.dist(stored_home(flat.site).dock[:2], (3.66, 0.5)) < 0.3


def test_zones_that_an_order_gave_are_kept_and_obeyed():
    flat = Flat(planned())
    over_dock = NoGo("the test", (((0.2, -1), (0.6, -1), (0.4, 1)),))
    assert "covers the dock" in flat.loop.step([over_dock])[1].refusals[0]
    assert flat.loop.step([NoGo("the test", (tuple(ZONE),))])[1].progress.save
    flat.restart()
    flat.start("room2")
    assert "Stop it first" in flat.loop.step([NoGo("the test", ())])[1].refusals[0]
    assert max(0.17 - _from_zone_m(flat.at_m) for _ in flat.ticks()) < 0.05 and flat.ended_well


def test_a_robot_that_seeks_its_dock_by_itself_is_taken_back_at_a_zone_or_far_off():
    flat = Flat(planned(), zones=[ZONE])
    flat.start()
    sweeper = flat.finish(2).job.sweeper
    pose, hand_over = sweeper.locator.pose, HandOver(sweeper)
    for x_m, taken_back in [(1.5, False), (2.45, True)]:
        pose.x_m, pose.y_m, pose.heading_rad, sweeper.reflex.feel.near_dock = x_m, 0.1, 0.0, False
        assert hand_over.has_failed(0.02) == taken_back
    pose.x_m, sweeper.locator.raw.y_m = 1.5, 2.5
    assert hand_over.has_failed(0.02)


def test_a_carried_robot_finds_itself_again():
    flat = Flat(planned())
    flat.start()
    flat.finish(20).carry(2.8 + 0.2j, 2.0)
    assert "lifted" in flat.controller.fault
    flat.restart()
    flat.start()
    assert flat.finish(1).job.status().lost
    assert flat.finish().ended_well and not flat.job.status().lost and flat.coverage() > 0.9


def test_a_day_in_another_home_leaves_the_map_alone():
    site, kinds = planned(), np.zeros((130, 70), np.uint8)
    flat = Flat(site, kinds)
    flat.start()
    assert flat.finish().ended_well and flat.coverage() > 0.9
    assert flat.site[HOME_KEY] == site[HOME_KEY]


def test_stairs_and_a_place_where_it_got_stuck_are_remembered():
    kinds = two_rooms()
    kinds[140:, 60:] = STAIRS
    flat = Flat(kinds=kinds)
    flat.start()
    home = stored_home(flat.finish().site)
    assert not flat.world.score.fell and (home.walls.kinds == CLIFF).sum() > 3
    flat.start()
    assert ground_at(flat.finish(2).job.sweeper.grid, 3.1, 0.8) & WARY
    next(it for it in flat.ticks() if abs(flat.at_m - 1.2 + 0.1j) < 0.4 and abs(flat.at_m) > 1.1)
    stuck_m, move = flat.at_m, flat.simulator.move
    flat.simulator.move = lambda speed_m_s, turn_rad_s, for_s: (speed_m_s * for_s, turn_rad_s * for_s)
    flat.world.body.speed_m_s = 0.0
    assert flat.finish().controller.failure_code == "stuck"
    assert abs(complex(*flat.site[STUCK_KEY][0][:2]) - stuck_m) < 0.4
    flat.simulator.move = move
    flat.carry(0j, math.pi)
    flat.start()
    assert min(abs(flat.at_m - complex(*flat.site[STUCK_KEY][0][:2])) for _ in flat.ticks(120)) > 0.12


def test_a_checkpoint_in_mid_clean_drives_the_same():
    flat = Flat(planned(), odometry="wheels", zones=[ZONE])
    flat.start()
    for _ in range(6):
        twin = checkpoint.restore(checkpoint.pack(checkpoint.capture(flat.controller)))
        for _ in range(517):
            inputs, outputs = flat.loop.step()
            assert twin.tick(inputs).drive == outputs.drive


@pytest.mark.parametrize("damage", [{"walls": "AAAA"}, {"shape": [3, 3]}, {"dock": None}])
def test_a_map_that_cannot_be_read_is_no_map(damage):
    assert stored_home({HOME_KEY: planned()[HOME_KEY] | damage}) is None


def test_a_power_cut_after_a_charge_leaves_no_pose_to_begin_from():
    flat = Flat(planned())
    flat.simulator.battery_s, flat.simulator.battery = 200.0, 0.35
    flat.start()
    saved = [flat.site for out in flat.ticks(260) if out.progress.save]
    assert flat.job.status().charges == 1
    assert [it["unfinished"]["pose"] is None for it in saved[:2]] == [False, True]


def test_with_zones_a_first_clean_begins_only_on_the_dock():
    flat = Flat(zones=[ZONE])
    flat.start()
    flat.finish(20).loop.step([Stop("the test")])
    assert "Put it on its dock" in flat.start()


def test_a_first_map_outlasts_a_stop_on_the_way_home_and_leads_to_the_dock_after_a_restart():
    flat = Flat()
    flat.start()
    next(it for it in flat.ticks() if flat.job.clean.tally.done)
    flat.loop.step([Stop("the test")])
    flat.restart()
    flat.carry(2.8 + 0.2j, 2.0)
    flat.loop.step([Dock("the test")])
    assert flat.job.status().cleans == 1 and flat.finish(400).ended_well


def test_an_unfinished_room_is_still_the_one_after_a_new_name_and_a_stop_at_rest_drops_it():
    flat = Flat(planned())
    flat.start("room2")
    flat.finish(30).restart()
    flat.loop.step([NameRoom("the test", "room2", "study")])
    assert flat.site["unfinished"]["rooms"] == ["study"]
    flat.loop.step([Stop("the test")])
    assert "unfinished" not in flat.site


def test_a_chosen_room_behind_a_closed_door_is_not_done():
    kinds = two_rooms()
    kinds[DOOR], kinds[SECOND_ROOM] = SOLID, SOLID
    flat = Flat(planned(), kinds)
    flat.start("room2")
    assert flat.finish().controller.failure_code == "unreachable" and flat.controller.status().docked


def test_a_large_table_is_not_taken_for_floor_that_was_missed():
    kinds = np.zeros((120, 120), np.uint8)
    kinds[45:95, 35:85] = SOLID
    flat = Flat(kinds=kinds)
    flat.start()
    status = flat.finish().job.status()
    assert status.passes == 1 and status.estimated_coverage == pytest.approx(flat.coverage(), abs=0.04)


def test_a_stop_on_the_first_way_home_reaches_the_wheels_before_the_map_is_made():
    flat = Flat()
    flat.start()
    next(_ for _ in flat.ticks() if flat.job.status().activity == "going home")
    assert flat.loop.step([ShutDown("the test")])[1].drive == STOP
    assert flat.job.memory.home is None
    assert len(stored_home(flat.site).room_names()) == 2
