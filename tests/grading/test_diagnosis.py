"""The diagnosis keeps silent about correct loops, and gives only advice that can help."""

import importlib
import re
from pathlib import Path

import numpy as np
import pytest
from student_loops import q_learning

import parqour
from parqour.grading.diagnosis import Evidence, _agreement
from parqour.reporting.words import grade_rows
from parqour.worlds.registry import kind_of

LAKE = "gym:FrozenLake-v1"
USUAL = {"method": 0, "episodes": 3000, "alpha": 0.1, "alpha_power": 0.0, "alpha_end": 0.1}
USUAL |= {"epsilon": 0.3, "initial": 0.0, "spread": 0.0, "seed": 0}
USUAL |= {"random_ties": True, "stops_at_limit": False}


@pytest.fixture(scope="module")
def benchmark():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
        return importlib.import_module("diagnosis")


def trained(benchmark, world, **changes):
    settings = USUAL | {"gamma": float(world.gamma)} | changes
    loop = benchmark.loops.Loop(**settings, epsilon_end=settings["epsilon"])
    q = benchmark.loops.learn(kind_of(world).mdp(), loop)
    return np.nan_to_num(q, nan=np.inf, posinf=np.inf, neginf=-np.inf)


def messages(world, q):
    return {one.kind: one.message for one in parqour.grade(world, q).diagnosis}


def test_under_one_correct_loop_in_a_hundred_is_accused(benchmark):
    worlds = [*map(parqour.load, ["dyna-maze", "four-by-three", LAKE]), benchmark.random_grid(200)]
    worlds.append(parqour.load(LAKE, {"gamma": 0.99}))
    tables, named = benchmark.measure(worlds, correct=44, faulty=0, seed=2)
    assert named.total() < 0.01 * tables.total()


@pytest.mark.parametrize(
    ("method", "epsilon"), [("SARSA", 0.1), ("Monte Carlo", 0.1), ("Q-learning", 1.0)]
)
@pytest.mark.parametrize("gamma", [1, 0.99])
def test_correct_loops_on_the_slippery_lake_are_not_accused(benchmark, method, epsilon, gamma):
    world, method = parqour.load(LAKE, {"gamma": gamma}), benchmark.loops.METHODS.index(method)
    for seed in range(5):
        q = trained(benchmark, world, method=method, epsilon=epsilon, episodes=10_000, seed=seed)
        assert not benchmark.accusations(world, q)


def test_a_wrong_gamma_is_still_named_with_chance(benchmark):
    world = parqour.load("pitfall-grid", {"slip": 0.3})
    q = trained(benchmark, world, gamma=0.8, epsilon=1.0, episodes=20_000)
    fitted = re.search(r"gamma = ([\d.]+),", messages(world, q)["wrong-gamma"])[1]
    assert float(fitted) == pytest.approx(0.8, abs=0.02)


def test_a_gymnasium_env_has_no_gamma_until_one_is_named_or_it_costs_return():
    def best(world, gamma):
        return np.nan_to_num(parqour.solve(world, gamma=gamma).q)

    for world in (LAKE, "gym:CliffWalking-v1", "gym:Taxi-v4"):
        assert messages(world, best(world, 0.95)) == {}
    assert "costs return" in messages(LAKE, best(LAKE, 0.5))["wrong-gamma"]
    named = parqour.load(LAKE, {"gamma": 0.99})
    assert "right one here is 0.99" in messages(named, best(LAKE, 0.95))["wrong-gamma"]


@pytest.mark.parametrize("world", ["dyna-maze", "pitfall-grid", "cliff", LAKE])
@pytest.mark.parametrize(
    "bug", [{"bug": 3}, {"bug": 4}, {"bug": 5}, {"gamma": 0.0}], ids=["argmax", "max", "-Q", "r"]
)
def test_a_table_from_a_faulty_update_is_not_told_to_train_for_longer(benchmark, world, bug):
    world = parqour.load(world)
    for episodes in (300, 3000):
        said = messages(world, trained(benchmark, world, episodes=episodes, **bug))
        assert "for longer" not in str(said)


def test_longer_is_advised_only_while_the_table_is_still_learning(benchmark):
    maze = parqour.load("dyna-maze")
    assert "for longer" in messages(maze, trained(benchmark, maze, episodes=10))["unexplored"]
    # Ties go left, so it never moves, however long it trains.
    stuck = trained(benchmark, maze, epsilon=0.0, random_ties=False, episodes=50)
    assert "No entry has changed" in messages(maze, stuck)["unexplored"]


@pytest.mark.parametrize("size", [3e17, -1e200, np.inf])
def test_a_diverged_table_is_called_so_in_few_digits(size):
    grade = parqour.grade("cliff", np.random.default_rng(0).uniform(1, 2, (48, 4)) * size)
    assert [one.kind for one in grade.diagnosis] == ["diverged"]
    shown = f"{grade.diagnosis} {grade_rows(grade, parqour.load('cliff'))}"
    assert not re.search(r"[\d,]{16}", shown)


def test_barred_actions_and_a_scaled_table_have_not_diverged():
    q = q_learning("dyna-maze", 300)
    assert messages("dyna-maze", 100 * q) == {}
    for barred in (-np.inf, -1e9):
        assert messages("dyna-maze", np.where(q < q.max(axis=1, keepdims=True), barred, q)) == {}


def test_choices_that_are_worse_than_chance_are_no_evidence_for_an_order_of_actions():
    solved = parqour.solve("dyna-maze")
    best = np.nan_to_num(solved.q)
    evidence = Evidence(best, solved, np.isfinite(solved.q), 0.0)
    (_, for_best), (share, for_worst) = _agreement(evidence, best), _agreement(evidence, -best)
    assert (for_best > 20, share, for_worst) == (True, 0, 0)
