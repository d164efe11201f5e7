"""Telling from a Q-table which of the classic bugs the loop that made it had.

A false accusation is worse than silence. So a bug is named only where the table fits it far better
than it fits any correct loop: on-policy or off, noisy, or stopped early. `benchmarks/diagnosis.py`
measures how often that fails.
"""

from collections.abc import Iterator
from math import lgamma
from typing import NamedTuple

import numpy as np

from parqour._util.arrays import Bools, Floats, Ints
from parqour._util.formatting import counted, number, percent
from parqour.grading.adapters.tables import Table
from parqour.mdp.mdp import Mdp
from parqour.mdp.reachability import reachable
from parqour.solver.chain import Chain
from parqour.solver.metrics import Symptom, exact_grade
from parqour.solver.solution import Solution
from parqour.worlds.kind import StateLabels, WorldKind

FAR_BETTER = 0.25  # A bug must leave less than this share of the misfit.
NOTICEABLE = 0.02  # Of the size of the values.
CLOSELY = 0.02  # Of the difference that a bug makes: a settled entry is no further from its target.
FEWEST = 5  # Entries that must agree.
SAME_GAMMA = 0.004
COSTLY = 0.05  # Of the best policy's return.
BLOWN_UP = 1_000  # Times the largest return. People scale their tables, but by less.
LARGE = 1e100  # Stands for an infinite entry.


class Diagnosis(NamedTuple):
    q_error: float | None
    diagnosis: tuple[Symptom, ...]


class Evidence(NamedTuple):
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

    def targets(self, gamma: float) -> Floats:
        """r + gamma max_a' Q(s', a'), [outcomes], or r alone where the episode ends."""
        outcomes = self.mdp.outcomes
        return outcomes.reward + gamma * self.values[outcomes.next_state] * self.mdp.goes_on

    def on_policy_targets(self, epsilon: float) -> Floats:
        """E[r + gamma Q(s', a')], [states, actions], where a' is epsilon-greedy."""
        mdp = self.mdp
        usable = self.matters & (abs(self.q) < LARGE)
        means = (self.q * usable).sum(axis=1) / np.maximum(usable.sum(axis=1), 1)
        values = (1 - epsilon) * self.values + epsilon * means
        return mdp.rewards + mdp.gamma * mdp.expect(values[mdp.outcomes.next_state] * mdp.goes_on)


