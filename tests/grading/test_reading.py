"""An agent is graded as its author plays it, and the grade says how it was read."""

import gc
import threading
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.wrappers import NormalizeObservation
from helpers import course, grid
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import parqour
from parqour.sb3 import ParqourVecEnv

LEFT, RIGHT, UP, DOWN = range(4)
CORRIDOR, STRAIGHT = grid("S.G"), course("S/./.", actions=["wait", "south"])
ONE_TRY = grid("SG", max_steps=1)  # Going right pays 100, and anything else -1.
POLE = "gym:CartPole-v1"


def real_score(choose, env, episodes):
    totals = np.zeros(episodes)
    for seed in range(episodes):
        (seen, _), done = env.reset(seed=seed), False
        while not done:
            seen, reward, ended, cut, _ = env.step(choose(seen))
            totals[seed], done = totals[seed] + reward, ended or cut
    return totals.mean()


def balance(seen):
    return int(seen[2] + seen[3] > 0)


@pytest.mark.parametrize("as_function", [False, True])
def test_somebodys_values_get_a_plain_argmax_and_the_masked_figure_beside_it(as_function):
    core = gymnasium.make("Taxi-v4").unwrapped
    q = np.nan_to_num(parqour.solve("gym:Taxi-v4").q)
    q[np.array([core.action_mask(state) for state in range(500)]) == 0] = -50
    q[:, 4] = np.where(q[:, 4] == -50, 50, q[:, 4])  # It picks up nobody, 200 times over.
    agent = (lambda states: q[states]) if as_function else q
    grade = parqour.grade("gym:Taxi-v4", agent)
    assert (grade.finish_rate, grade.with_masks) == (0, pytest.approx(7.93))
    assert "ignoring the env's action masks" in grade.read_as
    assert parqour.grade("gym:Taxi-v4", agent, masks=True).value == pytest.approx(7.93)


@pytest.mark.parametrize(
    ("row", "right"),
    [
        ([0.33, 0.33, 0.33, 0], 1 / 3),
        ([0.17, 0.5, 0.17, 0.17], 0.5 / 1.01),
        ([0.1, 0.7, 0.1, 0.2], 0.7 / 1.1),
        (np.log([0.2, 0.4, 0.2, 0.2]), 0.4),
        ([0.1, 3.0, 0.1, 0.2], 1),
    ],
)
def test_rounded_probabilities_are_probabilities(row, right):
    for agent in (np.array([row, row], np.float32), lambda state: np.array(row)):
        assert parqour.grade(ONE_TRY, agent).value == pytest.approx(101 * right - 1, abs=1e-4)


@pytest.mark.parametrize("row", [[20, 40, 20, 20], [0.19, 0.38, 0.19, 0.19]])
def test_rows_that_may_be_probabilities_are_refused_until_the_user_says(row):
    world, table = grid("..SG", max_steps=1), np.array([row] * 4)
    with pytest.raises(parqour.InputError, match="returns="):
        parqour.grade(world, table)
    assert parqour.grade(world, table, returns="probabilities").value == pytest.approx(39.4)
    assert parqour.grade(world, table, returns="values").value == 100


def test_the_first_row_alone_does_not_decide():
    values = np.array([[0.25, 0.75, 0, 0], [1, 5, 1, 1], [0, 0, 0, 0]])
    assert parqour.grade(CORRIDOR, lambda state: values[state]).value == 99


@pytest.mark.parametrize(
    "agent",
    [
        lambda seen: (balance(seen), -0.69),
        lambda seen: [balance(seen), 3.0],
        lambda seen: (torch.tensor([balance(seen)]), torch.zeros(1), torch.ones(1, 1)),
        lambda seen: (balance(seen), {"epsilon": 0}),
        lambda seen: (np.eye(2)[balance(seen)], 7.5),
        lambda seen: (7.5, np.eye(2)[balance(seen)]),
        lambda seen: (0.5, 0.5 + seen[2] + seen[3] + 9 * np.sign(seen[2] + seen[3])),
    ],
)
def test_the_part_of_a_tuple_that_decides_is_found(agent):
    expected = real_score(balance, gymnasium.make("CartPole-v1"), 3)
    assert parqour.grade(POLE, agent, episodes=3).score == expected > 400


def test_an_action_that_could_be_a_value_is_refused_until_the_user_says():
    def agent(seen):
        return float(balance(seen)), -0.69

    with pytest.raises(parqour.InputError, match='returns="actions"'):
        parqour.grade(POLE, agent)
    assert parqour.grade(POLE, agent, returns="actions", episodes=2).score > 400


class Learned:
    def __init__(self):
        self.q, self.lock, self.calls = np.array([[0.0, 5, 0, 0]] * 3), threading.Lock(), []

    def reset(self):
        self.q[:] = 0

    def choose_action(self, state):
        self.calls.append(torch.ones(1, requires_grad=True) * 2)  # Which has no deep copy.
        return int(self.q[state].argmax())


