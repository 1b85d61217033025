"""Short versions of the benchmarks that kill a run and that wear it down."""

import pytest

from trundle.tools.benchmarks.soak import BENCHES, soak


def test_the_image_survives_kills_during_saves(processes):
    (table,) = processes.run("bench", "kills", "--quick")[1]["tables"]
    kills, _, _, opened, right = table["rows"][0]
    assert kills == opened == right > 0


@pytest.mark.parametrize("bench", BENCHES)
def test_a_job_goes_on_within_the_gate_on_faulty_cables(bench):
    counts = soak(bench, 3000)
    assert counts["Outside the gate"] == 0
    assert counts["Moving"] > 400 and counts["Faults"] > 0
