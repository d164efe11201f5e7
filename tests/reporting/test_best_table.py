"""Where the optimum needs a clock, the best table does not read as a failure."""

import numpy as np
import pytest

import parqour
from parqour.reporting import words
from parqour.reporting.advice import advice
from parqour.reporting.curves import write_curves
from parqour.reporting.page import run_pictures

LAKE = "gym:FrozenLake-v1"


def test_the_default_run_on_the_lake_says_first_that_it_is_as_good_as_a_table_gets(cli):
    printed = cli("train", LAKE, "--out", "run", "--no-pictures").out
    assert "It plays as well as the best Q-table" in printed.splitlines()[1]  # After its name.
    assert not any(text in printed for text in ("not optimal", "Optimal ", "It loses", "Try:"))
    # The greedy curve ends at the table's value, far above what exploring collects.
    greedy, exploring, _ = write_curves(parqour.load_run("run"), None, None).axes
    assert greedy.lines[0].get_ydata()[-1] == pytest.approx(0.7402, abs=1e-4)
    assert exploring.lines[1].get_ydata()[-1] < 0.2
    assert run_pictures(parqour.load_run("run"))[0] == []  # Nothing is listed as going worst.


def test_a_worse_table_is_still_not_optimal():
    grade = parqour.grade(LAKE, np.nan_to_num(parqour.solve(LAKE, gamma=0.9).q))
    assert words.verdict(grade, parqour.load(LAKE)).startswith("It is not optimal")


def test_more_training_is_not_advised_where_no_policy_can_finish():
    world = parqour.load("S.....G\n", {"max_steps": 3})
    (said,) = advice(parqour.train(world, pictures=False))
    assert "parqour check" in said