def test_grading_neither_changes_an_agent_nor_wipes_its_copy():
    agent = Learned()
    agent.choose_action(0)
    for given in (agent, agent.choose_action):
        grade = parqour.grade(grid("S.G", max_steps=5), given)
        assert grade.value == 99
        assert "reset() never called" in grade.read_as
    assert parqour.grade(grid("S.G", max_steps=5), agent, reset=True).value == -5
    assert (agent.q.sum(), len(agent.calls)) == (15, 1)


def test_an_agent_left_in_the_middle_of_an_episode_is_reset():
    class Patient:
        waited = 7

        def reset(self):
            self.waited = 0

        def act(self, state):
            self.waited += 1
            return RIGHT if self.waited > 2 else UP

    grade = parqour.grade(CORRIDOR, Patient(), episodes=5)
    assert (grade.score, grade.starts) == (97, 5)
    assert "reset before each episode" in grade.read_as


class Balancer(torch.nn.Module):
    def act(self, seen):
        return int(torch.as_tensor(seen).flatten()[2:].sum() > 0), torch.zeros(())


class TensorBalancer(torch.nn.Module):
    def act(self, seen):
        return (seen[:, 2:].sum(dim=1, keepdim=False).gt(0)).long()


@pytest.mark.parametrize("module", [Balancer(), TensorBalancer()])
def test_a_module_with_no_forward_acts(module):
    assert parqour.grade(POLE, module, episodes=2).score > 400


def test_a_module_whose_act_differs_from_its_forward_is_refused():
    class Both(Balancer):
        def forward(self, seen):
            return seen[:, :2]

    with pytest.raises(parqour.InputError, match=r"module\.act"):
        parqour.grade(POLE, Both())
    assert parqour.grade(POLE, Both().act, episodes=2).score > 400


class Picky(torch.nn.Module):
    def __init__(self, top):
        super().__init__()
        self.top = top

    def forward(self, planes):
        right = (planes.flatten(1).amax(1) == self.top).float()
        return torch.stack([1 - right, 2 * right], 1)


def test_an_onnx_file_gets_planes_on_the_scale_that_its_module_does():
    planes = torch.zeros(
        1, *gymnasium.make("parqour/World-v0", world=STRAIGHT).observation_space.shape
    )
    torch.onnx.export(Picky(1).eval(), (planes,), "picky.onnx", external_data=False, verbose=False)
    grade = parqour.grade(STRAIGHT, "picky.onnx")
    assert (grade.regret, "0 to 1" in grade.read_as) == (0, True)
    assert parqour.grade(STRAIGHT, "picky.onnx", scale=255).finish_rate == 0


def test_a_scale_that_play_cannot_tell_is_refused():
    class Coin(gymnasium.Env):
        observation_space = gymnasium.spaces.Box(0, 255, (2,), np.uint8)
        action_space = gymnasium.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            self.side = (seed or 0) % 2
            return np.full(2, 255, np.uint8), {}

        def step(self, action):
            return np.zeros(2, np.uint8), float(action == self.side), True, False, {}

    with pytest.raises(parqour.InputError, match="scale=1"):
        parqour.grade(Coin, Picky(1))
    assert parqour.grade(Coin, Picky(1), scale=1, episodes=3).scores == (0, 1, 0)


def vec_score(model, envs, episodes):
    totals = np.zeros(episodes)
    for seed in range(episodes):
        envs.seed(seed)
        seen, done = envs.reset(), [False]
        while not done[0]:
            seen, _, done, _ = envs.step(model.predict(seen, deterministic=True)[0])
            totals[seed] += 1
    return totals.mean()


def briefly_trained(algorithm, envs):
    options = {"n_steps": 64, "n_epochs": 1} if algorithm is PPO else {"buffer_size": 200}
    model = algorithm("MlpPolicy", envs, seed=0, device="cpu", **options).learn(128)
    envs.training = False
    model.save("model")
    return model


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_a_model_is_never_graded_without_the_statistics_that_it_learned_under(algorithm):
    envs = VecNormalize(make_vec_env("CartPole-v1", seed=0))
    model = briefly_trained(algorithm, envs)
    expected, loaded = vec_score(model, envs, 5), algorithm.load("model")
    for agent in (model, model.predict, model.policy, parqour.Agent(loaded, normalize=envs)):
        assert parqour.grade(POLE, agent, episodes=5).score == expected
    orphan = algorithm.load("model").policy
    gc.collect()
    for agent in (loaded, loaded.predict, loaded.policy, orphan):
        with pytest.raises(parqour.InputError, match="normalize="):
            parqour.grade(POLE, agent)


