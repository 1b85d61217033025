"""How much a run may write, so that the card gets at most 0.3 GB a day."""

from trundle.hal.flash import BLOCK_BYTES

DAY_S = 86_400
POLICY_BYTES_A_DAY = 264_000_000
SITE_BYTES_A_DAY, SITE_BURST_BYTES = 13_000_000, 2_000_000
LOGBOOK_BYTES_A_DAY, LOGBOOK_BURST_BYTES = 16_000_000, 1_000_000
CLEANS_BYTES_A_DAY, CLEANS_BURST_BYTES = 1_500_000, 2_500_000
USUAL_EVERY_S = 120.0


def save_every_s(configured_s: float, size_bytes: int) -> float:
    """A large policy or map is saved less often, unless the config asks for more saves than usual."""
    if configured_s < USUAL_EVERY_S:
        return configured_s
    return max(configured_s, DAY_S * size_bytes / POLICY_BYTES_A_DAY)


def on_card_bytes(size_bytes: int) -> int:
    """With a directory, and a part block."""
    return (size_bytes // BLOCK_BYTES + 2) * BLOCK_BYTES


class Allowance:
    """A token bucket."""

    def __init__(self, bytes_a_day: int, burst_bytes: int) -> None:
        self._bytes_a_day, self._burst_bytes = bytes_a_day, burst_bytes
        self._bytes = float(burst_bytes)
        self._at_s: float | None = None

    def left_bytes(self, now_s: float) -> float:
        earned = 0.0 if self._at_s is None else (now_s - self._at_s) * self._bytes_a_day / DAY_S
        self._bytes, self._at_s = min(self._burst_bytes, self._bytes + earned), now_s
        return self._bytes

    def spend(self, size_bytes: int) -> None:
        self._bytes -= size_bytes


class SiteAllowance(Allowance):
    """For writes of the site data alone. Half of a burst is kept for the user's own changes."""

    def __init__(self) -> None:
        super().__init__(SITE_BYTES_A_DAY, SITE_BURST_BYTES)

    def take(self, size_bytes: int, now_s: float, *, for_user: bool) -> bool:
        cost = on_card_bytes(size_bytes)
        if self.left_bytes(now_s) - cost < (0 if for_user else SITE_BURST_BYTES / 2):
            return False
        self.spend(cost)
        return True
