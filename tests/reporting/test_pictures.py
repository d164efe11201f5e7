"""What pictures and videos show, by their geometry and their text."""

import numpy as np
import pytest
from helpers import block, course, grid, mission, touch
from matplotlib.figure import Figure

import parqour
from parqour.render.camera import facing
from parqour.render.captions import paced
from parqour.render.faces import GLOWING, boxes, faces, joined, rgba
from parqour.render.renderer import Renderer
from parqour.render.shading import STRIP
from parqour.render.video import FRAMES_PER_STEP, HOLD
from parqour.reporting.top_down import mark_cells
from parqour.reporting.watching import video_of
from parqour.worlds.course.pictures import video
from parqour.worlds.course.pictures.decorations import arch
from parqour.worlds.mission.actions import setup_of
from parqour.worlds.mission.pictures import faces_round
from parqour.worlds.registry import kind_of


def test_a_sloping_pane_tints_only_what_is_behind_it():
    wall = boxes((-9, -9, 5), (18, 18, 1), rgba("#ff0000"))
    # It is nearer than the wall below eye level, and passes through it above.
    corners = [(-9, -2, 3), (-9, 2, 7), (9, 2, 7), (9, -2, 3)]
    pane = faces([corners, corners[::-1]], rgba("#0000ff", 0.5))
    picture = Renderer(32, 32).draw(joined([wall, pane]), facing((0, 0, 0), 0, 0, 60), (0, 0, 0))
    above, below = picture[12, 16, 2], picture[20, 16, 2]
    assert above < 20 < 80 < below


def test_a_ring_is_drawn_round_its_own_row_and_column():
    axes = Figure().subplots()
    mark_cells(axes, [(1, 4)], (3, 6))
    x, y = axes.lines[0].get_data()
    assert (x[:4].mean(), y[:4].mean()) == pytest.approx((4, 1))


@pytest.mark.parametrize(("length", "arrows"), [(60, True), (61, False)])
def test_a_q_map_speaks_of_green_arrows_only_where_it_draws_them(length, arrows):
    figure = parqour.show(grid("S" + "." * (length - 2) + "G"), q=np.zeros((length, 4)))
    assert ("Green" in figure.axes[0].get_xlabel()) == arrows


def test_a_grade_over_layouts_shows_its_regrets():
    grade = parqour.grade("river-run", lambda seen: 0, layouts=range(4))
    assert 'alt="Regrets"' in grade._repr_html_()


def test_the_arch_stands_evenly_just_outside_the_finish():
    x = arch(np.array([(column, 0, 9) for column in range(2, 7)]), (0, 1)).corners[..., 0]
    assert (x.min(), x.max()) == pytest.approx((2 - 0.3, 7 + 0.3))


def test_a_races_clock_counts_its_steps_and_stops_at_its_end(monkeypatch):
    monkeypatch.setattr(video, "filmed", lambda frames, size: (one[0].left[0] for one in frames))
    world = course(".S./.../...")
    south = [("south", lambda batch, seats: np.zeros(len(seats), int))]
    clock = list(video.race_video(world, 0, south, 2, "chase", (32, 32)))
    assert clock[::FRAMES_PER_STEP][:4] == ["Step 0", "Step 1", "Step 2", "Step 2"]


def test_in_a_mission_lava_glows_and_stone_does_not():
    def glowing(material):
        terrain = setup_of(parqour.load(mission(block(material, 2, 4, 2)))).stage.at(0)
        return (faces_round(terrain, (0, 4, 0), []).styles == GLOWING).sum()

    assert (glowing("lava"), glowing("stone")) == (5, 0)  # One side rests on the ground.


def test_a_missions_video_shows_the_whole_route_and_then_holds():
    pays = touch(("gold_block", 10, "onceOnly"), quit_on=["gold_block"])
    world = parqour.load(mission(block("gold_block", 0, 3, 2), pays))
    frames = list(video_of(world, size=(48, 32)))
    assert len(frames) == (1 + 2 + HOLD) * FRAMES_PER_STEP  # The start, and two steps.


def test_a_world_with_no_map_has_a_display_and_a_report_without_pictures_of_it():
    world = parqour.load("maximisation-bias")
    assert "<img" not in world._repr_html_() + parqour.solve(world)._repr_html_()
    assert "lacks" not in (parqour.train(world, steps=100).path / "report.html").read_text()
    with pytest.raises(parqour.InputError, match="no map"):
        kind_of(world).pictures.top_down()


@pytest.mark.parametrize(("speed", "shown"), [(2, [0, 2, 4]), (0.5, [0, 0, 1, 1, 2, 2])])
def test_speed_skips_or_repeats_frames(speed, shown):
    assert list(paced(iter(range(9)), speed))[: len(shown)] == shown


def test_a_video_shows_a_cell_once_it_has_been_tried():
    door = {"columns": {".": 1}, "hidden": True}
    south = [lambda batch, seats: np.zeros(len(seats), int)]
    clip = video.record(course("S/D/G", random={"D": door}), 0, south)
    unknown = [clip.scenery_at(time).top_blocks()[1, 0] != 3 for time in (0, 1, 0)]  # 3 is floor.
    assert unknown == [True, False, True]


def test_a_picture_wider_than_a_strip_of_shading_has_no_seam():
    wall = boxes((-50, -50, 5), (100, 100, 1), rgba("#4080c0"))
    picture = Renderer(STRIP + 100, 8).draw(wall, facing((0, 0, 0), 0, 0, 5), (0, 0, 0))
    assert len(np.unique(picture.reshape(-1, 3), axis=0)) == 1
