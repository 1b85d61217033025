"""Encoders that count by the command, as a Roomba's do, read as its driver reads them."""

from trundle.controller.reflex.feel import Feel
from trundle.hal.roomba.encoder import true_step_m, without_reversal
from trundle.sim.body import WHEEL_BASE_M
from trundle.sim.room.world import RoomWorld


def tell_wheels(world: RoomWorld, speed_m_s: float, turn_rad_s: float) -> tuple[float, float]:
    """The speed and turn rate that the driver sends, of those that are wanted."""
    round_m_s = 0.5 * WHEEL_BASE_M * turn_rad_s
    left = without_reversal(world.left, speed_m_s - round_m_s)
    right = without_reversal(world.right, speed_m_s + round_m_s)
    return 0.5 * (left + right), (right - left) / WHEEL_BASE_M


def read_wheels(world: RoomWorld, speed_m_s: float, turn_rad_s: float, feel: Feel) -> None:
    """Replace the movement in `feel` by what the driver makes of it, under that command."""
    round_m, round_m_s = 0.5 * WHEEL_BASE_M * feel.turned_rad, 0.5 * WHEEL_BASE_M * turn_rad_s
    left_m_s, right_m_s = _whole_mm(speed_m_s - round_m_s), _whole_mm(speed_m_s + round_m_s)
    left_m = count_by_command(feel.forward_m - round_m, left_m_s)
    right_m = count_by_command(feel.forward_m + round_m, right_m_s)
    left_m = true_step_m(world.left, left_m, left_m_s, feel.elapsed_s)
    right_m = true_step_m(world.right, right_m, right_m_s, feel.elapsed_s)
    feel.forward_m, feel.turned_rad = 0.5 * (left_m + right_m), (right_m - left_m) / WHEEL_BASE_M


def _whole_mm(speed_m_s: float) -> float:
    return round(1000.0 * speed_m_s) / 1000.0


def count_by_command(rolled: float, told: float) -> float:
    """An encoder has one channel, so its count takes the command's sign, and rises when that is zero."""
    return -abs(rolled) if told < 0 else abs(rolled)
