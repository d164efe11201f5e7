"""Scripts against the stand-in. Expected outcomes follow Malmo's source and its own tests."""

import json
import math
import tarfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from helpers import INPUTS, block, course, cuboid, mission, touch

import parqour
from parqour.malmo import malmo_python as malmo
from parqour.malmo.driving import drive
from parqour.malmo.scripts import standing_in
from parqour.malmo.spec import MissionSpec
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.rules.batch import Batch
from parqour.worlds.mission.exporting import course as export
from parqour.worlds.mission.reading.document import Node, parse
from parqour.worlds.mission.reading.setup import read_setup

ENDINGS = ("lava", "gold_block")
VIDEO = '<VideoProducer want_depth="true"><Width>64</Width><Height>48</Height></VideoProducer>'


@pytest.fixture
def start():
    def begin(xml):
        host = malmo.AgentHost()
        host.startMission(malmo.MissionSpec(xml, True), malmo.MissionRecordSpec())
        while not host.peekWorldState().has_mission_begun:
            pass
        return host

    with standing_in(0):
        yield begin


def act(host, *commands, seconds=0.1):
    for command in commands:
        host.sendCommand(command)
    time.sleep(seconds)
    return host.getWorldState()


def paid(*states):
    return sum(reward.getValue() for state in states for reward in state.rewards)


def seen(state):
    return json.loads(state.observations[-1].text)


def position(state):
    return tuple(seen(state)[f"{axis}Pos"] for axis in "XYZ")


def status(state):
    ended = Node(parse(state.mission_control_messages[-1].text))
    return ended.one("Status").text, ended.one("HumanReadableStatus").text


@pytest.mark.parametrize("burst", [False, True])
def test_reaching_a_position_ends_the_mission_even_in_a_burst(start, burst):
    marker = '<Marker x="0.5" y="4" z="{}" tolerance="0.1" {}/>'.format
    pays = marker(20.5, 'reward="100"') + marker(21.5, 'reward="-1000"')
    host = start(
        mission(
            "",
            f"<RewardForReachingPosition>{pays}</RewardForReachingPosition>"
            f"<AgentQuitFromReachingPosition>{marker(20.5, '')}</AgentQuitFromReachingPosition>",
        )
    )
    states = (
        [act(host, *["movesouth 1"] * 30)]
        if burst
        else [act(host, "movesouth 1") for _ in range(20)]
    )
    assert (paid(*states), states[-1].is_mission_running) == (100, False)
    assert all(state.is_mission_running for state in states[:-1])


def test_teleports_collect_items_far_apart(start):
    stops = [(1000 * i, 1000 * j) for i in range(10) for j in range(10)]
    items = "".join(f'<DrawItem x="{x}" y="10" z="{z}" type="emerald"/>' for x, z in stops)
    pays = '<RewardForCollectingItem><Item type="emerald" reward="1"/></RewardForCollectingItem>'
    host = start(mission(items, pays, start=(-9.5, 4, 0.5), moves="<AbsoluteMovementCommands/>"))
    assert paid(*(act(host, f"tp {x + 0.5} 4 {z + 0.5}") for x, z in stops * 2)) == 100


@pytest.mark.parametrize(
    ("floor", "command", "reward", "termination"),
    [
        ("redstone_block", "movesouth 1", 400, ("ENDED", "redstone_block")),
        ("water", "movesouth 1", -800, ("ENDED", "water")),
        ("lava", "movesouth 1", -1000, ("PLAYER_DIED", "MALMO_AGENT_DIED")),
        ("obsidian", "movesouth 1", 100 - 900, ("ENDED", "late")),
        ("grass", "quit", -7, ("ENDED", "gave_up")),
        ("grass", "chat /kill", -1000, ("PLAYER_DIED", "MALMO_AGENT_DIED")),
    ],
)
def test_each_termination_gives_its_own_reward(start, floor, command, reward, termination):
    codes = {"redstone_block": 400, "water": -800, "late": -900, "gave_up": -7}
    pays = "".join(
        f'<Reward description="{code}" reward="{amount}"/>' for code, amount in codes.items()
    )
    handlers = (
        f'<RewardForMissionEnd rewardForDeath="-1000">{pays}</RewardForMissionEnd><ChatCommands/>'
        '<MissionQuitCommands quitDescription="gave_up"/>'
    )
    handlers += touch(("obsidian", 100, "oncePerBlock"), quit_on=("redstone_block", "water"))
    limit = '<ServerQuitFromTimeUp timeLimitMs="15000" description="late"/>'
    state = act(start(mission(block(floor, 0, 3, 1), handlers, server=limit)), command, seconds=20)
    assert (paid(state), status(state)) == (reward, termination)


