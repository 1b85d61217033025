"""Check every target, flash one, wait for its trial if asked to, and flash the rest."""

import contextlib
import os
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from trundle.controller.store.policy import Policy
from trundle.hal.errors import BadInput, Unfinished
from trundle.tools.fleet.targets import Standing, Target, find_targets
from trundle.tools.text import printable

MOST_TARGETS, AT_ONCE = 1000, 16
LOOK_EVERY_S = 0.5


class Outcome(StrEnum):
    FLASHED = "flashed"
    UNCHANGED = "unchanged"  # it had the policy already
    PENDING = "pending"  # it has been sent the policy, and has not changed over
    BUSY = "busy"
    UNREACHABLE = "unreachable"
    FAILED = "failed"
    REVERTED = "reverted"
    UNPROVEN = "unproven"  # its trial outlasted the wait
    HELD_BACK = "held back"


@dataclass
class Member:
    target: Target
    standing: Standing | None = None
    outcome: Outcome = Outcome.HELD_BACK
    why: str | None = None

    @property
    def done(self) -> bool:
        return self.outcome in (Outcome.FLASHED, Outcome.UNCHANGED)

    def row(self) -> dict[str, Any]:
        standing = self.standing or Standing()
        return {
            "target": self.target.name,
            "outcome": self.outcome.value,
            "table_sha256": standing.policy and standing.policy.table_sha256(),
            "updates": standing.policy and standing.policy.updates,
            "on_trial": standing.on_trial,
            "why": self.why,
        }

    @contextlib.contextmanager
    def ending_as(self, outcome: Outcome) -> Iterator[None]:
        try:
            yield
        except (BadInput, Unfinished) as error:
            self.standing, self.outcome, self.why = None, outcome, str(error)


class Rollout:
    def __init__(self, policy: Policy, name: str, places: Sequence[str], trial_s: float | None) -> None:
        """Checks every target, and changes nothing. Raises BadInput if the command itself is wrong."""
        if len(places) > MOST_TARGETS:
            raise BadInput(
                f"That is more than {MOST_TARGETS} targets, which is the limit. Flash them in parts."
            )
        self._policy, self._name, self._trial_s = policy, name, trial_s
        self.members = [Member(target) for where in places for target in find_targets(where)]
        path, times = Counter(os.path.realpath(it.target.name) for it in self.members).most_common(1)[0]
        if times > 1:
            twice = next(it.target.name for it in self.members if os.path.realpath(it.target.name) == path)
            raise BadInput(f"{twice} is given more than once. Keep one.")
        with ThreadPoolExecutor(AT_ONCE) as pool:  # each dead address takes its time
            list(pool.map(self._check, self.members))
        for member in self.members:
            if member.standing and member.standing.job not in (None, policy.job):
                raise BadInput(
                    f"{member.target.name} is for the {member.standing.job} job, and the policy is for "
                    f"{policy.job}. Leave it out. Nothing was flashed."
                )
        able = (it for it in self.members if it.done or it.outcome is Outcome.HELD_BACK)
        self._first = next((it for it in able if it.standing and it.standing.running), None)
        if trial_s is not None and self._first is None:
            raise Unfinished(
                "No target is running and idle, so none can try the policy. Nothing was flashed."
            )

    def run(self) -> None:
        if self._trial_s is not None and self._first:
            self._flash(self._first)
            if self._first.done:
                self._await_trial(self._first, self._trial_s)
            if not self._first.done:
                return
        for member in self.members:
            self._flash(member)

    def _check(self, member: Member) -> None:
        with member.ending_as(Outcome.UNREACHABLE):
            member.standing = standing = member.target.look()
            if standing.holds(self._policy) and standing.in_use:
                member.outcome = Outcome.UNCHANGED
            elif standing.busy:
                member.outcome = Outcome.BUSY
                member.why = f"{member.target.name} is at work. Flash it when it is idle."

    def _flash(self, member: Member) -> None:
        if member.outcome is not Outcome.HELD_BACK:
            return
        if self._trial_s is not None and member is not self._first:  # much may have changed during the wait
            self._check(member)
        if member.outcome is Outcome.HELD_BACK:
            with member.ending_as(Outcome.FAILED):
                member.standing = member.target.flash(self._policy, self._name)
                member.outcome = Outcome.FLASHED if member.standing.in_use else Outcome.PENDING
                if not member.standing.in_use:
                    member.why = f"{member.target.name} has not changed over. It should when it is at rest."

    def _await_trial(self, member: Member, trial_s: float) -> None:
        name, flashed, give_up_s = member.target.name, member.outcome, time.monotonic() + trial_s
        member.outcome, member.why = (
            Outcome.UNPROVEN,
            f"{name} is still on trial. Give it more work, and repeat.",
        )
        assert member.standing
        origin = member.standing.origin  # which a revert changes at once, while the table in use lags
        if member.standing.on_trial:
            print(f"Waiting for the trial on {printable(name)}. Give it work.", file=sys.stderr)
        while member.standing.origin == origin and member.standing.holds(self._policy):
            if not member.standing.on_trial and member.standing.in_use:
                member.outcome, member.why = flashed, None
                return
            if time.monotonic() > give_up_s:
                return
            time.sleep(LOOK_EVERY_S)
            with contextlib.suppress(BadInput, Unfinished):  # it may be out of reach for a while
                member.standing = member.target.look()
        member.outcome, member.why = (
            Outcome.REVERTED,
            f"{name} has gone back to its earlier policy. See its log.",
        )
