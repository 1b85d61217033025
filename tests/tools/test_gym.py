import copy
import pickle
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from trundle.controller.learning import lane_table, steering
from trundle.controller.learning.actions import LEVEL
from trundle.controller.locate.camera.pose_estimate import new_eye
from trundle.controller.missions.navigate.methods import new_pilot
from trundle.hal.errors import BadInput
from trundle.sim.camera.world import FRAME_S, reference
from trundle.sim.compiler import compiled, lower
from trundle.sim.navigate.episodes import STEPS, new_bench, run_mission
from trundle.sim.navigate.results import new_results
from trundle.sim.navigate.tasks import ANY_TARGET, NO_MISSION
from trundle.tools.store.policies import FACTORY, factory_policy, read_policy

gymnasium = pytest.importorskip("gymnasium")
EXAMPLE = Path(__file__).parents[2] / "examples/own-learner/q_learning.py"
JOBS = {"Navigate": {}, "Sweep": {"room_m": 4}}


def make(job):
    return gymnasium.make(f"trundle.tools.gym:trundle/{job}-v0", **JOBS[job])


def play_along(env, seed):
    """Choose as the trainer's pilot just has. Returns the last info."""
    (_, info), rewards, over = env.reset(seed=seed), [], False
    pilot = env.unwrapped._run._lowered[0]
    memory = pilot.learner.memory
    while not over:
        assert info["action_mask"][memory.choice]
        _, reward, terminated, truncated, info = env.step(memory.choice)
        rewards.append(reward)
        over = terminated or truncated
    lost_s = info["seconds"] - pilot.trip.first_par_s
    assert -sum(rewards) == pytest.approx(lost_s, abs=0.05 * info["seconds"])  # turning costs a little more
    return info


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("job", JOBS)
def test_passes_the_checker(job):
    from gymnasium.utils.env_checker import check_env

    check_env(make(job).unwrapped)


def test_navigation_is_the_trainers_own_episode():
    env, policy, rng = make("Navigate"), factory_policy("navigate"), np.random.default_rng(3)
    played = [play_along(env, seed) for seed in (3, None, None, None)]
    pilot, results = lower(new_pilot(policy, "frozen", new_eye(reference().fov))), new_results(4)
    world, bench = lower(reference()), lower(new_bench())
    compiled(run_mission)(pilot, world, bench, NO_MISSION, ANY_TARGET, 0.0, results, rng, rng)
    assert [info["seconds"] for info in played] == list(results[:, STEPS] * FRAME_S)
    assert all(info["is_success"] for info in played)


def test_a_learner_that_only_spins_is_cut_off_and_must_reset():
    env = make("Navigate").unwrapped
    env.reset(seed=0)
    while not any((step := env.step(0))[2:4]):
        pass
    assert step[2:4] == (False, True) and step[4]["outcome"] == "time-out"
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)


def test_a_learner_that_ignores_the_mask_never_leaves_the_view():
    env, flat_out = make("Navigate"), 11
    env.reset(seed=0)
    outcomes, forbidden = set(), 0
    for _ in range(5000):
        *_, terminated, truncated, info = env.step(flat_out)
        forbidden += not info["action_mask"][flat_out]
        if terminated or truncated:
            outcomes.add(info["outcome"])
            env.reset()
    assert forbidden > 100 and outcomes <= {"time-out", "success"}


@pytest.mark.parametrize("job", JOBS)
def test_an_action_out_of_range_is_refused(job):
    env = make(job).unwrapped
    env.reset(seed=0)
    for action in (-1, env.action_space.n):
        with pytest.raises(ValueError, match="not one of"):
            env.step(action)


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_alike_and_apart(job, clone):
    env = make(job).unwrapped
    env.reset(seed=1)
    env.step(1)
    twin = clone(env)
    assert [twin.step(2)[:4] for _ in range(3)] == [env.step(2)[:4] for _ in range(3)]


