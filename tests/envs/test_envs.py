import copy
import pickle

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


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("observation", ["planes", "pixels"])
def test_a_copy_of_an_env_plays_on_as_the_original_does(clone, observation):
    env = gymnasium.make("parqour/World-v0", world=course("S./../.."), observation=observation)
    race = parqour.race_env(course("S./../.."), runners=2)
    env.reset(seed=0), race.reset(seed=0), env.step(0)
    twin, rival = clone(env), clone(race)
    assert twin.step(0)[1:3] == env.step(0)[1:3] == (249, True)
    while race.agents:
        south = dict.fromkeys(race.agents, 0)
        assert rival.step(south)[1:] == race.step(south)[1:]


def test_an_unknown_reset_option_is_named():
    for env in (
        gymnasium.make("parqour/RiverRun-v0"),
        gymnasium.make_vec("parqour/RiverRun-v0", 2),
        parqour.race_env("river-run"),
    ):
        with pytest.raises(parqour.InputError, match="Did you mean 'layout'"):
            env.reset(options={"layuot": 7})


def test_a_reset_mask_restarts_only_those_envs():
    envs = gymnasium.make_vec("parqour/World-v0", 3, world=grid("S..G"))
    envs.reset(seed=0)
    envs.step([1, 1, 1])
    assert envs.reset(options={"reset_mask": np.array([False, True, False])})[0].tolist() == [
        1,
        0,
        1,
    ]


@pytest.mark.parametrize("layouts", [range(0, 30, 10), range(20, -1, -10), [20, 0, 10]])
def test_layouts_are_drawn_from_just_those_given(layouts):
    envs = gymnasium.make_vec("parqour/RiverRun-v0", 50, layouts=layouts)
    assert set(envs.reset(seed=0)[1]["layout"]) == {0, 10, 20}


@pytest.mark.parametrize(("asked", "limit"), [(None, 5), (3, 3), (8, 8)])
def test_max_episode_steps_is_obeyed_and_reported(asked, limit):
    env = gymnasium.make(
        "parqour/World-v0", world=grid("S.G", max_steps=5), max_episode_steps=asked
    )
    env.reset()
    assert [env.step(0)[3] for _ in range(limit)] == [False] * (limit - 1) + [True]
    assert env.spec.max_episode_steps == limit


@pytest.mark.parametrize("world", ["frozen-lake", "river-run"])
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_with_a_seed_for_each_it_plays_as_gymnasiums_own_vector_env_does(world, mode):
    keys = {"id": "parqour/World-v0", "num_envs": 3, "world": world, "max_episode_steps": 6}
    ours = gymnasium.make_vec(**keys, autoreset_mode=mode)
    theirs = gymnasium.make_vec(
        **keys, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}
    )
    assert np.array_equal(ours.reset(seed=[5, 9, 5])[0], theirs.reset(seed=[5, 9, 5])[0])
    for actions in np.random.default_rng(0).integers(3, size=(40, 3)):
        mine, yours = ours.step(actions), theirs.step(actions)
        assert all(map(np.array_equal, mine[:3], yours[:3]))
        assert np.array_equal(mine[2] | mine[3], yours[2] | yours[3])


def test_gymnasiums_vector_wrappers_take_it():
    envs = gymnasium.make_vec("parqour/RiverRun-v0", 2, autoreset_mode="NextStep")
    assert gymnasium.wrappers.vector.FlattenObservation(envs).reset()[0].shape == (2, 8 * 18 * 21)
    envs = gymnasium.make_vec("parqour/World-v0", 1, world=grid("S.G"))
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs)
    envs.reset()
    infos = [envs.step(np.array([1]))[4] for _ in range(4)]
    assert [info["episode"]["r"][0] for info in infos[1::2]] == [99, 99]


@pytest.mark.parametrize("observation", ["planes", "pixels"])
def test_observations_are_contiguous(observation):
    for make in (gymnasium.make, gymnasium.make_vec):
        assert make("parqour/Gauntlet-v0", observation=observation).reset()[0].flags.c_contiguous


@pytest.mark.parametrize("world", ["gauntlet", "frozen-lake"])
@pytest.mark.parametrize("kind", [int, np.int64, np.int32, np.array])
def test_one_env_gives_what_a_batch_of_one_does(world, kind):
    single = gymnasium.make("parqour/World-v0", world=world)
    batch = gymnasium.make_vec("parqour/World-v0", 1, world=world, autoreset_mode="Disabled")
    single.reset(seed=3), batch.reset(seed=3)
    for action in np.random.default_rng(0).integers(4, size=400).tolist():
        (*mine, info), (*theirs, infos) = single.step(kind(action)), batch.step([action])
        assert all(np.array_equal(one, many[0]) for one, many in zip(mine, theirs, strict=True))
        assert info == {key: one[0].tolist() for key, one in infos.items() if key[0] != "_"}
        if any(mine[2:]):
            single.reset(), batch.reset()
