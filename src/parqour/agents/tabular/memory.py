"""All that a tabular learner reads and writes, in the forms that compiled code takes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parqour._util.arrays import Floats, Ints, RandomState

Q, SARSA, EXPECTED_SARSA, DOUBLE_Q, Q_LAMBDA, DYNA_Q = range(6)  # In TabularAgent's order.
OWN, OWN_ON_POLICY = 6, 7  # A user's rule, which may need the next action.
BETWEEN_EPISODES = UNCHOSEN = -1
TRAIL = 512  # The most steps that a trace reaches back.

# Where training has got to, so that it can pause in the middle of an episode.
CURSOR = np.dtype(
    [(name, "i8") for name in ("steps", "state", "start", "length", "collisions", "calm")]
    + [(name, "i8") for name in ("era", "settled_starts", "next_action")]
    + [(name, "f8") for name in ("total_reward", "alpha", "gamma", "epsilon")]
)
# What Dyna-Q remembers of the last time that it tried an action.
MODEL = np.dtype(
    [("reward", "f8"), ("after", "i4"), ("action", "i2"), ("goes_on", "?")], align=True
)


class Recipe(NamedTuple):
    """The settings that the loop reads, by their names in TabularSettings."""

    method: int
    rule: int  # The address of a `Callback`, or 0.
    trace_decay: float
    planning: int
    alpha_end: float
    alpha_decay: float
    alpha_halving: float
    gamma_end: float
    gamma_decay: float
    epsilon_end: float
    epsilon_decay: float
    goal_bonus: float
    random_ties: bool
    until_settled: bool


class Transition(NamedTuple):
    state: int
    action: int
    reward: float
    next_state: int
    terminated: bool  # A time limit does not count.


class TabularMemory(NamedTuple):
    q: Floats  # [states, actions]
    choices: Ints  # int32 [states]: a state's actions are its first so many
    leaders: Ints  # uint8 [states]: argmax_a Q, kept up by learn_q_with_four_actions alone
    visits: Floats  # [states, actions]
    calm_in: Ints  # int64 [starts]: the last era in which an episode from there was calm
    cursor: NDArray[np.void]  # CURSOR [1]
    random: RandomState
    rows: Floats  # This and `tally` are the History's.
    tally: Ints
    # Each of the rest is empty but for one method.
    twins: Floats  # double-q: [2, states, actions], whose mean is Q
    trail: Ints  # q-lambda: int64 [TRAIL], the pairs with a trace, latest first
    model: NDArray[np.void]  # dyna-q: MODEL [states, actions], in the order tried
    tried: Ints  # dyna-q: int32 [states], how many actions each has in `model`
    known: Ints  # dyna-q: int32 [states], the states visited, in order
    used: Ints  # int64 [1]: how much of `trail` or `known` is filled
