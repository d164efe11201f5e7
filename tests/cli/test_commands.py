import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import wait_until
from rich.console import Console

import parqour
from parqour.worlds.builtin import BUILTINS


def test_train_writes_one_json_object_and_a_whole_folder(cli):
    printed = cli("train", "pitfall-grid", "--episodes", 37, "--seed", 0, "--json").json
    assert {"run", "steps", "seconds", "grade"} <= set(printed)
    assert (printed["episodes"], printed["grade"]["optimum"]) == (37, pytest.approx(84.892797401))
    written = {path.name for path in Path(printed["run"]).iterdir()}
    assert {
        "run.json",
        "metrics.csv",
        "policy.safetensors",
        "curves.png",
        "q.png",
        "report.html",
    } <= written


def test_a_flag_beats_the_preset(cli):
    cli(
        "train",
        "cliff",
        "--preset",
        "classic",
        "--alpha",
        0.1,
        "--steps",
        123,
        "--out",
        "run",
        "--no-pictures",
    )
    run = parqour.load_run("run")
    assert (run.steps, run.settings.alpha, run.settings.epsilon, run.settings.gamma) == (
        123,
        0.1,
        0.01,
        0.98,
    )


def test_train_says_if_no_goal_was_ever_reached(cli):
    assert "never reached a goal" in cli("train", "cliff", "--steps", 5, "--no-pictures").out


def test_set_overrides_a_key(cli):
    # With no poles, water or walls, it is 39 steps south and three rewards.
    clear = [
        "section.1.density=0",
        "section.2.bridge_width=21",
        "section.3.door_width=21",
        "section.4.density=0",
    ]
    assert (
        cli("solve", "river-run", *(f"--set={key}" for key in clear), "--json").json["optimum"]
        == 461
    )


def test_new_puts_the_target_and_the_pitfall_where_it_is_told(cli):
    cli("new", "w.toml", "--size", 3, "--target", "0,2", "--pitfall", "2,1")
    assert parqour.load("w.toml").map.split() == ["..G", "...", ".X."]
    assert "already exists" in cli("new", "w.toml").err


def test_a_large_new_grid_still_asks_for_its_target(cli):
    cli("new", "w.toml", "--size", 150, "--target", "0,0", "--pitfall", "149,148")
    assert not parqour.check("w.toml").findings


@pytest.mark.parametrize("name", BUILTINS)
def test_each_built_in_is_listed_shown_and_copied(cli, name):
    assert name in cli("worlds").out
    assert cli("new", "copy.toml", "--from", name).status == 0
    assert (
        cli("show", "copy.toml").out.splitlines()[1:]
        == cli("show", name).out.splitlines()[1:]
        != []
    )


def test_a_students_table_is_marked(cli):
    Path("w.txt").write_text("..G.")
    np.save("q.npy", np.tile([0, 1, 0, 0], (4, 1)))
    assert (
        "worst first: (0,3)."
        in cli("grade", "q.npy", "--world", "w.txt", "--out", "marked.png").out
    )
    assert Path("marked.png").exists()


def test_live_redraws_as_the_file_is_edited(spawn):
    Path("w.txt").write_text("S.G")
    with Path("shown").open("w") as shown:  # A read from a pipe could block past the deadline.
        process = spawn("show", "w.txt", "--live", stdout=shown)
    for text, edit in (("S.G", "S?G"), ("unknown character", "SXXG"), ("SXXG", "")):
        wait_until(lambda text=text: text in Path("shown").read_text(), process)
        Path("w.txt").write_text(edit)


@pytest.mark.parametrize(
    ("words", "unwanted"), [(["--help"], {"numba", "torch"}), (["train", "cliff"], {"torch"})]
)
def test_commands_import_no_more_than_they_need(words, unwanted):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "parqour", *words],
        capture_output=True,
        text=True,
        check=True,
        timeout=300,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert ("typer" in imported, imported & unwanted) == (True, set())


def test_set_reads_false_in_any_case(cli):
    printed = cli("solve", "gym:FrozenLake-v1", "--set", "options.is_slippery=False", "--json")
    assert printed.json["optimum"] == 1


def test_set_changes_one_key_of_a_default_cell(cli):
    Path("w.txt").write_text("XS.G")
    assert cli("solve", "w.txt", "--set", "legend.G.reward=50", "--json").json["optimum"] == 49


def test_an_optimum_over_the_time_limit_says_so(cli):
    assert "over max_steps" in cli("solve", "teleport-grid", "--gamma", 1).out


def test_help_gives_real_defaults(cli, monkeypatch):
    monkeypatch.setattr("typer.rich_utils.MAX_WIDTH", 300)
    lines = cli("train", "--help").out.splitlines()
    replay, gamma = (
        next(line for line in lines if f"--{name} " in line) for name in ("replay", "gamma")
    )
    assert "Default: the steps of 64 updates" in replay
    assert "just under the world's" in gamma


def test_a_terminal_shows_a_small_map_in_colour(cli, monkeypatch):
    console = Console(force_terminal=True, color_system="truecolor", width=80)
    monkeypatch.setattr("parqour.cli.show.stdout", console)
    assert cli("show", "cliff").out.count("\x1b[38;2;") >= 4 * 12


def test_show_marks_a_checkpoint_cell_where_it_is_drawn(cli):
    Path("marked.toml").write_text(
        'checkpoint_cells = { 1 = 50 }\n[[section]]\ntype = "drawn"\nmap = ".S.\\n..1\\n..."'
    )
    assert ".S.\n..1\nGGG" in cli("show", "marked.toml").out


def test_show_counts_an_actions_copies_only_where_it_has_several(cli):
    printed = cli("show", "maximisation-bias").out
    assert (printed.count("copies"), "10" in printed) == (1, True)


@pytest.mark.parametrize("cell", ["0,5", "5,0"])
def test_new_refuses_a_cell_just_off_the_grid(cli, cell):
    printed = cli("new", "grid.toml", "--size", 5, "--target", cell)
    assert (printed.status, "off the grid" in printed.err) == (2, True)
