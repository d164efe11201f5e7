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
from parqour.missions.exporting import course as export
from parqour.missions.reading.document import Node, parse
from parqour.missions.reading.setup import read_setup
from parqour.sim.batch import Batch
from parqour.sim.layouts.factory import Factory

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


def test_commands_sent_back_to_back_cross_a_gap_before_gravity_acts(start):
    gap = mission(cuboid("air", -5, 1, 1, 5, 3, 2))
    assert position(act(start(gap), *["movesouth 1"] * 3)) == (0.5, 4, 3.5)
    slow = start(gap)
    assert [position(act(slow, "movesouth 1", seconds=1)) for _ in range(3)][-1] == (0.5, 1, 2.5)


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
