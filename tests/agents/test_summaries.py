"""Summaries name the learner and what it saw."""

import csv
from pathlib import Path

import pytest
from helpers import INPUTS

import parqour
from parqour.agents.registry import choose_settings, what_it_sees
from parqour.worlds.registry import kind_of

SMALL = INPUTS / "courses" / "blocks-a.toml"


def words(printed):
    return " ".join(printed.out.split())


@pytest.mark.parametrize(
    ("world", "changes", "agent", "sees"),
    [
        ("cliff", {}, "sarsa", "the state's number"),
        ("first-course", {}, "q", "the state's number"),
        ("gym:CartPole-v1", {}, "dqn", "the env's own observation"),
        ("river-run", {}, "dqn", "18 x 21 cells round it"),
        ("river-run", {"observation": "pixels"}, "dqn", "a first-person picture of 48 x 48"),
        ("river-run", {"view.side": 1}, "planner", "and not just the 18 x 3 cells"),
    ],
)
def test_each_learner_says_what_it_sees(world, changes, agent, sees):
    kind = kind_of(parqour.load(world, changes))
    assert sees in what_it_sees(kind, choose_settings(kind, {"agent": agent}))


def test_a_sweep_names_its_learner(cli):
    printed = cli("sweep", "cliff", "--vary", "alpha=0.5,1", "--seeds", 1, "--out", "s")
    assert "The learner q saw the state's number." in words(printed)
    for name in ("runs.csv", "table.csv"):
        rows = csv.DictReader(Path("s", name).read_text().splitlines())
        assert [(row["agent"], row["sees"]) for row in rows] == [("q", "the state's number")] * 2


def test_a_sweep_does_not_change_learner_unasked():
    with pytest.raises(parqour.InputError, match=r"planner at world.view.ahead=15.*--agent"):
        parqour.sweep(SMALL, {"world.view.ahead": [15, 2]})


def test_the_bench_names_its_learner(cli):
    printed = cli("bench", "planner", "--courses", "river-run", "--steps", 1, "--layouts", "0:2")
    assert "The learner planner saw the whole course" in words(printed)
