import numpy as np
import pytest
from helpers import INPUTS, course

import parqour
from parqour.agents.planner import Planner
from parqour.agents.planner.memory import PlannerMemory
from parqour.agents.planner.model import HALF
from parqour.agents.planner.prices import fitted_prices
from parqour.agents.planner.trees import grow_tree
from parqour.agents.registry import choose_settings
from parqour.grading.grade import grade_policy
from parqour.grading.model_errors import check_model
from parqour.grading.races import line_up
from parqour.malmo.driving import drive
from parqour.mdp.value_iteration import value_iteration
from parqour.worlds.catalog import from_keys
from parqour.worlds.course.episodes import batches_of, results_of
from parqour.worlds.registry import kind_of

QUICK = {"agent": "planner", "pictures": False, "steps": 40_000}
COURSES = INPUTS / "courses"


def generated(*sections, **keys):
    return from_keys({"section": list(sections), "width": 9, **keys})


def played(env, policy, layout):
    observation, total, over = env.reset(options={"layout": layout})[0], 0, False
    while not over:
        observation, reward, terminated, truncated, _ = env.step(policy([observation])[0])
        total, over = total + reward, terminated or truncated
    return total


@pytest.fixture(autouse=True)
def _few_grading_layouts(monkeypatch):
    monkeypatch.setattr("parqour.worlds.course.kind.DEFAULT_GRADING", range(30))


@pytest.fixture(scope="module")
def moving(tmp_path_factory):
    """It must jump a hurdle, and ride bridges over lava."""
    world = generated(
        {"type": "hurdles", "length": 3, "density": 1, "checkpoint": 20},
        {"type": "sliding-bridges", "length": 8, "bridges": 1, "travel": 3, "over": "lava"},
        actions=["south", "west", "east", "jump", "wait"],
    )
    return parqour.train(world, out=tmp_path_factory.mktemp("planner") / "moving", steps=40_000)


@pytest.fixture(scope="module")
def still(tmp_path_factory):
    return parqour.train("river-run", out=tmp_path_factory.mktemp("planner") / "still", **QUICK)


def test_a_tree_asks_first_about_the_place_that_tells_most():
    # Place 1 alone separates label 0 from the others, and place 0 then separates 1 from 2.
    samples = np.array([[0, 0], [1, 0], [0, 0], [1, 0], [0, 1], [1, 1]], np.uint16)
    root, nodes = grow_tree(samples, np.array([0, 0, 0, 0, 1, 2]), np.array([[0], [1]], np.int32))
    assert (root, nodes.tolist()) == (0, [[1, 0, 1, ~0], [0, 0, ~2, ~1]])


def test_backups_prefer_a_finish_to_a_free_loop_and_discount_what_is_far():
    # State 0 can stay for nothing, or go on for nothing to state 1, which ends for 8 or for 2.
    next_state, reward = np.array([[0, 1], [-1, -1]], np.int32), np.array([[0.0, 0], [2, 8]])
    for gamma, first in ((1.0, 8), (0.5, 4)):
        values, actions, settled = value_iteration(next_state, reward, gamma, 10)
        assert (values.round(6).tolist(), actions.tolist(), settled) == ([first, 8], [1, 1], True)


def test_it_learns_a_jump_and_a_mover(moving):
    assert moving.settings.agent == "planner"
    assert (moving.grade.finish_rate, moving.grade.optimal_rate) == (1, 1)


@pytest.mark.parametrize(
    "world",
    [
        course("G.#../.##.#/..L../#...S"),
        course("S..../.....", "..~../_____/...~.", checkpoint=-3.3, command_reward=-0.1, gamma=0.9),
        # The best route falls on purpose, to get back to the middle of the checkpoint's row.
        course("S......../.########", "_###.####/....G....", checkpoint=5, fall_reward=0),
        course("S../.~./...", command_reward=0, blocks={"glass": {"reward": 0}}),
        # A lap gains 0.5, which over the time limit is worth less than the finish.
        course(
            "Sc./.../..G", legend={"c": ["coin"]}, blocks={"coin": {"reward": 1.5}}, max_steps=9
        ),
    ],
    ids=["northward", "discounted", "useful-fall", "free-steps", "rewarding-loop"],
)
def test_it_copes_with_any_direction_and_any_rewards(world):
    grade, solved = parqour.train(world, **QUICK).grade, parqour.solve(world)
    assert grade.finish_rate == 1
    assert grade.value == pytest.approx(solved.optimum, abs=4.5 if solved.notes else 1e-9)


