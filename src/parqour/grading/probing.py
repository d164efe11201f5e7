"""Naming the bug in a student's update rule, by calling it on small cases.

Every classic rule, right or wrong, has the form

    new = kept * Q(s, a) + rate * (r + discount * X),

where X should be the next state's value. Changing one number of a case at a time gives each factor,
whatever schedule the rule has for its own rate. A bug is named only if the factors then predict
further cases exactly. So a rule of any other form, such as n-step SARSA, is never accused.

The cases are greedy, with epsilon 0, so Q-learning, SARSA and expected SARSA all agree on them.
"""

import io
import warnings
from collections.abc import Iterator
from contextlib import closing, redirect_stderr, redirect_stdout
from math import isclose
from typing import NamedTuple

import numpy as np

from parqour._util.entropy import seeded_entropy
from parqour.agents.registry import choose_settings
from parqour.agents.settings import Settings
from parqour.agents.tabular.own_rule import Rule
from parqour.grading.diagnosis import SAME_GAMMA, discount_fault
from parqour.grading.private_copy import private_copy
from parqour.mdp.terminations import RUNNING
from parqour.solver.metrics import Grade, Symptom
from parqour.worlds.gym.env import ForeignSlots
from parqour.worlds.kind import WorldKind

ALPHA, GAMMA = 0.1, 0.75
RANDOM_STEPS = 2_000  # In an env with no MDP, to find a step that ends an episode.


class Step(NamedTuple):
    """One that the world has, as a rule may know its terminal states or its rewards by heart."""

    state: int
    action: int
    reward: float
    next_state: int
    terminated: bool


class RuleCase(NamedTuple):
    """The two rows that a step reads. Each holds its best value once, and `low` elsewhere."""

    old: float = 2.0  # Q(s, a)
    here: float = 5.0  # max Q(s, .)
    best: float = 8.0  # max Q(s', .)
    place: int = 1  # argmax Q(s', .), which is also the next action
    low: float = 1.0

    def onward(self, step: Step) -> dict[str | None, float]:
        """Return what a rule may take for X, by the bug's kind. The right one has none."""
        beside = self.old if self.place == step.action else self.here  # Q(s, a')
        return {
            None: self.best,
            "argmax-for-max": self.place,
            "max-of-current-state": self.here,
            "current-state-for-next": beside,
        }


SHOWN = RuleCase()
CHECKS = (RuleCase(-3.0, 7.0, 13.0, 0, -6.0), RuleCase(11.0, 17.0, -4.0, 1, -9.0))
CURES = {
    "argmax-for-max": "It adds argmax, the best action's number. Add max, that action's value.",
    "max-of-current-state": "It adds the current state's value. Add the next state's.",
    "current-state-for-next": "It looks the next action up in the current state. Use the next.",
    "no-minus-q": "It adds the whole target. Subtract the old value from the target first.",
    "overwrites-q": "It stores the change in place of the old value. Add it to the old value.",
    "alpha-gamma-swapped": "It uses alpha as the discount, and gamma as the learning rate.",
    "bootstraps-through-ending": "It has no terminal test. When the episode has terminated, the "
    "target is the reward alone.",
}


class Form(NamedTuple):
    kept: float
    rate: float
    discount: float
    misread: str | None = None  # Which X it takes.

    def predict(self, step: Step, case: RuleCase) -> float:
        target = step.reward + self.discount * case.onward(step)[self.misread]
        return self.kept * case.old + self.rate * target


def probe(kind: WorldKind, settings: Settings) -> tuple[Symptom, ...] | None:
    """Return the faults of the settings' own rule, or None if it has none of a form known here."""
    if not isinstance(rule := settings.own_code, Rule):
        return None
    steps = _steps(kind, settings.layout)
    if False not in steps:
        return None
    try:
        return _Probe(kind, settings, rule).faults(steps[False], steps.get(True))
    except _UnknownError:
        return None


def with_faults(grade: Grade, faults: tuple[Symptom, ...] | None) -> Grade:
    """What the rule is known to do replaces what its table only suggests."""
    if faults is None:
        return grade
    advice = tuple(one for one in grade.diagnosis or () if one.kind == "unexplored")
    return grade.model_copy(update={"diagnosis": faults or advice})


def _steps(kind: WorldKind, layout: int | None) -> dict[bool, Step]:
    """Return a step between two states that ends an episode, and one that does not."""
    steps = _listed_steps(kind, layout) if kind.has_mdp else _played_steps(kind)
    return {step.terminated: step for step in steps if step.state != step.next_state}


def _listed_steps(kind: WorldKind, layout: int | None) -> Iterator[Step]:
    mdp = kind.mdp(layout)
    outcomes, (states, actions) = mdp.outcomes, np.divmod(mdp.pair_of, mdp.actions)
    for ends in (False, True):
        for n in np.flatnonzero((mdp.goes_on != ends) & (outcomes.next_state != states))[:1]:
            reward, after = float(outcomes.reward[n]), int(outcomes.next_state[n])
            yield Step(int(states[n]), int(actions[n]), reward, after, ends)


def _played_steps(kind: WorldKind) -> Iterator[Step]:
    axes, random, ends = kind.encoding.q_axes(), np.random.default_rng(0), set[bool]()
    with closing(kind.slots(1)) as slots:
        assert isinstance(slots, ForeignSlots)
        termination = None
        for _ in range(RANDOM_STEPS):
            if termination != RUNNING:
                slots.start(np.arange(1), {})
            if len(ends) == 2 or not ((mask := slots.masks[0]) is None or mask.all()):
                return
            try:
                state, action = axes.state_of(slots.latest[0]), int(random.integers(axes.actions))
                reward, termination = slots.step_one(0, action)
                after = axes.state_of(slots.latest[0])
            except ValueError:  # An observation outside its space, which is the learner's to judge.
                continue
            if after != state:
                ends.add(termination > RUNNING)
                yield Step(state, action, reward, after, termination > RUNNING)


