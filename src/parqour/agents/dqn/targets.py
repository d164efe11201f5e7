"""The maths of the DQN."""

import numpy as np
from torch import Tensor
from torch.nn.functional import huber_loss

from parqour.mdp.mdp import masked_argmax

NONE = -1
FLOOR, SQUARED_UP_TO = 0.12, 5.0  # On a course, the cost of about 2 steps and of 100.


def td_target(
    reward: Tensor, discount: Tensor, next_q_chooser: Tensor, next_q_target: Tensor
) -> Tensor:
    """Return y = r + discount * Q_target(s', argmax_a Q_chooser(s', a)).

    Args:
        reward: [batch].
        discount: [batch]. Zero after termination; still a power of gamma at a time limit.
        next_q_chooser: [batch, actions]. The online network's for double Q-learning (van
            Hasselt et al., 2016), and otherwise the target network's own (Mnih et al., 2015).
        next_q_target: [batch, actions].
    """
    choice = next_q_chooser.argmax(dim=1, keepdim=True)
    return reward + discount * next_q_target.gather(1, choice).squeeze(1)


def td_loss(q_taken: Tensor, target: Tensor) -> Tensor:
    """Return Huber(y - Q(s, a)), [batch]: half its square up to 1, and linear beyond."""
    return huber_loss(q_taken, target, reduction="none")


def relative_td_loss(q_taken: Tensor, target: Tensor) -> Tensor:
    """Return Huber(y - Q) / (FLOOR + |Q|), [batch], where no gradient flows through the divisor.

    Where Q is a cost to come, an error of 1 matters on a clear way, and is lost in the noise of a
    long detour. The weight does not depend on y, so Q still tends to the mean of its targets.
    """
    error = huber_loss(q_taken, target, reduction="none", delta=SQUARED_UP_TO)
    return error / SQUARED_UP_TO / (FLOOR + q_taken.detach().abs())


LOSSES = {"huber": td_loss, "relative": relative_td_loss}


def widened(
    reward: np.ndarray, q_best: np.ndarray, q_taken: np.ndarray, share: float
) -> np.ndarray:
    """Return r - share (max_a Q(s, a) - Q(s, taken)), all [envs].

    This is advantage learning (Bellemare et al., 2016). The best action keeps its value and the
    rest fall further below it, so that small errors in Q change fewer choices.
    """
    return reward - share * (q_best - q_taken)


def duelling_q(value: Tensor, advantage: Tensor) -> Tensor:
    """Return Q = V + A - mean_a A, from `value` [batch, 1] and `advantage` [batch, actions].

    This is the duelling head of Wang et al. (2016).
    """
    return value + advantage - advantage.mean(dim=1, keepdim=True)


def epsilon_greedy(
    q: np.ndarray,
    epsilon: float,
    repeated: np.ndarray,
    random: np.random.Generator,
    mask: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Choose argmax_a Q(s, a), or with probability epsilon any action.

    Args:
        q: [envs, actions].
        repeated: [envs]. A random action to take again instead, or NONE.
        mask: bool [envs, actions]. Those to choose among, if not all.

    Returns:
        The actions, and whether each is a random one; both [envs].
    """
    envs, actions = q.shape
    drawn = np.where(random.random(envs) < epsilon, random.integers(actions, size=envs), NONE)
    drawn = np.where(repeated == NONE, drawn, repeated)
    if mask is not None:
        forbidden = (drawn != NONE) & ~mask[np.arange(envs), drawn]
        drawn = np.where(forbidden, masked_argmax(random.random(q.shape), mask), drawn)
    return np.where(drawn == NONE, masked_argmax(q, mask), drawn), drawn != NONE
