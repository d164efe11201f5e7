"""Sampled outside values are means of many runs: (mean, spread between runs, standard error)."""

import gymnasium
import numpy as np
import pytest
from helpers import grid
from random_worlds import random_field

import parqour
from parqour.agents.history import ROWS, History, record
from parqour.agents.registry import choose_settings
from parqour.agents.tabular import Tabular
from parqour.agents.tabular.learner import CompiledLearner
from parqour.worlds.registry import kind_of

TEXTBOOK = {"epsilon": 0.1, "initial_q": 0, "ties": "random"}


def learners(world, seeds, **named):
    world = parqour.load(world)
    mdp, settings = kind_of(world).mdp(), choose_settings(kind_of(world), named)
    for seed in range(seeds):
        learner = CompiledLearner(mdp, settings.model_copy(update={"seed": seed}))
        for _ in learner.run():
            pass
        yield learner


def assert_agrees(samples, mean, spread, error):
    assert abs(np.mean(samples) - mean) < 4 * np.hypot(error, spread / np.sqrt(len(samples)))


def maze(size, seed):
    random, cells, trail = np.random.default_rng(seed), np.full((size, size), "#"), [(0, 0)]
    cells[0, 0] = "."
    while trail:
        row, column = trail[-1]
        ways = [(row + down, column + right) for down, right in ((0, 2), (2, 0), (0, -2), (-2, 0))]
        if ways := [way for way in ways if 0 <= min(way) <= max(way) < size and cells[way] == "#"]:
            trail.append(way := ways[random.integers(len(ways))])
            cells[way] = cells[(row + way[0]) // 2, (column + way[1]) // 2] = "."
        else:
            trail.pop()
    cells[(size - 1) // 2 * 2, (size - 1) // 2 * 2] = "G"
    return "/".join(map("".join, cells))


def test_a_time_limit_is_bootstrapped_and_termination_is_not():
    one_step = {"steps": 1, "alpha": 1, "gamma": 0.5, "epsilon": 0, "initial_q": 8}
    (cut,) = learners(grid(".SG", max_steps=1), 1, **one_step)
    (ended,) = learners(grid("GS.", max_steps=1), 1, **one_step)
    assert cut.memory.q[1, 0] == -1 + 0.5 * 8
    assert ended.memory.q[1, 0] == 100


def test_a_trace_carries_the_error_back():
    named = {"agent": "q-lambda", "episodes": 1, "alpha": 0.5, "gamma": 0.5, "trace_decay": 0.5}
    (learner,) = learners(
        grid("G..S", floor_reward=0), 1, **named, epsilon=0, initial_q=0, ties="first"
    )
    assert learner.memory.q[1:, 0].tolist() == [50, 50 * 0.25, 50 * 0.25**2]


def test_the_classic_recipe_is_optimal_from_about_three_quarters_of_the_cells():
    rates = [
        parqour.grade("pitfall-grid", one.memory.q).optimal_rate
        for one in learners("pitfall-grid", 30, preset="classic")
    ]
    assert 0.7 < np.mean(rates) < 0.82
    assert max(rates) < 1


def test_the_defaults_are_optimal_and_shortest_on_every_seed():
    for learner in learners("pitfall-grid", 20):
        grade = parqour.grade("pitfall-grid", learner.memory.q)
        assert (grade.optimal_rate, grade.shortest_rate) == (1, 1)


def test_the_defaults_solve_a_maze_that_gives_only_at_the_goal():
    world = grid(maze(50, seed=11), floor_reward=0, legend={"G": {"reward": 1, "ends": "goal"}})
    grade = parqour.train(world, pictures=False).grade
    assert (grade.optimal_rate, grade.shortest_rate) == (1, 1)


@pytest.mark.parametrize(
    "name", ["cliff", "windy", "teleport-grid", "first-course", "moving-parts", "gym:Taxi-v4"]
)
def test_the_defaults_are_optimal_elsewhere(name):
    assert parqour.train(name, pictures=False).grade.optimal_rate == 1


def test_the_defaults_cope_with_a_slippery_world():
    assert parqour.train("four-by-three", pictures=False).grade.regret < 0.002


def test_a_table_learns_one_layout_and_plays_it_by_observation():
    run = parqour.train("river-run", agent="q", layout=7, pictures=False)
    assert run.grade.optimal_rate == 1
    assert parqour.grade("river-run", run.policy, layout=7).optimal_rate == 1


@pytest.mark.parametrize(
    ("agent", "early", "late"),
    [
        ("q", (-80.2468, 7.1566, 0.2263), (-50.0316, 7.1976, 0.2276)),
        ("sarsa", (-71.5817, 7.1672, 0.2266), (-27.1842, 7.2278, 0.2286)),
        ("expected-sarsa", (-56.2007, 3.2717, 0.1035), (-20.7237, 1.9867, 0.0628)),
    ],
)
def test_online_returns_on_the_cliff(agent, early, late):
    runs = learners("cliff", 200, agent=agent, alpha=0.5, gamma=1, episodes=500, **TEXTBOOK)
    returns = np.array([learner.history.table()["return"] for learner in runs])
    assert_agrees(returns[:, :100].mean(axis=1), *early)
    assert_agrees(returns[:, 400:].mean(axis=1), *late)


@pytest.mark.parametrize(
    ("agent", "share"), [("q", (0.3805, 0.1485, 0.0015)), ("double-q", (0.1169, 0.0724, 0.0007))]
)
def test_maximisation_bias(agent, share):
    runs = learners(
        "maximisation-bias", 1000, agent=agent, alpha=0.1, gamma=1, episodes=300, **TEXTBOOK
    )
    # An episode that goes left has two steps, and one that goes right has one.
    assert_agrees([learner.steps / 300 - 1 for learner in runs], *share)


@pytest.mark.parametrize(
    ("planning", "steps"),
    [
        (0, (84.2063, 20.783, 0.9294)),
        (5, (21.0198, 1.6581, 0.0742)),
        (50, (17.2733, 1.3953, 0.0624)),
    ],
)
def test_planning_in_the_dyna_maze(planning, steps):
    runs = learners(
        "dyna-maze", 100, agent="dyna-q", planning=planning, alpha=0.1, episodes=50, **TEXTBOOK
    )
    assert_agrees([learner.history.table()["steps"][1:].mean() for learner in runs], *steps)


@pytest.mark.parametrize("agent", ["sarsa", "expected-sarsa", "double-q", "q-lambda", "dyna-q"])
def test_each_agent_learns_on_its_defaults(agent):
    grade = parqour.train("pitfall-grid", agent=agent, pictures=False).grade
    assert (grade.finish_rate, grade.regret < 0.5) == (1, True)


def test_schedules_fall_to_their_end():
    (learner,) = learners(
        "pitfall-grid", 1, episodes=4, epsilon=0.8, epsilon_decay=0.5, epsilon_end=0.15
    )
    assert learner.history.table()["epsilon"].tolist() == [0.8, 0.4, 0.2, 0.15]


def test_a_long_history_is_binned_without_losing_a_step():
    (learner,) = learners("pitfall-grid", 1, episodes=50_001)
    table = learner.history.table()
    assert len(table["episode"]) <= ROWS
    assert (np.diff(table["episode"], prepend=0) * table["steps"]).sum() == pytest.approx(
        learner.steps
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_defaults_finish_frozen_lake_as_often_as_a_table_can(seed):
    grade = parqour.train("gym:FrozenLake-v1", seed=seed, pictures=False).grade
    assert grade.finish_rate == pytest.approx(0.74, abs=0.012)


@pytest.mark.parametrize("seed", range(40))
def test_the_defaults_finish_where_a_free_loop_would_give_as_much(seed):
    world = random_field(np.random.default_rng(seed), slip=0)
    (learner,) = learners(world, 1)
    grade = parqour.grade(world, learner.memory.q)
    assert (grade.regret, grade.finish_rate) == (0, 1)


@pytest.mark.parametrize("seed", range(6))
def test_the_defaults_come_close_on_slippery_free_floor(seed):
    world = random_field(np.random.default_rng(seed), slip=0.2)
    (learner,) = learners(world, 1)
    grade = parqour.grade(world, learner.memory.q)
    without_clock = parqour.grade(world, np.eye(4)[parqour.solve(world).best_stationary])
    assert grade.value > 0.9 * without_clock.value


def test_merged_rows_of_the_history_end_where_their_last_episode_did():
    history = History()
    for episode in range(1, 2 * ROWS + 1):
        record(history.rows, history.tally, 10 * episode, episode, 10, False, 0, 0.1, np.nan)
    table = history.table()
    assert (table["episode"][:2].tolist(), table["step"][:2].tolist()) == ([2, 4], [20, 40])
    assert table["return"][:2].tolist() == [1.5, 3.5]


class Endless(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, 0.0, False, False, {}


def test_an_env_that_never_ends_is_cut_off_at_the_default_time_limit():
    kind = kind_of(parqour.load(Endless()))
    settings = choose_settings(kind, {"agent": "q", "episodes": 1})
    with Tabular().learner(kind, settings) as learner:
        list(learner.run())
    assert learner.history.table()["steps"].tolist() == [10_000]
