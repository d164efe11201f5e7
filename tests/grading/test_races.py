import gymnasium
import numpy as np
import pytest
from helpers import course
from pettingzoo.test import parallel_api_test, parallel_seed_test

import parqour
from parqour.grading.races import OptimalPolicy
from parqour.worlds.course.episodes import results_of
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.rules.batch import Batch
from parqour.worlds.course.rules.observe import PLANES

OPEN = "...../...../...../....."


def after_step(world, cells, actions, seed=0):
    """Put runners on (x, z) cells, counted from the north-west corner, and take one step."""
    batch = Batch.of(Factory(world), [0], len(cells), seed)
    batch.seats["x"], batch.seats["z"] = np.transpose(cells)
    batch.step([world.actions.index(action) for action in actions.split()])
    return batch.seats[["x", "z"]].tolist(), batch.seats["reward"].tolist()


def test_a_queue_moves_together():
    assert after_step(course(OPEN), [(0, 0), (0, 1)], "south south") == ([(0, 1), (0, 2)], [-1, -1])


def test_a_queue_stops_behind_one_who_stays():
    cells = [(0, 0), (1, 0), (2, 0)]
    assert after_step(course(OPEN), cells, "east east wait") == (cells, [-2, -2, -1])


def test_two_runners_swap():
    assert after_step(course(OPEN), [(0, 0), (1, 0)], "east west") == ([(1, 0), (0, 0)], [-1, -1])


def test_a_contested_cell_goes_to_either_runner():
    results = {
        tuple(after_step(course(OPEN), [(0, 0), (2, 0)], "east west", seed)[0])
        for seed in range(20)
    }
    assert results == {((1, 0), (2, 0)), ((0, 0), (1, 0))}


def test_one_who_is_pushed_into_another_is_knocked_out():
    world = course("...../W..../.....", movers={"W": {"height": 2, "path": "east west"}})
    assert after_step(world, [(1, 1), (2, 1)], "wait wait") == (
        [(2, 0), (2, 1)],
        [-1 - 1 - 1 - 10, -1],
    )


def test_runners_see_one_another():
    batch = Batch.of(Factory(course(OPEN)), [0], runners=3)
    assert np.count_nonzero(batch.observe()[:, PLANES.index("runners")], axis=(1, 2)).tolist() == [
        2,
        2,
        2,
    ]


def test_places_give_and_only_so_many_qualify():
    world = course(".../...", race={"rewards": [30, 20, 10], "qualify": 2})
    rewards = after_step(world, [(0, 0), (1, 0), (2, 0)], "south south south")[1]
    assert sorted(rewards) == [-1, 249 + 20, 249 + 30]


def test_no_runner_number_is_favoured_and_a_door_does_not_lock():
    world = course("......../......../###.####/........")

    def towards_door(batch, seats):
        x, z = batch.seats["x"][seats], batch.seats["z"][seats]
        return np.select([(x == 3) | (z == 0), x > 3], [0, 1], 2)

    results = results_of(Batch.of(Factory(world), range(10_000), runners=8), [towards_door])
    assert results.finished.all()
    wins = (results.places == 1).sum(axis=0)
    assert (
        (wins - 1250) ** 2 / 1250
    ).sum() < 24.3  # Chi-squared with 7 degrees of freedom, at 0.1%.


def test_a_full_crowd_of_optimal_runners_all_finish():
    batch = Batch.of(Factory(parqour.load("river-run")), range(5), runners=32)
    assert results_of(batch, [OptimalPolicy()]).finished.all()


def test_a_start_that_is_too_small_says_so():
    with pytest.raises(parqour.InputError, match="too small for 5 runners"):
        parqour.race_env(course("S./../.."), runners=5)


def test_pettingzoo_accepts_the_env():
    parallel_api_test(parqour.race_env("gauntlet", runners=4), num_cycles=200)
    parallel_seed_test(lambda: parqour.race_env("gauntlet", runners=4), num_cycles=50)


def test_a_finisher_waits_for_the_rest_of_its_race():
    envs = gymnasium.make_vec("parqour/World-v0", num_envs=2, world=course("../.."), runners=2)
    envs.reset(seed=0)
    assert envs.step([0, 7])[2].tolist() == [True, False]
    _, rewards, ended, _, info = envs.step([0, 0])
    assert (rewards.tolist(), ended.tolist(), info["active"].tolist()) == (
        [0, 249],
        [False, True],
        [False, True],
    )
    assert envs.step([7, 7])[4]["active"].all()


def test_self_play_learns_and_is_graded_as_a_race():
    run = parqour.train("first-course", runners=3, steps=20_000, pictures=False)
    assert (run.steps, run.grade.runners, run.grade.optimum) == (20_000, 3, None)
    assert run.grade.finish_rate > 0.9
    assert "no exact optimum" in run.grade.notes[0]


def test_the_league_ranks_entries(cli, river_run):
    printed = cli(
        "race",
        "river-run",
        river_run.path,
        "optimal",
        "random",
        "--runners",
        6,
        "--races",
        20,
        "--json",
    )
    *good, worst = printed.json["rows"]
    assert (worst["entry"], worst["runs"], worst["win_rate"]) == ("random", 40, 0)
    assert all(row["place_interval"][1] < worst["place_interval"][0] for row in good)
