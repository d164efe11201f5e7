from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from helpers import course, grid
from torch import nn

import parqour
from parqour.agents.dqn.optimiser import Optimiser, orthogonalised
from parqour.agents.dqn.targets import NONE, duelling_q, epsilon_greedy, td_target
from parqour.agents.registry import choose_settings
from parqour.errors import DivergedError
from parqour.worlds.registry import kind_of

QUICK = {"agent": "dqn", "pictures": False}


def test_double_q_values_the_online_choice_until_termination():
    reward, discount = torch.tensor([1.0, -3.0]), torch.tensor([0.5, 0.0])
    online, target = torch.tensor([[2.0, 7.0]] * 2), torch.tensor([[10.0, 4.0]] * 2)
    assert td_target(reward, discount, online, target).tolist() == [1 + 0.5 * 4, -3]
    assert td_target(reward, discount, target, target).tolist() == [1 + 0.5 * 10, -3]


def test_duelling_centres_the_advantages():
    assert duelling_q(torch.tensor([[5.0]]), torch.tensor([[1.0, 3.0]])).tolist() == [[4, 6]]


def test_a_share_epsilon_of_actions_is_random_and_a_repeat_comes_first():
    q, random = np.tile([0.0, 1.0, 0.0, 0.0], (10_000, 1)), np.random.default_rng(0)
    actions, explored = epsilon_greedy(q, 0.2, np.full(10_000, NONE), random)
    assert np.bincount(actions) / 10_000 == pytest.approx([0.05, 0.85, 0.05, 0.05], abs=0.01)
    assert (actions[~explored] == 1).all()
    actions, explored = epsilon_greedy(q[:2], 0.0, np.array([3, NONE]), random)
    assert (actions.tolist(), explored.tolist()) == ([3, 1], [True, False])


def test_the_default_network_learns_to_finish_unseen_layouts(river_run):
    layers = {type(one) for one in river_run.network.network.modules() if not list(one.children())}
    assert layers == {nn.Conv2d, nn.Linear, nn.LayerNorm, nn.ReLU}
    assert river_run.grade.starts == 1000
    assert river_run.grade.finish_rate > 0.85


def test_every_course_gets_one_recipe():
    files = (Path(__file__).parents[2] / "benchmarks/courses").rglob("*.toml")
    by_world = {"steps", "schedule_steps", "epsilon_decay", "reward_scale", "gamma"}
    recipes = {
        choose_settings(kind_of(parqour.load(world)), {"agent": "dqn"}).model_dump_json(
            exclude=by_world
        )
        for world in ("river-run", "gauntlet", "frozen-maze", *files)
    }
    assert len(recipes) == 1


@pytest.mark.parametrize(
    "change",
    [
        {"double": True},
        {"duelling": True},
        {"loss": "huber"},
        {"n_step": 1},
        {"trace_decay": 0.1},
        {"gap_widening": 0.5},
        {"persistence": 0.9},
        {"optimiser": "adam"},
        {"shaping": False},
        {"visits": False},
        {"exploring_starts": 0.0},
        {"replay": 16},
    ],
    ids=str,
)
def test_each_setting_changes_what_is_learned(change):
    world = parqour.load("first-course", {"max_steps": 10})
    small = {"steps": 400, "envs": 4, "update_every": 16, "batch": 8, "keep_best": False}
    runs = (parqour.train(world, **small | named, **QUICK) for named in ({}, change))
    assert len({(run.path / "policy.safetensors").read_bytes() for run in runs}) == 2


