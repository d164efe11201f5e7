"""Q-learning and solving, beside plain NumPy, bettermdptools and pymdptoolbox."""

import io
import warnings
from contextlib import redirect_stderr, redirect_stdout

import gymnasium
import numpy as np
from bettermdptools.algorithms.planner import Planner
from bettermdptools.algorithms.rl import RL
from mdptoolbox import mdp as toolbox
from measuring import SEEDS, one_core, report, seconds
from scipy.sparse import csr_matrix

import parqour
from parqour.agents.registry import choose_settings
from parqour.agents.tabular.learner import CompiledLearner
from parqour.solver.solution import Solution
from parqour.worlds.catalog import from_keys
from parqour.worlds.registry import kind_of

WORLD = parqour.load("pitfall-grid")
ALPHA, GAMMA, EPSILON = 0.4, 0.98, 0.01


def parqour_updates(seed, steps=50_000_000):
    settings = choose_settings(kind_of(WORLD), {"preset": "classic", "steps": steps, "seed": seed})
    learner = CompiledLearner(kind_of(WORLD).mdp(), settings)
    return steps / seconds(lambda: list(learner.run()))


def as_arrays(mdp):
    """Return next state, reward and termination as [states, actions], for an MDP with no chance."""
    outcomes = mdp.outcomes
    index = outcomes.first[:-1].clip(max=len(outcomes.reward) - 1).reshape(mdp.available.shape)
    return outcomes.next_state[index], outcomes.reward[index], outcomes.termination[index] != 0


def numpy_updates(seed, steps=200_000):
    """The same loop, as it is usually written."""
    mdp, random = kind_of(WORLD).mdp(), np.random.default_rng(seed)
    (after, rewards, ends), q = as_arrays(mdp), np.zeros(mdp.available.shape)

    def learn():
        state, length = random.choice(mdp.starts), 0
        for _ in range(steps):
            action = random.integers(4) if random.random() < EPSILON else np.argmax(q[state])
            arrival, ended = after[state, action], ends[state, action]
            target = rewards[state, action] + (0 if ended else GAMMA * np.max(q[arrival]))
            q[state, action] += ALPHA * (target - q[state, action])
            state, length = arrival, length + 1
            if ended or length == mdp.max_steps:
                state, length = random.choice(mdp.starts), 0

    return steps / seconds(learn)


class LightGrid(gymnasium.Env):
    """The lightest env that the peer can be given, so that its own loop is what is timed."""

    def __init__(self, mdp, seed):
        self.observation_space, self.action_space = map(
            gymnasium.spaces.Discrete, mdp.available.shape
        )
        self.after, self.rewards, self.ends = (array.tolist() for array in as_arrays(mdp))
        self.starts, self.limit = (
            np.random.default_rng(seed).choice(mdp.starts, 10**5).tolist(),
            mdp.max_steps,
        )
        self.steps = self.length = self.state = 0

    def reset(self, **_):
        self.state, self.length = self.starts.pop(), 0
        return self.state, {}

    def step(self, action):
        state, self.state = self.state, self.after[self.state][action]
        self.steps, self.length = self.steps + 1, self.length + 1
        return (
            self.state,
            self.rewards[state][action],
            self.ends[state][action],
            self.length == self.limit,
            {},
        )


def bettermdptools_updates(seed):
    env = LightGrid(kind_of(WORLD).mdp(), seed)
    recipe = {
        "init_alpha": ALPHA,
        "min_alpha": ALPHA,
        "init_epsilon": EPSILON,
        "min_epsilon": EPSILON,
    }
    with redirect_stderr(io.StringIO()), redirect_stdout(io.StringIO()):
        taken = seconds(lambda: RL(env).q_learning(gamma=GAMMA, n_episodes=10_000, **recipe))
    return env.steps / taken


def slippery(seed, size=100):
    cells = np.random.default_rng(seed).choice(list(".#X"), (size, size), p=(0.89, 0.1, 0.01))
    cells[-3:, -3:], cells[-1, -1] = ".", "G"
    return kind_of(from_keys({"map": [*map("".join, cells)], "slip": 0.2, "gamma": 0.99})).mdp()


def solve_with_bettermdptools(mdp):
    outcomes = mdp.outcomes
    ways = list(
        zip(
            *(column.tolist() for column in outcomes[1:4]),
            (outcomes.termination != 0).tolist(),
            strict=True,
        )
    )
    table = {
        state: {
            a: ways[slice(*outcomes.first[state * 4 + a :][:2])] or [(1.0, state, 0.0, True)]
            for a in range(4)
        }
        for state in range(mdp.states)
    }
    planner, found = Planner(table), []
    taken = seconds(
        lambda: found.extend(planner.value_iteration_vectorized(mdp.gamma, 3000, 1e-7, np.float64))
    )
    return taken, found[0]


def solve_with_pymdptoolbox(mdp):
    """Return the time of its iteration alone, the time with its set-up too, and its values."""
    outcomes, end = mdp.outcomes, mdp.states
    after = np.where(mdp.goes_on, outcomes.next_state, end)
    idle = np.flatnonzero(~np.append(mdp.available, [False] * 4))  # These all lead to `end`.
    entries = np.append(outcomes.probability, np.ones(len(idle)))
    chances = csr_matrix(
        (entries, (np.append(mdp.pair_of, idle), np.append(after, np.full(len(idle), end))))
    )
    problem = [chances[action::4] for action in range(4)], np.pad(mdp.rewards, ((0, 1), (0, 0)))
    made = []
    setting_up = seconds(lambda: made.append(toolbox.ValueIteration(*problem, mdp.gamma, 1e-5)))
    iterating = seconds(made[0].run)
    return iterating, iterating + setting_up, np.array(made[0].V[:end])


def solve_times(seed):
    mdp, solved = slippery(seed), []
    times = [seconds(lambda: solved.append(Solution(mdp).v))]
    for peer in (solve_with_bettermdptools, solve_with_pymdptoolbox):
        *taken, values = peer(mdp)
        assert abs(values - solved[0]).max() < 1e-3
        times += taken
    return times


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with one_core():
        sides = (parqour_updates, numpy_updates, bettermdptools_updates)
        ours, plain, peer = np.transpose([[side(seed) for side in sides] for seed in range(5)])
        report("Q-learning: Parqour", ours, "updates/s", ",.0f")
        report("Q-learning: plain NumPy", plain, "updates/s", ",.0f")
        report("Q-learning: bettermdptools", peer, "updates/s", ",.0f")
        report("  times the faster of them", ours / np.maximum(plain, peer), form=".0f")

        Solution(slippery(0, 10))
        ours, better, bare, older = np.transpose([solve_times(seed) for seed in SEEDS])
        report("A slippery 100 x 100 grid: Parqour", ours, "s")
        report("A slippery 100 x 100 grid: bettermdptools", better, "s")
        report("A slippery 100 x 100 grid: pymdptoolbox", older, "s")
        report("  times the faster of them", np.minimum(better, older) / ours)
        report("  times pymdptoolbox's iteration, without its set-up", bare / ours)
