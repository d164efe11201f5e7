"""Missions as worlds. Expected outcomes follow Malmo's source, on missions written here."""

from pathlib import Path

import numpy as np
import pytest
from helpers import block, cuboid, mission, touch

import parqour
from parqour.worlds.catalog import from_keys
from parqour.worlds.mission.reading.document import Node, parse
from parqour.worlds.mission.reading.expressions import read_formula
from parqour.worlds.mission.reading.java_random import JavaRandom
from parqour.worlds.mission.reading.maze import Field
from parqour.worlds.mission.reading.setup import read_setup

COST = '<RewardForSendingCommand reward="-1"/>'
MAZE = """<MazeDecorator><SizeAndPosition width="{0}" length="{0}" yOrigin="3" height="9"/>
<GapProbability>0.5</GapProbability><Seed>{1}</Seed>
<StartBlock type="emerald_block" fixedToEdge="true"/>
<EndBlock type="redstone_block" fixedToEdge="true"/><PathBlock type="dirt"/>
<FloorBlock type="stone"/><GapBlock type="glass" height="3"/></MazeDecorator>"""


def load(xml, **changes):
    Path("mission.xml").write_text(xml, encoding="utf-8")
    return parqour.load("mission.xml", changes)


def cliff(length):
    """A path beside lava, from a start to a goal that each jut out into it."""
    drawing = cuboid("lava", -2, 3, -2, 7, 3, length + 3) + cuboid(
        "sandstone", 1, 3, 1, 3, 3, length
    )
    drawing += block("cobblestone", 4, 3, 1) + block("lapis_block", 4, 3, length)
    pays = touch(
        ("lava", -100, "onceOnly"),
        ("lapis_block", 100, "onceOnly"),
        quit_on=("lava", "lapis_block"),
    )
    return mission(drawing, pays + COST, start=(4.5, 4, 1.5))


def corridor(length, floor="", handlers="", server=""):
    walls = cuboid("stone", -1, 4, -1, 1, 5, length + 1) + cuboid("air", 0, 4, 0, 0, 5, length)
    return mission(
        walls + floor + block("gold_block", 0, 3, length), handlers + COST, server=server
    )


@pytest.mark.parametrize(("length", "optimum"), [(12, 87), (7, 92)])
def test_the_cliff_is_solved_and_learned(length, optimum):
    world = load(cliff(length))
    assert parqour.solve(world).route == [
        "movewest 1",
        *["movesouth 1"] * (length - 1),
        "moveeast 1",
    ]
    assert parqour.train(world, pictures=False).grade.value == optimum


def test_a_first_step_into_lava_costs_101():
    assert sorted(parqour.solve(load(cliff(12))).q[0]) == [-101, -101, -101, 87]


def test_other_actions_can_be_chosen():
    world = load(cliff(7), actions=["move 1", "turn 1", "turn -1"])
    assert parqour.solve(world).optimum == 92 - 3  # It starts facing south, and turns three times.


def test_a_bump_touches_the_wall_and_the_block_under_it():
    wall = cuboid("redstone_block", 0, 3, 1, 0, 6, 1)
    pays = touch(("redstone_block", 10, "oncePerBlock"), quit_on=["redstone_block"])
    assert parqour.solve(load(mission(wall, pays + COST))).optimum == 3 * 10 - 1


@pytest.mark.parametrize(("behaviour", "paid"), [("oncePerBlock", 3 * 5), ("onceOnly", 5)])
def test_rewards_that_give_once_are_tracked_exactly(behaviour, paid):
    pays = touch(
        ("obsidian", 5, behaviour), ("gold_block", 100, "onceOnly"), quit_on=["gold_block"]
    )
    world = load(corridor(5, cuboid("obsidian", 0, 3, 1, 0, 3, 3), pays))
    assert parqour.solve(world).optimum == paid + 100 - 5


def test_a_reward_for_each_tick_makes_the_clock_part_of_the_state():
    pays = touch(
        ("obsidian", 3, "constant"), ("gold_block", 10, "onceOnly"), quit_on=["gold_block"]
    )
    limit = '<ServerQuitFromTimeUp timeLimitMs="500"/>'
    # Nine actions fit: step on, bump on the spot seven times for 2 x 3 - 1, and leave.
    world = load(corridor(2, block("obsidian", 0, 3, 1), pays, limit))
    assert parqour.solve(world).optimum == 2 + 7 * 5 + 9


