from itertools import product
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import course, grid
from torch import nn

import parqour
from parqour.agents.dqn.cheapest_paths import cheapest_paths
from parqour.agents.dqn.optimiser import Optimiser, orthogonalised
from parqour.agents.dqn.priorities import Priorities
from parqour.agents.dqn.replay import STEP, Replay
from parqour.agents.dqn.targets import NONE, duelling_q, epsilon_greedy, row_discount, td_target
from parqour.errors import DivergedError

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


def remembered(*flags, capacity=10):
    """One env that sees 0, 1, 2, ... and is paid 1, 2, 4, ... A cut-off episode ends seeing 99."""
    replay = Replay(capacity, np.array([0]))
    for index, flag in enumerate(flags):
        step = (2**index, 0, flag == "ends", flag == "cut", flag != "random", True)
        replay.add(np.array([step], STEP), np.array([index + 1]), np.array([99]))
    return replay


@pytest.mark.parametrize(
    ("flags", "reward", "discount", "after"),
    [
        (("", "", "", ""), 1 + 0.5 * 2 + 0.25 * 4, 0.125, 3),
        (("", "ends", "", ""), 1 + 0.5 * 2, 0, 2),
        (("", "cut", "", ""), 1 + 0.5 * 2, 0.25, 99),  # A time limit is bootstrapped.
        (("", "random", "", ""), 1, 0.5, 1),
        (("", ""), 1 + 0.5 * 2, 0.25, 2),
    ],
)
def test_three_step_transitions(flags, reward, discount, after):
    got = remembered(*flags).transitions(np.array([0]), n_step=3, gamma=0.5)
    assert (got.reward.item(), got.discount.item(), got.next_observation.item()) == (
        reward,
        discount,
        after,
    )


def test_a_full_replay_forgets_its_oldest_steps():
    replay = remembered("cut", *[""] * 6, capacity=3)
    drawn = replay.transitions(replay.choose(200, np.random.default_rng(0)), 1, 1.0)
    assert set(zip(drawn.observation, drawn.next_observation, strict=True)) == {
        (4, 5),
        (5, 6),
        (6, 7),
    }
    assert not replay.final


def test_priorities_set_how_often_a_transition_is_drawn():
    priorities = Priorities(3)
    priorities.learn(np.array([0, 2]), np.array([0.99, 31.99]))  # 1 and 32 ^ 0.6 = 8.
    assert np.bincount(priorities.choose(900, np.random.default_rng(0))).tolist() == [100, 0, 800]
    assert priorities.weights(np.array([0, 2]), 1.0) == pytest.approx([16 / 9, 2 / 9])


def test_the_look_ahead_finds_the_cheapest_path():
    # Going on costs 0 from kind 0 and 9 from kind 1; a step sideways costs 1.
    costs = np.array([[0, 0, 1, 1], [9, 9, 1, 1]], np.float32)
    ways, _ = cheapest_paths(costs, np.array([[[1, 1, 1, 1, 0]]], np.uint32), 1)
    assert ways.tolist() == [[[4, 9, 2]]]


def test_the_look_ahead_network_learns_to_finish_unseen_layouts(river_run):
    assert river_run.grade.starts == 1000
    assert river_run.grade.finish_rate > 0.95
    assert river_run.grade.optimal_rate > 0.7


def test_the_default_network_is_convolutions_and_dense_layers_and_learns_quickly(monkeypatch):
    monkeypatch.setattr("parqour.evaluation.grading.DEFAULT_GRADING", range(100))
    run = parqour.train("river-run", steps=150_000, **QUICK)
    layers = {type(one) for one in run.agent()._network.modules() if not list(one.children())}
    assert layers == {nn.Conv2d, nn.Linear, nn.LayerNorm, nn.ReLU}
    assert run.grade.finish_rate > 0.85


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


def test_lambda_mixes_in_stored_values_and_a_row_has_its_own_discount():
    replay = remembered("", "", "")
    replay.onward["value"][:2], replay.onward["discount"][0] = (10, 20), 0.5
    got = replay.transitions(np.array([0]), 2, gamma=1, trace_decay=0.75, stored_values=True)
    assert got.reward.item() == 1 + 0.5 * (0.25 * 10 + 0.75 * (2 + 20))
    assert row_discount(0.5, np.array([2, 0, -1, -9])).tolist() == [0.25, 1, 2, 2]


