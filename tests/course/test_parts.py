"""Hand-worked episodes on belts, ice, pads and lifts. Places are (x, y, z), as in `info`."""

import numpy as np
import pytest
from helpers import course, play
from random_worlds import EVERY_WAY

import parqour
from parqour.errors import InputError
from parqour.worlds.catalog import from_keys
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.rules.batch import Batch

LEGEND = {"W": ["floor", "wall", "wall"], "R": ["floor", "air", "air", "stone"]}
WALKING = ["south", "west", "east", "north"]


@pytest.mark.parametrize(
    ("rows", "actions", "rewards", "position"),
    [
        ("S../>>./...", "south", [-1], (0, 1, 1)),
        ("S../>>./...", "south wait wait", [-1, -1, -1], (1, 1, 1)),
        ("S../>#./...", "south wait", [-1, -1], (-1, 1, 1)),  # Held against a pole, for nothing.
        ("S../>~./...", "south", [-11], (0, 1, 1)),
        ("S../>_./...", "south", [-11], (-1, 1, 0)),
        ("S../><./...", "south wait", [-1, -1], (-1, 1, 1)),  # One cell a step, so no endless loop.
        ("S../^../.../...", "leap-south", [-2], (-1, 1, 2)),
        ("S/i/i/./.", "south", [-1], (0, 1, 3)),
        ("S./i./i./#./..", "south", [-2], (-1, 1, 2)),
        ("S./i./i./#./..", "south wait east", [-2, -1, -1], (0, 1, 2)),
        ("S/i/~/./.", "south", [-11], (0, 1, 2)),
        ("S/i/i/././.", "dash-south", [-2], (0, 1, 4)),
        ("S/i/./././.", "leap-south", [-2], (0, 1, 2)),
        ("S..../>ii../.....", "south", [-1], (1, 1, 1)),  # A belt sends it across the ice.
        ("S/p/L/L/./.", "south", [-1], (0, 1, 4)),
        ("S/p/W/h/./.", "south", [-1], (0, 1, 4)),
        ("S/p/././W/.", "south", [-1], (0, 3, 4)),
        ("S./p./~./#./../..", "south", [-11], (-1, 1, 2)),  # A pole is too high, so it lands short.
        ("S/p/./R/./.", "south", [-1], (0, 1, 2)),
        ("S/p/_/_/p/_/_/i/./.", "south", [-1], (0, 1, 8)),
        ("Sp./...", "east", [-1], (1, 1, 0)),
        ("Sp..p/.....", "east wait", [-1, -1], (2, 1, 0)),  # The glass stops the second throw.
        ("Sp.G./..G..", "east", [-1], (2, 1, 0)),  # It flies over a finish.
    ],
)
def test_steps(rows, actions, rewards, position):
    world = course(rows, legend=LEGEND, actions=EVERY_WAY)
    assert play(world, actions) == (rewards, position, False)


def test_parts_are_properties_that_any_block_can_have():
    blocks = {"bounce-pad": {"bounce": 2}, "oil": {"slippery": True, "reward": -4}}
    world = course("S/p/_/o/o/./.", blocks=blocks, legend={"o": ["oil"]})
    assert play(world, "south") == ([-5], (0, 1, 5), False)


def test_a_users_own_characters_and_blocks_win_over_the_parts():
    keys = {"legend": {"i": ["ice"], "p": ["water"]}, "blocks": {"ice": {"reward": -2}}}
    wall = {"v": {"path": "wait"}}
    world = course("S./i./p./.v/..", movers=wall, **keys)
    assert play(world, "south south south east") == ([-3, -11, -1, -2], (-1, 1, 3), False)


def test_a_course_can_still_have_47_blocks_of_its_own():
    own = {f"kind{n}": {"reward": -n} for n in range(47)}
    assert play(course("S/x/.", blocks=own, legend={"x": ["kind46"]}), "south")[0] == [-47]


def test_a_setting_for_a_misnamed_part_is_not_ignored():
    with pytest.raises(InputError, match="Did you mean 'bounce-pad'"):
        course("S/p/.", blocks={"pad": {"bounce": 5}})


def test_a_lift_raises_and_lowers_its_rider():
    lift = {"U": {"block": "lift", "over": "_", "level": 0, "path": "up*2 down*2"}}
    world = course("S/U/W/.", movers=lift, legend=LEGEND, actions=["south", "wait"])
    heights = [play(world, "south" + " wait" * waits)[1][1] for waits in range(4)]
    assert heights == [2, 3, 2, 1]
    assert parqour.solve(world).route == ["south", "wait", "south", "south"]


def test_a_lift_knocks_out_a_runner_whom_it_comes_down_on():
    lift = {"U": {"block": "lift", "level": 3, "path": "down up"}}
    assert play(course("S/U/.", movers=lift), "south") == ([-11], (0, 1, 0), False)


def test_a_lift_must_stay_above_the_floor():
    with pytest.raises(InputError, match="Start it at level 2"):
        course("S/U/.", movers={"U": {"path": "down*2 up*2"}})


@pytest.mark.parametrize(
    ("rows", "stop", "reward"), [("Siii../......", 3, -2), ("Sp__../......", 0, -11)]
)
def test_a_rival_stops_a_slide_and_shortens_a_throw(rows, stop, reward):
    world = course(rows + "/......")
    batch = Batch.of(Factory(world), [0], runners=2)
    batch.seats["x"], batch.seats["z"] = [0, 4], 0
    batch.step([world.actions.index(name) for name in ("east", "wait")])
    assert batch.seats[["x", "reward"]].tolist() == [(stop, reward), (4, -1)]


def test_each_part_looks_different_in_the_standard_view_and_in_the_wider_one():
    view = {"ahead": 1, "behind": 0, "side": 3, "blocks": True}
    seen = Batch.of(Factory(course("...S.../.<>^vip/.......", view=view)), [0]).observe()[0, :, 1]
    assert len(np.unique(seen[:8], axis=1).T) == len(np.unique(seen[8:], axis=1).T) == 7


@pytest.mark.parametrize("width", [7, 8, 21, 60])
@pytest.mark.parametrize("kind", ["belts", "ice-rink", "bounce-pads", "lifts", "maze"])
def test_each_section_type_can_be_walked_on_its_defaults(kind, width):
    world = from_keys({"width": width, "actions": WALKING, "section": [{"type": kind}]})
    assert len(np.unique(Factory(world).draw(range(40)).ground, axis=0)) > 20 or kind == "lifts"
    for layout in range(3):
        assert play(world, " ".join(parqour.solve(world, layout=layout).route), layout)[2]


def test_a_maze_with_no_loops_is_a_tree():
    world = from_keys({"width": 9, "actions": WALKING, "section": [{"type": "maze", "loops": 0}]})
    rooms = Factory(world).draw(range(20)).ground[:, 2:-2] == 0
    # 5 x 5 rooms, and the 24 passages that join them.
    assert rooms.sum(axis=(1, 2)).tolist() == [49] * 20


def test_lifts_may_fill_the_whole_width_and_no_more():
    keys = {"section": [{"type": "lifts", "lifts": 2, "lift_width": 2}]}
    keys["actions"] = ["south", "west", "east", "wait"]
    assert parqour.solve(keys | {"width": 4}).optimum > 0
    with pytest.raises(parqour.InputError, match="do not fit"):
        parqour.load(keys | {"width": 3})


def test_a_belt_does_not_carry_a_runner_whose_episode_is_over():
    world = course(".S./...", blocks={"finish": {"belt": "east"}})
    assert play(world, "south")[1] == play(course(".S./..."), "south")[1]
