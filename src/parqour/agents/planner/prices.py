"""What each kind of block pays in a glide, learned from the totals of whole glides.

A slide or a chain of throws pays at its end, once for each kind that it touched. So its last hop's
reward depends on cells that lie far behind, and no tree over a neighbourhood can predict it. The
trees predict the kinds that each hop touches, and the rewards come from here.
"""

import numpy as np

from parqour._util.arrays import Floats, Ints
from parqour.agents.planner.model import ENDING, FELL, GOES_ON, HALF, LOW_KINDS, REWARD
from parqour.worlds.course.blocks import MAX_BLOCKS
from parqour.worlds.course.rules.state import AIR

# A bill is all the kinds that one glide touched, in two halves, and then what it got for them.
NO_BILLS = np.zeros((0, 3))


def itemised(outcome: Floats, touched: Ints) -> tuple[Floats, Floats]:
    """Return the outcomes with each glide's reward replaced by the kinds touched; and the bills.

    Args:
        outcome: [hops, OUTCOME], of whole steps, with each step's hops in order.
        touched: [hops]: the set of rewarding blocks that each one touched.
    """
    goes_on = outcome[:, GOES_ON] != 0
    follows = np.roll(goes_on, 1)
    kinds = (touched | (outcome[:, ENDING] == FELL) << AIR) * (goes_on | follows)
    last = follows & ~goes_on
    whole = np.bitwise_or.reduceat(kinds, np.flatnonzero(goes_on & ~follows))
    bills = np.column_stack([_halves(whole), outcome[last, REWARD]])
    outcome = outcome.copy()
    outcome[:, LOW_KINDS:], outcome[last, REWARD] = _halves(kinds), 0
    return outcome, bills


def fitted_prices(bills: Floats) -> Floats:
    """Solve sum_k touched[bill, k] price[k] = reward[bill] by least squares."""
    halves = bills[:, :2, None].astype(np.int64)
    touched = (halves >> np.arange(HALF) & 1).reshape(-1, MAX_BLOCKS)
    return np.linalg.lstsq(touched, bills[:, 2], rcond=None)[0].round(10)


def _halves(kinds: Ints) -> Ints:
    """A float holds 53 bits, which are too few for a whole set."""
    return np.column_stack([kinds % 2**HALF, kinds >> HALF])