def test_a_time_limit_with_no_description_gives_nothing(start):
    pays = (
        '<RewardForMissionEnd><Reward description="out_of_time" '
        'reward="-1000"/></RewardForMissionEnd>'
    )
    host = start(mission("", pays, server='<ServerQuitFromTimeUp timeLimitMs="1000"/>'))
    assert act(host, seconds=0.9).is_mission_running  # That is 19 of its 20 ticks.
    state = act(host, seconds=0.05)
    assert (state.is_mission_running, [reward.getValue() for reward in state.rewards]) == (
        False,
        [0],
    )


def test_using_up_the_quota_costs_each_command(start):
    host = start(
        mission(
            "",
            '<RewardForSendingCommand reward="-.01"/>'
            '<AgentQuitFromReachingCommandQuota total="80"/>',
        )
    )
    assert paid(*(act(host, "turn 1") for _ in range(90))) == pytest.approx(-0.8)
    assert "not open" in act(host, "turn 1").errors[0].text


def test_a_cooldown_counts_the_scripts_own_time(start):
    host = start(mission("", touch(("grass", 1, "oncePerTimeSpan"))))
    assert paid(act(host, seconds=3.5)) == 4


@pytest.mark.parametrize(
    ("first", "then", "width", "crosses"),
    [
        ("movesouth", "movesouth", 1, False),
        ("jumpsouth", "movesouth", 4, True),
        ("jumpsouth", "movesouth", 5, False),
        ("jumpsouth", "jumpsouth", 20, True),
        ("jumpsouth", "jumpsouth", 60, False),
    ],
)
def test_gravity_acts_between_commands_sent_back_to_back(start, first, then, width, crosses):
    # Each command's physics step drops the body, in all, by 0.08, 0.23, 0.46, 0.77 and then 1.15.
    # A jump's one block thus lasts for four cells. Jumps lose once it falls a block a step.
    host = start(mission(cuboid("air", -5, 0, 1, 5, 3, width)))
    end = position(act(host, f"{first} 1", *[f"{then} 1"] * width))
    assert (end[1] >= 4 and end[2] == width + 1.5) == crosses


def test_a_turn_and_a_look_each_take_a_physics_step_too(start):
    host = start(mission())
    assert position(act(host, "jump 1", "turn 1", "look 1", seconds=0.05))[1] == pytest.approx(
        5 - (0.0784 + 0.1552 + 0.2305 + 0.3043), abs=1e-3
    )


@pytest.mark.parametrize(
    ("moves", "command", "low", "high"),
    [("Discrete", "movesouth 1", 0.5, 0.5), ("Continuous", "move 1", 0.55, 0.7)],
)
def test_a_terminal_step_comes_with_an_observation_from_before_it(start, moves, command, low, high):
    # The body is 0.6 wide, so it touches the gold from z = 0.7.
    drawing, ends = block("gold_block", 0, 3, 1), touch(quit_on=["gold_block"]) + VIDEO
    host = start(mission(drawing, ends, moves=f"<{moves}MovementCommands/>"))
    host.getWorldState()
    state = act(host, command, seconds=1)
    assert (state.is_mission_running, len(state.observations)) == (False, 1)
    assert low <= position(state)[2] == state.video_frames[-1].zPos <= high


