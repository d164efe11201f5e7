"""Other people's Gymnasium envs."""

import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from their_envs import Line

import parqour
from parqour._util.entropy import seeded_entropy

SMALL_DQN = {"agent": "dqn", "envs": 4, "batch": 32, "update_every": 4, "warmup": 100}


def train(world, **settings):
    return parqour.train(world, pictures=False, **settings)


def real_return(env_id, policy, **options):
    with gymnasium.make(env_id, **options) as env:
        (observation, _), total, done = env.reset(seed=0), 0, False
        while not done:
            observation, reward, ended, cut, _ = env.step(policy([observation])[0])
            total, done = total + reward, ended or cut
    return total


@pytest.mark.parametrize(
    "name", ["Costly", "Reversed", "Sticky", "Tiring", "Deadline", "Lying", "RichGoal"]
)
def test_a_table_that_real_steps_belie_is_not_used(name):
    with pytest.raises(parqour.InputError, match="no MDP"):
        parqour.solve(f"gym:{name}-v0")


def test_a_wrapper_that_changes_nothing_keeps_the_exact_grade():
    assert parqour.solve("gym:Harmless-v0").optimum == 1


@pytest.mark.parametrize(("name", "best"), [("Costly-v0", 5), ("Reversed-v0", 1)])
def test_such_an_env_is_learned_and_graded_through_its_steps(name, best):
    run = train(f"gym:{name}", steps=10_000)
    assert (run.settings.agent, run.grade.value) == ("q", None)
    assert run.grade.score == real_return(name, run.policy) == best


@pytest.mark.parametrize(
    "agent", ["sarsa", "expected-sarsa", "double-q", "q-lambda", "dyna-q", "q"]
)
def test_each_tabular_agent_obeys_a_changing_mask_and_resumes_exactly(agent):
    whole = train("gym:Doors-v0", agent=agent, steps=4001)
    train("gym:Doors-v0", agent=agent, steps=2000, out="half")
    assert np.array_equal(parqour.resume("half", steps=2001, pictures=False).q, whole.q)
    # The cheaper of two open doors costs 1, 2 or 3, in 3, 2 and 1 of 6 cases.
    assert whole.grade.score == pytest.approx(-3 * 10 / 6, abs=0.4)


def test_the_dqn_obeys_a_mask():
    run = train("gym:Doors-v0", steps=2000, **SMALL_DQN)
    assert run.grade.score == pytest.approx(-5, abs=0.4)
    assert run.policy([0], action_mask=[[0, 0, 1, 1]]).tolist() == [2]


def test_a_function_that_asks_for_the_mask_gets_it():
    grade = parqour.grade("gym:Doors-v0", lambda rooms, action_mask: action_mask.argmax(axis=1))
    assert grade.score == pytest.approx(-5, abs=0.4)


def test_a_table_that_was_learned_under_taxis_mask_is_graded_under_it():
    q, core = (
        np.nan_to_num(parqour.solve("gym:Taxi-v4").q) - 100,
        gymnasium.make("Taxi-v4").unwrapped,
    )
    never_updated = np.array([core.action_mask(state) for state in range(500)]) == 0
    assert parqour.grade("gym:Taxi-v4", np.where(never_updated, 0, q), masks=True).regret == 0


@pytest.mark.parametrize("published", [False, True])
@pytest.mark.parametrize("settings", [{"steps": 500}, SMALL_DQN | {"steps": 1000}])
def test_policies_use_the_envs_own_numbers_and_every_env_is_closed(published, settings):
    world = parqour.load("gym:Line-v0", {"options.published": published})
    run = train(world, **settings)
    assert run.policy([10, 11, 12]).tolist() == [1, 1, 1]
    for policy in (run, run.policy, lambda at: np.where(at >= 10, 1, -1), {10: 1, 11: 1, 12: 1}):
        grade = parqour.grade(world, policy)
        assert (grade.value, grade.score) == ((8, None) if published else (None, 8))
    assert Line.still_open == 0


