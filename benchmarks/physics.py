"""Continuous movement beside prismarine-physics, an independent model of Minecraft's player.

Both get the same seeded worlds and keys. It needs Node, and a folder in which
`npm install prismarine-physics prismarine-registry vec3` has been run:

python benchmarks/physics.py FOLDER
"""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from parqour.worlds.mission.reading.document import Node, parse
from parqour.worlds.mission.reading.setup import read_setup
from parqour.worlds.mission.rules.collision import add_boxes
from parqour.worlds.mission.rules.commands import accept
from parqour.worlds.mission.rules.episode import MissionEpisode
from parqour.worlds.mission.rules.physics import RESTING

TICKS, WORLDS, SIDE, WITHIN = 200, 500, 7, 0.01
KEYS = {"forward": 0.75, "back": 0.1, "left": 0.2, "right": 0.2, "jump": 0.3, "sprint": 0.3}
FLOORS = ["stone"] * 4 + ["ice", "soul_sand", "water"]
THINGS = ["stone", "stone_slab", "oak_stairs", "fence", "carpet", "ladder", "web", "wooden_door"]
MISSION = """<Mission><ServerSection><ServerHandlers>
<FlatWorldGenerator generatorString="3;4*1;1;"/>
<DrawingDecorator>{}</DrawingDecorator></ServerHandlers></ServerSection>
<AgentSection mode="Creative"><AgentStart><Placement x="0.5" y="4" z="0.5" yaw="{}"/></AgentStart>
<AgentHandlers><HumanLevelCommands/></AgentHandlers></AgentSection></Mission>"""


def random_case(seed, extra=(), sneaking=False):
    random, blocks = np.random.default_rng(seed), []
    floors, things = (random.choice(names, 3) for names in ([*FLOORS, *extra], THINGS))
    for x in range(-SIDE, SIDE + 1):
        for z in range(-SIDE, SIDE + 1):
            if max(abs(x), abs(z)) == SIDE:
                blocks += [("stone", x, y, z, "north") for y in range(4, 8)]
            elif x or z:
                blocks.append((random.choice(floors), x, 3, z, "north"))
                if random.random() < 0.2:
                    face = random.choice(["north", "south", "west", "east"])
                    blocks.append((random.choice(things), x, 4, z, face))
    chances, keys = KEYS | {"sneak": 0.2 * sneaking}, []
    while len(keys) < TICKS:
        held = {key: random.random() < chance for key, chance in chances.items()}
        keys += [held | {"mouse": int(random.integers(-60, 61))}] * int(random.integers(2, 20))
    return blocks, random.uniform(0, 360), keys[:TICKS]


def ours(blocks, yaw, keys):
    """Return each tick's position, and the case as the other model takes it."""
    drawing = "".join(
        '<DrawBlock type="{}" x="{}" y="{}" z="{}" face="{}"/>'.format(*block) for block in blocks
    )
    setup = read_setup(Node(parse(MISSION.format(drawing, yaw))))
    episode, path, controls = MissionEpisode(setup), [], []
    for held in keys:
        texts = [f"{key} {down:d}" for key, down in held.items() if key != "mouse"]
        episode.advance(
            [accept(setup.handlers, t) for t in (*texts, f"moveMouse {held['mouse']} 0")]
        )
        body = episode.moment().body
        path.append([body["x"], body["y"], body["z"]])
        # The other model is told whether the player sprints, and does not work that out.
        controls.append(held | {"sprint": bool(body["sprinting"]), "yaw": body["yaw"]})
    # Its block data for this version has one shape for each type, so it is given ours.
    terrain, room, shaped = setup.stage.at(0), np.empty((6, 6)), []
    for name, x, y, z, _ in blocks:
        boxes = (
            room[: add_boxes(terrain.ground, terrain.changes, 0, x, y, z, room, 0)] - (x, y, z) * 2
        )
        shaped.append([str(name), x, y, z, boxes.tolist()])
    return path, {"blocks": shaped, "controls": controls, "speed": RESTING}


def theirs(cases, folder):
    script = Path(__file__).with_suffix(".js").read_text()
    run = {"input": json.dumps(cases), "cwd": folder, "text": True, "stdout": subprocess.PIPE}
    return json.loads(subprocess.run(["node", "-e", script], check=True, **run).stdout)


def surroundings(case, controls, point):
    near = {b[0] for b in case["blocks"] if abs(np.add(b[1:4], 0.5) - point).max() < 1.3}
    causes = [name for name in ("slime", "lava", "water") if name in near]
    return "sneaking" if controls["sneak"] else (causes or ["other"])[0]


if __name__ == "__main__":
    for title, options in {
        "Ordinary worlds and keys": {},
        "With sneaking": {"sneaking": True},
        "With slime": {"extra": ["slime"]},
        "With lava": {"extra": ["lava"]},
    }.items():
        paths, cases = zip(*(ours(*random_case(n, **options)) for n in range(WORLDS)), strict=True)
        apart = np.linalg.norm(np.subtract(paths, theirs(cases, sys.argv[1])), axis=2) > WITHIN
        causes = Counter(
            surroundings(cases[n], cases[n]["controls"][tick], paths[n][max(0, tick - 1)])
            for n in np.flatnonzero(apart.any(axis=1))
            for tick in [apart[n].argmax()]
        )
        print(f"{title}: {1 - apart.any(axis=1).mean():.1%} agree. The rest part at {dict(causes)}")