def test_the_ticks_before_a_time_out_are_observed(start):
    host = start(mission(server='<ServerQuitFromTimeUp timeLimitMs="1000"/>'))
    host.getWorldState()
    state = act(host, seconds=5)
    # Ticks 1 and 2 have been read, and tick 20 is terminal.
    assert (state.number_of_observations_since_last_state, seen(state)["TimeAlive"]) == (17, 19)


def test_a_q_learner_that_reads_every_steps_observation_learns_a_cliff(cli):
    pays = touch(("lava", -100, "onceOnly"), ("gold_block", 100, "onceOnly"), quit_on=ENDINGS)
    drawing = cuboid("lava", -2, 3, -1, 1, 3, 3) + cuboid("stone", -1, 3, 0, -1, 3, 2)
    drawing += block("stone", 0, 3, 0) + block("gold_block", 0, 3, 2)
    Path("cliff.xml").write_text(mission(drawing, pays + '<RewardForSendingCommand reward="-1"/>'))
    printed = cli("malmo", "run", INPUTS / "missions" / "q_learner.py", "cliff.xml")
    returns = [float(line) for line in printed.out.split()]
    # The best route is west, south, south and east.
    assert (printed.status, min(returns) < -100, returns[-1]) == (0, True, 100 - 4)


@pytest.mark.parametrize(("kind", "ticks"), [("lava", 5), ("fire", 20), ("stone", 20)])
def test_harm_comes_every_tick_as_malmo_cuts_the_pause_between_hits(start, kind, ticks):
    host = start(mission(cuboid(kind, 0, 4, 0, 0, 5, 0)))
    state = act(host, seconds=20)
    assert (status(state)[0], seen(state)["TimeAlive"]) == ("PLAYER_DIED", ticks - 1)


def test_full_stats_give_the_servers_angles(start):
    spinning = start(mission(moves="<ContinuousMovementCommands/>"))
    assert seen(act(spinning, "turn 1", seconds=5))["Yaw"] == 900 - 720
    assert seen(act(spinning, "turn -1", seconds=7.5))["Yaw"] == 900 - 1350 + 360
    # The client's own pitch goes on to 135, so the first look up changes nothing that is seen.
    host = start(mission())
    looks = ("look 1", "look 1", "look 1", "look -1", "look -1")
    assert [seen(act(host, look))["Pitch"] for look in looks] == [45, 90, 90, 90, 45]


@pytest.mark.parametrize(
    ("passage", "now"), [("", 6021), ("<AllowPassageOfTime>false</AllowPassageOfTime>", 6000)]
)
def test_world_time_begins_at_the_start_time(start, passage, now):
    noon = f"<Time><StartTime>6000</StartTime>{passage}</Time>"
    noon = f"<ServerInitialConditions>{noon}</ServerInitialConditions><ServerHandlers>"
    host = start(mission().replace("<ServerHandlers>", noon))
    assert seen(act(host, seconds=1))["WorldTime"] == now


@pytest.mark.parametrize(
    ("kind", "hit", "height"),
    [
        ("stone_slab", "stone_slab", 0.5),
        ("carpet", "carpet", 1 / 16),
        ("soul_sand", "soul_sand", 1),
        ("snow_layer", "snow_layer", 2 / 16),
        ("fire", "grass", 0),
    ],
)
def test_the_ray_meets_each_blocks_own_top(start, kind, hit, height):
    host = start(mission(cuboid(kind, -2, 4, 1, 2, 4, 4), "<ObservationFromRay/>"))
    ray = seen(act(host, "look 1"))["LineOfSight"]  # At 45 degrees, from an eye 1.62 up.
    assert (ray["type"], ray["distance"]) == (hit, pytest.approx((1.62 - height) * 2**0.5))


@pytest.mark.parametrize(
    ("drawing", "x", "hit"),
    [
        (block("torch", 0, 5, 1), 0.1, "gold_block"),
        (block("fence", 0, 5, 1), 0.5, "fence"),
        (block("fence", 0, 5, 1), 0.1, "gold_block"),
        (cuboid("fence", -1, 5, 1, 0, 5, 1), 0.1, "fence"),
    ],
)
def test_the_ray_passes_beside_a_thin_block(start, drawing, x, hit):
    xml = mission(drawing + block("gold_block", 0, 5, 3), "<ObservationFromRay/>", (x, 4, 0.5))
    assert seen(act(start(xml)))["LineOfSight"]["type"] == hit


