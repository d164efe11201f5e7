"""Stumbles, blocks that change, and hidden cells."""

from copy import deepcopy

import gymnasium
import numpy as np
import pytest
from helpers import course, play
from plain_secrets import MOVES, expectimax, world_of

import parqour
from parqour.grading.mistakes import compare
from parqour.worlds.course import situations
from parqour.worlds.course.rules.observe import UNKNOWN
from parqour.worlds.mission.exporting.course import export
from parqour.worlds.registry import kind_of

FORWARD = ["south", "west", "east"]
SOUTH, WEST, EAST = range(3)
ONE_IN_THREE = {"columns": {".": 1, "#": 2}, "deal": True, "hidden": True}
DOORS = course("S../DDD/GGG", random={"D": ONE_IN_THREE}, actions=FORWARD)


def tries_each_door(seen):
    """The runner is at row 2 and column 10 of its view. A pole ahead rises, and is not unknown."""
    return EAST if seen[0, 3, 10] and seen[6, 3, 10] != UNKNOWN else SOUTH


def random_map(seed, rows=3):
    random = np.random.default_rng(seed)
    cells = random.choice(list("....cctub#_H"), (rows, 3))
    cells.flat[random.choice(cells.size, 3 * (seed % 2), replace=False)] = "D"
    cells[:, 0] = np.where(np.isin(cells[:, 0], ["#", "_"]), ".", cells[:, 0])
    return "/".join([".S.", *map("".join, cells), "GGG"])


def test_trying_three_doors_in_turn_is_worth_245():
    grade = parqour.grade(DOORS, tries_each_door)
    assert (grade.optimum, grade.value) == pytest.approx(((248 + 245 + 242) / 3,) * 2)
    assert (grade.regret, grade.score) == (0, None)


@pytest.mark.parametrize("seed", range(24))
def test_the_optimum_is_that_of_a_plain_expectimax(seed):
    rows, stumble = random_map(seed), 0.2 * (seed % 3 == 0)
    actions = list(MOVES) if seed % 4 < 2 else FORWARD
    world = world_of(rows, actions, stumble=stumble, max_steps=9)
    assert parqour.solve(world).optimum == pytest.approx(expectimax(rows, actions, stumble, 9))


@pytest.mark.parametrize("seed", [3, 6, 9])
def test_an_exact_value_is_the_mean_of_real_episodes(seed):
    world = world_of(random_map(seed), FORWARD, stumble=0.2, max_steps=12)
    envs = gymnasium.make_vec("parqour/World-v0", 5000, world=world, autoreset_mode="NextStep")
    seen, returns, going = envs.reset(seed=0)[0], np.zeros(5000), np.ones(5000, bool)
    while going.any():
        seen, reward, terminated, truncated, _ = envs.step([*map(tries_each_door, seen)])
        returns, going = returns + going * reward, going & ~terminated & ~truncated
    error = returns.std() / len(returns) ** 0.5
    assert abs(parqour.grade(world, tries_each_door).value - returns.mean()) < 4 * error


def test_a_stumble_draws_evenly_from_all_the_actions():
    world = course(".S./.../...", actions=FORWARD, stumble=0.3)
    envs = gymnasium.make_vec("parqour/World-v0", 20_000, world=world)
    envs.reset(seed=0)
    envs.step(np.full(20_000, SOUTH))
    x = envs.unwrapped.describe()["position"][:, 0]
    assert np.bincount(x + 1) / len(x) == pytest.approx([0.1, 0.8, 0.1], abs=0.01)


def test_a_coin_pays_once_a_door_breaks_and_a_tile_goes_when_it_is_left():
    actions = list(MOVES)
    assert play(world_of("Sc./GGG", actions), "east east west")[0] == [5, -1, -1]
    assert play(world_of("S/b/G", actions), "south south")[0] == [-3, -1]
    assert play(world_of("Su./GGG", actions), "east wait east west")[0] == [-1, -1, -1, -11]


def test_ice_that_cracks_goes_as_the_runner_slides_over_it():
    world = course("Sii./...G", blocks={"sheet-ice": {"becomes": "lava"}})
    assert play(world, "east west")[0] == [-1, -101]