def test_it_learns_what_a_block_does_and_is_not_told():
    harmless = {"water": {"reward": 0}}
    run = parqour.train(course("S../~~./...", actions=["south", "east"], blocks=harmless), **QUICK)
    # Where water costs 10 after all, it still walks straight through.
    assert parqour.grade(course("S../~~./...", actions=["south", "east"]), run).regret == 10 - 2


def test_its_policy_is_a_function_of_its_own_envs_observation(moving):
    env, fresh = moving.make_env(), parqour.load_run(moving.path)
    for layout in range(3):
        assert (
            played(env, moving.policy, layout) == parqour.solve(moving.world, layout=layout).optimum
        )
    random, seen = np.random.default_rng(0), [env.reset(seed=0)[0]]
    for _ in range(60):
        observation, _, terminated, *_ = env.step(random.integers(5))
        seen.append(env.reset()[0] if terminated else observation)
    alone = [fresh.agent()([one])[0] for one in seen]
    assert moving.policy(seen[::-1])[::-1].tolist() == alone


def test_the_standard_view_is_told_how_to_get_the_right_one(still, moving):
    for run in (still, moving):
        standard = kind_of(run.world).make_env().reset()[0]
        for observations in ([standard], standard, np.zeros((1, 5))):
            with pytest.raises(parqour.InputError, match="make_env"):
                run.policy(observations)
    assert parqour.grade(moving.world, moving.policy, layouts=range(5)).optimal_rate == 1


def test_it_plays_other_courses_with_the_actions_that_they_have(still):
    wider = parqour.load("river-run", {"width": 33, "actions": ["east", "south", "west", "leap"]})
    assert parqour.grade(wider, still, layouts=range(10)).finish_rate == 1
    assert parqour.grade(course("S./#./..", actions=["south", "east"]), still).regret == 0


def test_it_races_beside_a_network_with_another_view(still, river_run):
    standings = parqour.race("river-run", [still, river_run, "random"], runners=6, races=10)
    assert standings[-1].entry == "random"
    assert next(one for one in standings if one.entry == str(still.path)).finish_rate == 1


def test_it_drives_an_exported_course(still):
    outcome = drive(still, layout=3, stand_in=True)
    assert (outcome.reward, outcome.ending) == (
        parqour.solve("river-run", layout=3).optimum,
        "goal",
    )


def test_a_larger_budget_carries_on_as_an_unbroken_run_would(moving):
    part = parqour.train(moving.world, **QUICK | {"steps": 7_001})
    resumed = parqour.resume(part.path, steps=40_000 - 7_001, pictures=False)
    for name in ("policy.safetensors", "metrics.csv"):
        assert (resumed.path / name).read_bytes() == (moving.path / name).read_bytes()


def test_the_report_shows_its_values_and_its_models_errors(moving):
    assert moving.metrics["loss"][0] > 0.5 > 0.01 > moving.metrics["loss"][-1]
    assert "cells where its model is wrong" in (moving.path / "report.html").read_text()
    blank = parqour.train(moving.world, **QUICK | {"steps": 1})
    trained, untrained = (check_model(run.agent(), 0) for run in (moving, blank))
    assert trained.wrong_steps < 0.01 * trained.steps < 0.5 * trained.steps < untrained.wrong_steps
    # From the start, with the checkpoint's 20 still to come.
    assert trained.values[0, 4] >= parqour.solve(moving.world, layout=0).optimum - 20 - 1e-6