@pytest.mark.parametrize(("moves", "opens"), [("Discrete", False), ("Continuous", True)])
def test_only_the_games_own_use_key_opens_a_door(start, moves, opens):
    gate = '<DrawBlock type="fence_gate" x="0" y="5" z="1" face="SOUTH"/>'
    host = start(mission(gate, "<ObservationFromRay/>", moves=f"<{moves}MovementCommands/>"))
    assert seen(act(host, "use 1"))["LineOfSight"]["prop_open"] == opens


ROW = """<ObservationFromGrid><Grid name="row" absoluteCoords="true">
<min x="0" y="4" z="0"/><max x="0" y="4" z="3"/></Grid></ObservationFromGrid>"""


def test_jumpuse_aims_from_before_the_jump(start):
    # The ray goes 3.18 south and 3.18 - 1 down, so it meets the ground 2.36 south of z = 0.5.
    host = start(with_inventory(mission("", ROW), 'type="dirt"'))
    assert seen(act(host, "look 1", "jumpuse 1"))["row"] == ["air", "air", "dirt", "air"]


@pytest.mark.parametrize("mode", ["Survival", "Adventure"])
@pytest.mark.parametrize("moves", ["Discrete", "Continuous"])
@pytest.mark.parametrize(("command", "z"), [("attack 1", 2), ("use 1", 1)])
def test_adventure_mode_stops_only_the_games_own_keys(start, mode, moves, command, z):
    xml = mission(block("dirt", 0, 4, 2), ROW, moves=f"<{moves}MovementCommands/>")
    xml = xml.replace("<AgentSection>", f'<AgentSection mode="{mode}">')
    host = start(with_inventory(xml.replace('yaw="0"', 'yaw="0" pitch="30"'), 'type="sand"'))
    before, after = seen(act(host))["row"], seen(act(host, command, seconds=1))["row"]
    assert (before[z] != after[z]) == (mode == "Survival" or moves == "Discrete")


def test_a_mission_ends_with_its_host_and_its_recording_is_written():
    record = malmo.MissionRecordSpec("record.tgz")
    with standing_in(0) as clock:
        for _ in range(5):
            host = malmo.AgentHost()
            host.startMission(malmo.MissionSpec(mission(), True), record)
            time.sleep(1)
        assert (clock.ticks, Path("record.tgz").exists()) == (5 * 20, True)
        del host


def test_auto_jump_and_auto_fall_keep_to_the_path(start):
    path = (
        block("emerald_block", 0, 4, 1)
        + cuboid("air", 0, 2, 2, 0, 3, 2)
        + cuboid("brick_block", 1, 4, 0, 1, 7, 3)
    )
    host = start(
        mission(
            path,
            touch(quit_on=["brick_block"]),
            moves='<DiscreteMovementCommands autoJump="true" autoFall="true"/>',
        )
    )
    assert [position(act(host, "move 1", seconds=0.05)) for _ in range(2)] == [
        (0.5, 5, 1.5),
        (0.5, 2, 2.5),
    ]


@pytest.mark.parametrize(
    ("yaw", "commands", "place"),
    [
        (0, ["strafe 1"], (-0.5, 0.5)),
        (0, ["turn -1", "move 1"], (1.5, 0.5)),
        (180, ["move -1"], (0.5, 1.5)),
        (-90, ["move 1"], (0.5, 1.5)),
    ],
)
def test_moves_are_relative_to_the_quadrant_faced(start, yaw, commands, place):
    assert position(act(start(mission(yaw=yaw)), *commands))[::2] == place


