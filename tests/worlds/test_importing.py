"""Worlds from where people have them."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
from helpers import INPUTS

import parqour


@pytest.mark.parametrize(
    "world",
    [
        ["S.G"],
        [list("S.G")],
        np.array([list("S.G")], "c"),
        "S.G\n",
        {"map": ["S.G"]},
        gymnasium.make("parqour/World-v0", world=["S.G"]),
    ],
)
def test_rows_and_keys_are_worlds(world):
    assert parqour.solve(world).optimum == 99


def test_an_array_of_rewards_has_its_endings_found_or_placed():
    rewards = np.array([[-1, -5, -100, -1], [-1, np.nan, -1, 100]])
    assert parqour.load(rewards).map == ".aX.\n.#.G"
    assert parqour.load(rewards, {"pitfall": [0, 1]}).map == ".Xa.\n.#.G"
    with pytest.raises(parqour.InputError, match=r"2 cells have.*Add --target"):
        parqour.load([[0, 0, 1], [0, 5, 0]])
    with pytest.raises(parqour.InputError, match="is a wall"):
        parqour.load({"rewards": rewards, "target": (1, 1)})


def test_new_reads_a_sheet_of_rewards_and_a_moving_ai_map(cli):
    assert "1 target and 1 pitfall" in cli("new", "a.toml", "--from", INPUTS / "rewards.csv").out
    assert parqour.solve("a.toml").v[0] == 97
    assert "Add --target" in cli("new", "b.toml", "--from", INPUTS / "arena.map").err
    cli("new", "b.toml", "--from", INPUTS / "arena.map", "--target", "1,5", "--pitfall", "1,2")
    assert parqour.load("b.toml").map.split() == ["#######", "#.X#.G#", "#.....#", "#######"]
    Path("many.csv").write_text(";".join(f"-{n},5" for n in range(90)) + ";700")
    cli("new", "c.toml", "--from", "many.csv")
    assert parqour.solve("c.toml").q[88, 1] == -89.5 + 700


def test_a_listed_table_can_have_chances():
    # Slow for ever is 1 / (1 - 0.9). Fast is 2 + 0.9 (10 - 10) / 2.
    assert parqour.solve(INPUTS / "chances.toml").q[0] == pytest.approx([10, 2])
    risky = {"reward": 1, "to": {"a": 0.75}, "ends": {"goal": 0.25}}
    assert parqour.solve({"states": {"a": {"go": risky}}}).optimum == pytest.approx(4)
    with pytest.raises(parqour.InputError, match=r"sum to 0\.75"):
        parqour.load({"states": {"a": {"go": risky | {"ends": None}}}})


def lake():
    return gymnasium.make("FrozenLake-v1", desc=["SFG"], is_slippery=False)


def test_one_of_gymnasiums_own_envs_is_stored_by_its_id():
    env = lake()
    env.reset()
    env.step(2)
    world = parqour.load(env)
    assert (world.id, world.options) == ("FrozenLake-v1", {"desc": ["SFG"], "is_slippery": False})
    assert env.unwrapped.s == 1


def test_a_wrapped_or_altered_env_keeps_its_changes():
    def doubled():
        return gymnasium.wrappers.TransformReward(lake(), lambda reward: 2 * reward)

    assert parqour.grade(doubled(), lambda state: 2).score == 2
    altered = lake()
    altered.unwrapped.P[1][2] = [(1.0, 2, 7, True)]
    assert parqour.solve(altered).optimum == 7

    run = parqour.train(doubled, steps=500, pictures=False)
    del gymnasium.registry[run.world.id]
    with pytest.raises(parqour.InputError, match="env="):
        parqour.load_run(run.path).policy([0])
    assert parqour.resume(run.path, steps=100, env=doubled, pictures=False).grade.score == 2


@pytest.mark.parametrize(
    "given", [3, None, lambda: 3, gymnasium.make_vec("CartPole-v1", 2), [], [[1, 2], [3]]]
)
def test_what_is_no_world_gets_a_message(given):
    with pytest.raises(parqour.InputError):
        parqour.load(given)
