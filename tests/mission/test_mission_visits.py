"""The memory of a mission that has no table of states."""

from pathlib import Path

import gymnasium
import pytest
from helpers import bridge, mission

import parqour

NORTH, SOUTH, WEST, EAST = range(4)
ACTIONS = ("movenorth 1", "movesouth 1", "movewest 1", "moveeast 1")


def test_the_observation_ends_with_this_episodes_visits():
    Path("flat.xml").write_text(mission(start=(-0.5, 4, 0.5)))
    world = parqour.load("flat.xml", {"actions": ACTIONS})
    env = gymnasium.make("parqour/World-v0", world=world, view={"visits": True})
    for _ in range(2):
        env.reset()
        for action in (EAST, WEST, EAST, WEST, SOUTH):
            visits = env.step(action)[0][-49:].reshape(7, 7)
        # log2(1 + n) / 4, for 3, 2 and 1 visits.
        assert [visits[2, 3], visits[2, 4], visits[3, 3]] == pytest.approx([0.5, 0.4, 0.25], 0.01)
        assert (visits > 0).sum() == 3


def test_a_runs_network_gets_them_wherever_it_plays():
    Path("bridge.xml").write_text(bridge())
    run = parqour.train("bridge.xml", steps=3000, pictures=False)
    plain = gymnasium.make("parqour/World-v0", world="bridge.xml").reset(seed=0)[0]
    for env in (run.make_env(), run.make_env("bridge.xml")):
        assert env.reset(seed=0)[0].shape == (len(plain) + 49,)
    parqour.export(run, "policy.onnx")
    for agent in (run, run.network, "policy.onnx"):
        assert parqour.grade("bridge.xml", agent, episodes=2).score == run.grade.score
    with pytest.raises(parqour.InputError, match="visited"):
        run.policy([plain])
