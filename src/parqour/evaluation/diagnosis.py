"""Telling from a Q-table which of the classic bugs the loop that made it had.

A bug is named only where the table fits it far better than it fits a correct loop, so that noise
and too little training are not taken for one.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import lgamma
from typing import NamedTuple

import numpy as np

from parqour.arrays import Bools, Floats, Ints
from parqour.entrants.tables import Table
from parqour.exact.chain import Chain
from parqour.exact.metrics import Symptom, exact_grade
from parqour.exact.solver import Solution
from parqour.formatting import counted, number, percent
from parqour.kinds.base import StateLabels, WorldKind
from parqour.mdps.mdp import Mdp
from parqour.mdps.reachability import reachable
from parqour.worlds.reading import World

FAR_BETTER = 0.25  # A bug must leave less than this share of the misfit.
NOTICEABLE = 0.02  # Of the size of the values.
LARGE = 1e100  # Stands for an infinite entry.


class Diagnosis(NamedTuple):
    q_error: float | None
    diagnosis: tuple[Symptom, ...]


class Case(NamedTuple):
    """A table, with what a correct one would hold."""

    q: Floats  # [states, actions]
    solution: Solution
    matters: Bools  # [states, actions]: those that an episode can reach, and that can end it
    initial: float  # What the table seems to have started from, or NaN.

    @property
    def mdp(self) -> Mdp:
        return self.solution.mdp

    @property
    def tried(self) -> Bools:
        return self.matters & (self.q != self.initial) & (abs(self.q) < LARGE)

    @property
    def greedy(self) -> Bools:
        return Chain(self.mdp, self.mdp.greedy(self.q)).taken

    @property
    def values(self) -> Floats:
        """max_a Q(s, a), [states], in terminal states too."""
        return np.where(
            self.mdp.available | ~self.mdp.choices.astype(bool)[:, None], self.q, -LARGE
        ).max(axis=1)

    def onward(self, ending: bool = False) -> Floats:
        """E[max_a' Q(s', a')], [states, actions], over the outcomes that go on, or that end."""
        mdp = self.mdp
        return mdp.expect(self.values[mdp.outcomes.next_state] * (mdp.goes_on != ending))


def diagnose(
    kind: WorldKind[World], layout: int | None, table: Table, gamma: float | None = None
) -> Diagnosis:
    """`gamma` is the discount that the loop was told to use, if it is not the world's."""
    labels = kind.labels(layout)
    solution = Solution(labels.mdp, gamma)
    if (best := solution.q) is None:
        return Diagnosis(None, ())
    mdp, q = solution.mdp, table.q.clip(-LARGE, LARGE)
    matters = np.isfinite(best) & reachable(mdp, mdp.starts, mdp.available)[:, None]
    if mdp.permitted is not None:
        matters &= mdp.permitted
    case = Case(q, solution, matters, _initial_value(q, best, mdp))
    error = float(abs(q - best)[matters].max(initial=0)) if table.has_values else None
    symptoms, case = _misread(kind, layout, case, table.other_readings)
    if table.has_values:
        symptoms += [*_wrong_targets(case, labels), *_unexplored(case, labels)]
    return Diagnosis(error, tuple(symptoms))


def _initial_value(q: Floats, best: Floats, mdp: Mdp) -> float:
    """Return the value that most often fills a whole row, as in a state where no agent acts."""
    flat = (q == q[:, :1]).all(axis=1) & ~np.isclose(q, best).all(axis=1)
    flat &= ~(np.isclose(q, mdp.rewards) & mdp.available).all(axis=1)  # That is gamma 0.
    values, counts = np.unique(q[flat, 0], return_counts=True)
    return float(values[counts.argmax()]) if len(values) else 0.0


# States or actions in another order.


def _misread(
    kind: WorldKind[World], layout: int | None, case: Case, others: dict[str, Floats]
) -> tuple[list[Symptom], Case]:
    """Try the table with its cells and its actions in other orders. Return it in the best."""
    axes, regret = kind.q_axes(layout), _regret(case, case.q)
    readings = {"": case.q} | {name: np.nan_to_num(q) for name, q in others.items()}
    if axes.is_map and min(axes.shape) > 1:
        by_column = case.q.reshape(*axes.shape[::-1], -1).transpose(1, 0, 2)
        readings["[x, y, action]"] = by_column.reshape(case.q.shape)
    same: Ints = np.arange(axes.actions)
    chosen, (as_given, _) = ("", same), _agreement(case, case.q)
    highest = as_given + 0.15
    for name, q in readings.items() if regret else ():
        for order in (same, _best_order(case, q)):
            share, surprise = _agreement(case, q[:, order])
            reordered, left = (order != same).any(), _regret(case, q[:, order]) / regret
            # The more readings there are to choose from, the more one must explain.
            unlikely = surprise > 3 + 2 * bool(name) + lgamma(axes.actions + 1) * reordered
            merit = share - 0.05 * (bool(name) and reordered)
            if merit > highest and (
                (unlikely and left < 1) or (left < FAR_BETTER and share > 0.45 + left)
            ):
                chosen, highest = (name, order), merit
    (name, order), symptoms = chosen, []
    repaired = readings[name][:, order]
    gain = f"Read that way its regret is {number(_regret(case, repaired))}, not {number(regret)}."
    if name:
        message = f"It seems to be indexed {name}, and this world counts rows first. {gain}"
        symptoms.append(Symptom(kind="transposed", message=message))
    if (order != same).any():
        names = np.array(axes.action_names(None))
        message = (
            f"Its actions seem to be in the order {', '.join(names[order.argsort()])}, and this "
            f"world's is {', '.join(names)}. {gain}"
        )
        symptoms.append(Symptom(kind="action-order", message=message))
    return symptoms, case._replace(q=repaired)


def _regret(case: Case, q: Floats) -> float:
    return exact_grade(case.solution, case.mdp.greedy(q)).regret or 0.0


def _choices(case: Case, q: Floats) -> tuple[Floats, Bools]:
    """Return the table's first choices and the right ones, where it has one and that matters."""
    assert case.solution.best is not None
    right, top = case.solution.best.gaps == 0, q == q.max(axis=1, keepdims=True)
    telling = (
        case.matters.any(axis=1) & ~right.all(axis=1) & (top.sum(axis=1) <= max(1, q.shape[1] // 2))
    )
    learned = telling & (q.max(axis=1) != case.initial)
    return (top / top.sum(axis=1, keepdims=True))[learned], right[learned]


def _best_order(case: Case, q: Floats) -> Ints:
    """Return the table's column for each of the world's actions."""
    from scipy.optimize import linear_sum_assignment

    chosen, right = _choices(case, q)
    # Bellman errors settle the order of the actions that are never the best.
    trial = case._replace(q=q)
    targets = case.mdp.rewards + case.mdp.gamma * trial.onward()
    rows = np.flatnonzero(case.matters.any(axis=1))[:5_000]
    errors = abs(targets[rows, :, None] - q[rows, None, :]).sum(axis=0)
    fit = right.T @ chosen - errors / (errors.max() or 1)
    return linear_sum_assignment(fit, maximize=True)[1]


def _agreement(case: Case, q: Floats) -> tuple[float, float]:
    """Return the share p of its n choices that are right, and how unlikely that is by chance.

    That is n KL(p || c) nats, where c is the better of choosing blindly and of making these choices
    in shuffled states. A table that makes one choice everywhere shows nothing.
    """
    chosen, right = _choices(case, q)
    if np.count_nonzero(chosen.any(axis=0)) < 2:
        return 0.0, 0.0
    share = min((chosen * right).sum(axis=1).mean(), 1 - 1e-9)
    chance = max(right.mean(), chosen.mean(axis=0) @ right.mean(axis=0))
    if share <= max(chance, 0.5):
        return share, 0.0
    odds = share * np.log(share / chance) + (1 - share) * np.log((1 - share) / (1 - chance))
    return share, len(chosen) * odds


# Faults in the TD target.


def _wrong_targets(case: Case, labels: StateLabels) -> Iterator[Symptom]:
    mdp, gamma = case.mdp, _local_gamma(case)
    ending = _bootstrapping(case, labels, mdp.gamma if gamma is None else gamma)
    if ending is not None:
        yield ending
    elif gamma is None:
        gamma = _global_gamma(case)
    if gamma is not None:
        message = (
            f"Its values fit a discount of gamma = {round(gamma, 3):g}, and the right one here is "
            f"{round(mdp.gamma, 6):g}."
        )
        yield Symptom(kind="wrong-gamma", message=message)


def _local_gamma(case: Case) -> float | None:
    """Return another discount that many entries obey in Q(s, a) = r + gamma E[max Q(s', .)]."""
    mdp, onward = case.mdp, case.onward()
    goes_on = mdp.expect(~mdp.goes_on) == 0
    size = abs(onward[case.tried]).max(initial=0)
    pairs = case.tried & case.greedy & goes_on & (abs(onward) > 1e-3 * size)
    pairs &= (mdp.rewards != 0) | (case.q != onward)  # A free bump fits gamma 1, whatever it holds.
    implied = ((case.q - mdp.rewards)[pairs] / onward[pairs])[:20_000]
    if len(implied) >= 5 and np.median(abs(implied)) < 1e-3 < mdp.gamma:
        return 0.0
    if len(np.unique(onward[pairs].round(9))) < 3:
        return None
    # The narrowest span that holds a third of them: the rest may still be on their way.
    implied, count = np.sort(implied), max(3, len(implied) // 3)
    widths = implied[count - 1 :] - implied[: len(implied) - count + 1]
    first = int(widths.argmin())
    gamma = float(np.median(implied[first : first + count]))
    off = abs(gamma - mdp.gamma)
    near = min(0.1, 0.005 * count) * off  # A few can be close together by chance.
    fits = widths[first] < near and (abs(implied - mdp.gamma) < 0.1 * off).sum() < count / 3
    return min(gamma, 1.0) if fits and off > 0.004 and -1e-6 <= gamma < 1.002 else None


def _global_gamma(case: Case) -> float | None:
    """With chance, each entry is too noisy for that. Compare all with Q* at other discounts."""
    from scipy.optimize import minimize_scalar

    mdp, tried = case.mdp, case.tried
    if mdp.deterministic or tried.sum() < max(8, 0.9 * case.matters.sum()) or mdp.states > 20_000:
        return None

    def misfit(gamma: float) -> float:
        best = Solution(replace(mdp, gamma=gamma)).q
        return LARGE if best is None else float(np.quantile(abs(case.q - best)[tried], 0.75))

    own = misfit(mdp.gamma)
    if own < NOTICEABLE * abs(case.q[tried]).max():
        return None
    fit = minimize_scalar(lambda x: misfit(1 - np.exp(x)), bounds=(-9, 0), options={"xatol": 0.01})
    gamma = float(1 - np.exp(fit.x))
    if fit.fun > min(FAR_BETTER * own, 0.1 * np.ptp(case.q[tried])):
        return None
    # Too little training also shrinks values, but its greedy entries obey the right gamma.
    pairs = tried & case.greedy
    onward, gained = case.onward()[pairs], (case.q - mdp.rewards)[pairs]
    slope = onward @ gained / (onward @ onward or 1)
    return gamma if abs(slope - gamma) < abs(mdp.gamma - gamma) / 2 else None


def _bootstrapping(case: Case, labels: StateLabels, gamma: float) -> Symptom | None:
    """Look at the steps that end an episode, whose target must hold nothing of what follows."""
    mdp, best = case.mdp, case.solution.q
    assert best is not None
    ends, errors = mdp.expect(~mdp.goes_on), case.q - mdp.rewards - gamma * case.onward()
    pairs = case.tried & (ends > 0)
    pairs = pairs & case.greedy if (pairs & case.greedy).any() else pairs
    if not pairs.any():
        return None
    others = abs(errors[case.tried & case.greedy & ~pairs])
    noise = max(
        6 * np.median(others) if len(others) else 0, NOTICEABLE * abs(best[case.matters]).max()
    )
    # The loop may read the terminal state's own row, or that of the start that follows it.
    borrowed = case.onward(ending=True), ends * (case.values[mdp.starts] @ mdp.start_chances)
    excess = np.median(abs(errors[pairs]))
    # Values that are still falling from a hopeful start look much the same, but are below it.
    within = FAR_BETTER if case.initial <= 0 or case.q[pairs].max() > case.initial else 0.02
    explained = any(
        np.median(abs(errors - gamma * one)[pairs]) < within * excess for one in borrowed
    )
    # No correct loop gets above both its first value and the highest return that there is.
    ceiling = max(case.initial, best[case.matters].max(), mdp.outcomes.reward.max())
    too_high = np.median(case.q[pairs]) > ceiling + np.clip(
        noise, 0.2 * abs(ceiling), abs(ceiling) / 2 or noise
    )
    if not (too_high or (explained and excess > noise)):
        return None
    state, action = np.unravel_index(np.where(pairs, abs(errors), -1).argmax(), pairs.shape)
    message = (
        f"At {labels.name(int(state))}, a step that can end the episode is worth "
        f"{number(case.q[state, action])}, where Q* is {number(best[state, action])}. Its target "
        "seems to add the next state's value. When the episode has terminated, the target is the "
        "reward alone."
    )
    return Symptom(kind="bootstraps-through-ending", message=message)


# Too little experience.


def _unexplored(case: Case, labels: StateLabels) -> Iterator[Symptom]:
    mdp, best = case.mdp, case.solution.q
    assert best is not None
    assert case.solution.best is not None
    right = case.solution.best.gaps == 0
    untouched = case.matters & ~case.tried & ~np.isclose(case.q, best)
    on_route = reachable(mdp, mdp.starts, right) & case.matters.any(axis=1)
    blind = on_route & (
        (untouched | ~right).all(axis=1) | (untouched & case.greedy & ~right).any(axis=1)
    )
    if blind.sum() >= max(1, 0.05 * on_route.sum()) and _regret(case, case.q):
        message = (
            f"{percent(untouched.sum() / case.matters.sum())} of its entries still hold their "
            f"first value, {number(case.initial)}. That decides the action in "
            f"{counted(int(blind.sum()), 'state')} on the best routes: "
            f"{labels.list(np.flatnonzero(blind), 3)}. Train for longer, or explore more."
        )
        yield Symptom(kind="unexplored", message=message)
