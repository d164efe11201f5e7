"""A world that was stored under the rules of release 0.2.0 keeps them."""

import gymnasium
import pytest
from helpers import block, cuboid, mission, touch

from parqour.worlds.catalog import from_keys

GOAL = touch(("gold_block", 1, "onceOnly"), quit_on=["gold_block"])
DOOR = "".join(
    f'<DrawBlock type="wooden_door" x="0" y="{y}" z="1" variant="{half}" face="SOUTH"/>'
    for y, half in ((4, "lower"), (5, "upper"))
)


def ends(xml, actions, version):
    keys = {"xml": xml, "actions": actions, "observation": "grid", "rules_version": version}
    env = gymnasium.make("parqour/World-v0", world=from_keys({"kind": "mission", **keys}))
    env.reset()
    return any(env.step(0)[2] for _ in range(30 if "attack 1" in actions[0] else 1))


@pytest.mark.parametrize(
    ("obstacle", "moves", "action"),
    [
        (cuboid("air", -1, 1, 1, 1, 3, 3), "Discrete", "south;south;south;south;south"),
        (DOOR, "Discrete", "use;south;south;south;south;south"),
        (block("dirt", 0, 5, 1), "Continuous", "attack 1;move 1"),
    ],
    ids=["a gap", "a door", "digging in Adventure mode"],
)
def test_what_passed_under_the_old_rules_still_does(obstacle, moves, action):
    drawing = obstacle + block("gold_block", 0, 3, 5)
    xml = mission(drawing, GOAL, moves=f"<{moves}MovementCommands/>")
    xml = xml.replace("<AgentSection>", '<AgentSection mode="Adventure">')
    assert [ends(xml, [action], version) for version in (2, 3)] == [True, False]
