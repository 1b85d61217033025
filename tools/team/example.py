"""The example of a config with several robots."""

from typing import Any

NAMES = ("ada", "bo", "cy", "di", "ed", "flo", "gus", "hal")
CODES = ("12", "13", "14", "15", "16", "17", "23", "24")


def emulated_example(job: str, count: int) -> dict[str, Any]:
    """Without flash and ports."""
    board = {"driver": "arduino-bridge", "wheel_base_m": 0.2, "counts_per_m": 9400}
    board = {"driver": "roomba"} if job == "sweep" else board
    robots = [
        {"name": name, "marker": code} | board for name, code in zip(NAMES[:count], CODES, strict=False)
    ]
    return {"robot": robots, "camera": {"driver": "pixy2", "baud": 115_200}}
