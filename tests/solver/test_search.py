"""Best-first search beside the solver that lists every state."""

import numpy as np
import pytest
from helpers import course
from random_worlds import random_course, random_playground, random_track

import parqour
from parqour.mdp.reachability import paths_to
from parqour.mdp.terminations import FAIL
from parqour.solver import course_optima
from parqour.solver.course_bounds import bounds_of, can_be_bounded
from parqour.solver.course_optima import Optima
from parqour.solver.solution import Solution
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.mdp import slot_mdp
from parqour.worlds.course.rules.batch import Batch
from parqour.worlds.course.rules.keys import unpack


@pytest.fixture(autouse=True)
def _nothing_known():
    course_optima._known.cache_clear()


def check_against_the_solver(world):
    """Return how many layouts the search settled."""
    batch = Batch.of(factory := Factory(world), range(2))
    optima = Optima(batch)
    settled = sum(one.route is not None for one in optima.each)
    listed = [slot_mdp(batch, slot) for slot in range(2)]
    solutions = [Solution(one.mdp) for one in listed]
    fewest = [paths_to(one.mdp, one.mdp.reaches_goal).steps for one in listed]
    assert optima.values() == pytest.approx([one.optimum for one in solutions], abs=1e-9)
    least = np.array([steps[0] for steps in fewest], float)
    assert not optima.are_fewest(least + 1).any()
    assert optima.are_fewest(least).all()
    for one in listed if can_be_bounded(factory) else ():
        stage, _, z, _, _ = unpack(factory.rules, factory.length, factory.width, one.keys)
        bounds, outcomes, goes_on = bounds_of(batch), one.mdp.outcomes, one.mdp.goes_on
        before = np.arange(one.mdp.states).repeat(one.mdp.actions)
        value, steps = bounds.values[stage, z], bounds.steps[stage, z]
        assert (
            outcomes.reward + goes_on * value[outcomes.next_state] <= value[before] + 1e-9
        ).all()
        left = 1 + goes_on * steps[outcomes.next_state]
        assert (left >= steps[before] - 1e-9)[outcomes.termination != FAIL].all()
    return settled


@pytest.mark.parametrize(
    ("make", "count"), [(random_track, 150), (random_course, 15), (random_playground, 15)]
)
def test_the_search_agrees_with_the_solver_and_no_step_beats_its_bound(make, count):
    worlds = (make(np.random.default_rng(seed)) for seed in range(count))
    assert sum(map(check_against_the_solver, worlds)) > count


@pytest.mark.parametrize(
    ("keys", "optimum"),
    [
        # Into the water, eight bumps of the glass from there, and on to the finish.
        ({"blocks": {"water": {"reward": 5}}, "max_steps": 10}, 4 + 8 * (4 - 1) - 1 + 500),
        ({"max_steps": 2}, -1 - 10 - 1 + 500),  # The dry way round takes four steps.
    ],
)
def test_a_rewarding_loop_or_a_tight_clock_is_left_to_the_solver(keys, optimum):
    blocks = {"finish": {"reward": 500}, "water": {"reward": -10}} | keys.get("blocks", {})
    world = course("S./~./G#", actions=["south", "west", "east"], **keys | {"blocks": blocks})
    assert parqour.grade(world, lambda _: 0).optimum == optimum


def test_a_layout_is_solved_once_whatever_its_name_or_view(monkeypatch):
    first = parqour.grade("river-run", "optimal", layouts=range(5))
    monkeypatch.setattr(course_optima, "Search", None)
    renamed = parqour.load("river-run", {"title": "Again", "view.ahead": 3})
    assert parqour.grade(renamed, "optimal", layouts=range(5)).optimum == first.optimum


def test_a_change_of_reward_is_solved_afresh():
    worlds = [course("S/./G", command_reward=cost, actions=["south"]) for cost in (-1, -3)]
    cheap, dear = (parqour.grade(world, "optimal").optimum for world in worlds)
    assert cheap - dear == 4


@pytest.mark.parametrize(("gamma", "value"), [(1, -1 - 6 * 3), (0.5, -1 - 3 * 0.5 / (1 - 0.5))])
def test_a_runner_who_is_stuck_pays_for_every_lap(gamma, value):
    keys = {"gamma": gamma, "max_steps": 7, "blocks": {"pole": {"reward": -2}}}
    grade = parqour.grade(
        course("S./../#./..", actions=["south", "east", "west"], **keys), lambda _: 0
    )
    assert grade.value == pytest.approx(value)
    assert (grade.steps, grade.collisions, grade.truncation_rate) == (7, 6, 1)


def test_tiny_rewards_are_not_lost_in_the_preference_for_few_steps():
    blocks = {"finish": {"reward": 500e-12}, "water": {"reward": -10e-12}}
    keys = {"actions": ["south", "west", "east"], "command_reward": -1e-12, "blocks": blocks}
    optimum = parqour.grade(course("S./~./G.", **keys), "optimal").optimum
    assert optimum * 1e12 == pytest.approx(500 - 4)  # Round the water, and not 488 through it.
