"""Without PyTorch, all but the DQN works, and the DQN says what to install."""

import shutil
import sys
from pathlib import Path

import pytest

STORED = Path(__file__).parents[1] / "fixtures/format-3/gym-network"


@pytest.mark.parametrize(
    "words",
    [
        "train river-run --agent dqn",
        "train gym:CartPole-v1",
        "sweep river-run --vary batch=8,16",
        "bench dqn",
        "grade stored",
        "resume stored --steps 10",
    ],
)
def test_asking_for_the_dqn_gives_one_line_with_the_command(cli, monkeypatch, words):
    shutil.copytree(STORED, "stored")
    monkeypatch.setitem(sys.modules, "torch", None)
    printed = cli(*words.split())
    assert (printed.status, printed.err.count("\n")) == (2, 1)
    assert 'pip install ".[dqn]"' in printed.err
    assert not list(Path().glob("runs/*"))
