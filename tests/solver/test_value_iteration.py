"""Value iteration sweep by sweep, and Gymnasium's grids as pictures."""

import numpy as np
import pytest
from helpers import grid

import parqour
from parqour.worlds.registry import kind_of


def test_a_sweep_reads_only_the_one_before():
    # In place, from the left, the second cell would already have 99 after one sweep.
    values = [parqour.solve(grid("G..S"), sweeps=k).v.tolist() for k in range(4)]
    assert values == [[0, 0, 0, 0], [0, 100, -1, -1], [0, 100, 99, -2], [0, 100, 99, 98]]


def test_sweeps_allow_for_chance_and_the_discount():
    swept = parqour.solve(grid("S.G", slip=0.2, floor_reward=0), gamma=0.5, sweeps=2)
    # V1 is 0.8 x 100 beside the goal. A slip stays put, so V2 is 80 + 0.2 x 0.5 x 80 there.
    assert swept.v.tolist() == pytest.approx([0.8 * 0.5 * 80, 88, 0])
    assert swept.policy[:2].tolist() == [1, 1]


def test_many_sweeps_reach_the_optimum():
    swept = parqour.solve("gym:FrozenLake-v1", gamma=0.9, sweeps=500)
    assert swept.v == pytest.approx(parqour.solve("gym:FrozenLake-v1", gamma=0.9).v)


@pytest.mark.parametrize("sweeps", [-1, 1.5, True, "3", 10**12])
def test_bad_sweeps_are_refused(sweeps):
    with pytest.raises(parqour.InputError, match=r"^sweeps"):
        parqour.solve("cliff", sweeps=sweeps)


def test_values_are_drawn_with_the_arrows_that_they_favour():
    values = parqour.solve("gym:CliffWalking-v1", sweeps=20).v
    axes = parqour.show("gym:CliffWalking-v1", v=values.reshape(4, 12)).axes[0]
    assert [one.get_text() for one in axes.texts if one.get_position() == (0, 3)] == ["-13.0"]
    arrows = axes.collections[-1]
    at_start = (abs(arrows.X) < 0.5) & (arrows.Y > 2.5)
    assert (arrows.U[at_start].tolist(), arrows.V[at_start].tolist()) == ([0], [-1])  # Up.
    with pytest.raises(parqour.InputError, match=r"\(48,\) or \(4, 12\)"):
        parqour.show("cliff", v=values[:5])


def test_gymnasiums_cliff_is_shown_watched_and_marked_as_a_grid(cli):
    assert "SCCCCCCCCCCG" in cli("show", "gym:CliffWalking-v1").out
    assert cli("watch", "gym:FrozenLake-v1", "--out", "lake.gif").status == 0
    table = np.nan_to_num(parqour.solve("gym:CliffWalking-v1").q).reshape(4, 12, 4)
    np.save("ann.npy", table)
    assert parqour.mark("gym:CliffWalking-v1", "ann.npy").rows[0]["regret"] == 0
    kind = kind_of(parqour.load("gym:CliffWalking-v1"))
    assert kind.pictures.as_grid()[1] == [3, 1, 0, 2]  # Left, right, up and down, by its numbers.
