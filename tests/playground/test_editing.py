"""Edits keep a file's comments, order and spacing, and mistakes are found on their lines."""

import tomllib
from pathlib import Path

import pytest
from helpers import INPUTS

import parqour
from parqour.playground import editing
from parqour.playground.editing import edited
from parqour.playground.forms import outline_of
from parqour.playground.loading import world_of
from parqour.playground.locating import line_of
from parqour.playground.workspace import Workspace
from parqour.worlds.builtin import BUILTINS

COURSE = '''# Top.
[[section]]
type = "drawn"  # first
map = """
.S.
~.~
GGG
"""  # after

[[section]]
type = "poles"  # second
density = 0.1
'''


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('map = """\nS..\n..G\n"""  # c\n', 'map = """\nS..\n.#G\n"""  # c\n'),
        ('map = """\n  S . .\n  . . G\n"""\n', 'map = """\n  S . .\n  . # G\n"""\n'),
        (
            'map = [\n  "S..",  # top\n  "..G",  # low\n]\n',
            'map = [\n  "S..",  # top\n  ".#G",  # low\n]\n',
        ),
    ],
)
def test_painting_changes_one_character(before, after):
    assert (
        edited(f"# Mine.\n{before}slip = 0\n", editing.paint, None, [(1, 1)], "#")
        == f"# Mine.\n{after}slip = 0\n"
    )


def test_a_start_moves_and_a_new_brush_joins_the_legend():
    text = edited('map = "S..G"', editing.paint, None, [(0, 1)], "S")
    text = edited(text, editing.paint, None, [(0, 2)], "~")
    assert tomllib.loads(text) == {"map": ".S~G\n", "legend": {"~": {"reward": -5}}}


def test_resizing_keeps_a_finish_and_the_wind():
    assert edited(COURSE, editing.resize, 0, 4, 4) == COURSE.replace(
        ".S.\n~.~\nGGG", ".S..\n~.~.\n....\nGGGG"
    )
    windy = edited('map = "SG"\nwind = [1, 2]', editing.resize, None, 2, 3)
    assert tomllib.loads(windy) == {"map": "SG.\n...\n", "wind": [1, 2, 0]}


def test_sections_move_with_their_comments_and_keys_are_set_in_place():
    moved = edited(COURSE, editing.move_section, 1, 0)
    assert moved.index('"poles"  # second') < moved.index('"drawn"  # first')
    assert edited(COURSE, editing.set_key, ["section", 1, "density"], "[0, 0.5]") == COURSE.replace(
        "0.1", "[0, 0.5]"
    )
    assert "density" not in edited(COURSE, editing.set_key, ["section", 1, "density"], " ")
    assert tomllib.loads(edited(COURSE, editing.set_key, ["gamma"], "0.9"))["gamma"] == 0.9


@pytest.mark.parametrize("name", BUILTINS)
def test_every_built_in_can_be_edited_without_losing_a_comment(name):
    text = BUILTINS[name].read_text(encoding="utf-8")
    outline, world = outline_of(text), parqour.load(name)
    for index, section in enumerate(outline.get("sections", ())):
        last = len(outline["sections"]) - 1
        text = edited(
            edited(text, editing.move_section, index, last), editing.move_section, last, index
        )
        for field in section["fields"]:
            text = edited(text, editing.set_key, field["path"], field["value"] or field["default"])
    for one in outline["maps"]:
        for mark in ("#", one["rows"][0][0]):
            text = edited(text, editing.paint, one["section"], [(0, 0)], mark)
    assert world_of(text, name).model_dump(exclude={"map"}) == world.model_dump(exclude={"map"})
    for line in BUILTINS[name].read_text(encoding="utf-8").splitlines():
        assert line.partition("# ")[2] in text


@pytest.mark.parametrize(
    ("wrong", "right", "line"),
    [
        ("density = 7", "density = 0.1", 12),
        ("densty = 0.1", "density = 0.1", 12),
        ("density = ", "density = 0.1", 12),
        ('"pols"', '"poles"', 11),
        ("~?~", "~.~", 6),
        ("~.", "~.~", 6),
        ("~~~", "~.~", None),
        ("LLL", "~.~", 2),
        ("gamma = 2", "# Top.", 1),
        ('actions = ["sowth"]', "# Top.", 1),
    ],
)
def test_a_mistake_is_found_on_its_line(wrong, right, line):
    text = COURSE.replace(right, wrong)
    try:
        world_of(text, "mine")
    except parqour.InputError as error:
        found = line_of(text, str(error))
    else:
        found = None
    assert found == line


@pytest.mark.parametrize(
    "name",
    ["rewards.csv", "missions/" + sorted(INPUTS.glob("missions/*.xml"))[0].name, "chances.toml"],
)
def test_any_world_file_opens_as_the_same_world(name):
    opened = Workspace(Path()).open_given(str(INPUTS / name))
    mine, theirs = (
        parqour.solve(one) for one in (world_of(opened.text, opened.name), INPUTS / name)
    )
    assert (mine.optimum, mine.states) == (theirs.optimum, theirs.states)
