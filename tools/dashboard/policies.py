"""The policy in use, and changing it. The controller finds the change in its image by itself."""

import functools
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import msgspec

from trundle.controller.core.orders import AskStatus
from trundle.controller.core.states import BUSY
from trundle.controller.store.image import Image
from trundle.controller.store.policy import Policy, decode_policy
from trundle.hal.errors import BadInput
from trundle.tools.dashboard.latest import Latest
from trundle.tools.dashboard.policy_map import policy_map
from trundle.tools.files import naming
from trundle.tools.running import channel
from trundle.tools.store.images import damage_warning, describe_image, describe_policy, open_image
from trundle.tools.store.policies import usable

SOURCE = "the dashboard"
CHANGE_OVER_S = 5.0

_TrainingCurve = Annotated[list[dict[str, float | None]], msgspec.Meta(max_length=1000)]


class Busy(Exception):
    """The controller will not do that now."""


class Policies:
    def __init__(self, latest: Latest) -> None:
        self._latest, self._flash = latest, latest.setup.flash

    def in_use(self) -> Policy:
        """With all that it had learned a second ago, saved or not."""
        if not self._latest.setup.has_table:
            raise Busy(
                "A network's policies are on its cameras' nodes. Go to one, or use trundle network flash."
            )
        if self._latest.learned is None:
            raise channel.NoAnswer("The controller is starting. Try again in a moment.")
        return self._latest.learned.policy

    def describe(self) -> dict[str, Any]:
        policy = self.in_use()
        with naming(self._flash):
            changed_ns = self._flash.stat().st_mtime_ns
        about = describe_policy(policy)
        return {
            **{key: value for key, value in about.items() if key not in ("settings", "training")},
            **_stored(self._flash, changed_ns),
            "training_curve": _training_curve(policy),
            "curve": self._latest.curve,
            "map": policy_map(policy),
        }

    def install(self, sealed: bytes) -> dict[str, Any]:
        try:
            policy = usable(decode_policy(sealed), self._latest.setup.job)
        except BadInput as error:
            raise BadInput(f"The upload {error}. Nothing was changed.") from error
        return self._change(lambda image: image.install(policy))

    def roll_back(self) -> dict[str, Any]:
        return self._change(Image.roll_back)

    def _change(self, change: Callable[[Image], None]) -> dict[str, Any]:
        """If work begins just after the check, the controller itself waits for its end."""
        self.in_use()  # there must be one to change
        state = channel.send(self._latest.setup.config_path, AskStatus(SOURCE)).status["state"]
        if state in BUSY:
            raise Busy(f"The robot is {state}, and its policy changes only while it is idle. Stop it first.")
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
def _stored(flash: Path, changed_ns: int) -> dict[str, Any]:
    with open_image(flash) as image:
        report = describe_image(image)
        return {
            "origin": report["origin"],
            "trial": report["trial"],
            "fallback": report["fallback"],
            "warning": damage_warning(flash, image),
        }


def _training_curve(policy: Policy) -> list[dict[str, float | None]]:
    """A policy's record of its training is free in form."""
    try:
        curve: _TrainingCurve = msgspec.convert(policy.training.get("curve", []), _TrainingCurve)
    except msgspec.ValidationError:
        return []
    return curve
