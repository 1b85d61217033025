"""What a flash image holds, and the changes to it: save, flash, confirm, revert.

Every change is one write, to a slot that nothing refers to. So a power cut leaves the image as it was
before the change or after it, and there is nothing to recover.
"""

import math
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from trundle.controller.store import slots
from trundle.controller.store.envelope import Unreadable
from trundle.controller.store.policy import Policy, decode_policy, encode_policy
from trundle.controller.store.slots import IMAGE_BYTES, SLOTS, Directory, Entry, Slot, Trial
from trundle.hal.errors import BadInput
from trundle.hal.flash import BLOCK_BYTES, ERASED, Flash

FAILURES_TO_REVERT = 2
FEWEST_PACES, MOST_PACES = 3, 12
SLOWER = 0.15  # the log of a ratio of times


def new_entry(sequence: int, policy: Policy, *, on_trial: bool) -> Entry:
    lineage = sequence << 32 | zlib.crc32(policy.table.tobytes())
    return Entry(sequence, lineage, Trial() if on_trial else None)


def has_learned(lineage: int, policy: Policy) -> bool:
    """Since it was flashed."""
    return lineage % 2**32 != zlib.crc32(policy.table.tobytes())


def new_image(policy: Policy, *, on_trial: bool) -> list[bytes]:
    """In parts, which share one erased block, so that a small computer need not hold it all."""
    directory = Directory(1, policy.job, new_entry(1, policy, on_trial=on_trial), None, {})
    sealed = slots.seal_slot(directory, encode_policy(policy))
    blocks, rest = divmod(IMAGE_BYTES - len(sealed), BLOCK_BYTES)
    return [sealed, ERASED * rest, *[ERASED * BLOCK_BYTES] * blocks]


class Image:
    """Its errors continue a sentence that names the file."""

    def __init__(self, flash: Flash, export: Callable[[int, Policy], str] | None = None) -> None:
        """`export` is given each policy that is about to be dropped, with its lineage, and names its copy."""
        self._flash, self._export = flash, export
        self.exported: list[str] = []
        found, self.broken_slots = slots.scan(flash)
        self._slots = {slot.directory.sequence: slot for slot in found}
        usable = [slot.directory for slot in found if self._holds(slot.directory.active)]
        if not usable:
            raise Unreadable("is damaged, or is not a flash image: no slot can be read")
        fallback = usable[0].fallback
        self.directory = replace(usable[0], fallback=fallback if fallback and self._holds(fallback) else None)

    def policy(self, entry: Entry | None = None) -> Policy:
        """The one in use, unless another entry of the directory is named."""
        position = self._slots[(entry or self.directory.active).sequence].position
        return decode_policy(slots.read(self._flash, position).policy)

    def save(self, lineage: int, policy: Policy, site: dict[str, Any]) -> None:
        """Keep what a controller has learned since it loaded `lineage`.

        If another policy has been flashed meanwhile, the learning goes to the fallback that it came from.
        """
        now = self.directory
        if lineage == now.active.lineage:
            self._commit(replace(now, active=replace(now.active, sequence=self._next), site=site), policy)
        elif now.fallback and lineage == now.fallback.lineage:
            self._commit(replace(now, fallback=replace(now.fallback, sequence=self._next), site=site), policy)
        else:
            self._drop(lineage, policy)
            self.save_site(site)

    def save_site(self, site: dict[str, Any]) -> None:
        """A small write, which leaves the policies where they are."""
        if site != self.directory.site:
            self._commit(replace(self.directory, site=site))

    def install(self, policy: Policy) -> None:
        """Put a policy in use, on trial. One that is itself unproven does not displace a proven fallback."""
        now = self.directory
        if policy.job != now.job:
            raise BadInput(f"is for the {now.job} job, and the policy is for {policy.job}. Use another image")
        keep_fallback = now.active.trial and now.fallback and not now.fallback.trial
        entry = new_entry(self._next, policy, on_trial=True)
        self._commit(
            replace(now, active=entry, fallback=now.fallback if keep_fallback else now.active), policy
        )

    def roll_back(self) -> None:
        """Swap the policy in use with the fallback, so that doing it again undoes it."""
        now = self.directory
        if now.fallback is None or now.fallback.lineage == now.active.lineage:
            raise BadInput("has no earlier policy to go back to")
        self._commit(replace(now, active=now.fallback, fallback=now.active))

    def judge(
        self,
        lineage: int,
        progress: float,
        failures: int,
        factory: Callable[[], Policy],
        paces: Sequence[float] = (),
    ) -> None:
        """Count results for or against a policy on trial, and confirm or revert it."""
        now = self.directory
        if lineage != now.active.lineage:
            return
        active = replace(now.active, paces=(*now.active.paces, *paces)[:MOST_PACES])
        if active.trial is None:
            if active != now.active:
                self._commit(replace(now, active=active))
            return
        trial = Trial(round(active.trial.progress + progress, 9), active.trial.failures + failures)
        slower = trial.progress >= 1 and now.fallback and _clearly_slower(active.paces, now.fallback.paces)
        if trial.failures < FAILURES_TO_REVERT and not slower:
            self._commit(replace(now, active=replace(active, trial=trial if trial.progress < 1 else None)))
        elif now.fallback and now.fallback.lineage != lineage:
            self._commit(replace(now, active=now.fallback))
        else:
            policy = factory()
            self._commit(
                replace(now, active=new_entry(self._next, policy, on_trial=False), fallback=None), policy
            )

    @property
    def _next(self) -> int:
        return max(self._slots) + 1

    def _drop(self, lineage: int, policy: Policy) -> None:
        if self._export:
            self.exported.append(self._export(lineage, policy))

    def _holds(self, entry: Entry) -> bool:
        return entry.sequence in self._slots and self._slots[entry.sequence].has_policy

    def _commit(self, directory: Directory, policy: Policy | None = None) -> None:
        now = self.directory
        kept = {it.lineage for it in (directory.active, directory.fallback) if it}
        for entry in {
            it.lineage: it for it in (now.fallback, now.active) if it and it.lineage not in kept
        }.values():
            if (dropped := self.policy(entry)).table_sha256() != (policy and policy.table_sha256()):
                self._drop(entry.lineage, dropped)
        needed = {now.sequence, now.active.sequence, (now.fallback or now.active).sequence}
        sequence_at = {slot.position: sequence for sequence, slot in self._slots.items()}
        free = [position for position in range(SLOTS) if sequence_at.get(position) not in needed]
        position = min(free, key=lambda it: sequence_at.get(it, 0))
        slot = Slot(
            position, replace(directory, sequence=self._next), encode_policy(policy) if policy else b""
        )
        slots.write(self._flash, slot)
        self._slots.pop(sequence_at.get(position, 0), None)
        self._slots[slot.directory.sequence], self.directory = slots.found(slot), slot.directory


def _clearly_slower(new: Sequence[float], old: Sequence[float]) -> bool:
    """By a margin, and by two standard errors."""
    if min(len(new), len(old)) < FEWEST_PACES:
        return False
    error = math.sqrt(sum(np.var(it, ddof=1) / len(it) for it in (new, old)))
    return bool(np.mean(new) - np.mean(old) > max(SLOWER, 2.0 * error))
