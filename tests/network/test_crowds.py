"""More cameras than there is room for."""

import numpy as np

from trundle.controller.missions.network.doors import Doors
from trundle.controller.missions.network.messages import MAX_AGENTS, MAX_DOORS, Hello, Seen
from trundle.controller.missions.network.roster import Roster
from trundle.controller.world.camera.site import Mounting, Site


def test_a_camera_in_a_crowded_hall_still_finds_its_door_to_the_next_room():
    site, doors = Site(Mounting(), 640, 480, None), Doors(None, np.random.default_rng(0))
    hall = [f"hall{at}" for at in range(16)]
    for mark, names in enumerate([[], hall, hall, hall, ["kitchen"]]):
        doors.see(site, mark, (120.0 * mark, 240.0))
        for name in names:
            doors.hear(site, Seen(name, 1, [mark], 0, (0.0, 0.0, 0.0)))
    assert len(doors.doors) == MAX_DOORS
    assert {door.neighbour for door in doors.doors} == {*hall, "kitchen"}


def test_a_camera_beyond_the_limit_is_told_so():
    roster = Roster()
    for at in range(MAX_AGENTS + 1):
        roster.hear(Hello(f"c{at}", {}), 0.0)
    assert len(roster.agents) == MAX_AGENTS
    assert f"the {MAX_AGENTS} that a site can have" in roster.why_absent(f"c{MAX_AGENTS}")
