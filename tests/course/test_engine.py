"""Hand-worked episodes. Places are (x, y, z), with x = 0 in the middle and y = 1 on the floor."""

import numpy as np
import pytest
from helpers import course, play

import parqour
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.rules.batch import Batch
from parqour.worlds.course.rules.observe import PLANES


def test_the_first_course_gives_what_its_file_says():
    route = "west south south east east south south south south south"
    rewards, _, ended = play(parqour.load("first-course"), route)
    assert rewards == [-1, -1, 99, -1, -1, -1, -1, -1, -1, 249]
    assert ended


@pytest.mark.parametrize(
    ("rows", "actions", "rewards", "position"),
    [
        ("S./#./..", "south", [-2], (-1, 1, 0)),  # Two blocks of pole, paid once.
        ("S/./.", "west north", [-2, -2], (0, 1, 0)),
        ("S/~/~/.", "south wait south", [-11, -11, -11], (0, 1, 2)),
        ("S/~/./.", "leap", [-2], (0, 1, 2)),
        ("S/~/./.", "dash", [-12], (0, 1, 2)),
        ("S/h/./.", "south jump wait south", [-2, -1, -1, -1], (0, 1, 2)),
        ("S/h/./.", "jump", [-1], (0, 2, 1)),
        ("S./#./..", "jump", [-2], (-1, 1, 0)),
        ("S/_/./.", "leap", [-2], (0, 1, 2)),
        ("S/_/./.", "jump", [-11], (0, 1, 0)),
        ("S/_/./.", "dash", [-11], (0, 1, 0)),  # A fall ends the action.
    ],
)
def test_steps(rows, actions, rewards, position):
    assert play(course(rows), actions) == (rewards, position, False)


def test_termination_stops_the_step_at_once():
    assert play(course("S/L/./."), "dash") == ([-101], (0, 1, 1), True)


def test_a_finish_counts_at_any_height():
    assert play(course("S./G./.#"), "leap") == ([249], (-1, 2, 1), True)
    assert play(course("S/G/."), "leap") == ([249], (0, 1, 1), True)  # No level is that high.


def test_a_checkpoint_gives_once():
    rewards, _, _ = play(course("S/.", "././.", checkpoint=100), "dash north north south")
    assert rewards == [98, -1, -1, -1]


def test_a_fall_returns_to_the_safe_cell_nearest_the_middle_of_the_checkpoint_row():
    world = course("....S/.~#~.", "..._./.....", checkpoint=100)
    assert play(world, "south south west") == ([99, -1, -11], (-2, 1, 1), False)


def test_an_action_of_ones_own_gives_on_top_of_its_commands():
    own = {"zigzag": {"commands": ["east", "south", "west"], "reward": 0.5}}
    world = course(".S./.../...", action=own, actions=["zigzag"])
    assert play(world, "zigzag") == ([-2.5], (0, 1, 1), False)


def test_a_bridge_carries_its_runner():
    bridge = {"B": {"block": "bridge", "over": "~", "level": 0, "path": "east*2 west*2"}}
    # It steps on, and is then taken one cell east each step.
    assert play(course("S../B~~/...", movers=bridge), "south wait") == ([-1, -1], (1, 1, 1), False)


def test_a_wall_pushes_a_runner_and_knocks_it_out_when_there_is_no_room():
    world = course(".S./W../...", movers={"W": {"height": 2, "path": "east*2 west*2"}})
    assert play(world, "south") == ([-2], (1, 1, 1), False)
    # The step, the wall, and the fall.
    assert play(world, "south wait") == ([-2, -1 - 1 - 10], (0, 1, 0), False)


def test_a_tile_drops_its_runner_when_it_vanishes():
    tile = {"T": {"block": "tile", "over": "_", "level": 0, "path": "wait gone wait"}}
    assert play(course("S/T/.", movers=tile), "south wait") == ([-1, -11], (0, 1, 0), False)


def test_the_observation_shows_what_is_where():
    world = course("~S#/_h.", "GGG", checkpoint=5, view={"ahead": 2, "behind": 0, "side": 1})
    planes = dict(zip(PLANES, Batch.of(Factory(world), [0]).observe()[0].tolist(), strict=True))
    assert planes["rise"] == [[0, 0, 255], [0, 85, 0], [0, 0, 0]]
    assert planes["drop"] == [[0, 0, 0], [255, 0, 0], [0, 0, 0]]
    assert planes["hazard"][0][:2] == [160, 0]
    assert planes["checkpoint"] == [[0] * 3, [255] * 3, [0] * 3]
    assert planes["reward"] == [[0] * 3, [0] * 3, [255] * 3]


def test_the_observation_shows_where_movers_go_next():
    wall = {"W": {"height": 2, "path": "east*2 west*2"}}
    world = course(".S./W../...", movers=wall, view={"ahead": 1, "behind": 0, "side": 1})
    planes = dict(zip(PLANES, Batch.of(Factory(world), [0]).observe()[0][:, 1], strict=True))
    assert [int(np.argmax(planes[name])) for name in ("rise", "next", "after_next")] == [0, 1, 2]


@pytest.mark.parametrize("name", ["river-run", "gauntlet", "moving-parts"])
def test_replaying_the_solvers_route_collects_exactly_the_optimum(name):
    world = parqour.load(name)
    for layout in (3, 1_000_003, 2**40):
        solved = parqour.solve(world, layout=layout)
        rewards, _, ended = play(world, " ".join(solved.route), layout)
        assert (sum(rewards), ended) == (solved.optimum, True)
