"""Outside values are from pymdptoolbox and linear algebra, on the textbooks' problems."""

import numpy as np
import pytest
from helpers import grid

import parqour


@pytest.mark.parametrize(
    ("world", "changes", "optimum"),
    [
        ("pitfall-grid", {}, 84.892797401),
        ("cliff", {}, -13),
        ("windy", {}, -15),
        ("windy", {"moves": "king"}, -7),
        ("windy", {"moves": "king-or-stay"}, -7),
        ("dyna-maze", {}, 0.513342083),
        ("four-by-three", {}, 0.745308219),
        ("frozen-lake", {}, 0.542025932),
        ("frozen-lake", {"gamma": 1}, 0.744190288),
        ("frozen-lake", {"gamma": 1, "max_steps": 10**9}, 0.823529412),
        ("maximisation-bias", {}, 0),
        ("first-course", {}, 340),
        ("gym:FrozenLake-v1", {"gamma": 0.99}, 0.542025932),
        ("gym:FrozenLake8x8-v1", {"gamma": 0.99}, 0.414640362),
        ("gym:FrozenLake8x8-v1", {}, 0.91322015),
        ("gym:FrozenLake8x8-v1", {"max_steps": 10**6}, 1),
        ("gym:CliffWalking-v1", {}, -13),
        ("gym:CliffWalkingSlippery-v1", {}, -64.70917591),
        ("gym:Taxi-v4", {}, 7.93),
        ("gym:Taxi-v4", {"gamma": 0.99}, 6.327464315),
    ],
)
def test_the_optimum_matches_the_textbook(world, changes, optimum):
    assert parqour.solve(parqour.load(world, changes)).optimum == pytest.approx(optimum, abs=1e-6)


@pytest.mark.parametrize(
    ("world", "changes", "first", "values"),
    [
        (
            "teleport-grid",
            {},
            0,
            [21.977485287, 24.419428097, 21.977485287, 19.419428097, 17.477485287],
        ),
        (
            "teleport-grid",
            {},
            20,
            [14.419428097, 16.021586774, 14.419428097, 12.977485287, 11.679736759],
        ),
        ("four-by-three", {}, 8, [0.745308219, 0.695308219, 0.651415525, 0.427924911]),
        ("windy", {}, 60, [-15, -14, -13, -12, -11, -2, -2, -1, -2, -3]),
        ("windy", {"moves": "king"}, 0, [-8, -8, -8, -9, -9, -8, -7, -6, -5, -4]),
    ],
)
def test_a_row_of_values_matches_the_textbook(world, changes, first, values):
    v = parqour.solve(parqour.load(world, changes)).v
    assert v[first : first + len(values)] == pytest.approx(values, abs=1e-6)


def test_the_best_route_takes_the_fewest_steps():
    # Floor is free, so wandering is as good as walking straight there.
    assert parqour.solve(grid("S..G", floor_reward=0)).route == ["right"] * 3


def test_a_rewarding_loop_is_used_until_the_last_step():
    solved = parqour.solve(grid("S+G", max_steps=5, legend={"+": {"reward": 1}}))
    assert (solved.optimum, solved.q, solved.needs_clock) == (4 * 1 + 100, None, True)
    assert (len(solved.route), solved.route[-1]) == (5, "right")


def test_a_policy_that_loops_at_gamma_1_is_valued_over_max_steps():
    always_left = np.zeros((3, 4))
    grade = parqour.grade(grid("S.G", max_steps=7), always_left)
    # Seven bumps, against -1 + 100.
    assert (grade.value, grade.optimum, grade.regret) == (-7, 99, 106)
    assert (grade.optimal_rate, grade.finish_rate, grade.steps, grade.collisions) == (0, 0, 7, 7)


def test_a_policy_that_loops_below_gamma_1_is_valued_for_ever():
    assert parqour.grade(grid("S.G", gamma=0.5), np.zeros((3, 4))).value == -1 / (1 - 0.5)


def test_the_finish_rate_counts_only_what_fits_in_the_time_limit():
    lake = parqour.load("gym:FrozenLake-v1", {"gamma": 0.99})
    best = np.nan_to_num(parqour.solve(lake).q).round(9)
    assert parqour.grade(lake, best).finish_rate == pytest.approx(0.740164898, abs=1e-6)


def test_anybodys_agent_is_marked_cell_by_cell():
    world = grid("..G.")  # Always going right is wrong only from the last cell.
    as_function = parqour.grade(world, lambda cells: np.ones(len(cells), int))
    as_dictionary = parqour.grade(world, {(cell, 1): 1.0 for cell in range(4)})
    assert as_function.regrets == as_dictionary.regrets
    assert as_function.wrong == (3,)
    assert as_function.optimal_rate == pytest.approx(2 / 3)


def test_an_equally_good_longer_route_is_optimal_but_not_shortest():
    world = grid("SG/..", floor_reward=0)
    grade = parqour.grade(world, lambda cells: np.array([3, 0, 1, 2])[cells])  # Down, right, up.
    assert (grade.optimal_rate, grade.shortest_rate) == (1, 0)


def test_values_are_exported(tmp_path):
    solved = parqour.solve(grid("S.G"))
    solved.export("values.csv")
    solved.export("values.npz")
    assert (tmp_path / "values.csv").read_text().splitlines()[:2] == [
        "state,place,v,q_left,q_right,q_up,q_down",
        '0,"(0,0)",99,98,99,98,98',
    ]
    assert np.load("values.npz")["v"].tolist() == [99, 100, 0]


def test_a_steady_gain_is_carried_on_to_a_long_time_limit():
    walled_in = grid("S.#G", floor_reward=2, max_steps=10**8)
    assert parqour.solve(walled_in).optimum == 2 * 10**8
