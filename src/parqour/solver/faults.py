"""Whether an MDP's rewards ask for what their author meant."""

from bisect import bisect_left
from collections.abc import Callable, Container
from dataclasses import replace
from typing import Literal, NamedTuple, get_args

import numpy as np

from parqour._util.arrays import Bools, Floats, Ints
from parqour.mdp.mdp import Mdp
from parqour.mdp.reachability import NEVER, paths_to, reachable, sure_paths_to
from parqour.mdp.terminations import FAIL
from parqour.solver.chain import Chain
from parqour.solver.metrics import start_metrics
from parqour.solver.policy_iteration import ROUNDING, iterate
from parqour.solver.solution import OPTIMAL_WITHIN, Solution

Kind = Literal["unreachable-goal", "reward-loop", "quitting-pays", "time-limit"]
NOWHERE = np.zeros(0, np.int64)


class Fault(NamedTuple):
    kind: Kind
    states: Ints  # Those concerned.
    problem: str  # With {} where they should be named.
    fix: str


def find_faults(solution: Solution, skip: Container[str] = ()) -> list[Fault]:
    checks = zip(
        get_args(Kind), (_unreachable_goal, _reward_loop, _quitting_pays, _time_limit), strict=True
    )
    return [fault for kind, check in checks if kind not in skip and (fault := check(solution))]


def _unreachable_goal(solution: Solution) -> Fault | None:
    mdp = solution.mdp
    cut_off = mdp.starts[paths_to(mdp, mdp.reaches_goal).steps[mdp.starts] == NEVER]
    if not (mdp.has_goal and len(cut_off)):
        return None
    return Fault(
        "unreachable-goal", cut_off, "No goal can be reached from {}.", "Open a way to it."
    )


def _reward_loop(solution: Solution) -> Fault | None:
    mdp, looping = solution.mdp, _looping(solution)
    if not len(looping):
        return None
    cost = _least(
        mdp, lambda x: not len(_looping(Solution(_with_extra_reward(mdp, mdp.goes_on, -x))))
    )
    fix = f"Lower each step's reward by {cost:g}" if cost else "Lower the reward of those steps"
    if mdp.gamma < 1 and mdp.has_goal:
        gain = _least(
            mdp, lambda x: not len(_looping(Solution(_with_extra_reward(mdp, mdp.reaches_goal, x))))
        )
        fix += f", or raise the goal's by {gain:g}" if gain else ""
    problem = "Never finishing beats finishing: the best policy goes on for ever at {}."
    return Fault("reward-loop", looping, problem, f"{fix}.")


def _looping(solution: Solution) -> Ints:
    """Return states that the best policy goes round for ever, though it could reach a goal."""
    mdp = solution.mdp
    can_finish = paths_to(mdp, mdp.reaches_goal).steps != NEVER
    if solution.loop:
        return _recurring(mdp, solution.loop.policy, np.flatnonzero(solution.loop.looping))
    starts = mdp.starts[can_finish[mdp.starts]]
    if mdp.gamma < 1:
        endless = starts[~Chain(mdp, solution.unlimited).ends[starts]]
        return _recurring(mdp, solution.unlimited, endless)
    # At gamma 1 the solver counts only policies that end, but idling for free may beat them all.
    idle = _free_to_idle(mdp)
    assert solution.v is not None
    better = idle & can_finish & (solution.v < 0) & reachable(mdp, mdp.starts, mdp.available)
    if not better.any():
        return NOWHERE
    ahead = solution.start_values[can_finish[mdp.starts]] - solution.v[starts]
    return np.flatnonzero(better) if (ahead > ROUNDING * abs(solution.v[starts])).any() else NOWHERE


def _free_to_idle(mdp: Mdp) -> Bools:
    """Return bool [states]: whether an agent can go on for ever from there at no cost."""
    free = mdp.available & (mdp.rewards >= 0) & (mdp.expect(~mdp.goes_on) == 0)
    while True:
        kept = free & (mdp.expect(~free.any(axis=1)[mdp.outcomes.next_state]) == 0)
        if kept.sum() == free.sum():
            return free.any(axis=1)
        free = kept


def _recurring(mdp: Mdp, policy: Ints, starts: Ints) -> Ints:
    """Return the states in the loops that `policy` falls into from `starts`."""
    if not len(starts):
        return NOWHERE
    from scipy.sparse.csgraph import connected_components

    chain = Chain(mdp, policy)
    sources, targets = chain.matrix.nonzero()
    _, group = connected_components(chain.matrix > 0, connection="strong")
    leaky = np.isin(group, group[sources[group[sources] != group[targets]]])
    taken = np.arange(mdp.actions) == policy[:, None]
    return np.flatnonzero(reachable(mdp, starts, taken) & ~chain.ends & ~leaky & chain.acting)


