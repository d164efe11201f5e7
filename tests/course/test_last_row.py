"""Where no G is drawn, the finish takes the place of the last row's plain ground."""

import pytest
from helpers import INPUTS, course, play

import parqour
from parqour.runs.migrations import migrated
from parqour.worlds.catalog import from_keys
from parqour.worlds.registry import build_world

LAVA = INPUTS / "courses" / "lava-last-row.toml"


def test_lava_stays_lava():
    assert play(parqour.load(LAVA), "south south")[0] == [-1, -1 - 100]
    assert parqour.solve(LAVA).optimum == 250 - 3


@pytest.mark.parametrize(
    ("mark", "reward"), [("~", -1 - 10), ("_", -1 - 10), ("i", -1 - 1), ("s", 249), (".", 249)]
)
def test_only_ground_that_does_nothing_becomes_the_finish(mark, reward):
    # The ice slides the runner into the glass.
    assert play(course(f"S./{mark}.", legend={"s": ["stone"]}), "south")[0] == [reward]


def test_a_last_row_with_no_room_for_a_finish_is_refused():
    with pytest.raises(parqour.InputError, match="draw the finish with G"):
        parqour.solve(course("S./L~"))


def test_a_random_last_row_is_drawn_again_until_it_has_a_finish():
    world = from_keys(
        {"section": [{"type": "drawn", "map": "S\n?", "random": {"?": {"L": 3, ".": 1}}}]}
    )
    assert {parqour.solve(world, layout=layout).optimum for layout in range(8)} == {249}


def test_a_stored_run_keeps_the_finish_that_it_was_trained_on():
    keys = {"format": 2, "world": parqour.load(LAVA).model_dump(mode="json"), "settings": {}}
    assert play(build_world(migrated(keys)["world"]), "south south")[0] == [-1, 249]
