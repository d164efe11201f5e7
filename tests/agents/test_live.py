"""The learner that shows its working."""

from typing import get_args

import pytest
from helpers import grid

from parqour.agents.registry import choose_settings
from parqour.agents.tabular.learner import ENDLESS
from parqour.agents.tabular.live import LiveLearner
from parqour.agents.tabular.settings import TabularAgent
from parqour.worlds.registry import kind_of


def learner_on(world, **named):
    named = {"alpha": 0.5, "gamma": 0.9, "epsilon": 0.3, "initial_q": 0, "planning": 0} | named
    return LiveLearner(kind_of(world).mdp(), choose_settings(kind_of(world), named))


def test_a_driven_step_uses_the_rates_as_they_now_are():
    learner = learner_on(grid("S.G"))
    assert [learner.step(1).after for _ in range(2)] == [-0.5, 50]
    learner.tune(alpha=0.1, gamma=0.5)
    update = learner.step(1)  # -0.5 + 0.1 x (-1 + 0.5 x 50 + 0.5)
    assert (update.before, update.next_value, update.after) == (-0.5, 50, pytest.approx(1.95))
    assert learner.history.episodes == 1


@pytest.mark.parametrize("agent", get_args(TabularAgent))
def test_the_working_is_what_the_table_did_even_between_spells_at_full_speed(agent):
    learner = learner_on(grid("S.X/..G", slip=0.2, max_steps=6), agent=agent)
    for _ in range(200):
        update, memory = learner.step(), learner.memory
        tables = memory.twins if agent == "double-q" else [memory.q]
        assert update.after in [table[update.step.state, update.step.action] for table in tables]
        learner.train_until(learner.steps + 2, ENDLESS)
    assert learner.steps == 600
