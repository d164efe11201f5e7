"""`(P, R)` arrays and `P` dictionaries as worlds."""

import gymnasium
import numpy as np
import pytest
from scipy.sparse import csr_matrix

import parqour

# Managing a forest: wait, and risk a fire, or cut it. pymdptoolbox gives these values at 0.9.
P = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])
R = np.array([[0, 0], [0, 1], [4, 2]])
V = [26.244, 29.484, 33.484]
EACH = np.broadcast_to(R.T[..., None], P.shape)


@pytest.mark.parametrize(
    "given",
    [
        (P, R),
        [P.tolist(), R.tolist()],
        (P, EACH),
        (P.swapaxes(0, 1), R),
        (P.swapaxes(0, 1), EACH.swapaxes(0, 1)),
        ([*map(csr_matrix, P)], R),
        (tuple(map(csr_matrix, P)), [*map(csr_matrix, EACH)]),
        (P, R[:, 0]),
        {"P": P, "R": R},
    ],
)
def test_arrays_in_every_usual_shape(given):
    assert parqour.solve(parqour.load(given, {"gamma": 0.9})).v == pytest.approx(V)


def test_solve_takes_the_gamma_that_arrays_lack():
    assert parqour.solve((P, R), gamma=0.9).v == pytest.approx(V)


def test_a_square_p_is_refused_until_its_axes_are_named():
    # Action 0 leads to state 0 and action 1 to state 1; or else each state holds the agent.
    square, pays = np.array([[[1, 0], [1, 0]], [[0, 1], [0, 1]]]), [1, 3]
    with pytest.raises(parqour.InputError, match="first_axis"):
        parqour.load((square, pays), {"gamma": 0.5})
    for axis, values in (("action", [1 + 0.5 * 6, 6]), ("state", [2, 6])):
        world = parqour.load((square, pays), {"gamma": 0.5, "first_axis": axis})
        assert parqour.solve(world).v == pytest.approx(values)


def test_a_state_that_holds_the_agent_and_pays_nothing_is_terminal():
    solved = parqour.solve(([[[0.5, 0.5], [0, 1]]], [1, 0]))
    assert solved.optimum == pytest.approx(2)


@pytest.mark.parametrize("name", ["FrozenLake-v1", "CliffWalking-v1", "Taxi-v4"])
def test_a_p_dictionary_grades_as_its_env_does(name):
    env = gymnasium.make(name).unwrapped
    keys = {"gamma": 0.99, "max_steps": 100}
    world = parqour.load(env.P, keys | {"start": env.initial_state_distrib})
    real = parqour.load(f"gym:{name}", keys)
    q = np.nan_to_num(parqour.solve(real).q)
    mine, theirs = parqour.grade(world, q), parqour.grade(real, q)
    for figure in ("optimum", "value", "finish_rate", "steps"):
        assert getattr(mine, figure) == pytest.approx(getattr(theirs, figure))


def test_each_outcome_keeps_its_own_reward_and_the_run_stands_alone():
    coin = {0: {0: [(0.5, 0, 0.0, True), (0.5, 0, 4.0, True)], 1: [(1.0, 0, 1.0, True)]}}
    env = gymnasium.make("parqour/World-v0", world=coin)
    assert {(env.reset(seed=seed), env.step(0))[1][1] for seed in range(20)} == {0, 4}
    run = parqour.load_run(parqour.train(coin, steps=2_000, pictures=False).path)
    assert parqour.grade(run.world, run).value == 2


@pytest.mark.parametrize(
    ("given", "keys", "said"),
    [
        ((P.transpose(1, 2, 0), R), {}, r"P: its shape.*\[3, 3, 2\]"),
        ((P, R.T), {}, r"R: its shape should be \[3, 2\]"),
        ((P / 2, R), {}, "action 0 in state 0: the chances sum to 0.5"),
        ((P, R * np.nan), {}, "R: it holds NaN"),
        ((P, None), {}, "R: this is no array"),
        ((P, R), {"first_axis": "state"}, "P: its shape"),
        ((P, R), {"gamma": 1}, "gamma below 1"),
        ((P, R), {"start": 3}, "start: unknown state"),
        ({1: {0: [(1, 1, 0, True)]}}, {}, "numbers from 0"),
        ({0: {0: [(1, 1, 0, True)]}}, {}, "states from 0 to 0"),
        ({0: {0: [(1, 0, 0)]}}, {}, "should list"),
    ],
)
def test_a_fault_is_named(given, keys, said):
    with pytest.raises(parqour.InputError, match=said):
        parqour.load(given, {"gamma": 0.9} | keys)
