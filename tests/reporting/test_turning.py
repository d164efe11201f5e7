"""The camera, the arch, the keys and the markings on courses that turn or have parts."""

import numpy as np
import pytest
from helpers import course
from random_worlds import EVERY_WAY

import parqour
from parqour.render.faces import rgba
from parqour.reporting.play import Game
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.pictures.details import details_of
from parqour.worlds.course.pictures.scenery import Scenery
from parqour.worlds.course.pictures.video import record
from parqour.worlds.course.rules.batch import Batch
from parqour.worlds.mission.exporting.course import export


def scenery_of(world):
    return Scenery(Batch.of(Factory(world), [0]), 0)


def corners_of(scenery, colour, time=0):
    faces = scenery.faces(time, None)
    return faces.corners[(faces.colours == rgba(colour)).all(axis=1)].reshape(-1, 3)


def test_the_camera_turns_with_the_route_and_ignores_a_dodge():
    world = course("S......G/" + "..#####./" * 8 + "........")
    route = iter(["south"] * 3 + ["east"] + ["south"] * 6 + ["east"] * 6 + ["north"] * 9)
    clip = record(world, 0, [lambda *_: [world.actions.index(next(route))]])
    yaws = [clip.heading(0, step) for step in (0, 3, 11, 20)]
    assert np.mod(yaws, 360).tolist() == [0, 0, 270, 180]


@pytest.mark.parametrize(("rows", "thin"), [("S../.../GGG", 2), ("S.G/..G/..G", 0), ("S.G/###", 0)])
def test_the_arch_stands_across_the_approach(rows, thin):
    banner = corners_of(scenery_of(course(rows)), "#23233a")
    assert np.ptp(banner, axis=0).argmin() == thin


@pytest.mark.parametrize(("belt", "way"), [(">", (1, 0)), ("^", (0, -1))])
def test_a_belts_arrow_moves_its_way(belt, way):
    scenery = scenery_of(course(f"S/{belt}/.", actions=["leap"]))
    first, later = (corners_of(scenery, "#ffd93d", time)[0, ::2] for time in (0, 0.1))
    assert later - first == pytest.approx(0.1 * np.array(way), abs=1e-6)


def test_the_picture_from_above_knows_heights_paths_and_lifts():
    movers = {"W": {"path": "east west"}, "U": {"level": 0, "path": "up down"}}
    details = details_of(scenery_of(course("S.h#/W.U./....", movers=movers)))
    assert details.heights[0].tolist() == [0, 0, 1, 0]
    assert [path.tolist() for path in details.paths] == [[[1, 0], [1, 1], [1, 0]]]
    assert details.lifts.tolist() == [[1, 2]]


def test_keys_move_the_way_that_the_camera_faces():
    world = course("S...G/.....", actions=EVERY_WAY)
    game = Game(world, 0, [], 1, "chase")
    named = {key: world.actions[action] for key, action in game.keys.items()}
    assert len(named) == len(EVERY_WAY)
    assert [named[key] for key in ("up", "i", "shift+up", "shift+i", "l")] == [
        *("east", "jump-east", "dash-east", "leap-east", "jump-south")
    ]
    list(game.press("shift+w"))
    assert game.batch.seats["x"].tolist() == [2]


def test_an_export_names_the_parts_that_it_cannot_express():
    said = str([export(parqour.load(name)).omissions for name in ("sky-tower", "frozen-maze")])
    assert all(
        part in said for part in ("Belts", "Ice", "Bounce pads", "Lifts", "Checkpoint cells")
    )
