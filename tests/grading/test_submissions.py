"""However a class's work arrives, each submission gets its row."""

import csv
import io
import os
import pickle
import shlex
import sys
import zipfile
from collections import defaultdict
from pathlib import Path

import joblib
import numpy as np
import pytest

import parqour

WORLD = ["S.G"]
RIGHT, LEFT = "1,1,0", "0,0,0"


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def outcomes(rows):
    return {Path(row["file"]).as_posix(): row["error"] or row["value"] for row in rows}


def test_a_classs_archive_is_marked_as_its_folder_would_be(cli):
    Path("world.txt").write_text("S.G")
    run = parqour.train("world.txt", steps=500, pictures=False).path
    files = {
        "ann/q.csv": RIGHT,
        "ben/": "",
        "cat/.DS_Store": "x",
        "dan.zip": zipped({"work\\q.csv": LEFT}),
        "eve.zip": zipped({}),
        "fay.npy": "",
        "gus.zip": "PK",
        "hal.zip": zipped({"_stable_baselines3_version": "2"}),
        "__MACOSX/ann/._q.csv": "x",
        **{f"ivy/{f.relative_to(run).as_posix()}": f.read_bytes() for f in run.rglob("*.*")},
    }
    Path("class.zip").write_bytes(zipped(files))
    rows = cli("grade", "class.zip", "--world", "world.txt", "--json").json["rows"]
    found = {name.removeprefix("class.zip/"): said for name, said in outcomes(rows).items()}
    assert "saved model" in found.pop("hal.zip")
    assert found == {
        "ann/q.csv": 99,
        **dict.fromkeys(("ben", "cat", "eve.zip"), "This submission is empty."),
        "dan.zip/work/q.csv": -100,
        "fay.npy": "The file is empty.",
        "gus.zip": "This .zip is cut off or damaged.",
        "ivy": 99,
    }
    with zipfile.ZipFile("class.zip") as archive:
        archive.extractall("class")
    assert [*outcomes(parqour.mark(WORLD, "class").rows).values()] == [*outcomes(rows).values()]


def test_a_damaged_or_misnamed_member_costs_only_its_own_row():
    data = zipped({"a.csv": RIGHT, "b.csv": "2,2,2", "../a.csv": LEFT})
    Path("class.zip").write_bytes(data.replace(b"2,2,2", b"1,1,1"))
    found = outcomes(parqour.mark(WORLD, "class.zip").rows)
    assert "CRC" in found.pop("class.zip/b.csv")
    assert found == {"class.zip/a.csv": 99, "class.zip/a.csv (2)": -100}


def test_an_empty_folder_is_an_error_alone_and_a_row_among_others():
    Path("ann").mkdir()
    Path("ben.csv").write_text(RIGHT)
    with pytest.raises(parqour.InputError, match="empty"):
        parqour.mark(WORLD, "ann")
    assert len(parqour.mark(WORLD, ["ann", "ben.csv"]).rows) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a name must be Unicode")
def test_names_that_are_not_utf_8_are_spelt_out():
    Path("class").mkdir()
    for name in (b"Ren\xe9.csv", b"Ren\xe8.pkl"):
        Path("class", os.fsdecode(name)).write_text(RIGHT)
    (world := Path(os.fsdecode(b"ch\xe2teau.txt"))).write_text("S.G")
    parqour.mark(world, "class").export("marks.csv")
    rows = csv.DictReader(Path("marks.csv").read_text().splitlines())
    assert [(row["file"], row["value"]) for row in rows] == [
        (r"class/Ren\xe8.pkl", ""),
        (r"class/Ren\xe9.csv", "99"),
    ]


def test_the_marks_say_how_each_file_was_read():
    np.save("values.npy", [[0, 7, 0, 0]] * 3)
    np.save("chances.npy", [[0.1, 0.7, 0.1, 0.1]] * 3)
    parqour.mark(WORLD, ["values.npy", "chances.npy"]).export("marks.csv")
    rows = csv.DictReader(Path("marks.csv").read_text().splitlines())
    assert ["probabilities" in row["read_as"] for row in rows] == [False, True]


def test_marks_that_a_spreadsheet_has_saved_again_are_no_submission():
    Path("class").mkdir()
    Path("class/a.csv").write_text(RIGHT)
    parqour.mark(WORLD, "class").export(path := Path("class/marks.csv"))
    path.write_text("\ufeffmine;" + path.read_text().replace(",", ";"), encoding="utf-8")
    assert len(parqour.mark(WORLD, "class").rows) == 1


Q = np.array([[0, 1, 0, 0.5]] * 3)
BY_CELL = defaultdict(list, {(0, np.int64(n)): Q[n] for n in range(3)})


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("my q.pkl", lambda path: path.write_bytes(pickle.dumps(Q))),
        ("a.pickle", lambda path: path.write_bytes(pickle.dumps(BY_CELL))),
        ("a.npy", lambda path: path.write_bytes(pickle.dumps(Q.tolist()))),
        ("a.npy", lambda path: np.save(path, {0: {np.int64(1): np.float32(1)}, 1: {1: 1}})),
        ("a.npz", lambda path: np.savez(path, table=BY_CELL)),
        ("a.joblib", lambda path: joblib.dump(Q, path, compress=3)),
    ],
)
def test_the_line_that_is_offered_converts_a_pickle(name, save):
    save(Path(name))
    (row,) = parqour.mark(WORLD, name).rows
    python, flag, code = shlex.split(row["error"].partition("with: ")[2])
    assert (python, flag) == ("python", "-c")
    exec(code, {})
    assert parqour.grade(WORLD, Path(name).with_suffix(".json")).value == 99


def test_a_files_name_cannot_add_code_to_that_line():
    Path("a');$(boom).pkl").write_text("x")
    assert "boom" not in parqour.mark(WORLD, "a');$(boom).pkl").rows[0]["error"]