def test_an_agent_off_the_centre_cannot_move_and_a_barred_command_is_free(start):
    barred = (
        "<DiscreteMovementCommands><ModifierList><command>turn</command>"
        "</ModifierList></DiscreteMovementCommands>"
    )
    state = act(
        start(mission("", "<RewardForSendingCommand/>", start=(0, 4, 0), moves=barred)),
        "movesouth 1",
        "turn 1",
        "move 0",
    )
    assert (position(state), paid(state)) == ((0, 4, 0), -1)


def test_observations(start):
    senses = """<ObservationFromGrid><Grid name="near">
    <min x="0" y="-1" z="0"/><max x="1" y="0" z="1"/></Grid></ObservationFromGrid>
    <ObservationFromDiscreteCell/><ObservationFromRay/><ObservationFromRecentCommands/><ChatCommands/>
    <ObservationFromDistance><Marker name="Home" x="7.5" y="8" z="1.5"/></ObservationFromDistance>
    <ObservationFromNearbyEntities>
    <Range name="things" xrange="5" yrange="2" zrange="5"/></ObservationFromNearbyEntities>"""
    drawing = (
        block("sand", 5, 3, 1)
        + block("glass", 4, 4, 2)
        + block("gold_block", 4, 5, 4)
        + '<DrawItem x="7" y="4" z="1" type="apple"/>'
    )
    keys = seen(act(start(mission(drawing, senses)), "chat /tp 4 ~ 1", seconds=0.05))
    assert keys["near"] == ["grass", "sand", "grass", "grass", "air", "air", "glass", "air"]
    assert (keys["cell"], keys["distanceFromHome"]) == ("(5,2)", 5)
    assert (keys["LineOfSight"]["type"], keys["LineOfSight"]["distance"]) == ("gold_block", 2.5)
    assert [thing["name"] for thing in keys["things"]] == ["Agent", "apple"]
    assert keys["CommandsSinceLastObservation"] == ["chat /tp 4 ~ 1"]


def test_policies_keep_all_or_the_latest_and_counters_count_all(start):
    host = start(
        mission("", '<RewardForTimeTaken initialReward="0" delta="2" density="PER_TICK"/>')
    )
    host.getWorldState()
    latest = act(host, seconds=0.25)
    host.setObservationsPolicy(malmo.ObservationsPolicy.KEEP_ALL_OBSERVATIONS)
    host.setRewardsPolicy(malmo.RewardsPolicy.KEEP_ALL_REWARDS)
    every = act(host, seconds=0.25)
    assert [
        len(latest.observations),
        len(latest.rewards),
        len(every.observations),
        len(every.rewards),
    ] == [1, 1, 5, 5]
    assert (latest.number_of_observations_since_last_state, paid(latest), paid(every)) == (
        5,
        10,
        10,
    )


def test_a_frame_shows_where_the_agent_is_and_is_drawn_only_when_read(start):
    frame = act(
        start(mission(cuboid("redstone_block", 0, 4, 3, 9, 6, 3), VIDEO)), "movesouth 1"
    ).video_frames[-1]
    assert ((frame.xPos, frame.zPos), "pixels" in vars(frame)) == ((0.5, 1.5), False)
    red, green, _, depth = (
        np.frombuffer(frame.pixels, np.uint8).reshape(48, 64, 4).transpose(2, 0, 1)
    )
    assert red[24, 32] > 2 * int(green[24, 32])
    assert (depth.min(), depth.max()) == (0, 255)


def test_earlier_drawings_stay_unless_the_world_is_reset(start):
    start(mission(cuboid("stone", 0, 4, 1, 0, 5, 1)))
    assert position(act(start(mission()), "movesouth 1"))[2] == 0.5
    assert (
        position(act(start(mission().replace(';1;"', ';1;" forceReset="true"')), "movesouth 1"))[2]
        == 1.5
    )


