"""Short ways to write worlds in tests."""

import time
from pathlib import Path

import gymnasium

from parqour.worlds.catalog import from_keys

INPUTS = Path(__file__).parent / "inputs"


def grid(rows, **keys):
    return from_keys({"map": rows.replace("/", "\n"), **keys})


def course(*maps, checkpoint=None, movers=None, random=None, **keys):
    """A drawn section for each map, with "/" between rows. All but the last pay `checkpoint`."""
    sections = [{"type": "drawn", "map": rows.replace("/", "\n")} for rows in maps]
    for section in sections[:-1]:
        section["checkpoint"] = checkpoint
    sections[-1] |= {"movers": movers or {}, "random": random or {}}
    keys.setdefault("actions", ["south", "west", "east", "north", "jump", "leap", "dash", "wait"])
    return from_keys({"section": sections, **keys})


def play(world, actions, layout=0):
    """Return each step's reward, and the last step's position, termination and info."""
    env = gymnasium.make("parqour/World-v0", world=world)
    env.reset(options={"layout": layout})
    steps = [env.step(world.actions.index(action)) for action in actions.split()]
    return [step[1] for step in steps], tuple(steps[-1][4]["position"]), steps[-1][2]


def mission(
    drawing="",
    handlers="",
    start=(0.5, 4, 0.5),
    server="",
    layers="7,2*3,2",
    moves="<DiscreteMovementCommands/>",
    yaw=0,
):
    """A mission on flat grass whose surface is at y = 4."""
    decorator = f"<DrawingDecorator>{drawing}</DrawingDecorator>" if drawing else ""
    return f"""<Mission xmlns="http://ProjectMalmo.microsoft.com">
<About><Summary>Test</Summary></About>
<ServerSection><ServerHandlers>
<FlatWorldGenerator generatorString="3;{layers};1;"/>
{decorator}{server}
</ServerHandlers></ServerSection>
<AgentSection><Name>Agent</Name>
<AgentStart><Placement x="{start[0]}" y="{start[1]}" z="{start[2]}" yaw="{yaw}"/></AgentStart>
<AgentHandlers><ObservationFromFullStats/>{moves}{handlers}</AgentHandlers>
</AgentSection></Mission>"""


def block(kind, x, y, z):
    return f'<DrawBlock type="{kind}" x="{x}" y="{y}" z="{z}"/>'


def cuboid(kind, x1, y1, z1, x2, y2, z2):
    return (
        f'<DrawCuboid type="{kind}" x1="{x1}" y1="{y1}" z1="{z1}" x2="{x2}" y2="{y2}" z2="{z2}"/>'
    )


def touch(*entries, quit_on=()):
    """Each entry is a block's type, its reward and its behaviour."""
    pays = "".join(f'<Block type="{t}" reward="{r}" behaviour="{b}"/>' for t, r, b in entries)
    quits = "".join(f'<Block type="{t}" description="{t}"/>' for t in quit_on)
    return (
        f"<RewardForTouchingBlockType>{pays}</RewardForTouchingBlockType>"
        f"<AgentQuitFromTouchingBlockType>{quits}</AgentQuitFromTouchingBlockType>"
    )


def wait_until(condition, process=None, seconds=180, pause=0.005):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        assert process is None or process.poll() is None, process.communicate()
        time.sleep(pause)


def bridge(turn=0):
    """Continuous movement along a bridge over lava: 6 blocks south, and then `turn` east."""
    drawing = cuboid("lava", -6, 2, -4, 9, 2, 12) + cuboid("air", -6, 3, -4, 9, 3, 12)
    drawing += cuboid("stone", 0, 3, 0, 0, 3, 6) + cuboid("stone", 0, 3, 6, turn, 3, 6)
    pays = touch(
        ("lava", -100, "onceOnly"), ("gold_block", 100, "onceOnly"), quit_on=("lava", "gold_block")
    )
    limit, moves = '<ServerQuitFromTimeUp timeLimitMs="10000"/>', "<ContinuousMovementCommands/>"
    return mission(drawing + block("gold_block", turn, 3, 6), pays, server=limit, moves=moves)
