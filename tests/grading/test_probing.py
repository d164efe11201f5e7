"""A student's update rule is called on small cases, which name its bug and leave no trace."""

import random
from collections import defaultdict, deque
from dataclasses import dataclass, field
from functools import partial

import gymnasium
import numpy as np
import pytest

import parqour
from parqour.agents.registry import choose_settings
from parqour.grading.probing import probe
from parqour.worlds.registry import kind_of

LAKE = "gym:FrozenLake-v1"


def faults(rule, world="pitfall-grid", **settings):
    kind = kind_of(parqour.load(world))
    return probe(kind, choose_settings(kind, {"update": rule, **settings}))


def kinds(rule, world="pitfall-grid", **settings):
    return [fault.kind for fault in faults(rule, world, **settings) or ()]


def argmax(q, s, a, r, s2, done, alpha, gamma):
    q[s, a] += alpha * (r + gamma * (not done) * np.argmax(q[s2]) - q[s, a])


def current_state(q, s, a, r, s2, done, alpha, gamma):
    q[s, a] += alpha * (r + gamma * (not done) * q[s].max() - q[s, a])


def no_minus_q(q, s, a, r, s2, done, alpha, gamma):
    q[s, a] += alpha * (r + gamma * (not done) * q[s2].max())


def no_terminal_test(q, s, a, r, s2, done, alpha, gamma):
    return q[s, a] + alpha * (r + gamma * q[s2].max() - q[s, a])


def swapped(q, s, a, r, s2, done, alpha, gamma):
    q[s, a] += gamma * (r + alpha * (not done) * q[s2].max() - q[s, a])


def overwrites(q, s, a, r, s2, done, alpha, gamma):
    q[s, a] = alpha * (r + gamma * (not done) * q[s2].max() - q[s, a])


def reward_alone(q, s, a, r, s2, done, alpha, gamma):
    q[s, a] += alpha * (r - q[s, a])


def sarsa_in_place(q, s, a, r, s2, done, alpha, gamma, next_action):
    q[s, a] += alpha * (r + gamma * (not done) * q[s, next_action] - q[s, a])


def three_at_once(q, s, a, r, s2, done, alpha, gamma):
    q[s, a] += alpha * (r + gamma * q[s2].argmax())


ENV = gymnasium.make("FrozenLake-v1")
COUNTS = defaultdict(lambda: 0)


def counting_argmax(q, s, a, r, s2, done, alpha, gamma):
    COUNTS[s, a] += 1
    onward = 0 if done else q[s2, : ENV.action_space.n].argmax()
    q[s, a] += (r + gamma * onward - q[s, a]) / (1 + COUNTS[s, a])


@pytest.mark.parametrize("world", ["pitfall-grid", LAKE, "gym:Blackjack-v1"])
@pytest.mark.parametrize(
    ("rule", "named"),
    [
        (argmax, ["argmax-for-max"]),
        (current_state, ["max-of-current-state"]),
        (no_minus_q, ["no-minus-q"]),
        (no_terminal_test, ["bootstraps-through-ending"]),
        (swapped, ["alpha-gamma-swapped"]),
        (overwrites, ["overwrites-q"]),
        (reward_alone, ["wrong-gamma"]),
        (counting_argmax, ["argmax-for-max"]),
        (three_at_once, ["argmax-for-max", "no-minus-q", "bootstraps-through-ending"]),
    ],
)
def test_each_bug_is_named(rule, named, world):
    assert kinds(rule, world) == named


def test_sarsa_that_reads_the_current_state_is_named():
    assert kinds(sarsa_in_place) == ["current-state-for-next"]


def test_a_run_shows_the_case_the_right_value_and_the_students():
    run = parqour.train("cliff", update=argmax, steps=200, pictures=False)
    (fault,) = parqour.load_run(run.path).grade.diagnosis
    # With argmax = 1 in place of max = 8, it gives 2 + 0.1 * (-1 + 0.75 * 1 - 2).
    assert "q[next_state] = [1, 8, 1, 1]" in fault.message
    assert "2 + 0.1 * (-1 + 0.75 * 8 - 2) = 2.3, and the rule gives 1.775." in fault.message


@pytest.mark.filterwarnings("ignore:overflow")
def test_a_run_that_diverges_names_the_bug():
    with pytest.raises(parqour.errors.DivergedError, match="no-minus-q"):
        parqour.train("pitfall-grid", update=no_minus_q, pictures=False)


def test_a_gamma_of_its_own_is_a_fault_only_where_another_is_named_or_it_costs_return():
    def fixed(gamma):
        return lambda q, s, a, r, s2, done: r + gamma * (not done) * q[s2].max()

    assert faults(fixed(0.95), LAKE) == faults(fixed(0.98), "pitfall-grid") == ()
    assert "costs return" in faults(fixed(0.5), LAKE)[0].message
    assert kinds(fixed(0.95), LAKE, gamma=0.8) == ["wrong-gamma"]
    assert kinds(fixed(0.95), parqour.load(LAKE, {"gamma": 0.99})) == ["wrong-gamma"]


