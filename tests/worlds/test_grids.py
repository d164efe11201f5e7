import gymnasium
import pytest
from helpers import INPUTS, grid

import parqour

LEFT, RIGHT, UP, DOWN = range(4)


def step(world, cell, action):
    env = gymnasium.make("parqour/World-v0", world=world)
    env.reset(seed=0, options={"start": cell})
    return env.step(action)[:3]


@pytest.mark.parametrize(
    ("edges", "cell", "action", "arrival"),
    [
        ("walls", 2, RIGHT, 2),
        ("torus", 2, RIGHT, 0),
        ("torus", 0, UP, 6),
        ("rows", 2, RIGHT, 3),
        ("rows", 0, LEFT, 8),
        ("rows", 0, UP, 0),
    ],
)
def test_edges(edges, cell, action, arrival):
    assert step(grid(".../.G./...", edges=edges), cell, action) == (arrival, -1, False)


def test_a_blocked_step_gives_the_cell_it_stays_in():
    assert step(grid("+#G/...", legend={"+": {"reward": -7}}), 0, RIGHT) == (0, -7, False)


def test_a_cell_that_sends_gives_and_then_moves_the_agent():
    assert step("cliff", 25, DOWN) == (36, -100, False)


def test_any_action_in_a_teleport_leaves_it():
    assert {step("teleport-grid", 1, action) for action in range(4)} == {(21, 10, False)}


@pytest.mark.parametrize(
    ("entry", "result"),
    [
        ({"reward": 5}, (2, 5, True)),
        ({}, (2, 100, True)),
        ({"ends": "goal"}, (2, -1, True)),
        ({"ends": False, "reward": 5}, (2, 5, False)),
        ({"wall": False, "reward": 5}, (2, 5, True)),
        ({"wall": True}, (1, -1, False)),
    ],
)
def test_an_entry_adjusts_the_default_unless_it_names_a_role(entry, result):
    assert step(grid("S.GX", legend={"G": entry}), 1, RIGHT) == result


def test_a_pit_with_another_reward_is_still_a_pit():
    assert parqour.solve(INPUTS / "pit-reward.toml").optimum == -1 - 50


def test_a_walls_reward_is_given_on_bumping_it():
    world = parqour.load(INPUTS / "wall-reward.toml", {"bump_reward": -9})
    assert parqour.solve(world).optimum == 7 * -1 + 100
    assert (step(world, 1, RIGHT), step(world, 1, UP)) == ((1, -2, False), (1, -9, False))


def test_wind_stops_at_walls():
    assert parqour.check(INPUTS / "wind-and-wall.toml").findings[0].kind == "unreachable-goal"
    world = grid("G./.#/../S.", wind=[3, 0])
    assert step(world, 6, RIGHT)[0] == 5  # One cell right, and up as far as the wall.
    assert step(grid("S#./.../..G", wind=[-1, 0, 0]), 0, RIGHT)[0] == 3  # Held, and still blown.


def test_a_king_slips_between_two_diagonal_walls():
    assert parqour.solve(grid("S#/#G", moves="king")).route == ["down-right"]


def test_episodes_start_only_where_a_goal_can_be_reached():
    env = gymnasium.make("parqour/World-v0", world=grid(".#..GX"))
    assert {env.reset(seed=seed)[0] for seed in range(40)} == {2, 3}