def diagnose(
    kind: WorldKind, layout: int | None, table: Table, gamma: float | None = None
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
    case = Evidence(q, solution, matters, _initial_value(q, best, mdp))
    error = None
    if table.has_values:
        # An entry of -inf bars its action, and is no estimate of it.
        given = matters & (table.q != -np.inf)
        error = float(abs(table.q[given] - best[given]).max(initial=0))
        error = error if np.isfinite(error) else None
        if blown_up := _diverged(case, labels):
            return Diagnosis(error, (blown_up,))
    symptoms, case = _misread(kind, layout, case, table)
    if table.has_values:
        symptoms += _wrong_targets(kind, case, labels)
        symptoms = symptoms or [*_unexplored(case, labels)]
    return Diagnosis(error, tuple(symptoms))


def _initial_value(q: Floats, best: Floats, mdp: Mdp) -> float:
    """Return the value that fills the rows where no agent acts, or else most rows."""
    for value in np.unique(q[mdp.choices == 0])[:1]:
        # Some loops clear those rows, and start the rest from another value.
        if ((q == value) & ~np.isclose(q, best))[mdp.available].mean() >= 0.01 and abs(
            value
        ) < LARGE:
            return float(value)
    flat = (q == q[:, :1]).all(axis=1) & ~np.isclose(q, best).all(axis=1) & (abs(q[:, 0]) < LARGE)
    flat &= ~(np.isclose(q, mdp.rewards) & mdp.available).all(axis=1)  # That is gamma 0.
    values, counts = np.unique(q[flat, 0], return_counts=True)
    return float(values[counts.argmax()]) if len(values) else 0.0


# States or actions in another order.


def _misread(
    kind: WorldKind, layout: int | None, case: Evidence, table: Table
) -> tuple[list[Symptom], Evidence]:
    """Try the table with its cells and its actions in other orders. Return it in the best."""
    axes, regret = kind.encoding.q_axes(layout), _regret(case, case.q)
    readings = {"": case.q} | {
        name: np.nan_to_num(q).clip(-LARGE, LARGE) for name, q in table.other_readings.items()
    }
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
            plays_better = (unlikely and left < 1) or (left < FAR_BETTER and share > 0.45 + left)
            if merit > highest and plays_better and _fits_better(case, q[:, order], table):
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


def _regret(case: Evidence, q: Floats) -> float:
    return exact_grade(case.solution, case.mdp.greedy(q)).regret or 0.0


def _fits_better(case: Evidence, q: Floats, table: Table) -> bool:
    """A few choices can be right by luck, but values follow the steps that were really taken."""
    return not table.has_values or _bellman_error(case._replace(q=q)) < _bellman_error(case)


def _bellman_error(case: Evidence) -> float:
    errors = abs(case.q - case.on_policy_targets(0))[case.tried]
    return float(errors[errors < LARGE / 1e6].sum() / max(1, len(errors)))


def _choices(case: Evidence, q: Floats) -> tuple[Floats, Bools]:
    """Return the table's first choices and the right ones, where it has one and that matters."""
    assert case.solution.best is not None
    right, top = case.solution.best.gaps == 0, q == q.max(axis=1, keepdims=True)
    telling = (
        case.matters.any(axis=1) & ~right.all(axis=1) & (top.sum(axis=1) <= max(1, q.shape[1] // 2))
    )
    learned = telling & (q.max(axis=1) != case.initial)
    return (top / top.sum(axis=1, keepdims=True))[learned], right[learned]


def _best_order(case: Evidence, q: Floats) -> Ints:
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


def _agreement(case: Evidence, q: Floats) -> tuple[float, float]:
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


# Values that have blown up.


def _diverged(case: Evidence, labels: StateLabels) -> Symptom | None:
    """Look at each state's best value, as a huge penalty may only bar an action."""
    mdp = case.mdp
    horizon = min(mdp.max_steps, 1 / (1 - mdp.gamma)) if mdp.gamma < 1 else mdp.max_steps
    limit = abs(mdp.outcomes.reward).max() * horizon
    size = abs(case.values) * case.matters.any(axis=1)
    if size.max() <= BLOWN_UP * max(limit, abs(case.initial)):
        return None
    state = int(size.argmax())
    value = case.values[state]
    held = f"is worth {value:.3g}" if abs(value) < LARGE else "has overflowed"
    message = (
        f"Its values have blown up: {labels.name(state)} {held}, and no return here is larger "
        f"than {number(limit)} in size. More training will not help. Check that the update "
        "subtracts the old value, as in Q += alpha * (target - Q), and that alpha and gamma are at "
        "most 1."
    )
    return Symptom(kind="diverged", message=message)


# Faults in the TD target.


def _wrong_targets(kind: WorldKind, case: Evidence, labels: StateLabels) -> Iterator[Symptom]:
    mdp = case.mdp
    gamma = 0.0 if _holds_rewards_alone(case) else _settled_gamma(case)
    if ending := _bootstrapping(case, labels, mdp.gamma if gamma is None else gamma):
        yield ending
    elif gamma is None and not mdp.deterministic:
        gamma = _noisy_gamma(case)
    if gamma is None or not (fault := discount_fault(kind, gamma, mdp.gamma)):
        return
    if kind.world.names_gamma or _is_costly(kind, mdp.greedy(case.q)):
        message = f"Its values fit a discount of gamma = {round(gamma, 3):g}, {fault}."
        yield Symptom(kind="wrong-gamma", message=message)


def discount_fault(kind: WorldKind, gamma: float, asked: float) -> str | None:
    """Say what is wrong with using `gamma` in place of the one `asked` for, if anything is."""
    if min(abs(gamma - asked), abs(gamma - kind.world.gamma)) < SAME_GAMMA:
        return None
    if kind.world.names_gamma:
        return f"and the right one here is {round(asked, 6):g}"
    if not kind.has_mdp:
        return None
    policy = Solution(kind.mdp(), gamma).best_stationary
    if not _is_costly(kind, policy):
        return None
    grade = exact_grade(Solution(kind.mdp()), policy)
    return (
        f"which costs return: the best policy at that discount collects {number(grade.value)}, "
        f"where {number(grade.optimum)} is possible"
    )


def _is_costly(kind: WorldKind, policy: Ints) -> bool:
    solution = Solution(kind.mdp())
    mine, best = (exact_grade(solution, one).value for one in (policy, solution.best_stationary))
    return mine is not None and best is not None and best - mine > COSTLY * abs(best)


def _holds_rewards_alone(case: Evidence) -> bool:
    """Whether entries have settled at their rewards, and none holds anything of what follows."""
    mdp, slack = case.mdp, 1e-6 * abs(case.mdp.outcomes.reward).max()
    low, high = _reach(case, mdp.outcomes.reward)
    settled = case.tried & (abs(case.q - mdp.rewards) <= slack) & (abs(case.onward()) > slack)
    settled &= mdp.rewards != 0  # A correct loop also leaves zeros, where it has met no reward.
    beyond = case.tried & ((case.q < low - slack) | (case.q > high + slack))
    return settled.sum() >= FEWEST and not beyond.any()


def _reach(case: Evidence, targets: Floats) -> tuple[Floats, Floats]:
    """Return the least and the most, [states, actions], that steps towards `targets` can leave."""
    low, high = np.full((2, case.q.size), case.initial)
    np.minimum.at(low, case.mdp.pair_of, targets)
    np.maximum.at(high, case.mdp.pair_of, targets)
    return low.reshape(case.q.shape), high.reshape(case.q.shape)


def _settled_gamma(case: Evidence) -> float | None:
    """Return another discount that many entries obey closely in Q = r + gamma E[max Q(s', .)]."""
    mdp, onward = case.mdp, case.onward()
    size = abs(onward[case.tried]).max(initial=0)
    pairs = case.tried & (abs(onward) > 1e-3 * size) & (onward != case.initial)
    pairs &= (mdp.rewards != 0) | (case.q != onward)  # A free bump fits gamma 1, whatever it holds.
    if not (pairs.sum() >= FEWEST and (greedy := pairs & case.greedy).sum() >= FEWEST):
        return None
    implied = np.divide(case.q - mdp.rewards, onward, np.zeros(onward.shape), where=pairs)
    # The narrowest span that holds a third of the greedy ones: the rest may still be on their way.
    ranked, count = np.sort(implied[greedy]), max(FEWEST, greedy.sum() // 3)
    widths = ranked[count - 1 :] - ranked[: len(ranked) - count + 1]
    gamma = float(np.median(ranked[widths.argmin() :][:count]))
    off = abs(gamma - mdp.gamma)
    if off < SAME_GAMMA or not 0.01 < gamma < 1.002 or widths.min() > CLOSELY * off:
        return None
    gamma, obeying = min(gamma, 1.0), pairs & (abs(implied - gamma) <= CLOSELY * off)
    if len(np.unique((onward[obeying] / size).round(6))) < 3:
        return None
    # Along a corridor, SARSA's values also shrink by one factor at every step.
    bug = _misfit(case, obeying, abs(onward), mdp.rewards + gamma * onward)
    if bug >= FAR_BETTER * _on_policy_misfit(case, obeying, abs(onward)):
        return None
    # So do values that are still spreading from the goal, but they do not add up to a return.
    return (
        gamma if _distance(case, obeying, gamma) < (0.05 if gamma < mdp.gamma else 1e-3) else None
    )


def _noisy_gamma(case: Evidence) -> float | None:
    """With chance no entry settles. Fit all, each weighted by how little its target varies."""
    mdp, tried, onward = case.mdp, case.tried, case.onward()
    if tried.sum() < max(12, 0.9 * case.matters.sum()) or not onward[tried].any():
        return None
    targets = case.targets(mdp.gamma)
    spread = np.sqrt(np.maximum(mdp.expect(targets**2) - mdp.expect(targets) ** 2, 0))
    spread += 0.1 * np.median(spread[tried]) + NOTICEABLE * abs(onward) + 1e-12
    gamma = _slope(tried, spread, onward, case.q - mdp.rewards)
    if abs(gamma - mdp.gamma) < 0.01 or not 0.3 < gamma < 1.002:  # Less is a run just begun.
        return None
    bug = _misfit(case, tried, spread, mdp.rewards + gamma * onward)
    if bug >= 0.8 * _on_policy_misfit(case, tried, spread):
        return None
    for epsilon in np.linspace(0, 1, 11):  # Too little training leaves every entry part of the way.
        way = case.on_policy_targets(epsilon) - case.initial
        share = np.clip(_slope(tried, spread, way, case.q - case.initial), 0, 2)
        if bug >= _misfit(case, tried, spread, case.initial + share * way):
            return None
    # Values that are still falling from a hopeful start look much like a larger discount.
    gamma, within = min(gamma, 1.0), FAR_BETTER if gamma < mdp.gamma else NOTICEABLE
    return gamma if _distance(case, tried, gamma) < within else None


def _slope(pairs: Bools, scale: Floats, x: Floats, y: Floats) -> float:
    """Return the k that makes sum ((y - k x) / scale)^2 least."""
    x, y = x[pairs] / scale[pairs], y[pairs] / scale[pairs]
    return float(x @ y / (x @ x or 1))


def _misfit(case: Evidence, pairs: Bools, scale: Floats, targets: Floats) -> float:
    return float(np.sqrt(np.mean(((case.q - targets)[pairs] / scale[pairs]) ** 2)))


def _on_policy_misfit(case: Evidence, pairs: Bools, scale: Floats) -> float:
    """Return the misfit to the right discount, for the epsilon-greedy policy that suits it best.

    SARSA and Monte Carlo learn that policy's values. Q-learning's are those of epsilon 0.
    """
    greedy, blind = case.on_policy_targets(0), case.on_policy_targets(1)
    epsilon = float(np.clip(_slope(pairs, scale, blind - greedy, case.q - greedy), 0, 1))
    return _misfit(case, pairs, scale, case.on_policy_targets(epsilon))


def _distance(case: Evidence, pairs: Bools, gamma: float) -> float:
    """Return how far three quarters of the entries are, at most, from Q* at `gamma`, as a share."""
    best = Solution(case.mdp, gamma).q
    if best is None or not np.isfinite(best[pairs]).all():
        return np.inf
    size = abs(best[pairs]) + NOTICEABLE * abs(best[pairs]).max() + 1e-12
    return float(np.quantile(abs(case.q - best)[pairs] / size, 0.75))


def _bootstrapping(case: Evidence, labels: StateLabels, gamma: float) -> Symptom | None:
    """Look at the steps that end an episode, whose target must hold nothing of what follows."""
    mdp, best = case.mdp, case.solution.q
    assert best is not None
    ends, errors = mdp.expect(~mdp.goes_on), case.q - mdp.expect(case.targets(gamma))
    ending = case.tried & (ends > 0)
    pairs = ending & case.greedy if (ending & case.greedy).any() else ending
    others = abs(errors[case.tried & case.greedy & ~pairs])
    if not (pairs.any() and len(others)):
        return None
    noise, excess = np.median(others), np.median(abs(errors[pairs]))
    size = abs(np.nanmax(best[case.matters.any(axis=1)], axis=1)).max()
    if excess <= NOTICEABLE * size:
        return None
    # A correct entry lies between its first value and its target. The sum of double Q-learning's
    # two tables counts the reward twice.
    targets = case.q - errors
    marks = np.stack([np.full(targets.shape, case.initial), targets, targets + mdp.rewards])
    beyond = np.maximum(case.q - marks.max(axis=0), marks.min(axis=0) - case.q)
    outside = np.median(beyond[pairs]) > 3 * noise + 1e-9 * excess
    # Where a step is sure to end, at one reward, noise cannot take an entry out of that range.
    sure = ending & (ends == 1) & (np.diff(mdp.outcomes.first) == 1).reshape(ends.shape)
    impossible = not len(mdp.outcomes.noise) and (beyond[sure] > NOTICEABLE * size).any()
    doubled, paid = np.median(abs(errors - mdp.rewards)[pairs]), ending & (mdp.rewards != 0)

    def explains(borrowed: Floats) -> bool:
        left = errors - gamma * borrowed
        misfit = np.median(abs(left[pairs]))
        # Values that have hardly left a hopeful start fit too, but show nothing of the rewards.
        shows_rewards = paid.any() and np.median(left[paid] / mdp.rewards[paid]) > -0.5
        if not shows_rewards and np.median(errors[pairs]) > 0:
            return False
        if impossible:
            return bool(misfit < 2 * FAR_BETTER * excess)
        if excess <= 6 * noise:
            return False
        if outside:
            return bool(misfit < 2 * FAR_BETTER * min(excess, doubled))
        settled = max(misfit, noise) < CLOSELY * np.median(abs(case.q - case.initial)[pairs])
        return bool(settled and misfit < FAR_BETTER * min(excess, doubled))

    # The loop may read the terminal state's own row, or that of the start that follows it.
    next_start = ends * (case.values[mdp.starts] @ mdp.start_chances)
    if not (explains(case.onward(ending=True)) or explains(next_start)):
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


def _unexplored(case: Evidence, labels: StateLabels) -> Iterator[Symptom]:
    mdp, best = case.mdp, case.solution.q
    assert best is not None
    assert case.solution.best is not None
    right = case.solution.best.gaps == 0
    untouched = case.matters & (case.q == case.initial) & ~np.isclose(case.q, best)
    on_route = reachable(mdp, mdp.starts, right) & case.matters.any(axis=1)
    blind = on_route & (
        (untouched | ~right).all(axis=1) | (untouched & case.greedy & ~right).any(axis=1)
    )
    if blind.sum() < max(1, 0.05 * on_route.sum()) or not _regret(case, case.q):
        return
    # Experience mends only a sound loop, and that leaves few entries above all their targets.
    outcomes, tried = mdp.outcomes, case.tried
    hopes = np.maximum(case.values, case.initial)[outcomes.next_state] * mdp.goes_on
    ceiling = _reach(case, outcomes.reward + mdp.gamma * hopes)[1]
    if (tried & (case.q > ceiling + NOTICEABLE * abs(ceiling))).sum() > 0.1 * tried.sum():
        return
    message = (
        f"{percent(untouched.sum() / case.matters.sum())} of its entries still hold their first "
        f"value, {number(case.initial)}. That decides the action in "
        f"{counted(int(blind.sum()), 'state')} on the best routes: "
        f"{labels.list(np.flatnonzero(blind), 3)}. {_remedy(case)}"
    )
    yield Symptom(kind="unexplored", message=message)


def _remedy(case: Evidence) -> str:
    """More of the same is advised only where value is spreading, and its own steps would go on."""
    mdp, explore = case.mdp, "raise epsilon, or break ties at random"
    if not case.tried.any():
        return (
            f"No entry has changed. If the loop never meets a reward, {explore}. If it does, check "
            "that it stores each update, in an array of floats."
        )
    low, high = _reach(case, mdp.outcomes.reward + mdp.gamma * case.initial * mdp.goes_on)
    alone = _reach(case, mdp.outcomes.reward)
    low, high = np.minimum(low, alone[0]), np.maximum(high, alone[1])
    spread = case.tried & ((case.q < low - 1e-9) | (case.q > high + 1e-9))
    # Beside a prize, a state can raise its own values with no help from any other.
    if not spread[(mdp.rewards <= np.median(mdp.rewards).clip(min=0)).all(axis=1)].any():
        return (
            "No value has spread from one state to another. Unless training had only just begun, "
            "check that the target adds the next state's value."
        )
    greedy = case.matters & (case.q == case.values[:, None])
    visited = reachable(mdp, mdp.starts, greedy)[:, None] & greedy
    if (visited & ~np.isclose(case.q, case.on_policy_targets(0), NOTICEABLE, 0)).any():
        return "Its values are still moving. Train for longer, with epsilon above 0."
    return f"Its own route has settled, so only exploring can reach them: {explore}."