def correct_rules():
    """Return new ones, as most of them remember things."""
    visits, past, window, tables = defaultdict(int), [], deque(), {}
    generator, calls = np.random.default_rng(0), 0

    def move(q, s, a, r, onward, done, alpha, gamma):
        q[s, a] += alpha * (r + (0 if done else gamma * onward) - q[s, a])

    def sarsa(q, s, a, r, s2, done, alpha, gamma, next_action):
        move(q, s, a, r, q[s2, next_action], done, alpha, gamma)

    def sarsa_that_draws(q, s, a, r, s2, done, alpha, gamma):
        b = random.randrange(4) if random.random() < 0.9 else q[s2].argmax()
        move(q, s, a, r, q[s2, b], done, alpha, gamma)

    def expected_sarsa(q, s, a, r, s2, done, alpha, gamma, epsilon):
        move(q, s, a, r, (1 - epsilon) * q[s2].max() + epsilon * q[s2].mean(), done, alpha, gamma)

    def own_epsilon(q, s, a, r, s2, done, alpha, gamma):
        move(q, s, a, r, 0.9 * q[s2].max() + 0.1 * q[s2].mean(), done, alpha, gamma)

    def soft(q, s, a, r, s2, done, alpha, gamma):
        move(q, s, a, r, np.logaddexp.reduce(q[s2]) - np.log(4), done, alpha, gamma)

    def counted(q, s, a, r, s2, done, alpha, gamma):
        visits[s, a] += 1
        move(q, s, a, r, q[s2].max(), done, 1 / visits[s, a], gamma)

    def decaying(q, s, a, r, s2, done, alpha, gamma):
        nonlocal calls
        calls += 1
        move(q, s, a, r, q[s2].max(), done, alpha * 0.999**calls, gamma)

    def in_a_default(q, s, a, r, s2, done, alpha, gamma, seen=[]):  # noqa: B006
        seen.append(r)
        move(q, s, a, r, q[s2].max(), done, alpha / len(seen) ** 0.1, gamma)

    def hysteretic(q, s, a, r, s2, done, alpha, gamma):
        error = r + gamma * (not done) * q[s2].max() - q[s, a]
        q[s, a] += (alpha if error > 0 else alpha / 2) * error

    def knows_the_endings(q, s, a, r, s2, done, alpha, gamma):
        move(q, s, a, r, q[s2].max(), s2 in (5, 7, 11, 12, 15), alpha, gamma)

    def clears_the_ending(q, s, a, r, s2, done, alpha, gamma):
        q[s2] *= not done
        move(q, s, a, r, q[s2].max(), False, alpha, gamma)

    def second_table(q, s, a, r, s2, done, alpha, gamma):
        frozen = tables.setdefault("frozen", np.zeros(q.shape))
        move(q, s, a, r, frozen[s2, q[s2].argmax()], done, alpha, gamma)
        frozen += 0.1 * (q - frozen)

    def double_q(q, s, a, r, s2, done, alpha, gamma):
        one, other = (tables.setdefault(n, np.zeros(q.shape)) for n in generator.permutation(2))
        move(one, s, a, r, other[s2, one[s2].argmax()], done, alpha, gamma)
        q[s, a] = (one[s, a] + other[s, a]) / 2

    def dyna(q, s, a, r, s2, done, alpha, gamma):
        past.append((s, a, r, s2, done))
        for s, a, r, s2, done in [past[-1], *random.choices(past, k=3)]:
            move(q, s, a, r, q[s2].max(), done, alpha, gamma)

    def monte_carlo(q, s, a, r, s2, done, alpha, gamma):
        window.append((s, a, r))
        total = 0
        while done and window:
            s, a, r = window.pop()
            total = r + gamma * total
            q[s, a] += alpha * (total - q[s, a])

    @dataclass
    class Traces:
        traces: dict = field(default_factory=dict)
        steps = 0

        def update(self, q, s, a, r, s2, done, alpha, gamma, next_action):
            Traces.steps += 1
            error = r + gamma * (not done) * q[s2, next_action] - q[s, a]
            self.traces[s, a] = 1
            for pair in self.traces:
                q[pair] += alpha * error * self.traces[pair] / (1 + Traces.steps / 100)
                self.traces[pair] *= 0.8 * gamma * (not done)

    def weighted(weight, q, s, a, r, s2, done, alpha, gamma):
        move(q, s, a, r, q[s2].max(), done, weight * alpha, gamma)

    return [
        *(sarsa, sarsa_that_draws, expected_sarsa, own_epsilon, soft, counted, decaying),
        *(in_a_default, hysteretic, knows_the_endings, clears_the_ending, second_table, double_q),
        *(dyna, monte_carlo, Traces().update, partial(weighted, 0.5)),
    ]


@pytest.mark.parametrize("number", range(len(correct_rules())))
def test_a_correct_rule_is_not_accused_and_learns_as_if_it_had_not_been_probed(number, monkeypatch):
    def trained(rule):
        random.seed(1)
        settings = {"alpha": 0.3, "gamma": 0.9, "steps": 400}
        return parqour.train(LAKE, update=rule, pictures=False, **settings)

    probed = trained(rule := correct_rules()[number])
    assert {one.kind for one in probed.grade.diagnosis} <= {"unexplored"}
    assert not kinds(rule, LAKE)  # Nor when it is used again, with all that it has learned.
    monkeypatch.setattr("parqour.training.session.probe", lambda *_: None)
    assert (probed.q == trained(correct_rules()[number]).q).all()


def test_rules_with_a_memory_are_probed_and_keep_it_unchanged(capsys):
    class Tally:
        calls = []

        @staticmethod
        def add():
            Tally.calls.append(print("called"))

    def rule(q, s, a, r, s2, done, alpha, gamma):
        Tally.add()
        rule.calls += 1
        counting_argmax(q, s, a, r, s2, done, alpha, gamma)

    rule.calls = 0
    assert kinds(rule) == ["argmax-for-max"]
    assert (Tally.calls, rule.calls, COUNTS, capsys.readouterr().out) == ([], 0, {}, "")


def test_a_rule_that_cannot_be_copied_is_not_called(tmp_path):
    log = []
    note = log.append
    with (tmp_path / "log.txt").open("w") as stream:
        assert faults(lambda q, s, a, r, s2, done: print(r, file=stream)) is None
    assert faults(lambda q, s, a, r, s2, done: note(r)) is None
    assert (log, (tmp_path / "log.txt").read_text()) == ([], "")
