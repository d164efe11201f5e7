"""What must hold in any world. `test_bounds.py` runs these again with bounds checks on."""

import gymnasium
import numpy as np
import pytest
from plain_rules import PlainCourse
from random_worlds import random_course, random_grid, random_playground

import parqour
from parqour.agents.dqn.legacy.cheapest_paths import (
    cheapest_paths,
    cheapest_paths_gradient,
    distinct_pairs,
)
from parqour.agents.registry import choose_settings
from parqour.agents.tabular.learner import CompiledLearner
from parqour.mdp.terminations import RUNNING
from parqour.render.renderer import Renderer
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.pictures.painter import CAMERAS, poses_in, view_of
from parqour.worlds.course.pictures.scenery import Scenery
from parqour.worlds.course.rules.batch import Batch
from parqour.worlds.registry import kind_of

FORWARD_FIRST = [0.25, 0.15, 0.15, 0.05, 0.15, 0.1, 0.05, 0.1]


def outcomes_of(mdp, state, action):
    first, end = mdp.outcomes.first[state * mdp.actions + action :][:2]
    return list(zip(*(column[first:end].tolist() for column in mdp.outcomes[1:5]), strict=True))


@pytest.mark.parametrize("seed", range(60))
def test_the_solution_has_no_bellman_residual_and_no_policy_beats_it(seed):
    random = np.random.default_rng(seed)
    world = random_grid(random)
    solved = parqour.solve(world)
    mdp, v = solved.mdp, solved.v
    for state in np.flatnonzero((mdp.choices > 0) & np.isfinite(v)):
        backups = [
            sum(
                p * (r + (0 if ends else world.gamma * v[after]))
                for p, after, r, ends in outcomes_of(mdp, state, action)
            )
            for action in range(mdp.actions)
        ]
        assert max(backups) == pytest.approx(v[state], abs=1e-7)
    for _ in range(5):
        grade = parqour.grade(world, random.random(mdp.available.shape))
        assert grade.regret >= 0
        assert grade.optimum - grade.value == pytest.approx(grade.regret, rel=1e-7, abs=1e-7)


@pytest.mark.parametrize("seed", range(20))
def test_the_mdp_and_the_env_agree(seed):
    random = np.random.default_rng(seed)
    world, layout = (random_course(random), seed) if seed % 2 else (random_grid(random), None)
    mdp, env = kind_of(world).mdp(layout), gymnasium.make("parqour/World-v0", world=world)
    for episode in range(5):
        seen, _ = env.reset(seed=episode, options={"layout": layout})
        state, done = (0 if seed % 2 else seen), False
        while not done:
            action = random.integers(mdp.actions)
            seen, reward, ended, cut, _ = env.step(action)
            ways = [way for way in outcomes_of(mdp, state, action) if seed % 2 or way[1] == seen]
            assert (reward, ended) in [(way[2], way[3] != RUNNING) for way in ways]
            state, done = ways[0][1], ended or cut


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("make", [random_course, random_playground])
def test_the_engine_follows_the_plain_rules(make, seed):
    random = np.random.default_rng(seed)
    course, chances = make(random), FORWARD_FIRST if make is random_course else None
    for layout in range(3):
        plain, batch = PlainCourse(course, layout), Batch.of(Factory(course), [layout])
        for action in random.choice(len(course.actions), 60, p=chances):
            batch.step([action])
            reward, runner = plain.step(course.actions[action]), batch.seats[0]
            assert (runner["reward"], runner[["x", "y", "z"]].item()) == (reward, plain.at)
            assert (None, "goal", "fail")[runner["termination"]] == plain.termination
            if plain.termination:
                break


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("make", [random_course, random_playground])
def test_two_runners_never_share_a_cell(make, seed):
    random = np.random.default_rng(seed)
    course, chances = make(random), FORWARD_FIRST if make is random_course else None
    batch = Batch.of(Factory(course), range(10), runners=7)
    for _ in range(80):
        batch.step(random.choice(len(course.actions), len(batch.seats), p=chances))
        assert batch.observe().shape[0] == 70
        for runners in batch.runners:
            cells = runners[runners["termination"] == RUNNING][["x", "z"]].tolist()
            assert len(set(cells)) == len(cells)


@pytest.mark.parametrize("seed", range(8))
def test_a_picture_shows_the_floor_and_the_runner(seed):
    world, camera = random_course(np.random.default_rng(seed)), CAMERAS[seed % 4]

    def drawn(changes, runners=1):
        batch = Batch.of(Factory(parqour.load(world, changes)), [seed])
        poses = poses_in(batch, 0)
        view = view_of(Scenery(batch, 0), 0, poses[:runners], camera, poses[0][:3])
        return Renderer(160, 120).draw(*view)

    plain = drawn({})
    assert (plain != drawn({"blocks.floor.colour": "#00ff00"})).any(axis=2).mean() > 0.005
    assert (plain != drawn({}, runners=0)).any() == (camera != "first-person")


@pytest.mark.parametrize(
    "agent", ["q", "sarsa", "expected-sarsa", "double-q", "q-lambda", "dyna-q"]
)
def test_each_learner_learns_rewards_and_values_no_pair_beyond_any_return(agent):
    for seed in range(8):
        world = random_grid(np.random.default_rng(seed))
        named = {"agent": agent, "steps": 2000, "gamma": 0.5, "alpha": 0.1, "initial_q": 0}
        learner = CompiledLearner(kind_of(world).mdp(), choose_settings(kind_of(world), named))
        for _ in learner.run():
            assert abs(learner.memory.q).max() <= 100 / (1 - 0.5)
        # With no future and no slip, a pair that was often tried is worth just its reward.
        kind = kind_of(parqour.load(world, {"slip": 0}))
        named |= {"gamma": 0, "epsilon": 1, "alpha": 1, "alpha_halving": 1e12, "initial_q": 7}
        learner = CompiledLearner(kind.mdp(), choose_settings(kind, named | {"steps": 20_000}))
        list(learner.run())
        tried = learner.memory.visits > 30
        assert tried.any()
        assert learner.memory.q[tried] == pytest.approx(kind.mdp().rewards[tried], abs=1e-6)


@pytest.mark.parametrize(("rows", "columns"), [(2, 3), (3, 5), (6, 7)])
def test_the_cheapest_paths_gradient_is_its_slope(rows, columns):
    random = np.random.default_rng(rows)
    pairs, cells = distinct_pairs(random.integers(3, size=(4, rows, columns)))
    costs, near = random.uniform(0.2, 1, (len(pairs), 4)).astype(np.float32), min(3, rows - 1)
    ways, to_go = cheapest_paths(costs, cells, near)
    weights = random.normal(size=ways.shape).astype(np.float32)
    nudge = (3e-4 * random.normal(size=costs.shape)).astype(np.float32)
    change = (
        cheapest_paths(costs + nudge, cells, near)[0]
        - cheapest_paths(costs - nudge, cells, near)[0]
    )
    slope = (cheapest_paths_gradient(weights, costs, cells, to_go) * nudge).sum()
    assert (weights * change).sum() / 2 == pytest.approx(slope, rel=0.02, abs=2e-6)