def test_the_example_learns_a_policy_that_flashes_and_drives(cli, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["q_learning.py", "1000"])
    runpy.run_path(str(EXAMPLE))
    assert "Wrote mine.policy" in capsys.readouterr().out
    make("Navigate").unwrapped.save_policy(
        "blank.policy", np.zeros_like(read_policy(Path("mine.policy")).table)
    )
    blank, mine = (
        cli("eval", "navigate", "--policy", name, "--episodes", 100, "--json").json
        for name in ("blank.policy", "mine.policy")
    )
    assert blank["success"] < 0.5 and mine["success"] >= 0.95 and mine["time_ratio"] < 1.6
    assert cli("flash", "mine.policy", "robot.flash", "--json").json["updates"] > 10_000


def test_a_bad_table_writes_nothing_and_an_untried_action_ranks_last(tmp_path):
    env, path = make("Navigate").unwrapped, tmp_path / "mine.policy"
    table = np.zeros((env.observation_space.n, env.action_space.n))
    for bad, cause in ((table.T, "shape"), (table + np.nan, "NaN"), (table + 1e39, "numbers")):
        with pytest.raises(BadInput, match=cause):
            env.save_policy(path, bad)
    assert not path.exists()
    visits = np.zeros(table.shape, int)
    table[5, 3], visits[5, 3] = -2.0, 1
    env.save_policy(path, table, visits)
    assert env.load_table(path)[5].argmax() == 3


def test_the_sweeping_learners_choices_count(cli):
    env = make("Sweep")

    def sweep(table, seed):
        (state, info), earned, over = env.reset(seed=seed), 0.0, False
        while not over:
            action = np.where(info["action_mask"], table[state], -np.inf).argmax()
            state, reward, terminated, truncated, info = env.step(action)
            earned, over = earned + reward, terminated or truncated
        assert terminated and info["coverage"] > 0.9
        return earned, -info["steps"]

    good = env.unwrapped.load_table(FACTORY / "sweep-ranger.policy")
    better, worse = (np.sum([sweep(table, seed) for seed in range(5)], axis=0) for table in (good, -good))
    assert (better > worse).all()
    env.unwrapped.save_policy("mine.policy", good)
    flashed = cli("flash", "mine.policy", "robot.flash", "--json").json
    assert (flashed["job"], flashed["table_sha256"]) == (
        "sweep",
        factory_policy("sweep-ranger").table_sha256(),
    )


@pytest.mark.parametrize("name", ["Navigate", "Sweep"])
def test_it_is_made_with_no_render_mode_as_libraries_do(name):
    assert gymnasium.make(f"trundle.tools.gym:trundle/{name}-v0", render_mode=None).render_mode is None


def test_a_state_is_made_of_what_info_gives():
    env = gymnasium.make("trundle.tools.gym:trundle/Navigate-v0", pull_rad_m=0.5, lag_s=0.2)
    state, info = env.reset(seed=0)
    for _ in range(30):
        made_of = info["bearing_rad"], info["remaining_m"], info["tolerance_m"]
        assert state == steering.encode(*made_of, max(np.array(LEVEL)[info["action_mask"] == 1]))
        state, *_, info = env.step(0)
    state, info = gymnasium.make("trundle.tools.gym:trundle/Sweep-v0", room_m=4).reset(seed=0)
    levels = np.digitize(info["unswept_m"], lane_table.GAINS_M)
    assert state == np.ravel_multi_index(levels, [lane_table.LEVELS] * len(levels)) > 0


@pytest.mark.parametrize(("job", "options"), [("Navigate", {"varied": True}), ("Sweep", {"room_m": 4})])
def test_the_picture_follows_the_episode(job, options):
    env = gymnasium.make(f"trundle.tools.gym:trundle/{job}-v0", render_mode="rgb_array", **options)
    _, info = env.reset(seed=0)
    first = env.render()
    for _ in range(5):
        *_, info = env.step(int(np.flatnonzero(info["action_mask"])[-1]))
    assert (first.dtype, first.shape) == (np.uint8, env.render().shape) and (first != env.render()).any()
