"""Continuous missions: ticks a second, and what the DQN learns on its defaults."""

from pathlib import Path
from tempfile import TemporaryDirectory

import gymnasium
import numpy as np
from measuring import one_core, report, seconds

import parqour

MISSION = """<Mission xmlns="http://ProjectMalmo.microsoft.com"><About><Summary/></About>
<ServerSection><ServerHandlers><FlatWorldGenerator generatorString="3;7,1,11;1;"/>
<DrawingDecorator>{}</DrawingDecorator><ServerQuitFromTimeUp timeLimitMs="30000"/></ServerHandlers>
</ServerSection><AgentSection><Name>Runner</Name>
<AgentStart><Placement x="0.5" y="4" z="0.5" yaw="{}"/></AgentStart><AgentHandlers><{}Commands/>
<RewardForTouchingBlockType><Block type="lava" reward="-100"/>
<Block type="gold_block" reward="100"/></RewardForTouchingBlockType>
<AgentQuitFromTouchingBlockType><Block type="lava gold_block"/></AgentQuitFromTouchingBlockType>
</AgentHandlers></AgentSection></Mission>"""
SLAB = '<DrawCuboid x1="{}" z1="{}" x2="{}" z2="{}" y1="3" y2="3" type="{type}"/>'


def over_lava(*slabs, yaw=0, commands="ContinuousMovement"):
    """The last slab is the goal."""
    types = ["stone"] * (len(slabs) - 1) + ["gold_block"]
    drawing = "".join(SLAB.format(*s, type=name) for s, name in zip(slabs, types, strict=True))
    return MISSION.format(drawing, yaw, commands)


BRIDGES = {
    "straight": over_lava((0, 0, 0, 12), (0, 13, 0, 13)),
    "corner": over_lava((0, 0, 1, 8), (0, 7, 8, 8), (9, 7, 9, 8)),
    "zigzag": over_lava((0, 0, 0, 5), (-4, 5, 0, 5), (-4, 5, -4, 12), (-4, 13, -4, 13), yaw=90),
    "gap": over_lava((-1, 0, 1, 5), (-1, 8, 1, 14), (-1, 15, 1, 15)),
    "sprint": over_lava((-1, 0, 1, 5), (-1, 9, 1, 16), (-1, 17, 1, 17), commands="HumanLevel"),
    "long": over_lava(
        (0, 0, 1, 15),
        (0, 14, 15, 15),
        (14, 14, 15, 30),
        (14, 32, 15, 40),
        (2, 39, 15, 40),
        (1, 39, 1, 40),
    ),
}
COURSE = """<Mission xmlns="http://ProjectMalmo.microsoft.com"><About><Summary/></About>
<ServerSection><ServerHandlers><FlatWorldGenerator generatorString="3;7,2*3,2;1;"/>
<DrawingDecorator>{}</DrawingDecorator><AnimationDecorator ticksPerUpdate="4"><Linear><CanvasBounds>
<min x="-10" y="3" z="0"/><max x="6" y="3" z="99"/></CanvasBounds><InitialPos x="{}" y="3" z="13"/>
<InitialVelocity x="1" y="0" z="0"/></Linear><DrawingDecorator>
<DrawCuboid x1="0" y1="0" z1="0" x2="4" y2="0" z2="3" type="planks"/></DrawingDecorator>
</AnimationDecorator></ServerHandlers></ServerSection><AgentSection><Name>Runner</Name>
<AgentStart><Placement x="0.5" y="4" z="0.5"/></AgentStart><AgentHandlers>
<DiscreteMovementCommands autoFall="true"/><AgentQuitFromReachingCommandQuota total="200"/>
<RewardForSendingCommand reward="-1"/><RewardForTouchingBlockType>
<Block type="lava" reward="-100"/><Block type="gold_block" reward="250"/>
</RewardForTouchingBlockType>
<AgentQuitFromTouchingBlockType><Block type="lava gold_block"/></AgentQuitFromTouchingBlockType>
</AgentHandlers></AgentSection></Mission>"""
BOX = '<DrawCuboid x1="{}" y1="{}" z1="{}" x2="{}" y2="{}" z2="{}" type="{}"/>'


def obstacle_mission(seed):
    """21 x 40 blocks between walls: poles, a sliding bridge over lava, hurdles and stairs."""
    random = np.random.default_rng(seed)
    boxes = [(-11, 4, -1, 11, 8, 40, "glass"), (-10, 4, 0, 10, 8, 39, "air")]
    poles = np.argwhere(random.random((21, 7)) < 0.12)
    boxes += [(x - 10, 4, z + 3, x - 10, 6, z + 3, "log") for x, z in poles]
    boxes += [(-10, 2, 13, 10, 2, 16, "lava"), (-10, 3, 13, 10, 3, 16, "air")]
    boxes += [(-10, 4, z, 10, 4, z, "stone") for z in (random.integers(20, 24), 27)]
    west = random.integers(-10, 6)
    boxes += [(-10, 4, 36, 10, 5, 39, "stone"), (west, 4, 34, west + 5, 4, 35, "stone")]
    boxes += [(-10, 5, 39, 10, 5, 39, "gold_block")]
    return COURSE.format("".join(BOX.format(*box) for box in boxes), random.integers(-10, 6))


RECIPES = {"defaults": {}, "without exploring starts": {"exploring_starts": 0}}


def tick_rate(world, seed, count=1024, rounds=300):
    """Random actions, with observations. An action that ends its episode counts as one tick."""
    envs = gymnasium.make_vec("parqour/World-v0", count, world=world)
    envs.reset(seed=seed)
    actions = np.random.default_rng(seed).integers(7, size=(rounds, count))
    envs.step(actions[0])
    ends = []
    taken = seconds(lambda: ends.extend(envs.step(row)[2].sum() for row in actions))
    return (world.ticks * (actions.size - sum(ends)) + sum(ends)) / taken


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for name, xml in BRIDGES.items():
            (path := Path(scratch, f"{name}.xml")).write_text(xml)
            world = parqour.load(path)
            with one_core():
                report(name, [tick_rate(world, seed) for seed in range(3)], "ticks/s", ",.0f")
            for title, settings in RECIPES.items():
                out = Path(scratch, name, title)
                run = parqour.train(world, out=out, pictures=False, **settings)
                print(f"  {title}: {run.grade.finish_rate:.0%} finished, in {run.seconds:.0f} s")
        run = parqour.train(obstacle_mission, out=Path(scratch, "generated"), pictures=False)
        print(f"generated: {run.grade.finish_rate:.0%} finished, in {run.seconds:.0f} s")
        print("  in validation:", run.evaluations["finish_rate"])
