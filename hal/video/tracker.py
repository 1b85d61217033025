"""Which of the things that look like the marker is the robot. It has no I/O and no clock.

- The robot is followed in a small window, so nothing elsewhere can draw the track away.
- When it is lost, whatever had been standing somewhere else while it was still seen is not the robot.
- At first the best likeness is taken. If that stays still while another one moves, the mover is the robot.
"""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field

import cv2

from trundle.hal.interfaces import Sighting
from trundle.hal.video.finder import Find, Finder, Picture, cut_out, shrink
from trundle.hal.video.halves import Halves
from trundle.hal.video.marker import Marker
from trundle.hal.video.messages import Disc
from trundle.hal.video.tag import OneOf, Tag

NEAR_SIDES = 1.0  # found again this close to where it was lost, it is believed at once
PROBATION_FRAMES = 5  # anywhere else, it must stay for so long; the gap tells the controller of the jump
SLIP_SIDES = 3.0
MOVED_SIDES, MOVED_RAD = 0.3, 0.4
CHANGE, SLIGHT_CHANGE = 0.22, 0.02  # a fall of correlation, beyond what noise explains
WITNESS_EVERY_FRAMES = 30
DOUBTFUL_MARGIN, PROVEN_MARGIN = 0.35, -0.2  # how much worse a mover may look, and still take the track
SURVEY_FRAMES, PROVEN_SURVEY_FRAMES = 25, 100  # between looks at the whole picture, while nothing moves
POOR_FLAW, POOR_SURVEY_FRAMES = 0.4, 6  # a poor likeness may only be standing in until the robot is put down
MOST_RIVALS = 6


@dataclass
class _Rest:
    """Where the robot last stood, and what else was there."""

    find: Find
    picture: Picture
    rivals: list[Find] = field(default_factory=list)
    frames: int = 0
    surveyed_at: int = 0


