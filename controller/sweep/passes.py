"""Knowing when the floor is done. A map that has drifted hides gaps, so it is wiped and swept again."""

import math

from trundle.controller.learning.sarsa import forget
from trundle.controller.reflex.feel import halt
from trundle.controller.sweep.chart import CELL_M, MAX_HAZARDS, draw_hazard, wipe, wipe_lanes
from trundle.controller.sweep.parts import BOUNCE, DECIDING, DONE, LCRS, RECALLING, Sweeper

TILE_M = 0.8
TILE_WRAP = 255
LONGEST_PASS = 1.8  # times the ideal path over the tiles that it has been in
LONGEST_WANDER = 3.0  # the same for each pass of LCRS, which has no other idea of being done
LEAST_TRUST, LOST_BUMPS_PER_M = 0.5, 4.0
LARGE_M2, LARGE_TRUST = 150.0, 0.7  # on a larger floor, walls are met too seldom to hold the map together
STUCK_S = 180.0
RECALLS_PER_TICK = 8
PASS_SHARE, DRIFTING_PASS_SHARE = 0.985, 0.88  # what one pass truly sweeps, roughly, as simulated


def visit(sweeper: Sweeper) -> None:
    pose = sweeper.locator.pose
    i, j = math.floor(pose.x_m / TILE_M) & TILE_WRAP, math.floor(pose.y_m / TILE_M) & TILE_WRAP
    if sweeper.visited[i, j] == 0:
        sweeper.visited[i, j] = 1
        sweeper.tally.tiles += 1


def overdue(sweeper: Sweeper) -> bool:
    """Ends a pass that would otherwise go on for ever, such as one in a home larger than the map."""
    tally = sweeper.tally
    ideal_m = (tally.tiles + 4) * TILE_M * TILE_M / sweeper.build.width_m
    longest = LONGEST_WANDER * sweeper.style.passes if sweeper.style.driver == LCRS else LONGEST_PASS
    return sweeper.locator.belief.driven_m - tally.pass_began_m > longest * ideal_m


def is_stuck(sweeper: Sweeper) -> bool:
    """Methods that turn at random may take long to leave a tight spot."""
    patience_s = STUCK_S * (5.0 if sweeper.style.driver in (LCRS, BOUNCE) else 1.0)
    return sweeper.contact.cornered or sweeper.tally.rest_s > patience_s


def end_pass(sweeper: Sweeper) -> None:
    tally, plan, pose, planned = sweeper.tally, sweeper.plan, sweeper.locator.pose, sweeper.style.passes
    halt(sweeper.motion)
    forget(sweeper.learner)
    trust = _trust(sweeper)
    largest_m2 = max(tally.largest_m2, tally.swept_m2, 0.01)
    # Drift draws floor twice, so only a pass of under half the largest area is taken to have missed some.
    tally.passes *= min(1.0, 2.0 * tally.largest_m2 / largest_m2)
    tally.passes += trust * min(1.0, 2.0 * tally.swept_m2 / largest_m2)
    tally.largest_m2 = largest_m2
    tally.tries += 1
    if tally.passes > planned - 0.55 or tally.tries >= 2 * planned:
        plan.mode = DONE
        return
    if tally.tries % 2 == 1 and trust > 0.96 and not overdue(sweeper):
        wipe_lanes(sweeper.chart)
    else:
        wipe(sweeper.chart, pose.x_m, pose.y_m)
        tally.edges_m2 = 0.0
    tally.swept_m2, tally.pass_began_m = tally.edges_m2, sweeper.locator.belief.driven_m
    tally.recalled, tally.contacts = 0, 0
    plan.mode, plan.fruitless, plan.escapes, plan.wide_left = RECALLING, -1, 0, True


def _trust(sweeper: Sweeper) -> float:
    """How far this pass's map can be believed. Every bump throws the wheels' count."""
    if not sweeper.build.drifts:
        return 1.0
    tally = sweeper.tally
    bumps_per_m = tally.contacts / max(1.0, sweeper.locator.belief.driven_m - tally.pass_began_m)
    for_size = max(LARGE_TRUST, LARGE_M2 / max(tally.swept_m2, LARGE_M2))
    return max(LEAST_TRUST, min(for_size, 1.0 - bumps_per_m / LOST_BUMPS_PER_M))


def recall_hazards(sweeper: Sweeper) -> None:
    """Draw the cliffs and virtual walls on the wiped map, a few on each tick."""
    tally, known = sweeper.tally, min(sweeper.chart.extent.hazards, MAX_HAZARDS)
    for at in range(tally.recalled, min(known, tally.recalled + RECALLS_PER_TICK)):
        draw_hazard(sweeper.chart, at, sweeper.build.radius_m)
    tally.recalled += RECALLS_PER_TICK
    if tally.recalled >= known:
        sweeper.plan.mode = DECIDING


def estimated_coverage(sweeper: Sweeper) -> float:
    """A guess. The robot cannot measure what it has missed, nor know of rooms that it has not found."""
    tally, extent = sweeper.tally, sweeper.chart.extent
    share = DRIFTING_PASS_SHARE if sweeper.build.drifts else PASS_SHARE
    box_m2 = (extent.east - extent.west + 3) * (extent.north - extent.south + 3) * CELL_M * CELL_M
    floor_m2 = tally.largest_m2 or max(0.7 * box_m2, 1.0)
    under_way = 0.0 if sweeper.plan.mode == DONE and tally.tries else min(1.0, tally.swept_m2 / floor_m2)
    return float(1.0 - (1.0 - share) ** tally.passes * (1.0 - share * under_way))