class _UnknownError(Exception):
    """The rule cannot be copied, fails on a case, or has no form that is known here."""


class _Probe:
    def __init__(self, kind: WorldKind, settings: Settings, rule: Rule) -> None:
        self.kind, self.settings, self.rule = kind, settings, rule
        self.shape = kind.encoding.q_axes(settings.layout)[:2]
        self.has_memory = False

    def table(self, step: Step, case: RuleCase) -> np.ndarray:
        q = np.zeros(self.shape)
        q[step.next_state] = q[step.state] = case.low
        q[step.next_state, case.place] = case.best
        q[step.state, case.place if case.place != step.action else 1 - case.place] = case.here
        q[step.state, step.action] = case.old
        return q

    def result(self, step: Step, case: RuleCase) -> float:
        """Each call has a copy of its own, so all start alike and the original is untouched."""
        try:
            with seeded_entropy(0), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                function, self.has_memory = private_copy(self.rule.function)
                with warnings.catch_warnings(action="ignore"):
                    q = self.table(step, case)
                    Rule.of(function).applied_to(q)(*step, ALPHA, GAMMA, 0.0, case.place)
        except Exception as error:
            raise _UnknownError from error
        return float(q[step.state, step.action])

    def form(self, step: Step) -> Form:
        new = self.result(step, SHOWN)
        kept = self.result(step, SHOWN._replace(old=SHOWN.old + 1)) - new
        rate = self.result(step._replace(reward=step.reward + 1), SHOWN) - new
        if not rate > 1e-6:
            raise _UnknownError
        added = (new - kept * SHOWN.old) / rate - step.reward
        results = [self.result(step, case) for case in CHECKS]
        for misread, onward in SHOWN.onward(step).items():
            form = Form(kept, rate, added / onward, misread)
            if all(map(_same, results, (form.predict(step, case) for case in CHECKS))):
                # Double Q-learning reads a second table, which holds zeros at first.
                if _same(added, 0) and self.has_memory:
                    break
                return form
        raise _UnknownError

    def faults(self, step: Step, last: Step | None) -> tuple[Symptom, ...]:
        form, rule, cures = self.form(step), self.rule, dict(CURES)
        found = {form.misread: step} if form.misread else {}
        if _same(form.kept, 1):
            found["no-minus-q"] = step
        elif not _same(form.kept, 1 - form.rate):
            if self.has_memory or not (_same(form.kept, 0) or _same(form.kept, -form.rate)):
                raise _UnknownError
            found["overwrites-q"] = step
        # The right answer is worked with the rule's own rate and discount, unless they are wrong.
        alpha, gamma = form.rate, form.discount
        if rule.takes("alpha") and _same(alpha, GAMMA) and _same(gamma, ALPHA):
            found["alpha-gamma-swapped"], alpha, gamma = step, ALPHA, GAMMA
        elif fault := self.discount_fault(gamma):
            found["wrong-gamma"], cures["wrong-gamma"] = step, fault
            gamma = GAMMA if rule.takes("gamma") else round(self.settings.gamma, 6)
        if last is not None and self.bootstraps(last, form):
            found["bootstraps-through-ending"] = last
        return tuple(
            Symptom(kind=kind, message=f"{cures[kind]} {self.worked(one, alpha, gamma)}")
            for kind, one in found.items()
        )

    def discount_fault(self, discount: float) -> str | None:
        if _same(discount, 0):
            return "Its target is the reward alone. Add gamma times the next state's value."
        if self.rule.takes("gamma") and _same(discount, GAMMA):
            return None
        kind, asked = self.kind, self.settings.gamma
        fault = discount_fault(kind, discount, asked)
        if not (fault or kind.world.names_gamma) and abs(discount - asked) >= SAME_GAMMA:
            usual = choose_settings(kind, {"agent": "q"}).gamma
            fault = None if asked == usual else f"and this run asked for {asked:g}"
        return fault and f"It discounts by gamma = {round(discount, 6):g}, {fault}."

    def bootstraps(self, step: Step, form: Form) -> bool:
        if _same(form.discount, 0):
            return False
        new, other = self.result(step, SHOWN), CHECKS[0]._replace(old=SHOWN.old)
        rate = self.result(step._replace(reward=step.reward + 1), SHOWN) - new
        change = other.onward(step)[form.misread] - SHOWN.onward(step)[form.misread]
        expected = rate * form.discount * change
        return not _same(expected, 0) and _same(self.result(step, other) - new, expected)

    def worked(self, step: Step, alpha: float, gamma: float) -> str:
        q, reward = self.table(step, SHOWN), step.reward
        here, there = (
            ", ".join(f"{value:g}" for value in q[n]) for n in (step.state, step.next_state)
        )
        target = f"{reward:g}" + ("" if step.terminated else f" + {gamma:g} * {SHOWN.best:g}")
        right = Form(1 - alpha, alpha, 0 if step.terminated else gamma).predict(step, SHOWN)
        return (
            f"Take q[state] = [{here}], action = {step.action}, reward = {reward:g}, "
            f"q[next_state] = [{there}], terminated = {step.terminated}, alpha = {alpha:g} and "
            f"gamma = {gamma:g}. The new value should be {SHOWN.old:g} + {alpha:g} * ({target} - "
            f"{SHOWN.old:g}) = {right:g}, and the rule gives {self.result(step, SHOWN):g}."
        )


def _same(one: float, other: float) -> bool:
    return isclose(one, other, rel_tol=1e-7, abs_tol=1e-7)