@pytest.mark.parametrize(
    ("world", "named", "agent"),
    [
        ("river-run", {"steps": 5, "seed": 1, "epsilon": 0.1}, "planner"),
        ("first-course", {}, "q"),
        ("river-run", {"preset": "classic"}, "dqn"),
        ("river-run", {"network": "plain"}, "dqn"),
        ("river-run", {"runners": 2}, "dqn"),
        ("river-run", {"train_layouts": 3}, "planner"),
        (parqour.load("river-run", {"view.ahead": 3}), {}, "dqn"),
        (parqour.load("river-run", {"view.ahead": 3, "view.whole": True}), {}, "planner"),
        ("sky-tower", {}, "planner"),  # Its view is shorter ahead, but longer behind.
        (parqour.load("river-run", {"observation": "pixels"}), {}, "dqn"),
    ],
)
def test_it_is_the_default_on_a_generated_course_unless_the_dqn_is_implied(world, named, agent):
    assert choose_settings(kind_of(parqour.load(world)), named).agent == agent


def test_a_sweep_trains_it():
    world = generated({"type": "puddles", "length": 6})
    rows = parqour.sweep(world, {"memory": [1, 1000]}, seeds=1, steps=3000, jobs=1).rows
    assert rows[0]["regret"] > rows[1]["regret"] == 0


def test_it_puts_together_parts_that_hand_the_runner_on():
    jumble = {".": 8, "i": 4, "p": 1, "<": 1, ">": 1, "^": 1, "v": 1, "#": 2, "~": 2, "_": 1}
    rows = [f"{start}????1????G" for start in "..S.."]
    keys = {
        "actions": ["south", "west", "east", "north", "dash-east"],
        "checkpoint_cells": {"1": 20},
    }
    world = from_keys(keys | {"section": [{"type": "drawn", "map": rows, "random": {"?": jumble}}]})
    run = parqour.train(world, **QUICK | {"steps": 100_000})
    assert run.grade.optimal_rate > 0.97


def test_it_knows_a_users_blocks_by_name():
    run = parqour.train(COURSES / "blocks-a.toml", **QUICK)
    swapped = parqour.load(COURSES / "blocks-b.toml")
    keys = swapped.model_dump(mode="json", exclude={"rules_version"})
    added = from_keys(keys | {"blocks": {"clay": {}} | keys["blocks"]})
    for world in (swapped, added):
        assert parqour.grade(world, run).optimal_rate == 1
        assert played(run.make_env(world), run.policy, 0) == parqour.solve(world, layout=0).optimum
    # A race draws its own picture of a course that already has the planner's view.
    wide = from_keys(keys | {"view": run.agent().kind.world.view.model_dump()})
    (entry,), layouts = line_up(wide, [run], 0), range(10)
    returns = results_of(next(batches_of(wide, layouts)), [entry.runner_policy]).returns
    assert returns.mean() == parqour.grade(wide, "optimal", layouts=layouts).value


def test_it_wades_where_the_dry_way_takes_too_long():
    # Two steps at -1, the water's -10 and the finish's 250.
    assert parqour.train(COURSES / "tight-clock.toml", **QUICK).grade.value == 238


@pytest.mark.parametrize(
    ("keys", "finishes"),
    [
        ({"max_steps": 9}, True),
        ({"max_steps": 5}, False),
        ({"max_steps": 12, "blocks": {"finish": {"reward": 5}}}, True),
    ],
    ids=["just-in-time", "no-time", "idling-can-pay"],
)
def test_it_is_optimal_within_a_tight_limit(keys, finishes):
    rows = ["..S..", *["?????"] * 7, "....."]
    section = {"type": "drawn", "map": rows, "random": {"?": {".": 3, "~": 2, "#": 1}}}
    grade = parqour.train(from_keys({"section": [section], **keys}), **QUICK).grade
    assert (grade.optimal_rate, grade.finish_rate > 0) == (1, finishes)


def test_with_no_time_to_finish_it_takes_a_checkpoint_and_then_idles():
    world = course("..S/~~~/...", "~~~/~~~/~~~/~~~/...", checkpoint=30, max_steps=5)
    world = parqour.load(world, {"actions": ["west", "east", "south"]})
    # Five steps at -1, one wade at -10 and the checkpoint's 30.
    assert parqour.train(world, **QUICK).grade.value == 15