def test_too_much_history_gives_proven_bounds():
    room = (
        cuboid("stone", -1, 4, -1, 9, 5, 9)
        + cuboid("air", 0, 4, 0, 8, 5, 8)
        + cuboid("obsidian", 0, 3, 0, 8, 3, 8)
    )
    pays = touch(("obsidian", 2, "oncePerBlock"), quit_on=["gold_block"])
    world = load(mission(room + block("gold_block", 8, 3, 8), pays + COST))
    solved, snaking = parqour.solve(world), 80 * 2 - 80
    assert solved.optimum is None
    assert solved.bounds[0] <= snaking <= solved.bounds[1]
    assert parqour.sweep(world, {}, seeds=1, steps=100).rows[0]["regret"] is None
    grade = parqour.grade(world, np.nan_to_num(solved.q, neginf=-1e9))
    assert (grade.value, grade.optimum_bounds, "proven" in grade.notes[0]) == (
        solved.bounds[0],
        solved.bounds,
        True,
    )


def test_many_costs_that_are_given_once_stay_exact():
    pays = touch(
        ("grass", -1, "oncePerBlock"), ("gold_block", 100, "onceOnly"), quit_on=["gold_block"]
    )
    walls = (
        cuboid("stone", -1, 4, -1, 9, 5, 9)
        + cuboid("air", 0, 4, 0, 8, 5, 8)
        + block("stone", 0, 3, 0)
    )
    assert (
        parqour.solve(load(mission(walls + block("gold_block", 8, 3, 8), pays))).optimum == 100 - 15
    )


def test_a_long_fall_kills_and_a_short_one_does_not():
    ends = """<RewardForMissionEnd rewardForDeath="-50"><Reward description="there" reward="9"/>
    </RewardForMissionEnd><AgentQuitFromReachingPosition>
    <Marker x="5.5" y="4" z="0.5" description="there"/></AgentQuitFromReachingPosition>"""
    for height, optimum in ((22, 9), (23, -50)):  # A fall costs its length less 3, out of 20.
        tower = mission(block("stone", 0, 3 + height, 0), ends, start=(0.5, 4 + height, 0.5))
        assert parqour.solve(load(tower)).optimum == optimum


def test_a_policy_that_never_ends_is_rewarded_for_running_out_of_time():
    ends = '<RewardForMissionEnd><Reward description="late" reward="-500"/></RewardForMissionEnd>'
    limit = '<ServerQuitFromTimeUp timeLimitMs="1000" description="late"/>'
    world = load(corridor(3, "", touch(quit_on=["gold_block"]) + ends, limit))
    grade = parqour.grade(world, lambda states: np.zeros(len(states), int))
    assert (grade.optimum, grade.value) == (-3, -20 - 500)


def test_a_sliding_bridge_is_waited_for():
    bridge = f"""<AnimationDecorator ticksPerUpdate="3">
    <Parametric><x>-abs(t%4)</x><y>0</y><z>0</z></Parametric>
    <DrawingDecorator>{block("planks", 0, 3, 1)}</DrawingDecorator></AnimationDecorator>"""
    pays = touch(("gold_block", 100, "onceOnly"), quit_on=["gold_block"])
    world = load(corridor(2, cuboid("air", 0, 0, 1, 0, 3, 1), pays, bridge))
    # It must be there for the move, and for the tick after. Here it is there at ticks 0 and 1,
    # 8 and 9, and so on. The first move is made at tick 1, so the agent waits for 7.
    assert parqour.solve(world).optimum == 98 - 7
    assert parqour.solve(load(world.xml.replace("t%4", "(t+3)%4"))).optimum == 98 - 1


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2*t%3", 4),
        ("-2^2", 4),
        ("2^3^2", 512),
        ("10-4-3", 3),
        ("-7%3", -1),
        ("abs(1-t)/8", 0.5),
        ("cos(0)+.5", 1.5),
    ],
)
def test_expressions_bind_as_malmos_do(text, value):
    assert read_formula(text)(np.float32(5), None) == value


def test_the_generator_is_javas():
    random = JavaRandom(42)  # These are what `new java.util.Random(42)` gives.
    assert [random.next_int(n) for n in (10, 10, 16, 1000)] == [0, 3, 10, 884]
    assert random.next_float() == pytest.approx(0.3087194)


@pytest.mark.parametrize(
    ("seed", "plan"),
    [(1, "#.##S..###.#.##E.###.....#######..##"), (4711, "#S.....##...#..#.#.##..#..E#.......#")],
)
def test_a_seed_gives_malmos_maze(seed, plan):
    """The plans are from the carving code of Malmo's own MazeDecorator, run under Java."""
    field = Field(6, 6, False, JavaRandom(seed))
    field.carve(0.5, 0.2, True, False)
    marks = ["." if is_open else "#" for is_open in field.open]
    marks[field.start], marks[field.end] = "SE"
    assert "".join(marks) == plan


def test_a_maze_can_be_solved():
    pays = touch(("redstone_block", 100, "onceOnly"), quit_on=["redstone_block"])
    assert (
        50 < parqour.solve(load(mission("", pays + COST, server=MAZE.format(10, 3)))).optimum <= 91
    )


