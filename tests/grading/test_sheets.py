"""A sheet is read as its author meant it, or is refused."""

from pathlib import Path

import numpy as np
import pytest
from helpers import INPUTS

import parqour

WORLD = parqour.load("S...\n.#X.\n...G\n")
BEST = parqour.solve(WORLD).q  # Its wall and its endings are rows of NaN.
POLICY = [[3, 1, 1, 3], [3, "", "", 3], [1, 1, 1, ""]]
LEFT, RIGHT, UP, DOWN = range(4)


def written(rows):
    text = "\n".join(",".join("" if c != c else str(c) for c in row) for row in rows)
    Path("sheet.csv").write_text(text + "\n")
    return "sheet.csv"


def numbered(rows, header, first=0):
    return [header, *([n, *row] for n, row in enumerate(rows, first))]


@pytest.mark.parametrize("name", ["policy-with-index", "a-column-per-state"])
def test_what_pandas_saves_for_the_lake(name):
    lake = parqour.load("gym:FrozenLake-v1", {"gamma": 0.99})
    grade = parqour.grade(lake, INPUTS / "tables" / f"{name}.csv")
    assert (grade.value, grade.regret) == pytest.approx((0.542, 0), abs=1e-3)


def test_a_name_in_a_header_outranks_its_number():
    assert parqour.grade("pitfall-grid", INPUTS / "tables/numbered-header.csv").regret == 0


@pytest.mark.parametrize(
    ("titles", "order"),
    [
        ("0 (up)|1 (down)|2 (left)|3 (right)", [UP, DOWN, LEFT, RIGHT]),
        ("Up (0)|Down (1)|Left (2)|Right (3)", [UP, DOWN, LEFT, RIGHT]),
        ("a0_north|a1_east|a2_south|a3_west", [UP, RIGHT, DOWN, LEFT]),
        ("Q(up)|Q(down)|Q(left)|Q(right)", [UP, DOWN, LEFT, RIGHT]),
        ("^|v|<|>", [UP, DOWN, LEFT, RIGHT]),
        ("act 3|act 1|act 0|act 2", [3, 1, 0, 2]),
        ("3|1|0|2", [3, 1, 0, 2]),
        ("V1|V2|V3|V4", [0, 1, 2, 3]),
        ("q4|q3|q2|q1", [3, 2, 1, 0]),
    ],
)
def test_columns_go_by_their_titles(titles, order):
    header = titles.split("|")
    assert parqour.grade(WORLD, written(numbered(BEST[:, order], ["", *header]))).q_error == 0
    assert parqour.grade(WORLD, written([header, *BEST[:, order]])).q_error == 0


@pytest.mark.parametrize(
    "rows",
    [
        BEST,
        [["state", "id", *"0123"], *([s, 11 - s, *BEST[s]] for s in range(12))],
        [["state", *"0123"], *([f"x={s % 4} y={s // 4}", *BEST[s]] for s in range(12))],
        [["where", *"0123"], *([s, *BEST[s]] for s in range(11, -1, -1))],
        [["", "", *"0123"], *([*divmod(s, 4), *BEST[s]] for s in range(11, -1, -1))],
        numbered(BEST[::-1].T, ["", *range(11, -1, -1)]),
        [
            ["", *range(12)],
            *(
                [name, *BEST[:, a]]
                for a, name in ((2, "up"), (3, "down"), (0, "left"), (1, "right"))
            ),
        ],
    ],
    ids=[
        "blank rows",
        "two keys",
        "x first",
        "any title",
        "two levels",
        "a column per state",
        "named rows",
    ],
)
def test_q_values_in_other_layouts(rows):
    assert parqour.grade(WORLD, written(rows)).q_error == 0


@pytest.mark.parametrize(
    "rows",
    [
        numbered(POLICY, ["", 0, 1, 2, 3]),
        numbered(POLICY, ["", "V1", "V2", "V3", "V4"], 1),
        numbered(POLICY, ["Unnamed: 0", 0, 1, 2, 3]),
        numbered(POLICY, [])[1:],
        [[0, 1, 2, 3], *POLICY],
        numbered(np.array(POLICY, object).reshape(-1, 1), ["", 0]),
    ],
)
def test_a_policy_with_numbers_along_its_sides(rows):
    grade = parqour.grade(WORLD, written(rows))
    assert (grade.value, grade.q_error) == (96, None)