@pytest.mark.parametrize(("max_steps", "best"), [(9, 250 - 9), (8, 250 - 4 - 10)])
def test_it_waits_for_a_mover_only_if_there_is_time(max_steps, best):
    # Step 7 is the first that can land on the bridge, which is 2 steps from the finish.
    bridge = {"B": {"block": "bridge", "level": 0, "over": "~", "path": "gone*5 wait*3"}}
    world = course("S/./B/./.", movers=bridge, actions=["south", "wait"], max_steps=max_steps)
    run = parqour.train(world, **QUICK)
    assert run.grade.value == best
    # With no memory of the episode, it still knows how much time has gone.
    assert played(run.make_env(), lambda seen: run.agent()(seen), 0) == best


def test_prices_are_what_makes_every_bill_add_up():
    # Kind 1 alone cost 4. With kind HALF + 2, it cost 6.5.
    prices = fitted_prices(np.array([[0b10, 0, -4], [0b10, 0b100, -6.5]]))
    assert {kind: price for kind, price in enumerate(prices) if price} == {1: -4, HALF + 2: -2.5}


def test_a_chain_of_pads_pays_once_for_each_kind():
    run = parqour.train(COURSES / "two-pads.toml", pictures=False)
    assert run.grade.optimal_rate == 1
    assert [check_model(run.agent(), layout).wrong_steps for layout in range(3)] == [0, 0, 0]


def test_its_q_value_for_staying_put_is_one_step_less_than_its_best():
    world = course(".S./.../...", actions=["south", "wait"])
    run = parqour.train(world, agent="planner", steps=2000, pictures=False)
    # Two steps reach the finish, for 250 - 2. Waiting first costs one more.
    assert run.q_values([run.make_env().reset()[0]])[0] == pytest.approx([248, 247])


def test_a_full_memory_keeps_the_steps_that_the_model_got_wrong(monkeypatch):
    offered, added = [], PlannerMemory.added

    def noting(memory, scenes, hops, rank, capacity):
        offered.append((learner._mistakes(scenes, hops), rank))
        return added(memory, scenes, hops, rank, capacity)

    monkeypatch.setattr(PlannerMemory, "added", noting)
    kind = kind_of(parqour.load("river-run"))
    settings = choose_settings(kind, {"agent": "planner", "steps": 3000})
    with Planner().learner(kind, settings) as learner:
        list(learner.run())
    wrong, rank = map(np.concatenate, zip(*offered, strict=True))
    assert rank[wrong].max() < rank[~wrong].min()  # The lowest ranks are kept.


def test_exploring_episodes_head_away_from_the_best_route():
    kind = kind_of(course("....S..../........./........./........."))
    settings = choose_settings(kind, {"agent": "planner", "steps": 5000, "epsilon": 0.0})
    with Planner().learner(kind, settings) as learner:
        list(learner.run())
    # With no random actions, only a route to a state drawn at random makes them differ.
    assert len(set(learner.history.table()["steps"][-50:])) > 2


def test_it_stops_once_it_has_long_met_no_surprise():
    world = generated({"type": "poles", "length": 6})
    settled = parqour.train(world, out="settled", pictures=False)
    assert settled.grade.optimal_rate == 1
    assert 60_000 < settled.steps < settled.settings.steps / 10
    assert parqour.train(world, out="told", pictures=False, steps=250_000).steps == 250_000


def test_its_foreseen_routes_are_what_it_does_step_by_step(moving):
    for stage in ("early", "final"):  # The early model is often wrong, and so gets surprises.
        kind, agent = moving.agent(stage).moved_to(None)
        foreseen, fresh = grade_policy(kind, agent, range(12)), moving.agent(stage)
        stepped = grade_policy(kind, lambda views, fresh=fresh: fresh(views), range(12))
        assert foreseen.model_dump() == stepped.model_dump()


def test_its_search_gets_as_much_as_its_whole_plan(moving):
    searching, listing = moving.agent(), moving.agent()
    assert searching.guide is not None
    listing.guide = None
    grades = [grade_policy(one.kind, one, range(30)) for one in (searching, listing)]
    assert (grades[0].value, grades[0].steps) == (grades[1].value, grades[1].steps)
