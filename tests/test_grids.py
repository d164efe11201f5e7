import gymnasium
import pytest
from helpers import grid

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


def test_a_blocked_step_pays_the_cell_it_stays_in():
    assert step(grid("+#G/...", legend={"+": {"reward": -7}}), 0, RIGHT) == (0, -7, False)


def test_a_cell_that_sends_pays_and_then_moves_the_agent():
    assert step("cliff", 25, DOWN) == (36, -100, False)


def test_any_action_in_a_teleport_leaves_it():
    assert {step("teleport-grid", 1, action) for action in range(4)} == {(21, 10, False)}


def test_an_entry_replaces_the_default_whole():
    assert step(grid("S.G", legend={"G": {"ends": "goal"}}), 1, RIGHT) == (2, -1, True)


def test_episodes_start_only_where_a_goal_can_be_reached():
    env = gymnasium.make("parqour/World-v0", world=grid(".#..GX"))
    assert {env.reset(seed=seed)[0] for seed in range(40)} == {2, 3}
