"""What can differ between layouts: a mover's presence and timing, and a section's numbers."""

import numpy as np
import pytest
from helpers import course

import parqour
from parqour.worlds.course.layouts.factory import Factory

SLIDER = {"path": "east west"}


def drawn(section, count=400, **keys):
    world = parqour.load({"section": [section], "width": 12} | keys)
    return (factory := Factory(world)), factory.draw(range(count))


def test_a_mover_that_a_layout_lacks_leaves_no_trace():
    world = course("S../X../GGG", movers={"M": SLIDER}, random={"X": {"M": 1, ".": 3}})
    present = Factory(world).draw(range(400)).pieces["height"][:, 0]
    assert present.mean() == pytest.approx(0.25, abs=0.07)
    seen, plain = (
        parqour.dataset(one, layouts=[int(present.argmin())], states="route")["observations"]
        for one in (world, course("S../.../GGG"))
    )
    assert np.array_equal(seen, plain)


def test_cells_that_touch_share_a_random_lead():
    mover = {"path": "east*2 west*2", "lead": "random"}
    world = course("S......./MM...M../GGGGGGGG", movers={"M": mover})
    leads = Factory(world).draw(range(200)).pieces["lead"]
    assert (world.generated, set(leads[:, 0])) == (True, {0, 1, 2, 3})
    assert (leads[:, 0] == leads[:, 1]).all()
    assert (leads[:, 0] == leads[:, 2]).mean() == pytest.approx(0.25, abs=0.1)


def test_a_mover_that_only_some_layouts_have_may_not_cross_the_start():
    with pytest.raises(parqour.InputError, match="crosses the start"):
        course("XS./.../GGG", movers={"M": SLIDER}, random={"X": {"M": 1, ".": 999}})


def test_a_range_of_densities_is_drawn_for_each_layout():
    factory, made = drawn({"type": "puddles", "length": 43, "density": [0.1, 0.4]})
    shares = (made.ground[:, 1:-2] == factory.stock.column("~")).mean(axis=(1, 2))
    assert np.quantile(shares, [0.1, 0.5, 0.9]) == pytest.approx([0.13, 0.25, 0.37], abs=0.02)
    assert np.array_equal(factory.draw([7]).ground[0], made.ground[7])


def test_a_range_of_whole_numbers_has_both_of_its_ends():
    section = {"type": "sliding-walls", "length": 3, "walls": 1, "wall_width": [1, 3]}
    made = drawn(section | {"travel": [2, 3]}, actions=["south", "west", "east", "wait"])[1]
    assert set((made.pieces["height"] > 0).sum(axis=1)) == {1, 2, 3}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"density": [0.4, 0.1]}, "lower end"),
        ({"density": [0.1, 2]}, "density"),
        ({"length": [5, 9]}, "Give one number"),
    ],
)
def test_a_bad_range_is_refused(keys, message):
    with pytest.raises(parqour.InputError, match=message):
        drawn({"type": "poles"} | keys)
