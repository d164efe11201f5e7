"""Files as people type and save them, and faults as people make them."""

import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest
from helpers import INPUTS, mission

import parqour

CLEAN = "S..#\n.#..\n...G\n"
TOML = f'map = """\n{CLEAN}"""\n'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("w.txt", "\ufeff" + CLEAN),
        ("w.txt", CLEAN.replace("\n", "\r\n")),
        ("w.txt", CLEAN.replace("\n", "\r")),
        ("w.txt", "\n\n    " + CLEAN.replace("\n", "  \t\n\n    ")),
        ("w.txt", " ".join(CLEAN).replace(" ", "\u00a0")),
        ("w.txt", "# My first maze\n#v2\n" + CLEAN + "# the end"),
        ("w.txt", "# ----\n# 3 x 4\n" + CLEAN),
        ("w.toml", f"map = {CLEAN.split()}"),
        ("w.TXT", CLEAN.rstrip()),
        ("w.TOML", "\ufeff" + TOML.replace("\n", "\r\n")),
        (
            "étang é.toml",
            f'title = "Étang"\nkind = "Grid"\n{TOML}[legend]\nG = '
            f'{{ reward = 100, ends = "Goal" }}',
        ),
    ],
)
def test_a_file_reads_like_a_clean_one(name, text):
    Path(name).write_bytes(text.encode())
    solved = parqour.solve(name)
    assert (solved.optimum, solved.states) == (96, 9)


@pytest.mark.parametrize(
    "encoding", ["ISO-8859-1", "windows-1252", "UTF-16", "UTF-16BE", "cp037", "utf-8"]
)
def test_xml_is_read_in_the_encoding_that_it_declares(encoding):
    xml = f'<?xml version="1.0" encoding="{encoding}"?>\n{mission().replace("Test", "Étang")}'
    Path("w.xml").write_bytes(xml.encode(encoding))
    assert parqour.load("w.xml").title == "Étang"


