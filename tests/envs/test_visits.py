"""The plane of visits, and the aids that a course gives any learner."""

import math

import gymnasium
import numpy as np
import pytest
import torch
from helpers import course

import parqour
from parqour.agents.dqn.loop_breaker import LoopBreaker

SOUTH, NORTH, WAIT = range(3)
ACTIONS = ["south", "north", "wait"]
LANE = course("S/./././.", actions=ACTIONS, view={"visits": True}, max_steps=20)
ROW, COLUMN = 2, 10  # The runner's own, in the standard view.


def test_the_plane_counts_this_episodes_visits():
    env = gymnasium.make("parqour/World-v0", world=LANE)
    for _ in range(2):
        env.reset()
        for action in (SOUTH, WAIT, WAIT, SOUTH):
            seen = env.step(action)[0]
        assert seen.shape == (9, 18, 21)
        # 32 log2(1 + n), for 1, 3 and 1 visits.
        assert (seen[8, :4, COLUMN].tolist(), seen[8].sum()) == ([32, 64, 32, 0], 128)


def patient(seen):
    """It waits until it has been in a cell three times."""
    return np.where(seen[:, 8, ROW, COLUMN] < 64, WAIT, SOUTH)


@pytest.mark.parametrize(
    ("changes", "value", "finished"),
    [
        ({}, 250 - 12, 1),
        ({"max_steps": 11}, -11, 0),
        ({"gamma": 0.5, "max_steps": 11}, 250 * 0.5**11 - 2 * (1 - 0.5**12), 0),
    ],
)
def test_a_policy_that_uses_it_is_graded_exactly(changes, value, finished):
    grade = parqour.grade(parqour.load(LANE, changes), patient)
    assert (grade.value, grade.finish_rate, grade.score) == (pytest.approx(value), finished, None)
    assert (grade.regret, grade.steps) == (pytest.approx(grade.optimum - value), 11 + finished)


def test_a_random_policy_that_sees_it_is_sampled():
    assert parqour.grade(LANE, "random", episodes=5).value is None


def test_a_runs_network_gets_it_wherever_it_plays(river_run):
    def real(layout):
        env, total, done = river_run.make_env(), 0, False
        seen, _ = env.reset(options={"layout": layout})
        while not done:
            seen, reward, ended, cut, _ = env.step(river_run.policy([seen])[0])
            total, done = total + reward, ended or cut
        return total

    layouts = river_run.grade.wrong[:3]  # Where it goes round in circles, if anywhere.
    parqour.export(river_run, "policy.onnx")
    for agent in (river_run, river_run.policy, river_run.network, "policy.onnx"):
        value = parqour.grade("river-run", agent, layouts=layouts).value
        assert value == pytest.approx(np.mean([*map(real, layouts)]))
    with pytest.raises(parqour.InputError, match="visits"):
        river_run.policy([gymnasium.make("parqour/RiverRun-v0").reset(seed=0)[0]])


def test_a_race_shows_it_to_those_who_ask():
    from parqour.worlds.course.episodes import batches_of, observing, results_of, with_view

    plain = next(batches_of(parqour.load(LANE, {"view.visits": False}), [0]))
    assert results_of(plain, [with_view(observing(patient), LANE)]).steps.item() == 12


def test_the_loop_breaker_favours_each_action_in_turn_and_ever_more():
    env, bonuses = gymnasium.make("parqour/World-v0", world=LANE), []
    seen, _ = env.reset()
    for _ in range(6):
        bonuses.append(LoopBreaker(LANE)(torch.tensor(seen[None]))[0].tolist())
        seen = env.step(WAIT)[0]
    assert bonuses == [[0, 0, 0], [0, 0, 0], [1, 0, 0], [0, 2, 0], [0, 0, 3], [4, 0, 0]]


def test_the_aids_charge_what_a_step_lost_against_a_clear_run():
    world = course("S/./~/L/.", actions=[*ACTIONS, "leap"], view={"visits": True})
    envs = parqour.TrainingAids(gymnasium.make_vec("parqour/World-v0", 1, world=world))
    envs.reset(seed=0)
    steps = [envs.step([action]) for action in (SOUTH, WAIT, NORTH, SOUTH, SOUTH, SOUTH)]
    # Waiting loses 1, going back 2 and water 10, and the n-th visit to a cell 2 log2(n) more.
    costs = np.array([0, 1 + 2, 2 + 2, 2 * math.log2(3), 10, 250])
    rewards = [step[1].item() for step in steps]
    assert rewards == pytest.approx(-400 * (1 - np.exp(-costs / 400)))
    gained = np.array([1, 0, -1, 1, 1, 1])
    discounts = [step[4]["discount"].item() for step in steps]
    assert discounts == pytest.approx(np.exp(-costs / 400) * 0.95**gained)
    assert [step[4]["true_reward"].item() for step in steps] == [-1, -1, -1, -1, -11, -101]


def test_exploring_starts_are_states_that_the_last_episode_reached():
    world = parqour.load(LANE, {"max_steps": 2})
    envs = gymnasium.make_vec("parqour/World-v0", 100, world=world, exploring_starts=0.5)
    envs.reset(seed=0)
    for _ in range(2):
        seen = envs.step(np.full(100, SOUTH))[0]
    assert (seen[:, 8].sum(axis=(1, 2)) == 32).all()  # Each has forgotten its visits.
    rows = envs.unwrapped.describe()["position"][:, 2]
    assert (set(rows[:50]), set(rows[50:])) == ({0, 1, 2}, {0})
    assert (envs.step(np.full(100, WAIT))[4]["exploring"] == (rows > 0)).all()


def test_a_checkpoint_out_of_turn_makes_no_cliff_in_the_clear_run():
    from parqour.worlds.course.rules.progress import clear_run
    from parqour.worlds.registry import kind_of

    world = course("..S./..../1222/..../....", checkpoint_cells={"1": 70, "2": 70})
    values = clear_run(kind_of(world).factory).values[0]
    # From the north-west corner, both checkpoints and the finish are 5 steps.
    assert values[0].tolist() == [390 - 5 - x for x in range(4)]
