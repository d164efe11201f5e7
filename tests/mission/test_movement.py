"""Continuous movement, against Minecraft's published figures and another model of its player."""

import pytest
from helpers import block, cuboid, mission

from parqour.worlds.mission.reading.document import Node, parse
from parqour.worlds.mission.reading.setup import read_setup
from parqour.worlds.mission.rules.commands import accept
from parqour.worlds.mission.rules.episode import MissionEpisode

KEYS, CONTINUOUS = "<HumanLevelCommands/>", "<ContinuousMovementCommands/>"


def path(commands, ticks, drawing="", moves=KEYS, **keys):
    """The body after each tick, with the commands sent once."""
    setup = read_setup(Node(parse(mission(drawing, moves=moves, **keys))))
    episode, sent = (
        MissionEpisode(setup),
        [accept(setup.handlers, text) for text in commands.split(";")],
    )
    bodies = []
    for tick in range(ticks):
        episode.advance(() if tick else sent)
        bodies.append(episode.moment().body)
    return bodies


@pytest.mark.parametrize(
    ("commands", "moves", "blocks_a_second"),
    [
        ("forward 1", KEYS, 4.317),
        ("forward 1;sprint 1", KEYS, 5.612),
        ("forward 1;sneak 1", KEYS, 1.295),
        ("move 1", CONTINUOUS, 4.317),
        ("move -0.5", CONTINUOUS, -4.317 / 2),
    ],
)
def test_speeds_are_minecrafts(commands, moves, blocks_a_second):
    bodies = path(commands, 61, moves=moves)
    assert bodies[60]["z"] - bodies[40]["z"] == pytest.approx(blocks_a_second, abs=0.002)


def test_a_jump_rises_a_block_and_a_quarter():
    assert max(body["y"] for body in path("jump 1", 10)) - 4 == pytest.approx(1.2522, abs=1e-3)


def test_a_full_turn_command_is_180_degrees_a_second():
    bodies = path("turn 0.5", 30, moves=CONTINUOUS)
    assert bodies[29]["yaw"] - bodies[9]["yaw"] == pytest.approx(90)


@pytest.mark.parametrize(
    ("name", "level", "commands", "end"),
    [
        ("ice", 3, "forward 1", (-0.804, 4.0, 7.895)),
        ("soul_sand", 3, "forward 1", (-0.344, 3.875, 5.38)),
        ("water", 3, "forward 1;jump 1", (-0.513, 3.56, 6.247)),
        ("stone_slab", 4, "forward 1", (-0.895, 4.0, 8.412)),
        ("web", 4, "forward 1", (0.131, 4.0, 2.594)),
        ("carpet", 4, "forward 1;sprint 1;jump 1", (-1.686, 5.001, 12.9)),
        ("fence", 4, "forward 1;jump 1", (-0.665, 5.001, 2.075)),
    ],
)
def test_forty_ticks_end_where_they_do_in_prismarine_physics(name, level, commands, end):
    body = path(commands, 40, cuboid(name, -3, level, 2, 3, level, 6), yaw=10)[-1]
    assert body[["x", "y", "z"]].item() == pytest.approx(end, abs=1e-3)


def test_a_wall_stops_the_box_and_stairs_are_walked_up():
    assert path("forward 1", 30, block("stone", 0, 4, 2))[-1]["z"] == pytest.approx(2 - 0.3)
    stairs = '<DrawBlock type="oak_stairs" x="0" y="4" z="2" face="SOUTH"/>'
    assert path("forward 1", 30, stairs + cuboid("stone", 0, 4, 3, 0, 4, 9))[-1]["y"] == 5


def test_a_sneaking_player_stops_at_an_edge():
    pit = cuboid("air", -2, 1, 1, 2, 3, 5)
    assert (path("forward 1;sneak 1", 60, pit)[-1]["y"], path("forward 1", 20, pit)[-1]["y"]) == (
        4,
        1,
    )


def test_a_ladder_is_climbed_at_minecrafts_speed():
    ladder = '<DrawCuboid type="ladder" x1="0" y1="4" z1="1" x2="0" y2="20" z2="1" face="NORTH"/>'
    bodies = path("forward 1", 61, cuboid("stone", 0, 4, 2, 0, 20, 2) + ladder)
    assert bodies[60]["y"] - bodies[40]["y"] == pytest.approx(2.35, abs=0.005)


def test_slime_throws_back_a_fall_that_would_hurt():
    bodies = path("jump 0", 50, block("slime", 0, 3, 0), start=(0.5, 14, 0.5))
    landing = next(tick for tick, body in enumerate(bodies) if body["y"] == 4)
    assert (max(body["y"] for body in bodies[landing:]) > 8, bodies[-1]["health"]) == (True, 20)


def test_a_pressure_plate_opens_an_iron_door():
    door = '<DrawBlock type="iron_door" x="0" y="{}" z="3" variant="{}" face="SOUTH"/>'.format
    door = door(4, "lower") + door(5, "upper")
    assert path("forward 1", 40, door)[-1]["z"] < 4
    assert path("forward 1", 40, door + block("stone_pressure_plate", 0, 4, 2))[-1]["z"] > 8


@pytest.mark.parametrize(("commands", "moves"), [("strafe 1", CONTINUOUS), ("right 1", KEYS)])
def test_facing_south_a_step_to_the_right_goes_west(commands, moves):
    bodies = path(commands, 61, moves=moves)
    assert bodies[60]["x"] - bodies[40]["x"] == pytest.approx(-4.317, abs=0.002)


def test_a_move_command_takes_six_ticks_to_reach_its_pace():
    # Tick n closes n / 6 of the gap that is left: 1/6, then 1/6 + (5/6)(2/6), and so on.
    paces = [body["pace"] for body in path("move 1", 7, moves=CONTINUOUS)]
    assert paces == pytest.approx([1 / 6, 4 / 9, 13 / 18, 49 / 54, 319 / 324, 1, 1])