def test_a_spec_is_edited_and_survives_a_round_trip(start):
    spec = malmo.MissionSpec()
    spec.setSummary("<b> & more")
    spec.timeLimitInSeconds(2)
    spec.drawBlock(0, 226, 1, "lapis_block")
    spec.startAt(0.5, 227, 0.5)
    spec.endAt(0.5, 227, 1.5, 0.1)
    spec.rewardForReachingPosition(0.5, 227, 1.5, 25, 0.1)
    spec.requestVideoWithDepth(320, 240)
    spec.removeAllCommandHandlers()
    spec.allowDiscreteMovementCommand("movesouth")
    xml = spec.getAsXML(False)
    again = malmo.MissionSpec(xml, True)
    assert (again.getAsXML(False), again.getSummary(), again.getVideoChannels(0)) == (
        xml,
        "<b> & more",
        4,
    )
    assert again.getAllowedCommands(0, "DiscreteMovement") == ["movesouth"]
    assert paid(act(start(xml), "movewest 1", "movesouth 1")) == 25


def test_denied_commands_are_not_listed():
    denied = (
        "<ContinuousMovementCommands><ModifierList><command>attack</command>"
        "<command>crouch</command></ModifierList></ContinuousMovementCommands>"
    )
    allowed = malmo.MissionSpec(mission(moves=denied), True).getAllowedCommands(
        0, "ContinuousMovement"
    )
    assert allowed == ["jump", "move", "pitch", "strafe", "turn", "use"]


def test_errors_are_malmos(start):
    host = start(mission())
    with pytest.raises(malmo.MissionException) as caught:
        host.startMission(malmo.MissionSpec(), malmo.MissionRecordSpec())
    assert caught.value.details.errorCode == malmo.MissionErrorCode.MISSION_ALREADY_RUNNING
    with pytest.raises(RuntimeError, match="namespace"):
        malmo.MissionSpec("<Mission/>", True)


SCRIPT = """
import sys, time, malmoutils
{imports}
host = MalmoPython.AgentHost()
host.addOptionalIntArgument("moves,m", "how many", 1)
malmoutils.parse_command_line(host)
spec = MalmoPython.MissionSpec()
spec.timeLimitInSeconds(3600)
spec.allowAllDiscreteMovementCommands()
spec.allowAllChatCommands()
host.startMission(spec, MalmoPython.MissionRecordSpec())
began = time.time()
for _ in range(host.getIntArgument("moves")):
    try:
        host.sendCommand("{command}")
    except Exception:
        pass
    time.sleep(60)
seen = host.getWorldState().observations[-1].text
print(round(time.time() - began, -1), seen.count('"ZPos":3.5'))
"""


@pytest.mark.parametrize("imports", ["import MalmoPython", "from malmo import MalmoPython"])
def test_a_script_runs_unchanged_on_virtual_time(cli, imports):
    Path("script.py").write_text(SCRIPT.format(imports=imports, command="movesouth 1"))
    printed = cli("malmo", "run", "script.py", "--moves", 3)
    assert (printed.status, printed.out) == (0, "180.0 1\n")
    assert "3 steps" in printed.err
    assert "180.0 s of mission time" in printed.err
    assert find_spec("MalmoPython") is find_spec("malmo") is None  # So a real one is never hidden.


def test_a_script_cannot_swallow_a_refusal(cli):
    Path("script.py").write_text(
        SCRIPT.format(imports="import MalmoPython", command="chat /summon Pig")
    )
    printed = cli("malmo", "run", "script.py")
    assert (printed.status, "/summon" in printed.err) == (2, True)


@pytest.mark.parametrize("name", ["river-run", "gauntlet"])
def test_an_export_reads_back_as_the_same_blocks(name):
    world = parqour.load(name)
    batch, exported = Batch.of(Factory(world), [5]), export.export(world, 5)
    stage = read_setup(Node(parse(exported.xml))).stage
    layout, columns = batch.layout(0), batch.rules.palette[batch.layouts.ground[0]]
    for step in range(30):
        terrain = stage.at(step * export.TICKS_PER_STEP)
        for piece in layout.pieces[exported.animated]:
            east = batch.rules.tracks[piece["track"], step % batch.rules.period + piece["lead"]][
                "dx"
            ]
            assert (
                terrain.at(int(piece["x"] + east) - 10, export.FLOOR, int(piece["z"])).type
                == "planks"
            )
    terrain = stage.at(0)
    for (z, x, y), kind in np.ndenumerate(columns):
        if layout.first_visit[z, x] < 0:
            assert exported.blocks[terrain.at(x - 10, export.FLOOR + y, z).type] == kind
    assert (terrain.at(-11, export.FLOOR + 1, 0).type, terrain.at(0, export.FLOOR, 39).type) == (
        "glass",
        "redstone_block",
    )
    assert any("Spinning" in omission for omission in exported.omissions) == (name == "gauntlet")


