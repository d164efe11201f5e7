"""What `--out` may replace, and what happens when a picture cannot be made."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import mission

import parqour


@pytest.fixture
def run():
    return parqour.train("cliff", out="run", pictures=False)


@pytest.mark.parametrize(
    ("words", "name", "text"),
    [
        ("report run", "world.toml", "map = 'S.G'"),
        ("report run", "run/run.json", None),
        ("report run", "index.html", "<p>My page</p>"),
        ("report run", "Makefile", "all:"),
        ("malmo export first-course", "mine.xml", mission()),
        ("solve cliff", "run/metrics.csv", None),
        ("solve cliff", "run/checkpoint.npz", None),
        ("show cliff", "drawing.svg", "<svg/>"),
        ("check cliff", "map.png", "S.G"),
        ("watch cliff", "notes.gif", "S.G"),
    ],
    ids=range(10),
)
def test_no_output_replaces_other_work(cli, run, words, name, text):
    if text:
        Path(name).write_text(text)
    before = Path(name).read_bytes()
    assert cli(*words.split(), "--out", name).status == 2
    assert Path(name).read_bytes() == before


@pytest.mark.parametrize(
    "words",
    [
        "report run --out a.html",
        "malmo export first-course --out a.xml",
        *(f"solve cliff --out a.{suffix}" for suffix in ("csv", "npz")),
        *(f"show cliff --out a.{suffix}" for suffix in ("png", "jpg", "svg", "pdf", "gif", "mp4")),
    ],
)
def test_an_output_replaces_an_earlier_one(cli, run, words):
    assert [cli(*words.split()).status for _ in range(2)] == [0, 0]


def test_an_exported_mission_that_was_edited_is_kept(cli):
    cli("malmo", "export", "first-course", "--out", "a.xml")
    Path("a.xml").write_text(Path("a.xml").read_text().replace("Runner", "Me"))
    assert "it is kept" in cli("malmo", "export", "first-course", "--out", "a.xml").err


@pytest.mark.skipif(os.name != "posix", reason="the broken ffmpeg is a shell script")
@pytest.mark.parametrize(
    "script", [None, 'cat >/dev/null; for out; do :; done; echo x >"$out"; exit 1']
)
def test_the_grade_and_the_report_come_out_without_ffmpeg(cli, monkeypatch, script):
    if script:
        Path("ffmpeg").write_text(f"#!/bin/sh\n{script}")
        Path("ffmpeg").chmod(0o755)
    monkeypatch.setenv("IMAGEIO_FFMPEG_EXE", str(Path("ffmpeg").absolute()))
    printed = cli("train", "cliff", "--out", "run")
    assert (printed.status, printed.err.count("\n"), "Perfect" in printed.out) == (0, 1, True)
    assert "lacks replay.mp4" in printed.err
    assert "lacks replay.mp4" in Path("run/report.html").read_text()
    assert cli("watch", "run", "--out", "a.mp4").status == 2
    assert not list(Path().rglob("*.mp4"))


@pytest.mark.parametrize("name", ["curves.png", "report.html"])
def test_the_grade_comes_out_when_a_file_cannot_be_written(cli, run, name):
    Path("run", name).mkdir()
    printed = cli("resume", "run", "--steps", 5, "--json")
    assert (printed.json["grade"]["value"], printed.err.count(name) > 0) == (-13, True)
    assert Path("run/q.png").is_file()


def test_with_no_writable_cache_folder_it_compiles_uncached():
    Path("file").touch()
    script = "from parqour.sim import dice\n"
    script += "print(dice.seeded(0).size, dice._absorb.func.stats.cache_path)"
    env = os.environ | {"NUMBA_CACHE_DIR": str(Path("file/cache").absolute())}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
    assert done.stdout.split() == ["1", "None"], done.stderr
