"""A class hands in tables, in every form, some of them from loops with a classic bug."""

import csv
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from helpers import grid
from student_loops import q_learning

import parqour
from parqour.grading.mistakes import wrong_choices

MAP = "S..\n.#X\n..G\n...\n"
WORLD = parqour.load(MAP)
BEST = np.nan_to_num(parqour.solve(WORLD).q)
NAMES = ["left", "right", "up", "down"]
CELLS = list(np.ndindex(4, 3))


def kinds(world, q):
    return [symptom.kind for symptom in parqour.grade(world, q).diagnosis]


@pytest.mark.parametrize("world", ["pitfall-grid", "dyna-maze"])
@pytest.mark.parametrize(
    "loop", [{"bug": "reads the next start"}, {"bug": "reads the goal's row", "initial": 200.0}]
)
def test_a_target_that_bootstraps_through_an_ending_is_named(world, loop):
    assert "bootstraps-through-ending" in kinds(world, q_learning(world, 400, **loop))


@pytest.mark.parametrize(
    ("world", "gamma"),
    [("pitfall-grid", 0.9), ("cliff", 0.95), ("dyna-maze", 0.8), ("pitfall-grid", 0)],
)
def test_a_wrong_gamma_is_named_with_the_one_that_fits(world, gamma):
    found = parqour.grade(world, q_learning(world, gamma=gamma)).diagnosis
    assert f"gamma = {gamma:g}," in next(s.message for s in found if s.kind == "wrong-gamma")


@pytest.mark.parametrize("world", ["pitfall-grid", "cliff", "dyna-maze"])
def test_actions_in_another_order_and_transposed_cells_are_named(world):
    q, shape = q_learning(world, epsilon=0.5), parqour.load(world).shape
    (swapped,) = parqour.grade(world, q[:, [2, 1, 3, 0]]).diagnosis
    assert swapped.kind == "action-order"
    assert "order up, right, down, left," in swapped.message
    assert kinds(world, q.reshape(*shape, 4).transpose(1, 0, 2).reshape(-1, 4)) == ["transposed"]


def test_too_little_experience_is_named():
    assert kinds("pitfall-grid", q_learning("pitfall-grid", 10, epsilon=0)) == ["unexplored"]


@pytest.mark.parametrize("world", ["pitfall-grid", "cliff", "four-by-three", "gym:FrozenLake-v1"])
@pytest.mark.parametrize("seed", range(3))
def test_a_correct_table_is_not_accused_however_noisy(world, seed):
    best = np.nan_to_num(parqour.solve(world).q)
    noise = np.random.default_rng(seed).normal(0, 0.03 * seed * np.median(abs(best)), best.shape)
    assert kinds(world, best + noise) == []
    assert (
        kinds(world, q_learning(world, 2500, alpha=0.1 + 0.1 * seed, epsilon=0.4, seed=seed)) == []
    )


def test_the_error_leaves_out_states_that_no_episode_reaches():
    world = grid("S.G#.")
    q = np.array([[98, 99, 98, 98], [98, 103, 99, 99], [7] * 4, [np.nan] * 4, [500] * 4])
    assert parqour.grade(world, q).q_error == 3


def sheet(rows, delimiter=","):
    lines = [delimiter.join(map(str, row)) for row in rows]
    return "\r\n".join(line.replace(".", ",") if delimiter == ";" else line for line in lines)


