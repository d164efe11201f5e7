"""Courses that run any way, their checkpoints, and drawn maps that vary."""

import numpy as np
import pytest
from helpers import INPUTS, course, play

import parqour
from parqour.errors import InputError
from parqour.worlds.catalog import from_keys
from parqour.worlds.course.layouts.factory import Factory, NoWayError
from parqour.worlds.course.rules.progress import clear_run

WALKING = ["south", "west", "east", "north"]


def test_a_course_that_runs_north_gives_each_line_when_it_is_reached():
    world = parqour.load(INPUTS / "northward.toml")
    assert play(world, "wait north north north north north")[0] == [-1, -1, -1, 49, -1, 249]


def test_lines_on_both_sides_count_and_a_fall_returns_to_the_last():
    world = course("...", "_../.S./...", "..G", checkpoint=10)
    rewards, position, _ = play(world, "south north north north south west")
    assert (rewards, position) == ([9, -1, -1, 9, -1, -11], (0, 1, 0))


def test_marked_cells_give_once_in_order_and_a_fall_returns_to_the_last():
    world = course("S1.2_/....G", checkpoint_cells={"1": 10, "2": 20})
    assert play(world, "east west east east east east") == (
        [9, -1, -1, -1, 19, -11],
        (1, 1, 0),
        False,
    )
    # One that is skipped is lost.
    assert play(world, "south east east east north west west")[0][4:] == [19, -1, -1]


def test_a_marked_cell_must_be_drawn():
    with pytest.raises(InputError, match="no map has a 2"):
        course("S1/..", checkpoint_cells={"1": 10, "2": 20})


def test_shaping_leads_by_the_marked_cells_to_the_finish_wherever_they_are():
    run = clear_run(Factory(course("G.S.1/.....", checkpoint_cells={"1": 10})))
    assert run.steps[:, 0, :4].tolist() == [[8, 7, 6, 5], [0, 1, 2, 3]]
    assert run.values[:, 0, 2].tolist() == [250 + 10 - 6, 250 - 2]


def test_an_unfinishable_course_names_the_action_that_would_help():
    with pytest.raises(NoWayError, match="Add leap-east to `actions`"):
        parqour.load(INPUTS / "gap-to-the-east.toml")
    world = parqour.load(INPUTS / "gap-to-the-east.toml", {"actions": ["east", "leap-east"]})
    assert parqour.solve(world).optimum == 246
    with pytest.raises(NoWayError, match="No other action would help"):
        course("S/#/.")
    with pytest.raises(NoWayError, match="Add jump-north and leap-east to"):
        course("h._G/h###/S###", actions=["east", "north"])


@pytest.mark.parametrize("out", [[], ["--out", "seen.png"]])
def test_an_unfinishable_course_can_be_shown(cli, out):
    shown = cli("show", str(INPUTS / "gap-to-the-east.toml"), *out)
    assert (shown.status, "leap-east" in shown.out) == (0, True)
    assert ("Wrote seen.png" if out else "S._.G") in shown.out


def test_a_course_that_runs_north_draws_again_the_section_that_blocks_it():
    hard = {"type": "poles", "length": 6, "density": 0.55}
    ends = [{"type": "drawn", "map": row} for row in ("GGGGG", "..S..")]
    world = from_keys({"actions": WALKING, "section": [ends[0], hard, hard, hard, ends[1]]})
    for layout in range(20):
        assert parqour.solve(world, layout=layout).optimum > 200


def varying(rows, **random):
    world = from_keys({"section": [{"type": "drawn", "map": rows.split("/"), "random": random}]})
    factory = Factory(world)
    assert world.generated
    return factory.draw(range(2000)).ground == factory.stock.columns["floor",]


def test_each_cell_is_drawn_by_its_weights():
    floor = varying("S../xxx/...", x={".": 3, "~": 1})[:, 1]
    assert floor.mean() == pytest.approx(0.75, abs=0.02)
    assert floor.all(axis=1).mean() == pytest.approx(0.75**3, abs=0.03)


@pytest.mark.parametrize(("per", "patterns"), [("cell", 16), ("group", 4), ("section", 2)])
def test_cells_can_share_a_draw(per, patterns):
    floor = varying("S..../xx.xx/.....", x={"columns": {".": 1, "~": 1}, "per": per})
    assert len(np.unique(floor, axis=0)) == patterns


def test_dealing_opens_exactly_one_door_in_each_wall():
    floor = varying("S..../DDDDD/...../DDDDD/.....", D={"columns": {".": 1, "#": 4}, "deal": True})
    assert (floor[:, [1, 3]].sum(axis=2) == 1).all()
    assert len(np.unique(floor, axis=0)) == 25


def test_a_layout_with_no_way_through_is_drawn_again():
    assert varying("S./xx/..", x={".": 1, "#": 2})[:, 1].any(axis=1).all()


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"Z": 1}, "unknown character 'Z'"),
        ({"S": 1}, "leave S out"),
        ({".": 0}, "every weight is 0"),
        ({"columns": {".": 1, "#": 4}, "deal": True}, "add up to 5, but the map has 2"),
        ({"#": 1}, "no way to the finish"),
    ],
)
def test_a_bad_choice_is_explained(choice, message):
    with pytest.raises(InputError, match=message):
        varying("S./xx/..", x=choice)
