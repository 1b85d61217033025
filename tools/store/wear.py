"""How often a run may write to its image, so that the card gets at most 0.3 GB a day."""

from trundle.hal.flash import BLOCK_BYTES

DAY_S = 86_400
POLICY_BYTES_A_DAY, SITE_BYTES_A_DAY = 285_000_000, 13_000_000
SITE_BURST_BYTES = 2_000_000
USUAL_EVERY_S = 120.0


def save_every_s(configured_s: float, size_bytes: int) -> float:
    """A large policy or map is saved less often, unless the config asks for more saves than usual."""
    if configured_s < USUAL_EVERY_S:
        return configured_s
    return max(configured_s, DAY_S * size_bytes / POLICY_BYTES_A_DAY)


class SiteAllowance:
    """For writes of the site data alone. Half of a burst is kept for the user's own changes."""

    def __init__(self) -> None:
        self._bytes = float(SITE_BURST_BYTES)
        self._at_s: float | None = None

    def take(self, size_bytes: int, now_s: float, *, for_user: bool) -> bool:
        earned = 0.0 if self._at_s is None else (now_s - self._at_s) * SITE_BYTES_A_DAY / DAY_S
        self._bytes, self._at_s = min(SITE_BURST_BYTES, self._bytes + earned), now_s
        cost = (size_bytes // BLOCK_BYTES + 2) * BLOCK_BYTES  # with the directory, and a part block
        if self._bytes - cost < (0 if for_user else SITE_BURST_BYTES / 2):
            return False
        self._bytes -= cost
        return True
