"""Q* as a dataset, in an env's info, and in a file."""

import csv
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from helpers import INPUTS, grid

import parqour


def test_a_dataset_holds_what_the_env_shows_and_obeys_the_bellman_equation():
    data = parqour.dataset("river-run", layouts=[4, 9])
    onward = np.where(data["terminated"], 0, data["v"][data["next_row"]])
    assert data["q"] == pytest.approx(data["rewards"] + onward)
    env, row = gymnasium.make("parqour/RiverRun-v0"), np.argmax(data["layout"] == 9)
    seen, total = env.reset(options={"layout": 9})[0], 0
    while row >= 0:
        assert np.array_equal(seen, data["observations"][row])
        seen, reward, *_ = env.step(action := data["actions"][row])
        total, row = total + reward, data["next_row"][row, action]
    assert total == parqour.solve("river-run", layout=9).optimum


def test_a_dataset_can_be_thinned_and_one_too_large_is_refused():
    assert parqour.dataset(grid("S.G/..."), states="route")["observations"].tolist() == [0, 1]
    assert len(parqour.dataset("river-run", layouts=range(3), states=7)["q"]) == 21
    with pytest.raises(parqour.InputError, match="GB"):
        parqour.dataset("gauntlet", layouts=range(1000))


def test_the_regrets_of_an_episodes_steps_sum_to_its_own():
    env = gymnasium.make("parqour/RiverRun-v0", q=True, regret=True)
    info, total, regret, done = env.reset(options={"layout": 2})[1], 0, 0, False
    best, wobble = info["q"].max(), iter([1, 1, 2, 0, 1])
    while not done:
        _, reward, done, _, info = env.step(next(wobble, info["q"].argmax()))
        total, regret = total + reward, regret + info["regret"]
    assert best == parqour.solve("river-run", layout=2).optimum == total + regret > total


def test_a_batch_gives_q_for_the_observation_that_it_returns():
    envs = gymnasium.make_vec("parqour/World-v0", 2, world=grid("SG"), q=True, regret=True)
    envs.reset(seed=0)
    info = envs.step(np.array([0, 1]))[4]
    assert (info["regret"].tolist(), info["q"].tolist()) == ([1, 0], [[99, 100, 99, 99]] * 2)


def test_every_exported_state_has_a_name_of_its_own():
    parqour.solve("gauntlet").export("q.csv")
    with Path("q.csv").open() as stream:
        places = [row["place"] for row in csv.DictReader(stream)]
    assert len(set(places)) == len(places) > 10_000


def test_an_env_offers_its_transitions():
    env = gymnasium.make("parqour/World-v0", world=INPUTS / "chances.toml").unwrapped
    assert env.P[0][1] == [(0.5, 0, 2, False), (0.5, 1, 2, False)]
    assert env.P[1][0] == [(1, 1, -10, True)]
    assert not hasattr(gymnasium.make("parqour/RiverRun-v0").unwrapped, "P")


def test_the_ignored_action_after_a_time_limit_has_no_regret():
    options = {"world": grid("S.G", max_steps=1), "autoreset_mode": "NextStep", "regret": True}
    envs = gymnasium.make_vec("parqour/World-v0", 1, **options)
    envs.reset(seed=0)
    assert [envs.step(np.array([0]))[4]["regret"].item() for _ in range(3)] == [1, 0, 1]
