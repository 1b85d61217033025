"""`trundle compare`."""

import math
from pathlib import Path

import numpy as np
import pytest

from trundle.tools.comparison import compare


def second_row(first, own):
    return compare(["a", "b"], [np.array(first), np.array(own)], "seconds", None)["policies"][1]


def test_the_interval_holds_the_true_difference_19_times_in_20():
    rng, held = np.random.default_rng(0), 0
    for _ in range(400):
        par_s = rng.uniform(2, 20, 30)
        row = second_row(par_s * rng.lognormal(0, 0.2, 30), 1.1 * par_s * rng.lognormal(0, 0.2, 30))
        held += row["low"] < 0.1 < row["high"]
    assert 365 < held < 392


def test_a_policy_that_is_quick_only_when_it_gets_there_is_not_called_faster():
    assert second_row([10.0] * 20, [5.0] * 10 + [math.inf] * 10)["verdict"] == "fails more"
    assert second_row([10.0] * 20, [math.inf] * 20)["difference"] is None


def test_it_tells_a_worse_table_from_the_same_one(cli):
    cli("train", "navigate", "--episodes", 150, "--out", "$young$.policy")
    words = "factory", "factory", "$young$.policy", "--episodes", 200, "--plot", "plot.png", "--json"
    _, same, young = cli("compare", "navigate", *words).json["policies"]
    assert (same["difference"], same["verdict"]) == (0, "unclear")
    assert young["low"] > 0 and young["verdict"] in ("slower", "fails more")
    assert Path("plot.png").stat().st_size > 1000


def test_bouncing_is_slower(cli):
    report = cli("compare", "sweep", "factory", "bounce", "--room", 4, "--episodes", 8, "--json").json
    assert [it["verdict"] for it in report["policies"]] == ["reference", "slower"]


@pytest.mark.parametrize(("names", "words"), [(["factory"], "2 to 12"), (["factory", "persuit"], "pursuit")])
def test_bad_names_are_refused(cli, names, words):
    cli("compare", "navigate", *names).assert_refused(words)


def test_like_takes_a_sweepers_own_speed(cli):
    seconds = []
    for speed_m_s in (0.3, 0.15):
        Path("r.toml").write_text(
            f'job = "sweep"\nflash = "r.flash"\n[robot]\ndriver = "sim"\n[sweep]\nspeed_m_s = {speed_m_s}\n'
        )
        words = "factory", "spiral", "--like", "r.toml", "--room", 3, "--episodes", 4, "--json"
        seconds.append(cli("compare", "sweep", *words).json["policies"][0]["seconds"])
    assert seconds[1] > 1.25 * seconds[0]
