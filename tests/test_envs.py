import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from helpers import course, grid

import parqour
from parqour.worlds.builtin import BUILTINS

IDS = [f"parqour/{name.title().replace('-', '')}-v0" for name in BUILTINS]


@pytest.mark.parametrize("env_id", IDS)
def test_gymnasium_accepts_each_built_in(env_id):
    check_env(gymnasium.make(env_id).unwrapped, skip_render_check="Bias" in env_id)


def test_pixels_are_an_observation_too():
    env = gymnasium.make("parqour/Gauntlet-v0", observation="pixels")
    check_env(env.unwrapped, skip_render_check=True)
    before, after = env.reset(options={"layout": 1})[0], env.step(1)[0]
    assert before.shape == (3, 48, 48)
    assert (before != after).mean() > 0.05


def test_the_vector_env_resets_in_the_same_step_and_keeps_the_final_observation():
    envs = gymnasium.make_vec("parqour/World-v0", num_envs=2, world=grid("S.G", max_steps=2))
    assert envs.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP
    envs.reset(seed=0)
    envs.step([1, 1])
    seen, rewards, ended, cut, info = envs.step([1, 2])
    assert (seen.tolist(), rewards.tolist()) == ([0, 0], [100, -1])
    assert (ended.tolist(), cut.tolist(), info["final_obs"].tolist()) == (
        [True, False],
        [False, True],
        [2, 1],
    )


def test_a_vector_env_plays_what_single_envs_do():
    envs, env = (
        gymnasium.make_vec("parqour/Gauntlet-v0", num_envs=700),
        gymnasium.make("parqour/Gauntlet-v0"),
    )
    _, info = envs.reset(seed=4)
    assert info["layout"].min() >= 1_010_000
    env.reset(options={"layout": info["layout"][650]})
    for actions in np.random.default_rng(0).integers(7, size=(30, 700)):
        seen, rewards = envs.step(actions)[:2]
        alone, reward = env.step(actions[650])[:2]
        assert np.array_equal(seen[650], alone)
        assert rewards[650] == reward


@pytest.mark.parametrize("action", [3, -1, 2**40, 0.5, [0, 1]])
def test_a_wrong_action_is_refused(action):
    env = gymnasium.make("parqour/RiverRun-v0").unwrapped
    env.reset(seed=0)
    with pytest.raises(parqour.InputError, match="action"):
        env.step(action)


def test_shaping_leaves_only_what_a_clear_run_would_not_pay():
    world = course("S./..", "~./..", checkpoint=100)
    envs = gymnasium.make_vec("parqour/World-v0", num_envs=1, world=world, shaping=True)
    envs.reset(seed=0)
    steps = [envs.step([action]) for action in (0, 2, 1, 0, 0)]  # South, east, west, south, south.
    assert [(step[1] + step[4]["shaping"]).item() for step in steps] == [0, -1, -1, -10, 0]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("Pendulum-v1", "Discrete"), ("NoSuch-v0", "NoSuch"), ("Taxi-v3", "Taxi-v4")],
)
def test_an_unusable_env_is_refused(name, cause):
    with pytest.raises(parqour.InputError, match=cause):
        parqour.load(f"gym:{name}")
