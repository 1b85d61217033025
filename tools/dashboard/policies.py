"""The policy in use, and changing it. The controller finds the change in its image by itself."""

import functools
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import msgspec

from trundle.controller.core.orders import AskStatus
from trundle.controller.core.states import BUSY
from trundle.controller.store.image import Image, has_learned
from trundle.controller.store.policy import Policy, decode_policy
from trundle.hal.errors import BadInput
from trundle.tools.client.history import changed_at
from trundle.tools.client.local import LocalLink
from trundle.tools.dashboard.latest import Latest
from trundle.tools.dashboard.policy_map import policy_map
from trundle.tools.errors import NoAnswer, Refused
from trundle.tools.store.images import damage_warning, describe_image, describe_policy, open_image
from trundle.tools.store.logbook import Flashed, Judged, logbook_of, note_flashed, only, read_logbook
from trundle.tools.store.policies import FACTORY, read_policy, usable

SOURCE = "the dashboard"
CHANGE_OVER_S = 5.0

_TrainingCurve = Annotated[list[dict[str, float | None]], msgspec.Meta(max_length=1000)]


class Policies:
    def __init__(self, latest: Latest) -> None:
        self._latest, self._flash = latest, latest.setup.flash

    def in_use(self) -> Policy:
        """With all that it had learned a second ago, saved or not."""
        if not self._latest.setup.has_table:
            raise Refused(
                "A network's policies are on its cameras' nodes. Go to one, or use trundle network flash."
            )
        if self._latest.learned is None:
            raise NoAnswer("The controller is starting. Try again in a moment.")
        return self._latest.learned.policy

    def describe(self) -> dict[str, Any]:
        policy = self.in_use()
        about = describe_policy(policy)
        return {
            **{key: value for key, value in about.items() if key not in ("settings", "training")},
            **_stored(self._flash, (changed_at(self._flash), changed_at(logbook_of(self._flash)))),
            "training_curve": _training_curve(policy),
            "curve": self._latest.curve,
            "map": policy_map(policy),
        }

    def install(self, sealed: bytes, name: str) -> dict[str, Any]:
        try:
            policy = usable(decode_policy(sealed), self._latest.setup.job)
        except BadInput as error:
            raise BadInput(f"The upload {error}. Nothing was changed.") from error

        def install(image: Image) -> None:
            image.install(policy)
            note_flashed(self._flash, image.directory.active.lineage, name or "uploaded")

        return self._change(install)

    def roll_back(self, to: str | None) -> dict[str, Any]:
        """With the id of the policy that is wanted, asking twice does not undo it."""

        def roll_back(image: Image) -> None:
            active, fallback = image.directory.active, image.directory.fallback
            if to is None or (fallback and to == f"{fallback.lineage:x}"):
                image.roll_back()
            elif to != f"{active.lineage:x}":
                raise Refused("The policies have changed meanwhile. Look at them again.")

        return self._change(roll_back)

    def _change(self, change: Callable[[Image], None]) -> dict[str, Any]:
        """If work begins just after the check, the controller itself waits for its end."""
        self.in_use()  # there must be one to change
        state = LocalLink(self._latest.setup.config_path).send(AskStatus(SOURCE)).status["state"]
        if state in BUSY:
            raise Refused(
                f"The robot is {state}, and its policy changes only while it is idle. Stop it first."
            )
        with open_image(self._flash, write=True) as image:
            change(image)
            report = describe_image(image) | {"exported": image.exported}
        del report["site"]
        give_up_s, wanted = time.monotonic() + CHANGE_OVER_S, (report["table_sha256"], report["updates"])
        while not (in_use := self._identity() == wanted) and time.monotonic() < give_up_s:
            time.sleep(0.05)
        return report | {"in_use": in_use}

    def _identity(self) -> tuple[str, int]:
        policy = self.in_use()
        return policy.table_sha256(), policy.updates


@functools.lru_cache(maxsize=1)
def _stored(flash: Path, changed: object) -> dict[str, Any]:
    entries = read_logbook(flash)
    flashed = {it.lineage: it for it in only(Flashed, entries)}

    def named(lineage: int) -> dict[str, Any]:
        """A lineage is too large a number for a browser."""
        if it := flashed.get(lineage):
            return {"id": f"{lineage:x}", "name": it.name, "flashed": it.at}
        ours = any(not has_learned(lineage, it) for it in _factory_policies(image.directory.job))
        return {
            "id": f"{lineage:x}",
            "name": "factory" if ours else f"policy {lineage >> 32}",
            "flashed": None,
        }

    with open_image(flash) as image:
        report, active, fallback = describe_image(image), image.directory.active, image.directory.fallback
        last = [it for it in entries if isinstance(it, Flashed | Judged)][
            -1:
        ]  # the next flash outdates a verdict
        return named(active.lineage) | {
            "origin": report["origin"],
            "trial": report["trial"],
            "fallback": fallback and report["fallback"] | named(fallback.lineage),
            "verdict": next(
                (
                    named(it.lineage) | {"at": it.at, "failure": it.failure}
                    for it in last
                    if isinstance(it, Judged)
                ),
                None,
            ),
            "warning": damage_warning(flash, image),
        }


@functools.cache
def _factory_policies(job: str) -> list[Policy]:
    return [read_policy(path) for path in FACTORY.glob(f"{job}*.policy")]


def _training_curve(policy: Policy) -> list[dict[str, float | None]]:
    """A policy's record of its training is free in form."""
    try:
        curve: _TrainingCurve = msgspec.convert(policy.training.get("curve", []), _TrainingCurve)
    except msgspec.ValidationError:
        return []
    return curve