def test_muon_evens_out_a_steps_singular_values():
    step = orthogonalised(torch.tensor([[10.0, 0, 0], [0, -0.5, 0]]))
    assert step.diag().tolist() == pytest.approx([1, -1], abs=0.35)


def test_a_mirrored_policy_answers_a_mirror_image_in_kind(monkeypatch):
    monkeypatch.setattr("parqour.evaluation.grading.DEFAULT_GRADING", range(2))
    run = parqour.train("river-run", steps=500, **QUICK)
    seen = run.make_env().reset(seed=0)[0][None]
    q, image = run.agent().q_values(seen), run.agent().q_values(seen[..., ::-1].copy())
    assert q[0] == pytest.approx(image[0, [0, 2, 1]])
    assert q[0, 1] != q[0, 2]


def test_it_stops_once_an_envs_own_threshold_is_held():
    run = parqour.train("gym:CartPole-v1", pictures=False)
    assert run.steps < run.settings.steps
    assert (run.evaluations["return"][-2:] >= 475).all()
    assert parqour.resume(run.path, steps=64, pictures=False).steps == run.steps + 64


def test_the_stored_weights_are_those_that_scored_best(monkeypatch):
    validated = []

    def second_is_best(trained, settings):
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


@pytest.mark.parametrize("weight", [0, 1])
def test_priority_weights_scale_the_loss(weight, monkeypatch):
    def constant(priorities, places, correction):
        return np.full(len(places), weight, np.float32)

    monkeypatch.setattr(Priorities, "weights", constant)
    run = parqour.train(grid("S.G"), prioritised=True, steps=200, **QUICK)
    assert np.array_equal(run.agent("early").q_table(), run.q) == (weight == 0)


def test_a_policy_carries_over_to_another_course(river_run):
    assert parqour.grade("first-course", river_run).finish_rate == 1


def test_it_learns_a_grid():
    assert parqour.train("pitfall-grid", steps=60_000, **QUICK).grade.finish_rate > 0.95


def test_an_env_with_no_mdp_gets_a_sampled_score():
    grade = parqour.train("gym:CartPole-v1", steps=20_000, pictures=False).grade
    assert grade.score_interval[0] <= grade.score <= grade.score_interval[1]
    assert grade.score > 100  # Random play lasts about 22 steps.
    assert (grade.optimum, grade.value) == (None, None)


def test_each_switch_changes_what_is_learned_and_all_combine():
    learned = set()
    for double, duelling, n_step, prioritised in product(
        (False, True), (False, True), (1, 3), (False, True)
    ):
        switches = {
            "double": double,
            "duelling": duelling,
            "n_step": n_step,
            "prioritised": prioritised,
        }
        run = parqour.train(
            "first-course", steps=200, batch=8, target_every=100, **switches, **QUICK
        )
        assert run.steps == 200
        learned.add((run.path / "policy.safetensors").read_bytes())
    assert len(learned) == 16


def test_one_seed_gives_one_run():
    runs = [parqour.train("moving-parts", steps=1000, seed=seed, **QUICK) for seed in (0, 0, 1)]
    first, again, other = ((run.path / "policy.safetensors").read_bytes() for run in runs)
    assert first == again != other


def test_few_layouts_are_graded_seen_beside_unseen(monkeypatch):
    monkeypatch.setattr("parqour.evaluation.grading.DEFAULT_GRADING", range(20))
    grade = parqour.train("river-run", steps=500, train_layouts=3, **QUICK).grade
    assert (grade.starts, grade.seen.starts) == (20, 3)


def test_it_learns_from_pixels():
    world = parqour.load("first-course", {"observation": "pixels", "view.pixels": 16})
    assert parqour.train(world, steps=20_000, envs=16, batch=32, **QUICK).grade.finish_rate == 1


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
        "parqour.views.world_pictures.write_q_map", lambda *given, **_: drawn.append(given[1].q)
    )
    run = parqour.train(grid("S.G"), steps=200, out="run", **QUICK)
    Path("other.txt").write_text("G.S")
    cli("grade", "run", "--world", "other.txt", "--out", "q.png")
    assert drawn[0].shape == run.q.shape
    assert not np.allclose(drawn[0], run.q)