def test_blackjacks_policies_take_its_tuples():
    stick_on_17 = {
        (total, card, ace): int(total < 17) for total, card, ace in np.ndindex(32, 11, 2)
    }
    as_function = parqour.grade("gym:Blackjack-v1", lambda hands: [stick_on_17[h] for h in hands])
    assert as_function.score == parqour.grade("gym:Blackjack-v1", stick_on_17).score
    assert train("gym:Blackjack-v1", steps=5000).policy([(20, 10, 0)]).tolist() == [0]
    assert train("gym:Blackjack-v1", steps=50, **SMALL_DQN).policy([(20, 10, 0)]).shape == (1,)


@pytest.mark.parametrize("rows", [["SF", "FH"], ["SHG", "FHF"]])
def test_a_hole_is_no_goal(rows):
    lake = parqour.load("gym:FrozenLake-v1", {"options": {"desc": rows, "is_slippery": False}})
    assert not parqour.grade(lake, lambda cells: np.where(cells, 2, 1)).finish_rate


def test_text_beside_the_numbers_of_an_observation_is_left_out():
    class Words(gymnasium.Space):
        def contains(self, x):
            return True

    space = spaces.Dict({"mission": Words(), "at": Line.observation_space})

    def make():
        return gymnasium.wrappers.TransformObservation(
            Line(), lambda at: {"mission": "go", "at": at}, space
        )

    gymnasium.register("Worded-v0", make, max_episode_steps=20, disable_env_checker=True)
    assert train("gym:Worded-v0", steps=500).grade.score == 8


def test_a_random_map_is_one_map_in_every_process():
    run = train("gym:RandomMap-v0", out="run")
    other = parqour.load("gym:RandomMap-v0", {"seed": 1})
    assert (other.make().unwrapped.desc != run.world.make().unwrapped.desc).any()

    def regrade(*flags):
        env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
        words = [sys.executable, "-m", "parqour", "grade", "run", *flags]
        return subprocess.run(words, env=env, capture_output=True, text=True)

    assert "--import MODULE" in regrade().stderr
    assert "Perfect" in regrade("--import", "their_envs").stdout


@pytest.mark.parametrize("lazy", [False, True])
def test_an_env_with_its_own_generator_is_one_map_too(lazy):
    world = parqour.load("gym:Bandit-v0", {"options.lazy": lazy})
    best = max(world.make().unwrapped.arms)
    assert train(world, steps=500).grade.score == pytest.approx(best, abs=0.1)


def test_making_an_env_seeds_no_other_threads_generators():
    def draws():
        return random.Random().random(), np.random.default_rng().random()

    with ThreadPoolExecutor(1) as other:
        rounds = []
        for _ in range(2):
            with seeded_entropy(0):
                rounds.append((other.submit(draws).result(), draws()))
    (theirs, mine), (theirs_again, mine_again) = rounds
    assert mine == mine_again
    assert not set(theirs) & set(theirs_again)


def test_rainy_taxi_is_solved():
    rainy = parqour.load("gym:Taxi-v4", {"options.is_rainy": True})
    assert parqour.solve(rainy).optimum == pytest.approx(3.9546, abs=1e-4)


def test_a_swept_option_is_judged_by_what_it_does():
    for option, graded_on in (("noise", "varied"), ("cost", "unvaried")):
        sweep = parqour.sweep(
            "gym:Options-v0", {f"world.options.{option}": [0.3]}, seeds=1, steps=9
        )
        assert sweep.rows[0]["graded_on"] == graded_on


def test_a_map_that_cannot_be_fixed_is_refused():
    with pytest.raises(parqour.InputError, match="different each time"):
        parqour.load("gym:Unseedable-v0")


def test_a_sweeps_workers_know_an_env_that_this_process_registered():
    gymnasium.register("OnlyHere-v0", lambda: Line(), max_episode_steps=20)
    sweep = parqour.sweep("gym:OnlyHere-v0", {"agent": ["q", "dqn"]}, seeds=1, steps=3000, jobs=2)
    assert (sweep.failures, [row["score"] for row in sweep.rows]) == ([], [8, 8])


def test_a_random_policy_on_a_lake_finishes_as_often_as_it_scores():
    random, best = np.random.default_rng(0), parqour.solve("gym:FrozenLake-v1").policy
    grade = parqour.grade(
        "gym:FrozenLake-v1", lambda cells: best[cells] * (random.random(len(cells)) > 0.05)
    )
    assert (grade.value, 0.3 < grade.score < 0.7) == (None, True)
    assert grade.finish_rate == grade.score
