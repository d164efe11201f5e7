import hashlib

import numpy as np
import pytest
from helpers import course, play

import parqour
from parqour.worlds.catalog import from_keys
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.layouts.registry import SECTION_TYPES
from parqour.worlds.course.layouts.tracks import read_path, ring
from parqour.worlds.course.rules.batch import Batch


def fingerprint(name, layout):
    """Hash a layout by its blocks' names and its movers' places, whatever their numbering."""
    factory = Factory(parqour.load(name))
    _, (ground,), (pieces,) = factory.draw([layout])
    columns, tracks, blocks = (
        list(factory.stock.columns),
        list(factory.stock.tracks),
        list(factory.stock.blocks),
    )
    movers = sorted(
        (x, z, y, height, blocks[block], lead, [stop[:3] for stop in tracks[track]])
        for x, z, y, height, block, track, lead in pieces.tolist()
    )
    return hashlib.sha256(repr(([columns[n] for n in ground.flat], movers)).encode()).hexdigest()[
        :12
    ]


# Stored grades depend on these. They must never change.
@pytest.mark.parametrize(
    ("name", "layout", "pinned"),
    [
        ("river-run", 0, "7d6e52563f36"),
        ("river-run", 7, "35913ddd22c4"),
        ("river-run", 999, "f7f989f8bc41"),
        ("river-run", 1010000, "8fb10f805fd2"),
        ("gauntlet", 0, "fcd0589a5218"),
        ("gauntlet", 7, "86e5e1f20932"),
        ("gauntlet", 999, "991ba985feb4"),
        ("gauntlet", 1010000, "f150951fd7fd"),
    ],
)
def test_numbered_layouts_keep_their_blocks(name, layout, pinned):
    assert fingerprint(name, layout) == pinned


def test_a_layout_does_not_depend_on_those_drawn_with_it():
    factory = Factory(parqour.load("river-run", {"section.1.density": 0.45}))
    assert np.array_equal(factory.draw(range(50)).ground[37], factory.draw([37]).ground[0])


def test_no_grading_layout_is_played_before_training_ends(monkeypatch):
    drawn, load, seen_in_training = [], Batch.load, []
    world = parqour.load("river-run")
    monkeypatch.setattr(
        Batch, "load", lambda *given: drawn.extend(given[2].numbers) or load(*given)
    )
    monkeypatch.setattr("parqour.worlds.course.kind.DEFAULT_GRADING", range(2))

    def note(doing, _):
        seen_in_training[:] = drawn if doing == "grading" else []

    parqour.train(world, steps=500, pictures=False, monitors=[note])
    # Validation takes the 10,000 layouts from 1,000,000, and training those after them.
    assert min(seen_in_training) == 1_000_000
    assert max(seen_in_training) > 1_010_000
    assert min(drawn) == 0


def test_river_run_is_as_its_file_describes():
    factory = Factory(parqour.load("river-run"))
    tops = np.array([column[-1] for column in factory.stock.columns])[
        factory.draw(range(300)).ground
    ]
    assert tops.shape == (300, 40, 21)
    assert np.flatnonzero((tops == "pole").any(axis=(0, 2))).tolist() == [*range(2, 9), 22, 26]
    assert np.flatnonzero((tops == "water").any(axis=(0, 2))).tolist() == [
        *range(12, 18),
        *range(31, 38),
    ]
    assert ((tops[:, 12:18] == "floor").sum(axis=2) == 3).all()
    assert (tops[:, 2:9] == "pole").mean() == pytest.approx(0.15, abs=0.01)
    assert (tops[:, 39] == "finish").all()


@pytest.mark.parametrize("name", sorted(set(SECTION_TYPES) - {"drawn"}))
def test_each_section_type_can_be_finished_on_its_defaults(name):
    world = from_keys(
        {"actions": ["south", "west", "east", "jump", "leap", "wait"], "section": [{"type": name}]}
    )
    solved = parqour.solve(world, layout=5)
    assert parqour.grade(world, "optimal", layout=5).finish_rate == pytest.approx(1)
    assert not solved.mdp.deterministic or play(world, " ".join(solved.route), 5)[2]


def test_a_section_that_cannot_be_finished_is_named():
    with pytest.raises(parqour.InputError, match=r"section 2 \(gaps\): no way to the finish"):
        from_keys({"section": [{"type": "poles"}, {"type": "gaps"}, {"type": "river"}]})
    with pytest.raises(parqour.InputError, match=r"section 2 \(drawn\).*row 1"):
        course("S", "./#/.")


def test_the_gauntlet_needs_jumps():
    with pytest.raises(parqour.InputError, match="no way to the finish"):
        parqour.load("gauntlet", {"actions": ["south", "west", "east", "dash", "wait"]})


def test_the_gauntlet_needs_timing():
    world, spoilt = parqour.load("gauntlet"), 0
    for layout in range(10):
        solved = parqour.solve(world, layout=layout)
        late = sum(play(world, " ".join(["wait", *solved.route]), layout)[0])
        spoilt += late < solved.optimum - 1  # The wait itself costs 1.
    assert spoilt > 5


def test_a_bar_turns_one_cell_at_a_time():
    stops = np.array(ring(2, 16, clockwise=True))[:, :2]
    assert stops[:4].tolist() == [[0, -2], [1, -2], [2, -2], [2, -1]]
    assert (abs(stops - np.roll(stops, 1, axis=0)).sum(axis=1) == 1).all()


def test_a_path_must_come_back():
    assert [stop[:3] for stop in read_path("east gone West")] == [
        (0, 0, True),
        (1, 0, True),
        (1, 0, False),
    ]
    with pytest.raises(parqour.InputError, match="bring it back"):
        read_path("east*3 west*2")


@pytest.mark.parametrize("actions", ["wait", "leap", "north wait", "dash jump"])
def test_giving_up_early_changes_no_layout(actions):
    sections = [
        {"type": "spinners", "length": 7, "radius": 2, "checkpoint": 5},
        {"type": "sliding-bridges", "length": 7, "bridges": 1, "travel": 4, "over": "lava"},
        {"type": "vanishing-tiles", "length": 6, "period": 4, "away": 2, "checkpoint": 5},
    ]
    keys = {"kind": "course", "width": 11, "section": sections}
    world = from_keys(keys | {"actions": ["south", "west", "east", *actions.split()]})
    quick, thorough = Factory(world), Factory(world)
    thorough._stride = 0
    assert quick._stride > 0
    assert all(map(np.array_equal, quick.draw(range(100)), thorough.draw(range(100))))
