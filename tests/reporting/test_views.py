from pathlib import Path

import imageio.v3 as imageio
import numpy as np
import pytest
from helpers import course, grid
from lxml import html

import parqour
from parqour._util.files import as_csv
from parqour._util.formatting import percent
from parqour.grading.mistakes import compare
from parqour.grading.races import line_up
from parqour.render.camera import facing
from parqour.render.faces import boxes, joined, rgba
from parqour.render.renderer import Renderer
from parqour.reporting.curves import smooth
from parqour.reporting.play import Game
from parqour.reporting.q_map import scaled
from parqour.reporting.words import verdict
from parqour.worlds.course.pictures.painter import Focus, aim
from parqour.worlds.mission.exporting.course import export
from parqour.worlds.mission.reading.document import Node, parse
from parqour.worlds.registry import kind_of

HOSTILE = "<script>alert(1)</script> & [bold]$x^{$[/oops] \x1b[31m"


def test_smoothing_does_not_bend_the_ends_of_a_line():
    line = np.arange(50.0)
    assert smooth(line, 10) == pytest.approx(line)
    assert abs(smooth(line + 5 * (-1) ** line, 10) - line).max() < 1


def test_scaled_values_have_100_as_their_largest():
    assert scaled(np.array([-8.0, 2.0, 4.0])).tolist() == [-200, 50, 100]


def test_nearly_all_is_not_rounded_to_all():
    assert [percent(share) for share in (1, 0.9999, 0.5, 1e-5)] == [
        "100%",
        "over 99.9%",
        "50%",
        "under 0.1%",
    ]


def test_the_nearer_block_hides_the_farther_and_glass_does_not():
    red, blue = (
        boxes((0, 0, 6), (1, 1, 1), rgba("#ff0000")),
        boxes((0, 0, 3), (1, 1, 1), rgba("#0000ff")),
    )
    glass = boxes((0, 0, 3), (1, 1, 1), rgba("#0000ff", 0.3))
    renderer, camera = Renderer(32, 32), facing((0.5, 0.5, 0), 0, 0, 60)
    hidden, veiled = (
        renderer.draw(joined([near, red]), camera, (0, 0, 0))[16, 16] for near in (blue, glass)
    )
    assert (hidden[0] < 10, hidden[2] > 150) == (True, True)
    assert veiled[0] > veiled[2] > 30
    assert renderer.depths()[16, 16] == pytest.approx(6, abs=0.01)


@pytest.mark.parametrize(
    ("camera", "left"), [("chase", "east"), ("first-person", "east"), ("overhead", "west")]
)
def test_left_means_left_in_the_picture(camera, left):
    game = Game(course(".S./.../..."), 0, [], 1, camera)
    assert game.course.actions[game.keys["left"]] == left
    view, before = aim(camera, game.take.scenery, Focus(1.5, 1, 0.5)), game.batch.seats["x"][0]
    list(game.press("left"))
    assert view.axes[0, 0] * (game.batch.seats["x"][0] - before) < 0


def test_a_person_sees_their_score_beside_the_optimum():
    rivals = line_up(world := course(".S./.../..."), ["optimal"], 0)
    alone, crowd = Game(world, 0, [], 1, "chase"), Game(world, 0, rivals, 3, "chase")
    for key in ("q", "up", "w", "up"):
        list(alone.press(key)), list(crowd.press(key))
    assert alone.result() == "Finished: you scored 247; the optimum is 248."
    assert "in place 3 of 3" in crowd.result()


@pytest.mark.parametrize("command", ["play", "watch"])
def test_with_no_display_it_says_so(cli, monkeypatch, command):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    printed = cli(command, "first-course")
    assert (printed.status, "no display" in printed.err) == (2, True)


def test_a_video_shows_each_stage_on_any_course(cli, river_run):
    words = ["--world", "first-course", "--stages", "--size", "96x64", "--out", "video.gif"]
    assert cli("watch", river_run.path, *words).status == 0
    frames = imageio.imread("video.gif")
    assert frames.shape[1:3] == (64, 3 * 96)
    assert (frames[0] != frames[10]).mean() > 0.2


def test_the_report_is_whole_and_names_where_the_worst_layouts_went_wrong(river_run):
    page = html.parse(river_run.path / "report.html")
    assert all(link.startswith("data:") for link in page.xpath("//@src | //@href"))
    assert page.xpath("//video")
    worst = page.xpath("//li")[0].text_content()
    assert f"Layout {river_run.grade.wrong[0]}" in worst
    assert "At step" in worst


def test_a_users_text_stays_text(cli):
    printed = cli("train", "cliff", "--set", f"title={HOSTILE}", "--out", "run")
    shown = HOSTILE.replace("\x1b", " ")
    assert shown in printed.out
    page = html.parse("run/report.html")
    assert (page.xpath("//h1")[0].text, page.xpath("//script")) == (shown, [])
    xml = export(parqour.load("first-course", {"title": HOSTILE})).xml
    assert Node(parse(xml)).one("About").one("Summary").text == shown.strip()
    assert as_csv(["a"], [["=1+1"], [-1.5]]) == "a\n'=1+1\n-1.5\n"
    assert cli("show", "cliff", "--set", f"title={HOSTILE}", "--out", "map.svg").status == 0
    assert "<script>" not in Path("map.svg").read_text()


def test_a_route_that_ends_with_a_leap_is_drawn_to_where_it_lands():
    world = course(".S./.../LLL/...", actions=["south", "leap"])
    (compared,) = compare(kind_of(world), parqour.solve(world).q, None, [], {})
    assert compared.best_route.tolist() == [[0, 1, 0], [1, 1, 0], [3, 1, 1]]  # It walks, and leaps.


@pytest.mark.parametrize(("gamma", "slip"), [(1, 0), (0.9, 0.5)])
def test_a_policy_that_is_often_cut_off_is_never_called_perfect(gamma, slip):
    world = grid("S....G", gamma=gamma, slip=slip, max_steps=4)
    grade = parqour.grade(world, np.tile([0, 1, 0, 0], (6, 1)))
    assert (grade.regret, grade.truncation_rate) == (0, 1)
    assert "Perfect" not in verdict(grade, world)
    assert "cuts off 100%" in verdict(grade, world)