def test_a_top_wall_is_no_comment():
    Path("w.txt").write_text("# # # #\n# S G #\n# # # #")
    assert parqour.load("w.txt").shape == (3, 4)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("w.txt", "S..\n..\n..G", "line 2 of the map has 2 cells where other rows have 3"),
        ("w.txt", "S.?\n..G", "line 1 of the map has the unknown character '?'"),
        ("w.txt", "#S.g#\n#..G#", "unknown character 'g'"),
        ("w.txt", "#S.g\n#..G#", "unknown character 'g'"),
        ("w.txt", "#S...G#\n#~~~~.#\n#.....#", "line 2 of the map has the unknown character '~'"),
        ("w.txt", "#S...G#\n#~~~~.#", "line 2 of the map has the unknown character '~'"),
        ("w.txt", "S..", "no terminal cell"),
        ("w.txt", "", "empty"),
        ("w.txt", CLEAN.encode("utf-16"), "Save it as UTF-8"),
        ("w.yaml", CLEAN, "ends in .toml"),
        ("w.toml", "gama = 1\n" + TOML, "unknown key 'gama'. Did you mean 'gamma'?"),
        ("w.toml", "gamma = 1.5\n" + TOML, "gamma: should be less than or equal to 1"),
        ("w.toml", "floor_reward = nan\n" + TOML, "floor_reward: should be a finite number"),
        (
            "w.toml",
            TOML + "[legend]\nG = { reward = 1, end = 'goal' }",
            "legend.G: unknown key 'end'. Did you mean 'ends'?",
        ),
        ("w.toml", "map = S..G", "line 1"),
        ("w.toml", TOML + "[legend]\nG = { ends = false }", "no terminal cell"),
        (
            "w.txt",
            (INPUTS / "top-row.txt").read_text(),
            "line 1 of the map has the unknown character '~'",
        ),
        ("w.txt", "# S . G #\n# ~ ~ #", "unknown character '~'"),
        ("w.txt", (INPUTS / "spaces-as-floor.txt").read_text(), "spaces as cells"),
        ("w.txt", "#####\n#S G#\n#####", "spaces as cells"),
        ("w.txt", "S #\n# #\n# G", "spaces as cells"),
        ("w.txt", "S  .\n.  G", "spaces as cells"),
        ("w.txt", "S .#\n. .G", "spaces as cells"),
        ("w.txt", "#o o#\n#S.G#\n#####", "spaces as cells"),
        ("w.txt", " S#\n#G ", "spaces as cells"),
        (
            "w.toml",
            "[[section]]\ntype = 'drawn'\nmap = ['.S. ', '. ..', '.. .']",
            "spaces as cells",
        ),
        ("w.xml", b"<?xml version='1.0' encoding='utf-8'?><a>\xe9</a>", "not UTF-8"),
        ("w.toml", "[legend]\n" + TOML, "legend.map: this key belongs at the top"),
        ("w.toml", "[[section]]\ntype = 'poles'\ngamma = 1", "gamma: this key belongs at the top"),
        ("w.toml", "[section]\ntype = 'poles'", "[[section]]"),
        ("w.toml", "blocks.pole.colour = 'gold'\n[[section]]\ntype = 'poles'", "#ffcc00"),
        (
            "w.toml",
            "[[section]]\ntype = 'pols'",
            "section 1 (pols): unknown type 'pols'. Did you mean 'poles'?",
        ),
        ("w.toml", "[[section]]\ntype = 'poles'\ndensty = 1", "Did you mean 'density'?"),
        ("w.toml", "actions = ['sout']\n[[section]]\ntype = 'poles'", "Did you mean 'south'?"),
        ("w.toml", "legend.x = ['flor']\n[[section]]\ntype = 'poles'", "Did you mean 'floor'?"),
        ("w.toml", "blocks.watr.reward = -5\n[[section]]\ntype = 'river'", "Did you mean 'water'?"),
        (
            "w.toml",
            "width = 1000\n[[section]]\ntype = 'poles'\nlength = 10000",
            "limit of 1,000,000 cells",
        ),
        (
            "w.toml",
            "".join(f"[[section]]\ntype = 'vanishing-tiles'\nperiod = {p}\n" for p in (11, 13, 17)),
            "limit is 840",
        ),
    ],
    ids=count(),
)
def test_a_faulty_file_gets_one_message_that_names_the_cause(cli, name, text, message):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    printed = cli("solve", name, "--json")
    assert (printed.status, printed.out, printed.err.count("\n")) == (2, "", 1)
    assert f"{name}: " in printed.err
    assert message in printed.err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("solve river-rnu", "Did you mean 'river-run'?"),
        ("solve missing.toml", "no such file"),
        ("sweep cliff --vary slip=0,0.4", "Write world.slip"),
        ("sweep cliff --vary alpha=0.1,0.4 --alpha 0.3", "both varied and fixed"),
        ("solve cliff --layout 3", "only a course"),
        ("solve cliff --gamma 2", "gamma"),
        ("solve river-run --set section.9.density=1", "from 1 to 4"),
        ("solve gym:CartPole-v1", "no MDP"),
        ("train cliff --agent sarsaa", "Did you mean 'sarsa'?"),
        ("train cliff --alpha 2", "alpha"),
        ("train cliff --epsilon nan", "epsilon"),
        ("train cliff --batch 4", "not a setting of the q agent"),
        ("train river-run --agent q", "--layout"),
        ("train river-run --replay 1000000000", "limit is 8 GB"),
        ("train first-course --runners 32", "too small"),
        ("grade nowhere", "not a run folder"),
        ("sweep cliff --vary alfa=1", "Did you mean 'alpha'?"),
        ("new w.toml --target 10,3", "off the grid"),
        ("watch cliff --out video.avi", ".mp4 or .gif"),
        ("solve gym:parqour/World-v0 --set options.world=gym:this:X", "Parqour's own"),
        ("race river-run optimal --out race.png", ".mp4 or .gif"),
        ("race cliff optimal", "only a course"),
    ],
)
def test_a_faulty_command_gets_one_message_and_leaves_nothing(cli, words, message):
    printed = cli(*words.split())
    assert printed.status == 2
    assert message in printed.err
    assert not list(Path().iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this cap")
def test_input_past_a_limit_is_refused_before_memory_is_taken():
    Path("big.txt").write_text(("." * 3000 + "\n") * 3000 + "G" * 3000)
    Path("slow.toml").write_text(
        "width = 1000\n[[section]]\ntype = 'vanishing-tiles'\nlength = 1000\nperiod = 120"
    )
    script = """
import resource, parqour, parqour.api
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
for name in ("big.txt", "slow.toml"):
    try:
        parqour.solve(name)
    except parqour.InputError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.count("limit") == 2, done.stderr
