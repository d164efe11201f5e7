"""The grade is what episodes really pay."""

import itertools
from collections import defaultdict
from functools import cache

import gymnasium
import numpy as np
import pytest
from helpers import INPUTS, block, course, grid, mission, touch
from random_worlds import random_course, random_grid, random_listed

import parqour
from parqour.worlds.catalog import from_keys
from parqour.worlds.registry import kind_of

LEFT, RIGHT, UP, DOWN = range(4)


def best_by_recursion(mdp):
    """The optimum within max_steps, from its definition."""

    @cache
    def best(state, left):
        totals = [mdp.timeout_reward] if not left else []
        for action in range(mdp.choices[state] if left else 0):
            first, end = mdp.outcomes.first[state * mdp.actions + action :][:2]
            ways = zip(*(column[first:end].tolist() for column in mdp.outcomes[1:5]), strict=True)
            totals.append(
                sum(p * (r + (0 if ends else best(s, left - 1))) for p, s, r, ends in ways)
            )
        return max(totals)

    return np.dot([best(start, mdp.max_steps) for start in mdp.starts.tolist()], mdp.start_chances)


def random_mission(random):
    cells = random.permutation([(x, z) for x in range(3) for z in range(3)][1:])
    drawing = "".join(
        block(kind, x, 3, z)
        for kind, (x, z) in zip(("lapis_block", "gold_block", "sand"), cells, strict=False)
    )
    rewards = touch(
        ("lapis_block", 10, "onceOnly"),
        ("gold_block", 3, "onceOnly"),
        ("sand", -2, "onceOnly"),
        quit_on=["lapis_block"],
    )
    rewards += '<RewardForMissionEnd><Reward description="late" reward="-7"/></RewardForMissionEnd>'
    rewards += '<AgentQuitFromReachingCommandQuota total="12" description="late"/>'
    return from_keys({"kind": "mission", "xml": mission(drawing, rewards)})


def random_lake(random):
    cells = random.choice(list("FFFH"), (3, 4))
    cells[0, 0], cells[-1, -1] = "S", "G"
    options = {"desc": ["".join(row) for row in cells], "is_slippery": bool(random.integers(2))}
    return parqour.load("gym:FrozenLake-v1", {"options": options})


def at_gamma_1(make, random):
    try:
        changes = {"gamma": 1, "max_steps": int(random.integers(1, 40))}
        return parqour.load(make(random), changes)
    except parqour.InputError:
        return at_gamma_1(make, random)


@pytest.mark.parametrize("seed", range(60))
def test_the_optimum_is_the_best_of_an_episode(seed):
    random = np.random.default_rng(seed)
    world = at_gamma_1([random_grid, random_grid, random_listed][seed % 3], random)
    world = parqour.load(world, {"max_steps": int(random.choice([world.max_steps, 150]))})
    solved = parqour.solve(world)
    assert solved.optimum == pytest.approx(best_by_recursion(solved.mdp), abs=1e-9)
    assert parqour.grade(world, random.random(solved.mdp.available.shape)).optimum == solved.optimum


@pytest.mark.parametrize("make", [random_grid, random_listed, random_mission, random_lake])
@pytest.mark.parametrize("seed", range(6))
def test_an_exact_value_is_the_mean_of_real_episodes(make, seed):
    random = np.random.default_rng(seed)
    world = at_gamma_1(make, random)
    mdp = kind_of(world).mdp()
    q = np.nan_to_num(parqour.solve(world, gamma=0.9).q) + random.normal(
        0, seed % 3, mdp.available.shape
    )
    grade, policy = parqour.grade(world, q), mdp.greedy(q)
    env = world.make() if world.kind == "gym" else gymnasium.make("parqour/World-v0", world=world)
    totals = np.zeros((400, 2))
    for episode, total in enumerate(totals):
        (state, _), done = env.reset(seed=episode), False
        while not done:
            state, reward, ended, cut, _ = env.step(policy[state])
            total += reward, 1
            done = ended or cut
    # The last term allows for an outcome so rare that no episode met it.
    margin = 4 * totals.std(axis=0) / 20 + 1e-9 + (0 if mdp.deterministic else 0.02)
    assert (abs(totals.mean(axis=0) - (grade.value, grade.steps)) <= margin).all()


@pytest.mark.parametrize("seed", range(8))
def test_an_exact_value_on_a_course_is_what_its_episode_is_rewarded(seed):
    random = np.random.default_rng(seed)
    world = parqour.load(random_course(random), {"max_steps": int(random.integers(5, 40))})

    def policy(views):
        return np.array([0, 0, 5, 4, 1, 2])[views.sum(axis=(1, 2, 3), dtype=int) % 6]

    env = gymnasium.make("parqour/World-v0", world=world)
    (view, _), total, done = env.reset(options={"layout": seed}), 0, False
    while not done:
        view, reward, ended, cut, _ = env.step(policy(view[None])[0])
        total, done = total + reward, ended or cut
    grade = parqour.grade(world, policy, layout=seed)
    assert grade.value == total
    assert grade.optimum == best_by_recursion(kind_of(world).mdp(seed))


def test_a_slow_policy_is_worth_what_it_collects_in_time():
    lake = parqour.load(INPUTS / "slow-lake.toml")
    solved = parqour.solve(lake)
    grade = parqour.grade(lake, np.nan_to_num(solved.q))
    assert solved.v[0] > 0.99 > grade.value == pytest.approx(grade.finish_rate)
    assert grade.optimum == solved.optimum


