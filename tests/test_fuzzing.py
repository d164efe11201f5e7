"""Whatever a file holds, it is played or refused with an InputError."""

import os
import random
import re
from contextlib import suppress
from pathlib import Path

import pytest
from helpers import block, cuboid, mission, touch

import parqour
from parqour.worlds.builtin import BUILTINS

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 40))
NUMBERS = [
    "0",
    "1",
    "-1",
    "2",
    "0.5",
    "7",
    "1e9",
    "-1e300",
    "nan",
    "inf",
    "99999999999999999999",
    "",
]
JUNK = [
    '"',
    "[",
    "]",
    "{}",
    "[]",
    "true",
    '"x"',
    "\x00",
    "\n",
    "#",
    "S",
    "G",
    "_",
    "*",
    "(",
    "é",
    "<a/>",
    "&",
]
MISSION = mission(
    cuboid("lava", -1, 3, 1, 1, 3, 1)
    + block("gold_block", 0, 3, 3)
    + (
        '<DrawSphere x="3" y="4" z="1" radius="1" type="wool" colour="RED"/>'
        '<DrawItem x="0" y="5" z="2" type="apple"/>'
    )
    + '<DrawLine x1="-2" y1="4" z1="0" x2="-2" y2="5" z2="3" type="fence"/>',
    touch(("gold_block", 9, "onceOnly"), ("wool", -1, "oncePerBlock"), quit_on=["gold_block"])
    + '<RewardForCollectingItem><Item type="apple" reward="2"/></RewardForCollectingItem>'
    + '<AgentQuitFromReachingCommandQuota total="9"/>',
    server=f"""<MazeDecorator><SizeAndPosition width="3" length="3" yOrigin="2" zOrigin="-4"
    height="5" scale="1"/>
    <GapProbability variance="0.1">0.3</GapProbability><Seed>5</Seed>
    <StartBlock type="dirt"/><EndBlock type="sand"/>
    <PathBlock type="dirt" height="1"/><FloorBlock type="stone"/>
    <GapBlock type="air" heightVariance="1"/></MazeDecorator>
    <AnimationDecorator ticksPerUpdate="1">
    <Parametric><x>t%2*1</x><y>0</y><z>abs(0)</z></Parametric>
    <DrawingDecorator>{block("planks", 0, 3, 4)}</DrawingDecorator></AnimationDecorator>
    <ServerQuitFromTimeUp timeLimitMs="900"/>""",
)
SAMPLES = {
    f"{name}.toml": path.read_text() for name, path in BUILTINS.items() if name != "gauntlet"
}
SAMPLES |= {"maze.txt": "# a maze\nS.#\n.X.\n..G\n", "mission.xml": MISSION}


def mutated(text, rng):
    parts = re.split(r"(-?\d+\.?\d*|\w+|\W)", re.sub(r"(?m)(^| )# .*", "", text))[1::2]
    numbers = [index for index, part in enumerate(parts) if part[-1].isdecimal()]
    for _ in range(rng.choice([1, 1, 2])):
        if numbers and rng.random() < 0.6:
            parts[rng.choice(numbers)] = rng.choice(NUMBERS)
        else:
            parts[rng.randrange(len(parts))] = rng.choice([*JUNK, "", *rng.choices(parts, k=15)])
    return "".join(parts)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SAMPLES)
def test_a_mutated_file_is_played_or_refused(name):
    rng, played = random.Random(name), 0
    for _ in range(ROUNDS):
        Path(name).write_text(mutated(SAMPLES[name], rng), encoding="utf-8")
        with suppress(parqour.InputError):
            assert parqour.solve(name).states > 0
            played += 1
    assert 0 < played < ROUNDS