def test_a_policy_whose_walls_are_a_blank_border():
    rows = [[""] * 5, ["", "right", "right", "", ""], [""] * 5]
    assert parqour.grade(["#####", "#S.G#", "#####"], written(rows)).value == 99


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        (numbered(BEST, ["", "0 (haut)", "1 (bas)", "2 (gauche)", "3 (droite)"]), "header should"),
        (numbered(BEST, ["", "up", "up", "left", "right"]), "header should"),
        (numbered(np.c_[BEST, BEST], ["", *range(8)]), "header should"),
        (numbered([[1, 3, 1, 0]] * 5, ["", 0, 1, 2, 3]), "3 rows of 4 actions"),
        ([[0, 1, 1, 3, 1], [3, 1, 1, 3, 1]], "3 rows of 4 actions"),
        ([[0, 3, 1, 1, ""], [1, 3, 1, 1, ""], [2, 3, 1, 1, ""]], "only numbering"),
        (numbered(np.full((3, 4), 0.5), ["", 0, 1, 2, 3]), "State values alone"),
    ],
)
def test_what_could_be_misread_is_refused(rows, said):
    with pytest.raises(parqour.InputError, match=said):
        parqour.grade(WORLD, written(rows))


def test_a_column_per_state_where_actions_have_only_numbers():
    q = parqour.solve("gym:CliffWalking-v1").q
    assert (
        parqour.grade("gym:CliffWalking-v1", written(numbered(q.T, ["", *range(48)]))).q_error == 0
    )


def test_a_dictionary_of_a_policys_rows_is_not_taken_for_q_values():
    with pytest.raises(parqour.InputError, match="ambiguous"):
        parqour.grade(WORLD, {0: [3, 1, 1, 3], 1: [3, 0, 0, 3], 2: [1, 1, 1, 0]})


def test_a_data_frame_keeps_its_labels():
    class Frame:
        def __array__(self, *_, **__):
            return BEST[:, ::-1]

        def to_csv(self, lineterminator):
            rows = numbered(BEST[:, ::-1], ["", "down", "up", "right", "left"])
            return Path(written(rows)).read_text()

    assert parqour.grade(WORLD, Frame()).q_error == 0


def map_of(text):
    Path("rewards.csv").write_text(text)
    return parqour.load("rewards.csv").map.split()


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (",,,\n,-1,-1,\n,-1,9,\n,,,\n", "#### #..# #.G# ####"),
        ("-1,-1,-1\n,,\n-1,-1,100\n", "... ### ..G"),
        ("-1,-1,\n-1,9,\n,,\n\n", ".. .G"),
        ("Rewards,\n,\n-1,-1\n-1,9\n", ".. .G"),
        ("-1,-1\r\r\n-1,-1\r\r\n-1,9\r\r\n", ".. .. .G"),
        (",0,1,2\n0,,,\n1,-1,9,\n2,-1,-1,\n", "### .G# ..#"),
        (",1,2\n1,-1,-1\n2,-1,9\n", ".. .G"),
        ("0,1,2,3\n,-1,-1,9\n,,,\n", "#..G ####"),
    ],
)
def test_a_blank_in_a_sheet_of_rewards_is_a_wall(text, rows):
    assert map_of(text) == rows.split()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("-1,-1\n\n-1,9\n", "line 2 is blank"),
        ("-1,-1\n-1,-1\n\n-1,9\n", "line 3 is blank"),
        (",\n-1,-1\n-1,9\n", "line 1 is blank"),
        (",-1,-1\n,-1,9\n", "first column is blank"),
        ("-1 -1 -1\n-1 9\n", "line 2 has 2 of a row's 3"),
        ("-1\t-1\n-1\t1,000\n", "line 2: .* thousands"),
        ("-1;-0,5\n-1;1.000\n", "line 2: .* thousands"),
        ("0,1,2\n-1,-1,9\n", "first row counts"),
        ("0,-1,-1\n1,-1,-1\n2,-1,9\n", "first column counts"),
    ],
)
def test_rewards_whose_place_is_in_doubt_are_refused(text, said):
    with pytest.raises(parqour.InputError, match=said):
        map_of(text)


def test_a_target_is_counted_from_the_corner_of_a_blank_border(cli):
    Path("a.csv").write_text(",,,,\n,-1,-1,-1,\n,-1,-5,-1,\n,-1,-1,-1,\n,,,,\n")
    assert "5 x 5" in cli("new", "a.toml", "--from", "a.csv", "--target", "1,1").out
    assert parqour.load("a.toml").map.split() == ["#####", "#G..#", "#.a.#", "#...#", "#####"]
