"""What gets installed where."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]


@pytest.mark.parametrize(
    ("machine", "kernel", "compiles"),
    [
        ("x86_64", "6.8.0-45-generic", True),
        ("aarch64", "6.8.0-1015-aws", True),
        ("aarch64", "6.1.21-v8+", False),
        ("aarch64", "6.6.31+rpt-rpi-2712", False),
        ("armv7l", "6.1.21-v7l+", False),
    ],
)
def test_numba_is_not_required_where_the_system_may_be_32_bit(machine, kernel, compiles):
    (numba,) = [it for it in map(Requirement, PROJECT["dependencies"]) if it.name == "numba"]
    assert numba.marker.evaluate({"platform_machine": machine, "platform_release": kernel}) == compiles
