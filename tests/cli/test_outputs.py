"""What `--out` may replace, and what happens when a picture cannot be made."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import mission
from matplotlib.figure import Figure

import parqour
from parqour._util import files
from parqour.errors import needing_extra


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


@pytest.mark.parametrize("name", ["a.pdf", "a.svg", "a.png", "a.jpg", "a.npz"])
def test_a_users_file_of_the_same_format_is_kept(cli, name):
    if name == "a.npz":
        np.savez(name, q=[[1]], v=[1])
    else:
        Figure((1, 1)).savefig(name)
    before = Path(name).read_bytes()
    assert "it is kept" in cli("solve" if name == "a.npz" else "show", "cliff", "--out", name).err
    assert Path(name).read_bytes() == before


@pytest.mark.parametrize(
    "words",
    [
        "report run --out a.html",
        "malmo export first-course --out a.xml",
        "grade run run --world cliff --out a.csv",
        "show first-course --out a.png",
        *(f"solve cliff --out a.{suffix}" for suffix in ("csv", "npz")),
        *(f"show cliff --out a.{suffix}" for suffix in ("png", "jpg", "svg", "pdf", "gif", "mp4")),
    ],
)
def test_an_output_replaces_an_earlier_one_until_that_is_edited(cli, run, words):
    assert [cli(*words.split()).status for _ in range(2)] == [0, 0]
    path = Path(words.split()[-1])
    path.write_bytes(edited := path.read_bytes()[:-1] + b"Well done\n")
    assert "it is kept" in cli(*words.split()).err
    assert path.read_bytes() == edited


def test_an_output_is_known_but_a_copy_of_it_is_kept(cli):
    cli("solve", "cliff", "--out", "here/a.csv")
    Path("here/copy.csv").write_bytes(Path("here/a.csv").read_bytes())
    assert cli("solve", "windy", "--out", "here/a.csv").status == 0
    assert cli("solve", "windy", "--out", "here/copy.csv").status == 2


def test_a_run_outlasts_a_scanner_that_holds_each_file_for_a_moment(monkeypatch):
    replace, refused = Path.replace, set()

    def scanned(source, target):
        if target not in refused:
            refused.add(target)
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", scanned)
    assert parqour.train("cliff", out="run", pictures=False).grade.value == -13
    assert Path("run/checkpoint.npz") in refused


def test_a_file_that_stays_open_elsewhere_is_named_and_kept(cli, monkeypatch):
    def held(source, target):
        raise PermissionError(13, "Access is denied", str(source), None, str(target))

    cli("solve", "cliff", "--out", "a.csv")
    monkeypatch.setattr(files.time, "sleep", lambda _: None)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", held)
        said = cli("solve", "windy", "--out", "a.csv").err
    assert "a.csv: Access is denied. If another program has it open" in said
    assert not list(Path().glob("*partial*"))
    assert cli("solve", "windy", "--out", "a.csv").status == 0


def test_the_advice_for_a_missing_extra_suits_a_clone_and_any_shell():
    advice = r'clone of Parqour, run: pip install "\.\[onnx\]" '
    with pytest.raises(parqour.InputError, match=advice), needing_extra("onnx"):
        raise ImportError("No module named 'onnxruntime'")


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


def run_a_kernel(cache, before=""):
    """Return whether its code came from the cache, and what was said."""
    script = f"{before}\nfrom parqour._util import rng\nassert rng.seeded(0).size == 1\n"
    script += "print(len(getattr(rng._absorb, 'func', rng._absorb).stats.cache_hits))"
    env = os.environ | {"NUMBA_CACHE_DIR": str(Path(cache).absolute())}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return bool(int(done.stdout)), done.stderr


def test_with_no_writable_cache_folder_it_compiles_uncached():
    Path("file").touch()
    assert [run_a_kernel("file/cache")[0] for _ in range(2)] == [False, False]


def test_a_damaged_cache_is_rebuilt():
    run_a_kernel("cache")
    for pattern, junk in (("*.nbi", b""), ("*.nbc", bytes(99))):
        for file in Path("cache").rglob(pattern):
            file.write_bytes(junk)
        assert not run_a_kernel("cache")[0]
    assert run_a_kernel("cache") == (True, "")


@pytest.mark.skipif(os.name != "posix", reason="a limit on the size of files stands in for it")
def test_a_full_cache_folder_stops_nothing():
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"
    assert "cannot save compiled code" in run_a_kernel("cache", full)[1]
    assert not list(Path("cache").rglob("*.nb*"))


def test_a_numba_that_has_not_been_tried_needs_none_of_its_private_classes():
    newer = (
        "import sys, parqour._util.compiled as compiled\n"
        "compiled.NEWEST_TRIED = (0, 0)\n"
        "sys.modules['parqour._util.numba_internals'] = None\n"
        "import gymnasium\n"
        "env = gymnasium.make('parqour/Cliff-v0')\n"
        "env.reset(seed=0)\n"
        "assert sorted(env.step(action)[1] for action in range(4))[-1] == -1"
    )
    assert [run_a_kernel("cache", newer)[0] for _ in range(2)] == [False, True]
