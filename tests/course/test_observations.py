import gymnasium
import numpy as np
import pytest
from helpers import course

import parqour
from parqour.worlds.catalog import from_keys
from parqour.worlds.registry import kind_of

FLOOR, HURDLE, WALL = 3, 5, 13
SLIDER = {"W": {"path": "east west"}}


def first_view(world, **view):
    return gymnasium.make("parqour/World-v0", world=world, view=view).reset()[0]


def test_the_whole_view_shows_blocks_checkpoints_and_the_movers_period():
    world = course("S.h/...", "W../...", checkpoint=5, movers=SLIDER)
    seen = first_view(world, whole=True, blocks=True, future="all")
    assert seen.shape == (8 + 4 + 2 + 2 * 2 * 2, 4, 3)
    assert np.argwhere(seen[5]).tolist() == np.argwhere(seen[8]).tolist() == [[0, 0]]
    assert seen[10, :, 0].tolist() == [0, 1, 1, 1]
    assert np.argwhere(seen[11]).tolist() == [[0, 0], [1, 1]]  # The start, and the row's middle.
    assert seen[12:14, 0].tolist() == [[FLOOR] * 3, [0, 0, HURDLE]]
    # On level 1 it is going east (1) and came west (2), and then the other way round.
    assert seen[16:18, 2].tolist() == [[WALL, 0, 0], [1 + 16 * 2, 0, 0]]
    assert seen[20:22, 2].tolist() == [[0, WALL, 0], [0, 2 + 16 * 1, 0]]


def test_added_planes_leave_the_standard_ones_alone_and_foretell_the_next_view():
    envs = [
        gymnasium.make("parqour/Gauntlet-v0", view=view)
        for view in ({}, {"blocks": True, "future": 3})
    ]
    before = [env.reset(options={"layout": 2})[0] for env in envs][1]
    standard, after = (env.step(6)[0] for env in envs)  # Both wait.
    assert np.array_equal(standard, after[:8])
    assert before[-12:].any()
    assert np.array_equal(before[-12:], after[-18:-6])


@pytest.mark.parametrize("view", [{"whole": True}, {"blocks": True, "future": 2}, {"ahead": 1}])
def test_the_dqn_trains_on_any_view(view):
    world = course("S../W../...", movers=SLIDER, view=view)
    assert parqour.train(world, agent="dqn", steps=3000, pictures=False).grade.finish_rate == 1


def test_too_large_a_view_is_refused():
    with pytest.raises(parqour.InputError, match="limit is 64 MB"):
        parqour.load("gauntlet", {"view": {"ahead": 100, "side": 100, "future": 1000}})


@pytest.mark.parametrize(
    "sections",
    [
        [{"type": "river"}, {"type": "doors", "doors": 1, "length": 30}],
        [{"type": "gaps", "density": 0.99, "length": 9}, {"type": "stairs", "flights": 1}],
        [{"type": "vanishing-tiles", "length": 8, "period": 90, "away": 44, "tile_width": 101}],
        [{"type": "drawn", "map": ["." * 101, "#" * 100 + ".", "." * 101, "." + "#" * 100] * 4}],
    ],
    ids=["doors", "gaps", "slow-tiles", "snake"],
)
def test_the_default_time_limit_fits_the_best_routes_of_a_wide_course(sections):
    keys = {"width": 101, "section": sections, "actions": ["south", "west", "east", "jump", "wait"]}
    unhurried, limit = from_keys(keys | {"max_steps": 10**6}), kind_of(from_keys(keys)).time_limit
    assert 100 < max(len(parqour.solve(unhurried, layout=n).route) for n in range(8)) <= limit
