"""A student's update rule runs in the same loop as the built-in ones."""

from pathlib import Path

import numpy as np
import pytest

import parqour

QUICK = {"pictures": False, "alpha": 0.5, "epsilon": 0.2, "steps": 3000, "ties": "random"}
RULE = """
def update(q, state, action, reward, next_state, terminated, alpha, gamma):
    target = reward + (0 if terminated else gamma * q[next_state].max())
    q[state, action] += alpha * (target - q[state, action])
"""


def q_learning(Q, s, a, r, s2, done, lr, discount):
    target = r + (0 if done else discount * Q[s2].max())
    return target + (1 - lr) * (Q[s, a] - target)


def sarsa(q, s, a, r, s2, done, next_action, gamma, alpha):
    target = r + (0 if done else gamma * q[s2, next_action])
    q[s, a] = target + (1 - alpha) * (q[s, a] - target)


@pytest.mark.parametrize("world", ["four-by-three", "maximisation-bias", "gym:Blackjack-v1"])
@pytest.mark.parametrize(("rule", "agent"), [(q_learning, "q"), (sarsa, "sarsa")])
def test_a_correct_rule_learns_what_the_built_in_one_does(world, rule, agent):
    mine, built_in = (
        parqour.train(world, **QUICK, **how) for how in ({"update": rule}, {"agent": agent})
    )
    used = mine.q > -1e299
    assert mine.q[used] == pytest.approx(built_in.q[used])


def test_a_faulty_rule_is_diagnosed_or_named():
    def forgets_gamma(q, s, a, r, s2, done):
        return r + (0 if done else 0.9 * q[s2].max())

    run = parqour.train("pitfall-grid", update=forgets_gamma, pictures=False)
    assert [symptom.kind for symptom in run.grade.diagnosis] == ["wrong-gamma"]
    with pytest.raises(parqour.InputError, match="raised IndexError"):
        parqour.train("cliff", update=lambda q, s, a, r, s2, done: q[a, s])
    with pytest.raises(parqour.InputError, match="in that order"):
        parqour.train("cliff", update=lambda q, s, a, r, s2, alpha, gamma: 0)


def test_a_stored_run_never_loads_its_rule_by_itself(cli):
    Path("rule.py").write_text(RULE)
    printed = cli("train", "cliff", "--update", "rule.py:update", "--out", "run", "--no-pictures")
    assert "Perfect" in printed.out
    assert "Name it again" in cli("resume", "run", "--steps", 10).err
    assert (
        cli("resume", "run", "--steps", 10, "--update", "rule.py:update", "--no-pictures").status
        == 0
    )


def test_a_sweep_compares_rules_and_sees_an_edit():
    def swept(rule):
        rule.__name__ = "mine"
        return parqour.sweep("cliff", {"update": [rule, sarsa]}, seeds=1, steps=20_000, jobs=1).rows

    right = swept(lambda q, s, a, r, s2, done: r + (not done) * np.max(q[s2]))
    assert [row["settings"]["update"] for row in right] == ["mine", "sarsa"]
    assert right[0]["regret"] == 0 < swept(lambda q, s, a, r, s2, done: r)[0]["regret"]


def test_a_rule_may_return_its_td_error_and_take_keywords():
    def rule(q, s, a, r, s2, done, *, alpha, gamma):
        error = r + gamma * (not done) * q[s2].max() - q[s, a]
        q[s, a] += alpha * error
        return error

    assert parqour.train("cliff", update=rule, pictures=False).grade.regret == 0