def test_a_secret_is_drawn_only_when_it_is_tried_and_then_stays_shown():
    tile = {"columns": {".": 1, "_": 1}, "hidden": True}
    env = gymnasium.make("parqour/World-v0", world=course("S/T/G", random={"T": tile}))
    firsts, rewards = set(), set()
    for seed in range(12):
        seen, info = env.reset(seed=seed, options={"layout": 0})
        firsts.add((seen.tobytes(), str(info)))
        after, reward, *_ = env.step(SOUTH)
        rewards.add(reward)
        assert (seen[6, 3, 10], (after[6] == UNKNOWN).any()) == (UNKNOWN, False)
        assert env.step(SOUTH)[1] == (-11 if reward == -11 else 249)
    assert (len(firsts), rewards) == (1, {-1, -11})


@pytest.mark.parametrize(("per", "shown"), [("cell", 1), ("group", 3), ("section", 4)])
def test_cells_that_share_a_draw_are_shown_together(per, shown):
    door = {"columns": {"#": 1}, "hidden": True, "per": per}
    env = gymnasium.make(
        "parqour/World-v0", world=course("S.../DD.D/.D../GGGG", random={"D": door})
    )
    env.reset(seed=0)
    assert (env.step(SOUTH)[0][6] == UNKNOWN).sum() == 4 - shown


def test_doors_behind_a_runner_who_cannot_go_back_add_no_states():
    def states(walls):
        rows = "S../" + "DDD/.../" * walls + "GGG"
        return parqour.solve(course(rows, random={"D": ONE_IN_THREE}, actions=FORWARD)).states

    assert states(12) - states(11) == states(3) - states(2)


@pytest.mark.parametrize("seed", [1, 4, 5, 8])
def test_past_the_limit_the_bounds_hold_the_optimum(seed, monkeypatch):
    world = world_of(random_map(seed, 4), list(MOVES), max_steps=30)
    exact = parqour.solve(world)
    monkeypatch.setattr(situations, "MAX_SITUATIONS", exact.states - 1)
    bounded, grade = parqour.solve(world), parqour.grade(world, tries_each_door)
    low, high = bounded.bounds or (bounded.optimum,) * 2
    assert low - 1e-9 <= exact.optimum <= high + 1e-9
    assert grade.optimum_bounds == pytest.approx((low, high))
    assert grade.score_interval[0] <= high


def test_a_policy_with_memory_is_sampled_beside_the_exact_optimum():
    grade = parqour.grade(DOORS.viewed(visits=True), tries_each_door)
    assert (grade.value, grade.optimum) == (None, pytest.approx(245))
    assert grade.score_interval[0] < 245 < grade.score_interval[1]


def test_a_table_learns_the_doors_and_plays_them_in_a_real_env():
    run = parqour.train(DOORS)
    env, returns = run.make_env(), set()
    for seed in range(20):
        seen, total, over = env.reset(seed=seed)[0], 0, False
        while not over:
            seen, reward, over, *_ = env.step(run.policy([seen])[0])
            total += reward
        returns.add(total)
    assert (run.grade.regret, returns) == (0, {248, 245, 242})


def test_a_copy_of_an_env_has_the_same_luck():
    env = gymnasium.make("parqour/TipToe-v0")
    env.reset(seed=1)
    envs, actions = (env, deepcopy(env)), np.random.default_rng(0).integers(3, size=60)
    first, second = ([one.step(action)[1] for action in actions] for one in envs)
    assert first == second


def test_rivals_share_one_set_of_coins_and_no_seat_is_favoured():
    world = world_of(".S./.c./GGG", FORWARD)
    envs = gymnasium.make_vec("parqour/World-v0", 400, world=world, runners=2)
    envs.reset(seed=0)
    totals = envs.step(np.full(400, SOUTH))[1].reshape(-1, 2)
    assert (totals.sum(axis=1) == 5 - 1).all()
    assert 0.4 < (totals[:, 0] == 5).mean() < 0.6