def test_it_says_when_the_optimum_needs_a_clock():
    assert "clock" in parqour.solve("gym:FrozenLake-v1").notes[0]
    # The rich goal is out of reach, and the route to the poor one needs no clock.
    solved = parqour.solve(
        grid("g.S....G", max_steps=4, legend={"g": {"reward": 5, "ends": "goal"}})
    )
    assert (solved.optimum, solved.notes, solved.route) == (4, [], ["left", "left"])


@pytest.mark.parametrize("world", ["cliff", "windy", "river-run", "gauntlet", "gym:Taxi-v4"])
def test_a_best_route_that_fits_needs_no_backward_induction(world):
    assert parqour.solve(world).timed is None


@pytest.mark.parametrize("coins", ["each observation", "each call"])
@pytest.mark.parametrize("world", [grid("SG"), course("S/.", actions=["wait", "south"])])
def test_a_random_policy_gets_a_sampled_score(world, coins):
    random = np.random.default_rng(0)

    def dawdler(batch):
        return np.ones(len(batch), int) * (
            random.random(len(batch) if "obs" in coins else 1) > 0.02
        )

    grade, best = parqour.grade(world, dawdler), parqour.solve(world).optimum
    assert (grade.value, grade.regret, grade.optimum, grade.finish_rate) == (None, None, best, 1)
    assert grade.score == pytest.approx(best - 0.02 / 0.98, abs=0.015)
    assert grade.score_interval[0] < grade.score < grade.score_interval[1] < best


def test_a_tie_that_is_broken_at_random_in_one_state_is_caught():
    random = np.random.default_rng(0)
    world = parqour.load("pitfall-grid", {"max_steps": 20})
    best = parqour.solve(world).policy
    grade = parqour.grade(
        world, lambda cells: np.where(cells == 0, random.integers(4), best[cells])
    )
    assert grade.value is None


def test_a_policy_that_keeps_state_plays_one_episode_at_a_time():
    script = itertools.cycle([RIGHT, LEFT, RIGHT, RIGHT])
    grade = parqour.grade(grid("S.G"), lambda cells: [next(script)])
    assert (grade.value, grade.score, grade.steps) == (None, 97, 4)


def test_a_policy_is_reset_for_each_episode():
    class Patient:
        def reset(self):
            self.waited = 0

        def __call__(self, cells):
            self.waited += 1
            return [RIGHT if self.waited > 3 else UP]

    assert parqour.grade(grid("S.G"), Patient()).score == 96


WIDE, SQUARE = grid("S../..G"), grid("S../.#./X.G")
LONG, FOUR = grid("S....G"), grid("S.../.X../..#./...G")


def best_q(world):
    return np.nan_to_num(parqour.solve(world).q).reshape(*world.shape, 4)


@pytest.mark.parametrize("world", [WIDE, SQUARE])
def test_tables_are_read_by_row_and_column(world):
    q, cells = best_q(world), list(np.ndindex(world.shape))
    for table in (
        q,
        {cell: q[cell] for cell in cells},
        {(cell, a): q[cell][a] for cell in cells for a in range(4)},
        {(*cell, a): q[cell][a] for cell in cells for a in range(4)},
        {state: dict(enumerate(values)) for state, values in enumerate(q.reshape(-1, 4))},
        {state: int(values.argmax()) for state, values in enumerate(q.reshape(-1, 4))},
    ):
        assert parqour.grade(world, table).regret == 0


def test_a_default_dictionary_gives_its_own_default():
    only_right = defaultdict(lambda: -np.inf, {(cell, RIGHT): -1.5 for cell in range(5)})
    assert parqour.grade(LONG, only_right).regret == 0


def test_a_policy_may_answer_as_stable_baselines3_does():
    assert parqour.grade(LONG, lambda cells: (np.ones(len(cells), int), None)).regret == 0


def test_actions_by_cell_are_read_where_they_can_be_nothing_else():
    assert parqour.grade(grid("S....G"), {(0, column): RIGHT for column in range(5)}).regret == 0


@pytest.mark.parametrize(
    ("world", "table", "message"),
    [
        (WIDE, best_q(WIDE).transpose(1, 0, 2), r"\[x, y, action\]"),
        (SQUARE, best_q(SQUARE).transpose(1, 0, 2), "ambiguous"),
        (WIDE, best_q(WIDE).reshape(6, 4).T, r"shape \[4, 6\]"),
        (WIDE, {cell: int(best_q(WIDE)[cell].argmax()) for cell in np.ndindex(2, 3)}, "ambiguous"),
        (LONG, {(column, 0): RIGHT for column in range(5)}, "ambiguous"),
        (
            SQUARE,
            {cell: float(best_q(SQUARE)[cell].argmax()) for cell in np.ndindex(3, 3)},
            "ambiguous",
        ),
        (FOUR, best_q(FOUR).transpose(2, 0, 1), r"\[action, row, column\]"),
        (WIDE, [[0, 1], [0]], "no plain array"),
        (WIDE, {6: [0, 0, 0, 0]}, "entry for 6"),
    ],
)
def test_a_table_of_another_shape_is_named(world, table, message):
    with pytest.raises(parqour.InputError, match=message):
        parqour.grade(world, table)