def _quitting_pays(solution: Solution) -> Fault | None:
    mdp, quitters = solution.mdp, _quitters(solution)
    if not len(quitters):
        return None
    failing = mdp.outcomes.termination == FAIL
    fine = _least(mdp, lambda x: not len(_quitters(Solution(_with_extra_reward(mdp, failing, -x)))))
    problem = "From {}, the best policy fails on purpose, though a goal can be reached safely."
    fix = "Lower the reward for failing, or raise that of a step."
    if fine:  # At just that amount, failing may still tie with finishing.
        fix = f"Lower the reward for failing by more than {fine:g}."
    return Fault("quitting-pays", quitters, problem, fix)


def _quitters(solution: Solution) -> Ints:
    """Return the starts from which every best policy more often fails than not, and need not."""
    mdp, failing = solution.mdp, solution.mdp.outcomes.termination == FAIL
    if solution.best is None or not failing.any():
        return NOWHERE
    safe = sure_paths_to(mdp, mdp.reaches_goal, mdp.available)[0].steps != NEVER
    boldest = iterate(mdp, -mdp.expect(failing), 1.0, solution.best.gaps == 0)
    fails = -boldest.q.max(axis=1)[mdp.starts]
    return mdp.starts[safe[mdp.starts] & (fails > 0.5) & np.isfinite(fails)]


def _time_limit(solution: Solution) -> Fault | None:
    mdp = solution.mdp
    if solution.policy is None:
        return None
    lengths = Chain(mdp, solution.policy).lengths[mdp.starts]
    if not (slow := lengths > mdp.max_steps).any():
        return None
    needed = int(np.ceil(lengths[slow].max()))
    takes = f"takes up to {needed:,} steps" + (" on average" if not mdp.deterministic else "")
    problem = f"From {{}}, the best route {takes}, and max_steps is {mdp.max_steps:,}."
    return Fault("time-limit", mdp.starts[slow], problem, f"Set max_steps to {needed} or more.")


def not_shortest(solution: Solution) -> Ints:
    """Return the starts whose best route reaches a goal, but not in the fewest steps."""
    if solution.policy is None or not (solution.mdp.deterministic and solution.mdp.has_goal):
        return NOWHERE
    metrics = start_metrics(solution, solution.policy)
    return metrics.label[(metrics.finish_rate == 1) & (metrics.shortest_rate == 0)]


def misled_by_discount(solution: Solution, gamma: float, potential: Floats | None) -> Ints:
    """Return the starts from which a learner's best policy is not the world's.

    The learner has its own discount, and perhaps a `potential` [states] to shape its rewards.
    """
    mdp = solution.mdp
    if solution.best is None or abs(gamma - solution.gamma) < 1e-6:
        return NOWHERE
    if potential is not None:
        onward = mdp.gamma * potential[mdp.outcomes.next_state] * mdp.goes_on
        mdp = _with_extra_reward(mdp, onward - potential[mdp.pair_of // mdp.actions], 1)
    theirs, starts = Chain(solution.mdp, Solution(mdp, gamma).unlimited), mdp.starts
    gaps = theirs.chosen(np.nan_to_num(solution.best.gaps, posinf=0))
    regret, best = (
        theirs.total(gaps, solution.gamma)[starts, 0],
        solution.best.q[starts].max(axis=1),
    )
    misled = np.isfinite(best) & ~(regret <= OPTIMAL_WITHIN * abs(best))
    if solution.timed is not None:  # Against the clock, a hastier route may be the better one.
        misled &= (
            theirs.episode_returns() < Chain(solution.mdp, solution.unlimited).episode_returns()
        )
    return starts[misled]


def _with_extra_reward(mdp: Mdp, outcomes: Floats | Bools, extra: float) -> Mdp:
    reward = mdp.outcomes.reward + extra * outcomes
    return replace(mdp, outcomes=mdp.outcomes._replace(reward=reward))


def _least(mdp: Mdp, fixes: Callable[[float], bool]) -> float | None:
    """Return the least amount of two significant digits that fixes a fault, if any does."""
    scale = int(np.floor(np.log10(abs(mdp.outcomes.reward).max() or 1)))
    amounts = [
        float(f"{digits}e{power}")
        for power in range(scale - 4, scale + 6)
        for digits in range(10, 100)
    ]
    place = bisect_left(amounts, True, key=fixes)
    return amounts[place] if place < len(amounts) else None