@pytest.mark.parametrize(
    "world", ["river-run", course("S/h/./_/./~/./.", actions=["south", "jump", "leap"])]
)
def test_the_best_route_still_finishes_in_the_export(start, world):
    world = parqour.load(world)
    host, solved = start(export.export(world, 3).xml), parqour.solve(world, layout=3)
    states = [
        act(host, *map(export.COMMANDS.get, world.commands_of(action)), seconds=0.5)
        for action in solved.route
    ]
    assert (status(states[-1]), paid(*states)) == (("ENDED", "goal"), solved.optimum)


def test_a_network_drives_an_exported_course(river_run):
    for layout in range(3):
        outcome = drive(river_run, layout=layout, stand_in=True)
        assert (outcome.ending, outcome.reward) == (
            "goal",
            parqour.grade("river-run", river_run, layout=layout).value,
        )


def test_a_table_drives_its_mission(cli):
    pays = (
        touch(("gold_block", 100, "onceOnly"), quit_on=["gold_block"])
        + "<RewardForSendingCommand/>"
    )
    Path("m.xml").write_text(mission(block("gold_block", 2, 3, -3), pays))
    assert cli("train", "m.xml", "--out", "run").status == 0
    assert cli("malmo", "drive", "run", "--stand-in", "--json").json["reward"] == 95


def with_inventory(xml, *objects):
    listed = "".join(f'<InventoryObject slot="{n}" {keys}/>' for n, keys in enumerate(objects))
    return xml.replace("</AgentStart>", f"<Inventory>{listed}</Inventory></AgentStart>")


def test_blocks_are_placed_from_the_hotbar_and_broken(start):
    grid = '<min x="0" y="4" z="1"/><max x="0" y="4" z="1"/>'
    handlers = f'<ObservationFromGrid><Grid name="g" absoluteCoords="true">{grid}</Grid>'
    handlers += "</ObservationFromGrid><ObservationFromHotBar/><InventoryCommands/>"
    xml = mission(block("stone", 0, 4, 2), handlers)
    host = start(with_inventory(xml, 'type="dirt"', 'type="glass" quantity="2"'))
    placed = seen(act(host, "look 1", "hotbar.2 1", "hotbar.2 0", "use 1"))
    assert (placed["g"], placed["Hotbar_1_size"]) == (["glass"], 1)
    assert seen(act(host, "attack 1"))["g"] == ["air"]


def test_jumpuse_builds_a_pillar(start):
    host = start(with_inventory(mission(), 'type="dirt" quantity="2"'))
    act(host, "look 1", "look 1")
    heights = [position(act(host, "jumpuse 1", seconds=1))[1] for _ in range(3)]
    assert heights == [5, 6, 6]


def test_chat_is_rewarded_by_its_pattern(start):
    pays = '<ChatMatch description="a" reward="3" regex="hel+o"/>'
    pays = f"<ChatCommands/><RewardForSendingMatchingChatMessage>{pays}"
    host = start(mission("", pays + "</RewardForSendingMatchingChatMessage>"))
    assert (paid(act(host, "chat hello")), paid(act(host, "chat goodbye"))) == (3, 0)