def test_shapes_are_drawn_as_malmo_draws_them():
    shapes = """<DrawSphere x="0" y="20" z="0" radius="2" type="wool"/>
    <DrawLine x1="0" y1="9" z1="0" x2="2" y2="9" z2="2" type="stone"/>"""
    terrain = read_setup(
        Node(parse(mission(shapes + block("sand", 9_000_000, 4, -9_000_000))))
    ).stage.at(0)
    assert np.count_nonzero(terrain.voxels((-5, 15, -5), (5, 25, 5))) == 33
    assert np.argwhere(terrain.voxels((0, 9, 0), (3, 10, 3))[..., 0].T).tolist() == [
        [0, 0],
        [1, 0],
        [1, 1],
        [2, 1],
        [2, 2],
    ]
    assert [terrain.at(9_000_000, y, -9_000_000).type for y in (0, 3, 4, 5)] == [
        "bedrock",
        "grass",
        "sand",
        "air",
    ]


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        (mission(moves=""), "no command that moves the agent"),
        (mission('<DrawEntity x="1" y="4" z="1" type="Zombie"/>'), "line 5: DrawEntity.*mobs"),
        (mission().replace("FlatWorld", "DefaultWorld"), "line 4: DefaultWorldGenerator.*terrain"),
        (mission(server="<ClassroomDecorator/>"), "line 5: ClassroomDecorator"),
        (mission(cuboid("stone", 0, 0, 0, 10**6, 200, 10**6)), "line 5: DrawCuboid.*limit"),
        (
            mission('<DrawSphere x="0" y="0" z="0" radius="99999" type="air"/>'),
            "line 5: DrawSphere.*limit",
        ),
        (mission(server=MAZE.format(5000, 1)), "SizeAndPosition.*cells"),
        (mission(block("cobblestoen", 0, 0, 0)), "line 5.*Did you mean 'cobblestone'"),
        (
            mission(handlers="<RewardForSendingComand/>"),
            "line 9.*Did you mean 'RewardForSendingCommand'",
        ),
        (mission(handlers='<RewardForSendingCommand rewad="1"/>'), "Did you mean 'reward'"),
        (mission()[:-3], "not well-formed"),
        (
            '<!DOCTYPE m [<!ENTITY e SYSTEM "secret.txt">]>' + mission().replace("Test", "&e;"),
            "DOCTYPE",
        ),
    ],
    ids=range(12),
)
def test_what_cannot_be_read_is_refused_by_name_and_line(xml, message):
    with pytest.raises(parqour.InputError, match=f"mission.xml: .*{message}"):
        load(xml)


def test_handlers_that_are_never_used_are_no_reason_to_refuse():
    unused = "<ContinuousMovementCommands/><SimpleCraftCommands/><ObservationFromHotBar/>"
    assert parqour.solve(load(cliff(7).replace(COST, COST + unused))).optimum == 92


def test_a_mission_reads_the_same_however_it_was_saved():
    typed = (
        cliff(7)
        .replace("lapis_block", " Lapis_Block")
        .replace("\n", "\r\n")
        .replace("Test", "Étang")
    )
    assert (
        parqour.solve(load(f'\ufeff\n  <?xml version="1.0" encoding="UTF-8"?>\n{typed}')).optimum
        == 92
    )


def test_a_shared_reward_gives_the_agents_part():
    shared = cliff(7).replace('reward="100"', 'reward="100" distribution="Agent:0.5 Other:1"')
    assert parqour.solve(load(shared)).optimum == 50 - 8


@pytest.mark.parametrize(("milliseconds", "optimum"), [(500, -2), (750, -3), (1000, 96)])
def test_falls_count_against_the_time_limit(milliseconds, optimum):
    # Four steps down a cliff. The stand-in collects these totals, tick by tick.
    cliff = "".join(cuboid("stone", 0, 4, z, 0, 9 - 2 * z, z) for z in range(3))
    xml = mission(
        cliff + block("lapis_block", 0, 3, 4),
        touch(("lapis_block", 100, "onceOnly"), quit_on=["lapis_block"])
        + '<RewardForSendingCommand reward="-1"/>',
        start=(0.5, 10, 0.5),
        server=f'<ServerQuitFromTimeUp timeLimitMs="{milliseconds}"/>',
    )
    world = from_keys({"kind": "mission", "xml": xml, "actions": ["movesouth"]})
    assert parqour.solve(world).optimum == optimum


def test_a_table_for_one_of_a_functions_missions_is_graded_on_that_one():
    def road(seed):
        pays = touch(("gold_block", 50, "onceOnly"), quit_on=["gold_block"])
        return mission(block("gold_block", 0, 3, -2 if seed else 2), pays)

    world = parqour.load(road, {"observation": "state"})
    assert parqour.train(world, agent="q", layout=1, pictures=False).grade.value == 50