@pytest.mark.parametrize(
    ("world", "named"),
    [
        ("river-run", {"double": True, "target_every": 0}),
        ("river-run", {"trace_decay": 0.5, "n_step": 1}),
        ("river-run", {"exploring_starts": 0.5, "runners": 2}),
        ("cliff", {"visits": True}),
        ("cliff", {"hidden": 8, "network": nn.Embedding(48, 4)}),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(world, named):
    with pytest.raises(parqour.InputError, match=next(iter(named))):
        parqour.train(world, **named, **QUICK)


def test_it_learns_a_jump_and_a_mover():
    raft = {"R": {"block": "bridge", "level": 0, "over": "L", "path": "east*2 west*2"}}
    world = course(".S./hhh/.../RLL/...", movers=raft, actions=["south", "jump", "wait"])
    assert parqour.train(world, steps=30_000, **QUICK).grade.finish_rate == 1


def test_acting_beside_learning_repeats_and_resumes_exactly():
    settings = {"envs": 256, "batch": 32, "replay": 2000, "schedule_steps": 10_240, **QUICK}
    settings |= {"epsilon": 0.5, "warmup": 0, "update_every": 128, "keep_best": False}
    whole = parqour.train("moving-parts", steps=10_240, **settings)
    part = parqour.train("moving-parts", steps=5120, **settings)
    resumed = parqour.resume(part.path, steps=5120, pictures=False)
    assert whole.settings.overlap
    first, second = ((run.path / "policy.safetensors").read_bytes() for run in (whole, resumed))
    assert first == second


def test_muon_evens_out_a_steps_singular_values():
    step = orthogonalised(torch.tensor([[10.0, 0, 0], [0, -0.5, 0]]))
    assert step.diag().tolist() == pytest.approx([1, -1], abs=0.35)


def test_it_stops_once_an_envs_own_threshold_is_held():
    run = parqour.train("gym:CartPole-v1", pictures=False)
    assert run.steps < run.settings.steps
    assert (run.evaluations["return"][-2:] >= 475).all()
    assert parqour.resume(run.path, steps=64, pictures=False).steps == run.steps + 64


def test_the_stored_weights_are_those_that_scored_best(monkeypatch):
    validated = []

    def second_is_best(trained, settings, world):
        validated.append(trained.weights)
        return [float(len(validated) == 2), np.nan, np.nan, np.nan]

    monkeypatch.setattr("parqour.training.snapshots.validate_policy", second_is_best)
    stored = parqour.train(grid("S.G"), steps=4000, **QUICK).agent().weights
    alike = [all(np.array_equal(stored[name], one[name]) for name in stored) for one in validated]
    assert alike == [False, True, False, False]


def test_the_classic_preset_learns():
    world = grid("G..S..X", floor_reward=0, legend={"G": {"reward": 1}, "X": {"reward": -1}})
    run = parqour.train(world, preset="classic", steps=1500, **QUICK)
    assert run.grade.finish_rate == 1
    assert run.q[1:4, 0] == pytest.approx([1, 0.9, 0.81], abs=0.15)


def test_the_learning_rate_falls_in_a_straight_line(monkeypatch):
    moved, descend = [], Optimiser.descend

    def from_rest(optimiser, loss, rate):
        """Adam's first step moves each weight by just the learning rate."""
        for tensors in optimiser.memory.values():
            for tensor in tensors:
                tensor.zero_()
        before = optimiser.weights[-1].detach().clone()
        descend(optimiser, loss, rate)
        moved.append((optimiser.weights[-1].detach() - before).abs().max().item())

    monkeypatch.setattr(Optimiser, "descend", from_rest)
    pace = {"steps": 40, "envs": 1, "warmup": 0, "update_every": 10}
    parqour.train(grid("S.G"), learning_rate=0.05, learning_rate_end=0.01, **pace, **QUICK)
    assert moved == pytest.approx([0.04, 0.03, 0.02, 0.01], rel=0.01)


def test_a_policy_carries_over_to_another_course(river_run):
    assert parqour.grade("first-course", river_run).finish_rate == 1


def test_it_learns_a_grid():
    assert parqour.train("pitfall-grid", steps=30_000, **QUICK).grade.finish_rate > 0.95


def test_an_env_with_no_mdp_gets_a_sampled_score():
    grade = parqour.train("gym:CartPole-v1", steps=20_000, pictures=False).grade
    assert grade.score_interval[0] <= grade.score <= grade.score_interval[1]
    assert grade.score > 100  # Random play lasts about 22 steps.
    assert (grade.optimum, grade.value) == (None, None)


def test_one_seed_gives_one_run():
    runs = [parqour.train("moving-parts", steps=1000, seed=seed, **QUICK) for seed in (0, 0, 1)]
    first, again, other = ((run.path / "policy.safetensors").read_bytes() for run in runs)
    assert first == again != other


def test_few_layouts_are_graded_seen_beside_unseen(monkeypatch):
    monkeypatch.setattr("parqour.worlds.course.kind.DEFAULT_GRADING", range(20))
    grade = parqour.train("river-run", steps=500, train_layouts=3, **QUICK).grade
    assert (grade.starts, grade.seen.starts) == (20, 3)


def test_it_learns_from_pixels():
    world = parqour.load("first-course", {"observation": "pixels", "view.pixels": 16})
    assert parqour.train(world, steps=40_000, envs=16, batch=32, **QUICK).grade.finish_rate == 1


def test_ones_own_network_is_trained_and_must_be_passed_in_again():
    def make():
        return nn.Sequential(nn.Embedding(100, 32), nn.ReLU(), nn.Dropout(0.01), nn.Linear(32, 4))

    torch.manual_seed(0)
    run = parqour.train(
        "pitfall-grid", network=make(), steps=60_000, learning_rate=0.01, pictures=False
    )
    assert run.grade.finish_rate > 0.9
    cells = np.arange(100)
    assert (parqour.load_run(run.path, network=make()).policy(cells) == run.policy(cells)).all()
    with pytest.raises(parqour.InputError, match="network="):
        parqour.load_run(run.path).policy(cells)
    with pytest.raises(parqour.InputError, match=r"returns \[2, 5\]"):
        parqour.train("pitfall-grid", network=nn.Embedding(100, 5))


def test_a_diverged_run_names_the_cause_and_keeps_a_good_policy():
    with pytest.raises(DivergedError, match="learning_rate"):
        parqour.train("pitfall-grid", learning_rate=1e30, steps=20_000, out="run", **QUICK)
    assert np.isfinite(parqour.load_run("run").q).all()


def test_grade_draws_a_networks_values_on_the_world_that_it_grades(cli, monkeypatch):
    drawn = []
    monkeypatch.setattr(
        "parqour.reporting.world_pictures.write_q_map", lambda *given, **_: drawn.append(given[1].q)
    )
    run = parqour.train(grid("S.G"), steps=200, out="run", **QUICK)
    Path("other.txt").write_text("G.S")
    cli("grade", "run", "--world", "other.txt", "--out", "q.png")
    assert drawn[0].shape == run.q.shape
    assert not np.allclose(drawn[0], run.q)


def test_a_view_without_the_visits_is_told_how_to_get_them():
    run = parqour.train("first-course", steps=100, **QUICK)
    standard = gymnasium.make("parqour/World-v0", world="first-course").reset(seed=0)[0]
    with pytest.raises(parqour.InputError, match="make_env"):
        run.policy(standard)
    with pytest.raises(parqour.InputError, match="make_env"):
        run.network(torch.as_tensor(standard)[None])