def test_following_a_mazes_navigation_reaches_its_end(start):
    xml = (INPUTS / "missions" / "maze_navigation.xml").read_text()
    host = start(xml.replace("<AgentHandlers>", "<AgentHandlers><ContinuousMovementCommands/>"))
    state = act(host)
    while (turn := seen(state).get("yawDelta")) is not None:
        goal = seen(state)["nextSubgoal"]
        state = act(host, f"turn {turn}", f"move {1 - abs(turn)}", seconds=0.05)
    assert math.dist(position(state)[::2], (goal["XPos"], goal["ZPos"])) < 1.01
    x, y, z = (math.floor(goal[f"{axis}Pos"]) for axis in "XYZ")
    assert malmo.AgentHost.last_setup.stage.at(0).at(x, y - 1, z).type == "gold_block"


def test_depth_luminance_and_colour_map_frames(start):
    def frame(producer):
        size = "<Width>8</Width><Height>6</Height>"
        wall = cuboid("wool", -9, 0, 3, 9, 15, 3)
        return act(start(mission(wall, f"<{producer}>{size}</{producer}>"))).video_frames[-1]

    depths = np.frombuffer(frame("DepthProducer").pixels, np.float32).reshape(6, 8)
    assert depths[2, 4] == pytest.approx(2.5, abs=0.1)
    assert len(frame("LuminanceProducer").pixels) == 6 * 8
    colours = np.frombuffer(frame("ColourMapProducer").pixels, np.uint8).reshape(-1, 3)
    assert len(np.unique(colours[:40], axis=0)) == 1


def test_a_recording_is_malmos_archive():
    record = malmo.MissionRecordSpec("record.tgz")
    record.recordCommands(), record.recordRewards(), record.recordObservations()
    record.recordMP4(20, 400_000)
    limit = '<ServerQuitFromTimeUp timeLimitMs="500"/>'
    xml = mission("", VIDEO + '<RewardForSendingCommand reward="-2"/>', server=limit)
    with standing_in(0):
        host = malmo.AgentHost()
        host.startMission(malmo.MissionSpec(xml, True), record)
        act(host, "movesouth 1", seconds=1)
    with tarfile.open("record.tgz") as archive:
        files = {
            Path(one.name).name: archive.extractfile(one).read() for one in archive if one.isfile()
        }
    assert files["commands.txt"].split()[1:] == [b"movesouth", b"1"]
    assert files["rewards.txt"].split()[1:] == [b"0:-2"]
    assert json.loads(files["observations.txt"].splitlines()[-1].split(b" ", 1)[1])["ZPos"] == 1.5
    assert b"ftyp" in files["video.mp4"][:12]


def test_a_parameter_set_survives_json():
    values = malmo.ParameterSet()
    values.setInt("a", 3), values.setBool("b", True)
    again = malmo.ParameterSet(values.toJson())
    assert (again.getInt("a"), again.getBool("b")) == (3, True)


def test_a_refusal_in_a_thread_ends_the_script(spawn):
    script = SCRIPT.format(imports="import MalmoPython, threading", command="")
    script += 'threading.Thread(target=host.sendCommand, args=["chat /summon Pig"]).start()\n'
    Path("script.py").write_text(script + "while True: time.sleep(0)\n")
    process = spawn("malmo", "run", "script.py")
    said = process.communicate(timeout=200)[1]
    assert (process.returncode, said.count("/summon"), "Traceback" in said) == (2, 1, False)


def test_a_path_given_as_mission_text_is_named_as_such():
    with pytest.raises(RuntimeError, match="path"):
        malmo.MissionSpec("missions/cliff.xml", True)


def test_a_role_past_the_last_agent_is_refused_as_malmo_refuses_it():
    spec = MissionSpec(mission(), True)
    assert spec.getListOfCommandHandlers(0) == ["DiscreteMovement"]
    with pytest.raises(RuntimeError, match="No such role"):
        spec.getListOfCommandHandlers(1)


@pytest.mark.parametrize(("reward", "mentioned"), [(-5, True), (0, False)])
def test_export_mentions_bumped_blocks_only_where_they_cost(reward, mentioned):
    world = course(".S./h../...", blocks={"hurdle": {"reward": reward}})
    assert any("bumped" in line for line in export.export(world).omissions) == mentioned