ROWS = BEST.tolist()
VALUES = {
    "plain.csv": sheet(ROWS),
    "excel.csv": "\ufeff" + sheet([NAMES, *ROWS, ["", "", "", ""]], ";"),
    "pandas.csv": sheet([["", 0, 1, 2, 3], *([s, *row] for s, row in enumerate(ROWS))]),
    "no-index.csv": sheet([range(4), *ROWS]),
    "reordered.csv": sheet(
        [["My table"], ["Down", "Up", "Right", "Left"], *BEST[:, ::-1].tolist()]
    ),
    "cells.csv": sheet([["x", "y", *NAMES], *([c, r, *BEST[3 * r + c]] for r, c in CELLS[::-1])]),
    "long.csv": sheet(
        [["state", "action", "q"], *([s, NAMES[a], BEST[s, a]] for s, a in np.ndindex(12, 4))]
    ),
    "savetxt.txt": sheet(ROWS, " "),
    "lists.json": json.dumps(BEST.reshape(4, 3, 4).tolist()),
    "wrapped.json": json.dumps({"gamma": 1, "Q": dict(enumerate(ROWS))}),
    "named.json": json.dumps(
        {str(c): dict(zip(NAMES, r, strict=True)) for c, r in zip(CELLS, ROWS, strict=True)}
    ),
    "pairs.json": json.dumps(
        {str((c, NAMES[a])): BEST[s, a] for s, c in enumerate(CELLS) for a in range(4)}
    ),
}
POLICIES = {
    "numbers.csv": sheet(BEST.argmax(axis=1).reshape(4, 3).tolist()),
    "arrows.csv": "↓,←,←\n↓,#,X\n→,→,G\n→,→,↑",
    "words.json": json.dumps({s: NAMES[a] for s, a in enumerate(BEST.argmax(axis=1))}),
    "column.csv": sheet([["action"], *BEST.argmax(axis=1)[:, None].tolist()]),
}


@pytest.fixture
def marked(cli):
    Path("world.txt").write_text(MAP)
    Path("class").mkdir()

    def mark(*more):
        printed = cli("grade", "class", "--world", "world.txt", "--json", *more)
        assert printed.status == 0
        return {Path(row["file"]).name: row for row in printed.json["rows"]}

    return mark


def test_every_usual_form_is_read(marked):
    for name, text in (VALUES | POLICIES).items():
        Path("class", name).write_bytes(text.encode())
    np.save("class/q.npy", BEST)
    np.savez("class/run.npz", returns=np.zeros(9), q_table=BEST)
    for name in ("answers.csv", "answers.npz"):
        parqour.solve(WORLD).export(Path("class", name))
    rows = marked()
    assert len(rows) == len(VALUES) + len(POLICIES) + 4
    for name, row in rows.items():
        assert (name, row["value"], row["diagnosis"]) == (name, 97, [])
        assert row["q_error"] == (None if name in POLICIES else 0)


class Trap:
    def __reduce__(self):
        return Path("sprung").touch, ()


def test_a_bad_file_gets_its_own_row_and_no_pickle_or_code_is_run(marked):
    np.save("class/=good.npy", BEST)
    np.save("class/dict.npy", np.array(Trap()))
    np.savez("class/dict.npz", q=np.array(Trap()))
    np.save("class/turned.npy", BEST.T)
    Path("class/q.pkl").write_bytes(pickle.dumps(Trap()))
    for name in ("q.py", "q.py:agent"):
        Path("class", name).write_text("open('sprung', 'w')")
    Path("class/word.csv").write_text(sheet([*ROWS[:-1], [1, 2, "three", 4]]))
    Path("class/cut.json").write_text("[[1, 2")
    rows = marked("--out", "class/marks.csv")
    assert rows == marked("--out", "class/marks.csv")
    assert not Path("sprung").exists()
    assert rows.pop("=good.npy")["regret"] == 0
    assert rows.pop("turned.npy")["diagnosis"][0]["kind"] == "transposed"
    assert {(r["regret"], r["diagnosis"][0]["kind"]) for r in rows.values()} == {
        (None, "unreadable")
    }
    assert all("pickle" in rows[name]["error"] for name in ("dict.npy", "dict.npz", "q.pkl"))
    assert "Line 12: 'three'" in rows["word.csv"]["error"]
    with Path("class/marks.csv").open() as stream:
        assert [row["regret"] for row in csv.DictReader(stream)] == ["0"] + [""] * 8


def test_marks_never_replace_a_submission(cli):
    Path("q.csv").write_text(VALUES["plain.csv"])
    assert cli("grade", "q.csv", "--world", "cliff", "--out", "q.csv").status == 2
    assert Path("q.csv").read_text().count("\n") == 11


def test_only_a_cell_whose_own_arrow_is_wrong_is_ringed():
    corridor = parqour.solve(grid("....G"))
    assert wrong_choices(corridor, np.array([1, 1, 2, 1, 0])).tolist() == [0, 0, 1, 0, 0]
    # Where steps are free, no step gives anything away, and yet the loop is at fault.
    free = parqour.solve(grid("....G", floor_reward=0))
    assert wrong_choices(free, np.array([1, 1, 1, 0, 0])).tolist() == [0, 0, 0, 1, 0]
