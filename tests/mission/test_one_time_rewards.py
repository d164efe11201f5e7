"""Grades stay true where one-time rewards are too many for the states to remember."""

import gymnasium
import numpy as np
import pytest
from helpers import INPUTS, block, cuboid, mission, touch

import parqour
from parqour.solver.metrics import exact_grade
from parqour.solver.solution import Solution
from parqour.worlds.catalog import from_keys
from parqour.worlds.mission.mdp import one_time_rewards
from parqour.worlds.mission.mdp.building import mission_mdp

MISSIONS = INPUTS / "missions"
COST = '<RewardForSendingCommand reward="-1"/>'


@pytest.fixture
def few_states(monkeypatch):
    """So that a small room has too many."""
    monkeypatch.setattr(one_time_rewards, "MAX_STATES", 500)


def room(sand, wool, **keys):
    """Five by five, with a half each of sand and wool, and a pillar of gold to bump into."""
    drawing = cuboid("stone", -1, 4, -1, 5, 5, 5) + cuboid("air", 0, 4, 0, 4, 5, 4)
    drawing += cuboid("sand", 0, 3, 1, 4, 3, 2) + cuboid("wool", 0, 3, 3, 4, 3, 4)
    rewards = [("sand", sand, "oncePerBlock"), ("wool", wool, "oncePerBlock")]
    pays = touch(*rewards, ("gold_block", 20, "onceOnly"), quit_on=["gold_block"])
    xml = mission(drawing + block("gold_block", 0, 4, 5), pays + COST)
    return from_keys({"kind": "mission", "xml": xml, "max_steps": 30, **keys})


def test_a_route_past_untracked_gains_has_an_exact_value():
    world = parqour.load(MISSIONS / "loose_bounds.xml")
    grade = parqour.grade(world, lambda states: np.ones(len(states), int))  # Always south.
    # Ten cells of wool, the gold and eleven commands. A detour costs 2 a step and gains 1.
    assert (grade.value, grade.optimum, grade.regret) == (10 + 100 - 22, 88, 0)
    assert grade.value_bounds is grade.optimum_bounds is None


def test_bounds_that_meet_are_the_optimum(cli):
    said = cli("solve", MISSIONS / "equal_bounds.xml", "--actions", "move 1,turn 1", "--json").json
    assert (said["optimum"], "optimum_bounds" in said) == (100 - 3 - 2, False)


def test_a_last_bump_does_not_pay_again_for_the_block_underfoot(few_states):
    assert parqour.solve(room(-1, -1)).optimum == 20 - 4 - 5


@pytest.mark.parametrize(
    ("sand", "wool", "gamma"), [(-1, -2, 1), (3, -2, 1), (3, 2, 0.9), (0.5, -1, 1)]
)
def test_a_grade_and_the_env_give_what_the_ticks_do(few_states, sand, wool, gamma):
    world, random = room(sand, wool, gamma=gamma), np.random.default_rng(0)
    solution = Solution(mdp := mission_mdp(world).mdp)
    table, ticks = (
        gymnasium.make("parqour/World-v0", world=world, observation=o) for o in ("state", "grid")
    )
    assert mdp.untracked is not None
    for _ in range(15):
        policy = random.choice(4, mdp.states, p=[0.1, 0.5, 0.1, 0.3])
        (state, _), _, total = table.reset(), ticks.reset(), 0.0
        for step in range(30):
            reward = ticks.step(policy[state])[1]
            state, from_table, ended, *_ = table.step(policy[state])
            assert from_table == reward
            total += gamma**step * reward
            if ended:
                break
        # A discounted value has no time limit, and by now a loop has only its commands to pay.
        total -= 0 if ended or gamma == 1 else gamma**30 / (1 - gamma)
        assert exact_grade(solution, policy).value == pytest.approx(total)
        assert total <= (solution.bounds[1] if solution.bounds else solution.optimum) + 1e-9


def test_a_policy_with_chance_gets_bounds_and_no_wrong_value(few_states):
    mdp = mission_mdp(room(-1, -1)).mdp
    grade = exact_grade(Solution(mdp), np.full((mdp.states, 4), 0.25))
    assert grade.value is None
    assert grade.value_bounds[0] < grade.value_bounds[1] < grade.optimum
