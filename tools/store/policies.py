"""Policy files, and the factory policies that ship in the package."""

from pathlib import Path

from trundle.controller.store import slots
from trundle.controller.store.policy import MAGIC, MAX_POLICY_BYTES, Policy, decode_policy, encode_policy
from trundle.hal.errors import BadInput
from trundle.tools.files import check_replaceable, naming, read_start, write_whole
from trundle.tools.missions import MISSIONS, wiring

FACTORY = Path(__file__).parents[1] / "factory"


def usable(policy: Policy, job: str | None) -> Policy:
    """The policy, if this release can run it for that job (or, given None, for its own)."""
    if job not in (None, policy.job):
        raise BadInput(
            f"holds a policy for the {policy.job!r} job, not for {job!r}. Use one trained for {job}"
        )
    if policy.job not in MISSIONS:
        raise BadInput(f"holds a policy for the {policy.job!r} job, which this release does not have")
    wiring(policy.job).check_policy(policy)
    return policy


def is_image(path: Path) -> bool:
    """An image's first slot may be half written, so it is also known by its size."""
    with naming(path):
        start = read_start(path, len(MAGIC))
        return start == slots.MAGIC or (start != MAGIC and path.stat().st_size == slots.IMAGE_BYTES)


def read_policy(path: Path, job: str | None = None) -> Policy:
    image = is_image(path)
    with naming(path):
        if image:
            raise BadInput("is a flash image, not a policy. Take its policy out with trundle export")
        return usable(decode_policy(read_start(path, MAX_POLICY_BYTES + 1)), job)


def check_policy_destination(path: Path) -> None:
    check_replaceable(path, MAGIC, "a policy")


def write_policy(path: Path, policy: Policy) -> None:
    check_policy_destination(path)
    with naming(path):
        sealed = encode_policy(policy)
    write_whole(path, sealed)


def factory_policy(name: str) -> Policy:
    return read_policy(FACTORY / f"{name}.policy")