@pytest.mark.parametrize("algorithm", [PPO, DQN])
@pytest.mark.parametrize("frames", [1, 3])
def test_a_loaded_model_gets_its_stack_of_frames(algorithm, frames):
    envs = make_vec_env("CartPole-v1", seed=0)
    envs = VecFrameStack(envs, frames) if frames > 1 else envs
    expected = vec_score(briefly_trained(algorithm, envs), envs, 5)
    grade = parqour.grade(POLE, algorithm.load("model"), episodes=5)
    assert (grade.score, "3 frames" in grade.read_as) == (expected, frames > 1)


class Doors(gymnasium.Env):
    """Only the last door is open, and it pays 5."""

    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, 5.0 if action == 2 else -8.0, True, False, {}

    def action_masks(self):
        return [False, False, True]


def test_masks_come_from_the_method_that_sb3_contrib_asks():
    class MaskablePPO:
        observation_space, action_space = Doors.observation_space, Doors.action_space

        def predict(self, seen, state, deterministic, action_masks):
            return action_masks.argmax(axis=1), None

    assert parqour.grade(Doors, MaskablePPO()).score == 5
    assert parqour.grade(Doors, MaskablePPO(), masks=False).score == -8
    table = parqour.grade(Doors, [[3.0, 2, 1]])
    assert (table.score, table.with_masks) == (-8, 5)


def test_a_run_is_graded_under_the_statistics_that_it_learned_under():
    def make():
        return NormalizeObservation(gymnasium.make("CartPole-v1"))

    run = parqour.train(make, agent="dqn", steps=300, pictures=False)
    one, other = run.make_env(), run.make_env()
    real = real_score(lambda seen: run.policy([seen])[0], one, 20)
    assert np.array_equal(one.reset(seed=3)[0], other.reset(seed=3)[0])
    assert np.mean(run.grade.scores[:20]) == real
    assert 0.3 < np.std([one.step(n % 2)[0] for n in range(8)]) < 3


def test_cheap_episodes_are_played_by_the_thousand(cli):
    Path("stick.py").write_text("agent = lambda hand: int(hand[0] < 17)\n")
    command = ("grade", "stick.py:agent", "--world", "gym:Blackjack-v1")
    low, high = cli(*command, "--json").json["score_interval"]
    assert high - low < 0.05
    told = cli(*command, "--episodes", "30", "--returns", "actions", "--json").json
    assert (told["starts"], told["read_as"]) == (30, "A function, giving actions.")


def test_the_vec_env_gives_each_env_its_own_options_and_infos():
    envs = ParqourVecEnv(parqour.load("river-run", {"max_steps": 2}), 3)
    envs.set_options([{"layout": 4}, {"layout": 9}, {}])
    seen, single = envs.reset(), gymnasium.make("parqour/RiverRun-v0")
    assert [info["layout"] for info in envs.reset_infos][:2] == [4, 9]
    assert np.array_equal(seen[1], single.reset(options={"layout": 9})[0])
    for last in (False, True):
        _, _, done, infos = envs.step(np.zeros(3, int))
        alone = single.step(0)[4]
        assert all(np.array_equal(infos[1][key], alone[key]) for key in alone)
        assert done[1] == infos[1]["TimeLimit.truncated"] == ("episode" in infos[1]) == last
    assert envs.reset_infos[1]["layout"] != 9


def test_a_runs_env_on_another_course_numbers_the_actions_as_the_run_does():
    run = parqour.train(STRAIGHT, agent="planner", steps=500, pictures=False)
    env = run.make_env(course("S/./.", actions=["south", "wait"]))
    assert real_score(lambda seen: run.policy([seen])[0], env, 1) == 248


def test_negative_values_are_not_taken_for_log_probabilities():
    assert parqour.grade(ONE_TRY, lambda seen: [-3.0, -1.0, -3.0, -3.0]).value == 100


def test_a_run_obeys_the_envs_masks_unless_it_is_told_not_to():
    run = parqour.train("gym:Taxi-v4", steps=10, pictures=False)
    masked, plain = (
        parqour.grade(run.world, run.policy, **told) for told in ({}, {"masks": False})
    )
    assert masked.read_as.startswith(run.grade.read_as)
    assert masked.read_as != plain.read_as


def test_a_model_that_was_saved_just_as_an_episode_began_is_not_taken_for_a_normalised_one():
    model = briefly_trained(DQN, make_vec_env("CartPole-v1", seed=0))
    loaded = DQN.load("model")
    loaded._last_original_obs = np.array([[2.0, 3.0, 0.2, 3.0]], np.float32)  # About to fall.
    loaded._last_obs = np.zeros((1, 4), np.float32)
    scores = [parqour.grade(POLE, one, episodes=5).score for one in (model, loaded)]
    assert scores[0] == scores[1]


def test_what_is_no_agent_is_refused_by_its_type():
    with pytest.raises(parqour.InputError, match="a set is no agent"):
        parqour.grade(CORRIDOR, {1, 2})
