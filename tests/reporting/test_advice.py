import shlex
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _few_grading_layouts(monkeypatch):
    monkeypatch.setattr("parqour.worlds.course.kind.DEFAULT_GRADING", range(20))


@pytest.mark.parametrize(
    ("words", "cause", "command"),
    [
        ("river-run --agent dqn --steps 300", "only 300 steps", "train river-run --agent dqn"),
        ("cliff --set gamma=1 --episodes 1", "only", "train cliff --set gamma=1 --agent q"),
        ("river-run --gamma 0 --steps 2000", "discount of 0", "train river-run --agent planner"),
        ("river-run --memory 1 --steps 2000", "own memory", "train river-run --agent planner"),
        ("walled.txt --set gamma=0.9", "never reached a goal", "check walled.txt --set gamma=0.9"),
    ],
)
def test_a_poor_run_gets_a_cause_and_a_command(cli, words, cause, command):
    Path("walled.txt").write_text("S.#G")
    note = cli("train", *shlex.split(words), "--no-pictures", "--json").json["notes"][-1]
    assert cause in note
    assert note.endswith(f"Try: parqour {command}")


@pytest.mark.parametrize("words", ["river-run --steps 20000", "pitfall-grid", "gym:FrozenLake-v1"])
def test_a_healthy_run_gets_no_advice(cli, words):
    printed = cli("train", *words.split(), "--no-pictures")
    assert "Try:" not in printed.out
    assert "shortest one" not in printed.out
