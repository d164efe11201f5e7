"""What the DQN stores, and the targets that it makes of that, worked by hand."""

from contextlib import contextmanager

import numpy as np
import pytest
import torch
from helpers import grid
from torch import nn

import parqour
from parqour.agents.dqn import Dqn
from parqour.agents.dqn.encoders import Standardised
from parqour.agents.dqn.head import Head
from parqour.agents.dqn.precision import working_in
from parqour.agents.dqn.replay import STEP, Replay
from parqour.agents.dqn.targets import NONE, relative_td_loss
from parqour.agents.registry import choose_settings
from parqour.worlds.registry import kind_of

LEFT, RIGHT, UP, DOWN = range(4)
# On "S..G" a step costs 1, and the goal gives 100. The greedy action is always to go right.
Q = [[0.0, 4, 1, 0], [0, 6, 1, 0], [0, 8, 1, 0], [50, 50, 50, 50]]
PLAIN = {"envs": 1, "epsilon": 0.0, "gamma": 0.5, "reward_scale": 2.0, "n_step": 1, "steps": 99}


@contextmanager
def learner_on(world, **named):
    kind = kind_of(world)
    settings = choose_settings(kind, {"agent": "dqn", "network": "own"} | PLAIN | named)
    with Dqn().learner(kind, settings, nn.Embedding.from_pretrained(torch.tensor(Q), False)) as one:
        yield one


def targets_after(learner, steps):
    for _ in range(steps):
        learner.act()
    settings = learner.settings
    batch = learner.replay.transitions(np.arange(steps), settings.n_step, settings.trace_decay)
    return learner.targets(batch).tolist()


@pytest.mark.parametrize("target_every", [0, 1000])
def test_termination_ends_a_return_and_a_time_limit_does_not(target_every):
    with learner_on(grid("S..G"), target_every=target_every) as learner:
        assert targets_after(learner, 3) == [-2 + 0.5 * 6, -2 + 0.5 * 8, 200]
    with learner_on(grid("S..G", max_steps=2), target_every=target_every) as learner:
        # The second step is cut off in cell 2. The next episode's start would give 0.5 * 4.
        assert targets_after(learner, 2) == [-2 + 0.5 * 6, -2 + 0.5 * 8]


@pytest.mark.parametrize(("double", "value"), [(True, 10), (False, 30)])
def test_double_q_learning_lets_the_online_network_choose(double, value):
    with learner_on(grid("S..G"), target_every=1000, double=double) as learner:
        learner.target.module.weight[1] = torch.tensor([0.0, 10, 30, 0])
        assert targets_after(learner, 1) == [-2 + 0.5 * value]


def test_lambda_mixes_each_stored_value_with_the_longer_return():
    with learner_on(grid("S..G"), n_step=5, trace_decay=0.75) as learner:
        second = -2 + 0.5 * (0.25 * 8 + 0.75 * 200)
        first = -2 + 0.5 * (0.25 * 6 + 0.75 * second)
        # The fourth step is the newest, and of another episode.
        assert targets_after(learner, 4) == [first, second, 200, -2 + 0.5 * 6]


def test_a_worse_action_has_its_gap_widened_and_cuts_the_return_before_it():
    with learner_on(grid("S..G"), n_step=3, trace_decay=1.0, gap_widening=0.5) as learner:
        learner.act()
        learner.repeated[:] = UP
        learner.act()
        batch = learner.replay.transitions(np.arange(2), 3, 1.0)
        assert learner.targets(batch).tolist() == [-2 + 0.5 * 6, -2 - 0.5 * (6 - 1) + 0.5 * 6]


def test_an_update_moves_only_the_action_taken_towards_its_target():
    with learner_on(grid("S..G"), optimiser="adam") as learner:
        learner.act()
        loss = learner.learn([learner.replay.transitions(np.arange(1), 1, 1.0)], rate=0.25)
        # The target is 1, and Huber(4 - 1) = 2.5. Adam's first step is as long as its rate.
        assert loss == 2.5
        assert learner.online.module.weight[0].tolist() == pytest.approx([0, 3.75, 1, 0])


def test_the_relative_loss_is_least_at_the_mean_of_the_targets():
    targets = torch.tensor([0.0, 0.0, -3.0])
    q = torch.tensor(-1.0, requires_grad=True)
    losses = relative_td_loss(q.expand(3), targets)
    assert losses.tolist() == pytest.approx([error**2 / 2 / 5 / 1.12 for error in (1, 1, 2)])
    losses.sum().backward()
    assert q.grad.item() == pytest.approx(0, abs=1e-7)


def test_envs_hold_their_random_actions_for_different_times():
    world = grid("S" + "." * 2 + "G", max_steps=1000)
    named = {"envs": 3, "epsilon": 1.0, "persistence": 0.9, "persistence_end": 0.0, "steps": 10**6}
    with learner_on(world, **named) as learner:
        held = [learner.act() or learner.repeated != NONE for _ in range(1000)]
    # They hold for 10, 3.2 and 1 steps on average, unless the episode ends first.
    assert np.mean(held, axis=0) == pytest.approx([0.87, 0.66, 0], abs=0.05)


def test_mixed_precision_tells_close_q_values_apart():
    head = Head(1, 2, choose_settings(kind_of(grid("S.G")), {"agent": "dqn", "duelling": False}))
    head.layers[-1].weight.data[:] = 0
    head.layers[-1].bias.data[:] = torch.tensor([100.0, 100.125])  # One number in bfloat16.
    with working_in(torch.bfloat16):
        assert head(torch.ones(1, 1)).tolist() == [[100, 100.125]]


def test_the_curves_show_the_true_return():
    with learner_on(grid("S..G")) as learner:
        targets_after(learner, 3)
        assert learner.history.table()["return"].tolist() == [98]


def test_a_full_replay_forgets_its_oldest_steps_and_no_return_runs_on_into_them():
    replay = Replay(3, np.array([0]), 1, for_target_network=False)
    for index in range(7):
        step = np.array([(0, 2**index, 1, 0, False, True, True)], STEP)
        replay.add(np.array([index]), step, np.array([index + 1]), None)
    drawn = replay.transitions(replay.choose(100, np.random.default_rng(0)), 5, 1.0)
    pairs = set(zip(drawn.observation, drawn.reward, strict=True))
    assert pairs == {(4, 16 + 32 + 64), (5, 32 + 64), (6, 64)}


def test_flat_observations_are_standardised_by_what_training_saw():
    encoder = Standardised(2)
    encoder(torch.tensor([[10.0, 7], [14, 7]]))
    assert encoder.eval()(torch.tensor([[16.0, 7], [12, 8]])).tolist() == [[2, 0], [0, 5]]


def test_epsilon_reaches_its_end_after_half_of_the_run():
    settings = choose_settings(kind_of(grid("S.G")), {"agent": "dqn", "steps": 1000})
    # From 0.5 to 0.03, so halfway there it is their geometric mean.
    epsilons = [settings.epsilon_after(steps) for steps in (0, 250, 500, 1000)]
    assert epsilons == pytest.approx([0.5, (0.5 * 0.03) ** 0.5, 0.03, 0.03])


def test_a_trained_network_adds_the_loop_breakers_bonus():
    run = parqour.train("first-course", agent="dqn", steps=100, pictures=False)
    env, network = run.make_env(), run.network
    env.reset(seed=0)
    west = run.world.actions.index("west")
    seen = torch.as_tensor([env.step(west)[0] for _ in range(12)][-1])[None]  # Against the wall.
    bonus = network(seen) - network.network(seen) / network.reward_scale
    assert sorted(bonus[0].round().tolist())[-2] == 0 < bonus.max()