class Tracker:
    def __init__(self, marker: Marker, blind: Disc | None = None, finder: Finder | None = None) -> None:
        self._finder: Finder = finder or (Halves(blind) if marker.tag_id is None else Tag(marker.tag_id))
        self._pictures: deque[Picture] = deque(maxlen=2)  # the one before, and this one
        self._forget()

    def _forget(self) -> None:
        self._robot: Find | None = None  # the newest find, even on probation
        self._believed: Find | None = None  # the last one that was reported
        self._witnesses: deque[Picture] = deque(maxlen=3)  # its picture, after two earlier ones
        self._rest: _Rest | None = None
        self._proven = False  # it has been seen to move
        self._contested = False  # so has another, and neither is beyond doubt
        self._probation = self._sightings = 0
        self._pictures.clear()

    def see(self, picture: Picture) -> Sighting | None:
        """The picture is kept, so it must not be changed afterwards."""
        if self._pictures and self._pictures[-1].shape != picture.shape:
            self._forget()
        self._pictures.append(picture)
        find = self._follow(picture)
        find = self._review(picture, find) if find else self._search(picture)
        if find is None:
            self._robot = self._believed and self._believed._replace(drift_px=0.0)
            self._probation = 0
            return None
        self._robot, self._probation = find, max(0, self._probation - 1)
        if self._probation:
            return None
        if self._sightings % WITNESS_EVERY_FRAMES != 1 and self._witnesses:
            self._witnesses.pop()
        self._witnesses.append(picture)
        self._believed, self._sightings = find, self._sightings + 1
        return find.sighting

    def why_unseen(self, picture: Picture) -> str:
        return self._finder.why_unseen(picture)

    def _follow(self, picture: Picture) -> Find | None:
        find = self._finder.follow(picture, self._robot) if self._robot else None
        if find and self._believed and not self._probation and _moved(self._believed, find):
            # Once the robot is covered, the window may slide on to a likeness beside it.
            change = _difference(_patch(self._witnesses[-1], find), _patch(picture, find))
            return find if change > CHANGE and _could_follow(self._believed, find) else None
        return find

    def _search(self, picture: Picture) -> Find | None:
        last = self._believed
        finds = self._finder.search(picture, last if self._proven else None)
        if last:
            finds = [it for it in finds if not _moved(last, it) or self._may_be_robot(last, it)]
        if not finds:
            return None
        # One that is close by may be a likeness which the robot had been standing on, so it is proven anew.
        near = [bool(last and _could_follow(last, it)) for it in finds]
        best = min(range(len(finds)), key=lambda at: finds[at].flaw + PROVEN_MARGIN * near[at])
        return self._take(finds[best], picture, finds, 0 if near[best] else PROBATION_FRAMES)

    def _may_be_robot(self, last: Find, find: Find) -> bool:
        """Close by, the track may have slipped off the robot some time ago, so older pictures count too."""
        slipped = last.sides_from(find) < SLIP_SIDES
        return self._is_new(find, *(self._witnesses if slipped else [self._witnesses[-1]]))

    def _take(self, find: Find, picture: Picture, finds: list[Find], probation: int) -> Find:
        self._rest = _Rest(find, picture, _others(find, finds)[:MOST_RIVALS])
        self._proven, self._probation = False, probation
        return find

    def _review(self, picture: Picture, find: Find) -> Find:
        """While the robot seems to stand still, look out for a likeness that does not."""
        rest = self._rest
        assert rest
        if _moved(rest.find, find) and (self._proven or self._is_new(find, rest.picture)):
            self._rest, self._proven = _Rest(find, picture), not self._contested
            return find
        rest.frames += 1
        waited = rest.frames - rest.surveyed_at
        unproven_frames = POOR_SURVEY_FRAMES if rest.find.flaw > POOR_FLAW else SURVEY_FRAMES
        due = waited >= (PROVEN_SURVEY_FRAMES if self._proven else unproven_frames)
        if not due and rest.rivals and waited >= PROBATION_FRAMES:
            due = self._has_stirred(rest.rivals[rest.frames % len(rest.rivals)], rest.picture)
        return self._survey(picture, find, rest) if due else find

    def _survey(self, picture: Picture, find: Find, rest: _Rest) -> Find:
        finds = self._finder.search(picture, None)
        own_flaw = min((it.flaw for it in finds if find.sides_from(it) < MOVED_SIDES), default=1.0)
        others = _others(find, finds)
        rest.rivals, rest.surveyed_at = [], rest.frames
        for other in others:
            if not self._has_stirred(other, rest.picture):
                if not self._proven and len(rest.rivals) < MOST_RIVALS:
                    rest.rivals.append(other)
            elif other.flaw < own_flaw + (PROVEN_MARGIN if self._proven else DOUBTFUL_MARGIN):
                self._contested = other.flaw > own_flaw + PROVEN_MARGIN
                return self._take(other, picture, finds, PROBATION_FRAMES)
        return find

    def _is_new(self, find: Find, *earlier: Picture) -> bool:
        """Whether any of those pictures showed something else there, by more than noise can."""
        return any(change > noise + CHANGE for change, noise in (self._change(find, it) for it in earlier))

    def _has_stirred(self, find: Find, earlier: Picture) -> bool:
        """As `_is_new`, but a test pulse is enough, if both the pixels and the pose show it."""
        change, noise = self._change(find, earlier)
        if change > noise + CHANGE:
            return True
        if change < 1.5 * noise + SLIGHT_CHANGE:
            return False
        then, now = (self._finder.follow(it, find) for it in (earlier, self._pictures[-1]))
        return bool(then and now and _moved(then, now, 0.6))

    def _change(self, find: Find, earlier: Picture) -> tuple[float, float]:
        """At that place: since the earlier picture, and between the last two, which is mostly noise."""
        then, before, now = (_patch(it, find) for it in (earlier, self._pictures[0], self._pictures[-1]))
        return min(_difference(then, before), _difference(then, now)), _difference(before, now)


def trackers_for(markers: Mapping[str, Marker], blind: Disc | None = None) -> dict[str, Tracker]:
    """However many tags are missing from a picture, it is searched once."""
    ids = [it.tag_id for it in markers.values() if it.tag_id is not None]
    tags, searched = Tag(*ids) if ids else None, list[tuple[Picture, list[Find]]]()
    return {
        name: Tracker(it, blind, OneOf(tags, it.tag_id, searched) if tags and it.tag_id is not None else None)
        for name, it in markers.items()
    }


def _others(find: Find, finds: list[Find]) -> list[Find]:
    """The best likeness first."""
    return sorted((it for it in finds if find.sides_from(it) > 2 * MOVED_SIDES), key=lambda it: it.flaw)


def _turned_rad(before: Find, now: Find) -> float:
    return abs(math.remainder(now.sighting.heading_rad - before.sighting.heading_rad, math.tau))


def _moved(before: Find, now: Find, share: float = 1.0) -> bool:
    return before.sides_from(now) > share * MOVED_SIDES or _turned_rad(before, now) > share * MOVED_RAD


def _could_follow(before: Find, now: Find) -> bool:
    alike = 0.7 < now.side_px / before.side_px < 1.4
    return alike and before.sides_from(now) < NEAR_SIDES and _turned_rad(before, now) < 2 * MOVED_RAD


def _patch(picture: Picture, find: Find) -> Picture:
    return shrink(cut_out(picture, find.centre_px, find.axes_px / 20, 24), 4)


def _difference(one: Picture, other: Picture) -> float:
    """One less their correlation: 0 if two patches show the same thing, in any light."""
    return 1 - float(cv2.matchTemplate(one, other, cv2.TM_CCOEFF_NORMED)[0, 0])
