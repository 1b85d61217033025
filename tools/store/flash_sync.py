"""Keeps a running job and its flash image in step. All file work is done on another thread."""

import contextlib
import json
import logging
import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from trundle.controller.core.mission import Mission, Progress
from trundle.controller.store.image import Image, new_entry
from trundle.controller.store.policy import Policy
from trundle.hal.errors import BadInput
from trundle.tools.files import check_writable
from trundle.tools.store import wear
from trundle.tools.store.beacon import Beacon, News
from trundle.tools.store.images import create_image, damage_warning, open_image
from trundle.tools.store.logbook import Judged, note, now
from trundle.tools.store.policies import usable, write_policy

LOOK_EVERY_S = 0.1  # so that an order typed after `trundle flash` already gets the new policy
SITE_SAVE_EVERY_S = 5.0  # however often a job asks
SETTLE_S = 3.0  # at rest, after which the site data holds where the robot stands
CREDIT_WORTH_A_WRITE = 0.1  # a job may earn a little on every tick

log = logging.getLogger(__name__)


class FlashSync:
    def __init__(self, path: Path, job_name: str, factory: Callable[[], Policy], save_every_s: float) -> None:
        """Reads the image, or takes the factory policy if there is none. Writes nothing yet."""
        self._path, self._job_name, self._factory, self._save_every_s = path, job_name, factory, save_every_s
        self.site: dict[str, Any] = {}
        if os.path.exists(path):
            with open_image(path, write=True) as image:  # so that a read-only image is refused now
                self.policy, self.site = usable(image.policy(), job_name), image.directory.site
                self._lineage = image.directory.active.lineage
                if warning := damage_warning(path, image):
                    log.warning("%s", warning)
        else:
            check_writable(path)
            self.policy = factory()
            self._lineage = new_entry(1, self.policy, on_trial=False).lineage
        self._policy_bytes = _size_bytes(self.policy)
        self._worker = ThreadPoolExecutor(1, "flash")
        self._beacon = Beacon(path, News(self._lineage, busy=False))
        self.in_use = False  # the image is there, and this run may change it
        self._newest: Future[Any] | None = None  # of all that the worker was given
        self._saving: Future[None] | None = None
        self._look: Future[tuple[int, Policy] | None] | None = None
        self._due_s: float | None = None
        self._site_saved_s = self._looked_s = -math.inf
        self._site_due_s = self._settled_s = math.inf
        self._at_rest, self._allowance = True, wear.SiteAllowance()
        self.trouble: str | None = None  # why the last write failed
        self._credit = 0.0
        self._paces: list[float] = []
        # These belong to the worker.
        self._saved_updates, self._saved_site = 0, _as_text(self.site)
        self._looked_at: tuple[int, int] | None = None
        self._renamed: dict[int, int] = {}  # an image that is made anew gives our policy a new lineage

    def create(self) -> "Future[None]":
        """Make the image if it is missing. Until then nothing is saved, and afterwards `policy` is gone."""
        return self._give(self._create)

    def after_tick(self, job: Mission, progress: Progress, now_s: float, *, at_rest: bool) -> Policy | None:
        """Returns the policy that the job has just been given, if another was flashed or brought back."""
        if not self.in_use:
            return None
        self._beacon.news = News(self._renamed.get(self._lineage, self._lineage), busy=not at_rest)
        self._credit += progress.credit
        if progress.pace is not None:
            self._paces.append(progress.pace)
        if progress.install:
            self._submit(self._install, progress.install)
        if at_rest or progress.blame or self._credit >= CREDIT_WORTH_A_WRITE:
            self._pass_judgement(progress.blame)
        self._save_what_is_due(job, progress, now_s, at_rest)
        if not at_rest:
            self._look = None  # by the next rest, what it found may be out of date
        elif self._look is None:
            if now_s - self._looked_s >= LOOK_EVERY_S:
                self._looked_s, self._look = now_s, self._submit(self._find_new_policy, self._lineage)
        elif self._look.done():
            found, self._look = self._look.result(), None
            if found:
                return self._change_over(job, *found)
        return None

    def save_site(self, job: Mission, now_s: float, *, for_user: bool = True) -> "Future[str | None]":
        """The result is why it is not saved, if it is not."""
        site = job.snapshot()[1]
        self._site_saved_s, self._site_due_s = now_s, math.inf
        if self.in_use and self._allowance.take(len(_as_text(site)), now_s, for_user=for_user):
            return self._give(self._save_site, site)
        refused: Future[str | None] = Future()
        refused.set_result("It will be with the next regular save, to spare the card.")
        return refused

    def catch_up(self) -> None:
        if self._newest:
            self._newest.exception()

    def close(self, job: Mission) -> str | None:
        """Save what is not saved yet. Returns what went wrong, if the image cannot take it."""
        self._pass_judgement(blame=False)
        self._worker.shutdown()
        self._beacon.close()
        if not self.in_use:
            return None
        policy, site = job.snapshot()
        try:
            self._save(self._lineage, job.updates, policy, site)
        except BadInput as error:
            rescue = self._path.with_name(self._path.name + ".rescued.policy")
            with contextlib.suppress(BadInput):
                write_policy(rescue, policy)
                return f"{error} What was learned is in {rescue}."
            return f"{error} What was learned since the last save is lost."
        return None

    def _save_what_is_due(self, job: Mission, progress: Progress, now_s: float, at_rest: bool) -> None:
        if progress.save:
            self._site_due_s = min(self._site_due_s, self._site_saved_s + SITE_SAVE_EVERY_S)
        if at_rest != self._at_rest:
            self._at_rest, self._settled_s = at_rest, now_s + SETTLE_S if at_rest else math.inf
        if now_s >= min(self._site_due_s, self._settled_s):
            self._settled_s = self._settled_s if now_s < self._settled_s else math.inf
            self.save_site(job, now_s, for_user=False)
        if self._due_s is None or (now_s >= self._due_s and (self._saving is None or self._saving.done())):
            if self._due_s is not None:
                self._saving = self._submit(self._save, self._lineage, job.updates, *job.snapshot())
            self._due_s = now_s + wear.save_every_s(
                self._save_every_s, self._policy_bytes + len(self._saved_site)
            )

    def _pass_judgement(self, blame: bool) -> None:
        if self._credit or blame:
            self._submit(self._judge, self._lineage, self._credit, blame, self._paces)
            self._credit, self._paces = 0.0, []

    def _change_over(self, job: Mission, lineage: int, policy: Policy) -> Policy:
        self._pass_judgement(blame=False)
        self._submit(self._save, self._lineage, job.updates, *job.snapshot())
        self._lineage, self._policy_bytes = lineage, _size_bytes(policy)
        job.adopt(policy)
        log.info("Now using the policy with table %s.", policy.table_sha256()[:12])
        return policy

    def _submit(self, work: Callable[..., Any], *arguments: Any) -> "Future[Any]":
        def logged() -> Any:
            try:
                return work(*arguments)
            except Exception as error:  # noqa: BLE001 - driving goes on, and the next save tries again
                self._note_trouble(error)
                return None

        return self._give(logged)

    def _give(self, work: Callable[..., Any], *arguments: Any) -> "Future[Any]":
        self._newest = self._worker.submit(work, *arguments)
        return self._newest

    def _note_trouble(self, error: Exception) -> None:
        self.trouble = str(error) if isinstance(error, BadInput) else f"{self._path}: {error!r}"
        log.warning("%s", self.trouble)

    @contextlib.contextmanager
    def _changing(self) -> Iterator[Image]:
        with open_image(self._path, write=True) as image:
            sequence = image.directory.sequence
            yield image
        if image.directory.sequence != sequence:
            self.trouble = None
        for name in image.exported:
            log.warning("The image has no room for a policy that it held, which is now in %s.", name)

    def _create(self) -> None:
        if not os.path.exists(self._path):
            create_image(self._path, self.policy, on_trial=False)
        del self.policy  # the job has its own copy by now
        self.in_use = True

    def _save(self, lineage: int, updates: int, policy: Policy, site: dict[str, Any]) -> None:
        text = _as_text(site)
        if (updates, text) == (self._saved_updates, self._saved_site):
            return
        if not os.path.exists(self._path):  # deleted while we ran
            create_image(self._path, policy, on_trial=False)
            self._renamed = {lineage: new_entry(1, policy, on_trial=False).lineage}
        with self._changing() as image:
            if updates == self._saved_updates:
                image.save_site(site)
            else:
                image.save(self._renamed.get(lineage, lineage), policy, site)
        self._saved_updates, self._saved_site = updates, text

    def _save_site(self, site: dict[str, Any]) -> str | None:
        if (text := _as_text(site)) != self._saved_site:
            try:
                with self._changing() as image:
                    image.save_site(site)
            except Exception as error:  # noqa: BLE001 - as for any save
                self._note_trouble(error)
                return self.trouble
            self._saved_site = text
        return None

    def _install(self, policy: Policy) -> None:
        with self._changing() as image:
            image.install(usable(policy, self._job_name))

    def _judge(self, lineage: int, credit: float, blame: bool, paces: list[float]) -> None:
        with self._changing() as image:
            on_trial = image.directory.active
            image.judge(lineage, credit, blame, self._factory, paces)
            if image.directory.active.lineage != on_trial.lineage:
                why = "has failed twice" if blame else "is clearly slower than the one before"
                log.warning("The policy on trial %s, and is reverted.", why)
                note(self._path, Judged(now(), lineage, why))
            elif on_trial.trial and not image.directory.active.trial:
                log.info("The policy on trial is confirmed.")
                note(self._path, Judged(now(), lineage, None))

    def _find_new_policy(self, lineage: int) -> tuple[int, Policy] | None:
        try:
            status = self._path.stat()
        except OSError:
            return None  # the next save reports it
        looked_at, self._looked_at = self._looked_at, (status.st_ino, status.st_mtime_ns)
        if looked_at == self._looked_at:
            return None
        with open_image(self._path) as image:
            active = image.directory.active
            if active.lineage == self._renamed.get(lineage, lineage):
                return None
            policy = usable(image.policy(), self._job_name)
        self._looked_at = None  # the tick may be busy by now, and ask again later
        return active.lineage, policy


def _size_bytes(policy: Policy) -> int:
    return sum(it.nbytes for it in policy.sections.values())


def _as_text(site: dict[str, Any]) -> str:
    """To compare by, since a stored tuple comes back a list."""
    return json.dumps(site, sort_keys=True, default=repr)