def test_the_optimal_runner_finishes_a_race_through_false_doors():
    assert parqour.race("door-dash", ["optimal"], runners=3, races=2)[0].finish_rate == 1


@pytest.mark.parametrize(
    ("name", "key"), [("door-dash", "hidden"), ("coin-run", "becomes"), ("river-run", "stumble")]
)
def test_the_planner_refuses_it_by_name_and_export_says_what_is_lost(name, key):
    world = parqour.load(name, {"stumble": 0.1 * (key == "stumble")})
    with pytest.raises(parqour.InputError, match=f"uses `{key}`"):
        parqour.train(world, agent="planner")
    assert any(key in line.lower() for line in export(world).omissions)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"blocks": {"pole": {"becomes": "aire"}}}, "Did you mean 'air'"),
        ({"stumble": 1.5}, "stumble"),
        ({"random": {"D": ONE_IN_THREE | {"columns": {".": 1, "#": 1}}}}, "counts add up to 2"),
        (
            {"movers": {"D": {"path": "wait"}}, "blocks": {"wall": {"becomes": "air"}}},
            "cannot move",
        ),
    ],
)
def test_a_mistake_gets_its_own_message(keys, message):
    with pytest.raises(parqour.InputError, match=message):
        course("S../DDD/GGG", **{"legend": {"D": ["floor"]}} | keys)


TWO_WALLS = course("S../DDD/.../DDD/GGG", random={"D": ONE_IN_THREE}, actions=FORWARD)


def episodes_of(env, policy):
    """Yield the observations and the return of each of some episodes."""
    for seed in range(60):
        views, total, over = [env.reset(seed=seed)[0]], 0, False
        while not over:
            seen, reward, terminated, truncated, _ = env.step(policy(views[-1]))
            views, total, over = [*views, seen], total + reward, terminated or truncated
        yield views[:-1], total


def test_a_table_knows_a_merged_state_however_the_doors_behind_it_look():
    run = parqour.train(TWO_WALLS, pictures=False)
    played = list(episodes_of(run.make_env(), lambda seen: run.policy([seen])[0]))
    assert not np.isnan(run.q_values([seen for views, _ in played for seen in views])).any()
    assert np.mean([total for _, total in played]) == pytest.approx(run.grade.optimum, abs=1.5)


def test_a_dataset_shows_the_door_that_the_runner_came_through():
    data = parqour.dataset(TWO_WALLS)
    first_wall = data["observations"][data["z"] == 2][:, 6, 1]
    assert ((first_wall == UNKNOWN).sum(axis=1) < 3).all()


@pytest.mark.parametrize("count", [3, 30, 130])
def test_a_sampled_grade_plays_each_layout_equally_often(count):
    world = course(
        ".S./X../GGG", random={"X": {".": 1, "~": 1}}, stumble=0.1, view={"visits": True}
    )
    grade = parqour.grade(world, tries_each_door, layouts=range(count))
    assert (grade.starts % count, len(grade.regrets)) == (0, count)


def test_there_are_bounds_even_where_going_only_onward_has_too_many_states(monkeypatch):
    world = world_of(".S./ccc/tut/ccc/GGG", list(MOVES), max_steps=30)
    exact = parqour.solve(world).optimum
    monkeypatch.setattr(situations, "MAX_SITUATIONS", 12)
    low, high = parqour.solve(world).bounds
    assert low < exact <= high


def test_the_default_time_limit_leaves_time_for_every_coin():
    field = {"type": "coins", "length": 8, "density": 1, "poles": 0}
    limited, free = ({"section": [field], "max_steps": limit} for limit in (None, 10_000))
    assert parqour.solve(limited).optimum == parqour.solve(free).optimum


def test_a_shown_route_is_blamed_for_its_choices_and_not_for_its_luck():
    lucky = dict.fromkeys(range(6), -3.0)
    shown = compare(
        kind_of(DOORS), lambda batch: [*map(tries_each_door, batch)], [*lucky], (), lucky
    )
    assert {one.regret for one in shown} == {0}
    assert len({len(one.route) for one in shown}) > 1
