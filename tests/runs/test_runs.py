"""Run folders: what they hold, and what they survive."""

import errno
import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from helpers import INPUTS, bridge, course, play, wait_until

import parqour
from parqour.runs import folder
from parqour.runs.migrations import migrated
from parqour.training.session import Session
from parqour.training.signals import Interrupted
from parqour.worlds.catalog import from_keys

FIXTURES = sorted((Path(__file__).parents[1] / "fixtures").glob("format-*/*"))
SMALL_DQN = {"agent": "dqn", "envs": 8, "batch": 16, "update_every": 8, "replay": 500}


def policy_of(run):
    return Path(run, "policy.safetensors").read_bytes()


def flags(settings):
    return [
        word for name, value in settings.items() for word in (f"--{name.replace('_', '-')}", value)
    ]


@pytest.fixture
def run():
    return parqour.train("pitfall-grid", preset="classic", out="run", pictures=False)


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_stored_run_opens_grades_the_same_and_resumes(path):
    stored = parqour.load_run(path)
    # Over many layouts, another processor's rounding could tip one of a network's near ties.
    few = stored.grade.runners or getattr(stored.world, "generated", False)
    again = parqour.grade(stored.world, stored, layouts=range(3) if few else None)
    expected = json.loads((path / "regraded.json").read_text())
    for key, figure in expected.items():
        assert getattr(again, key) == pytest.approx(figure, rel=1e-6)
    assert stored.metrics["episode"].max(initial=0) == stored.episodes
    copy = shutil.copytree(path, "copy")
    if not stored.grade.runners:
        assert parqour.resume(copy, steps=16, pictures=False).steps == stored.steps + 16


def test_a_run_stands_alone(cli):
    Path("w.txt").write_text("S.G")
    trained = cli("train", "w.txt", "--out", "run", "--json").json
    Path("w.txt").unlink()
    assert cli("grade", "run", "--json").json == trained["grade"]
    assert parqour.load_run("run").policy([0, 1]).tolist() == [1, 1]


def test_a_folder_that_holds_anything_is_never_overwritten():
    Path("mine").mkdir()
    Path("mine/notes.txt").write_text("keep")
    with pytest.raises(parqour.InputError, match="not empty"):
        parqour.train("cliff", out="mine")
    assert [path.name for path in Path("mine").iterdir()] == ["notes.txt"]


def test_two_processes_cannot_write_one_folder(run, spawn):
    with folder.locked(run.path):
        process = spawn("resume", "run", "--steps", 5)
        assert "another process" in process.communicate()[1]
    assert process.returncode == 2


@pytest.mark.parametrize(
    ("world", "settings"),
    [
        *(
            ("frozen-lake", {"agent": agent})
            for agent in ("sarsa", "double-q", "q-lambda", "dyna-q")
        ),
        ("moving-parts", SMALL_DQN | {"double": True}),
        ("first-course", SMALL_DQN | {"runners": 2}),
        ("frozen-lake", SMALL_DQN),
        ("gym:CartPole-v1", SMALL_DQN),
        ("bridge.xml", SMALL_DQN),
    ],
)
def test_a_run_that_is_stopped_and_resumed_is_the_unbroken_run(world, settings, monkeypatch):
    monkeypatch.setattr("parqour.training.session.MONITOR_SECONDS", 0)
    monkeypatch.setattr("parqour.worlds.course.kind.DEFAULT_GRADING", range(3))
    Path("bridge.xml").write_text(bridge())

    def interrupt(_, learner):
        if 1200 < learner.steps < 2000 and not stopped:
            stopped.append(learner.steps)
            signal.raise_signal(signal.SIGINT)

    stopped, settings = [], settings | {"steps": 3000, "pictures": False}
    with pytest.raises(Interrupted):
        parqour.train(world, out="broken", monitors=[interrupt], **settings)
    assert parqour.load_run("broken").steps < 3000
    resumed, whole = (
        parqour.resume("broken", pictures=False),
        parqour.train(world, out="whole", **settings),
    )
    assert (policy_of("broken"), resumed.grade) == (policy_of("whole"), whole.grade)
    assert Path("broken/metrics.csv").read_text() == Path("whole/metrics.csv").read_text()


@pytest.mark.skipif(os.name != "posix", reason="Windows has no SIGTERM to catch")
def test_a_real_process_survives_sigterm_and_then_kills_at_any_moment(spawn, cli):
    settings = SMALL_DQN | {"steps": 5000, "layout": 5, "hidden": 16, "checkpoint_seconds": 0.05}
    words = ["train", "river-run", *flags(settings), "--no-pictures", "--no-keep-best"]
    checkpoint = Path("broken/checkpoint.npz")
    process = spawn(*words, "--out", "broken")
    wait_until(checkpoint.exists, process)
    process.terminate()
    assert "parqour resume broken" in process.communicate()[1]
    assert process.returncode == 128 + signal.SIGTERM
    for half_written in (".checkpoint.*", ".run.*"):
        process, before = spawn("resume", "broken"), checkpoint.stat().st_mtime_ns
        wait_until(lambda before=before: checkpoint.stat().st_mtime_ns != before, process)
        wait_until(lambda name=half_written: any(Path("broken").glob(name)), process, pause=0)
        process.kill()
        process.wait()
    assert parqour.load_run("broken").steps < 5000
    assert (
        cli("resume", "broken", "--no-pictures").status == cli(*words, "--out", "whole").status == 0
    )
    assert policy_of("broken") == policy_of("whole")
    assert not any(Path("broken").glob(".*partial*"))


def test_a_full_disk_loses_nothing(cli, monkeypatch):
    words = ["train", "frozen-lake", "--steps", 5000, "--checkpoint-seconds", 0, "--no-pictures"]
    sync, written = os.fsync, []

    def fill_up(file):
        written.append(file)
        if len(written) > 18:
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(file)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_up)
        printed = cli(*words, "--out", "broken")
    assert "No space left on device" in printed.err
    assert "parqour resume broken" in printed.err
    assert cli("resume", "broken").status == cli(*words, "--out", "whole").status == 0
    assert policy_of("broken") == policy_of("whole")


def test_a_run_that_was_killed_before_any_checkpoint_starts_again(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Session, "save", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            parqour.train("cliff", out="run")
    assert parqour.resume("run", pictures=False).grade.optimal_rate == 1


def test_extending_a_run_does_not_stretch_its_schedules():
    first = parqour.train("first-course", steps=400, out="run", pictures=False, **SMALL_DQN)
    longer = parqour.resume("run", steps=400, pictures=False)
    assert longer.steps == 800
    assert dict(longer.settings) == dict(first.settings) | {"steps": 800}


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("run.json", lambda data: data[:200], "run.json: .*cut off"),
        ("run.json", lambda data: data.replace(b'"seed": 0', b'"seed": 1'), "run.json: .*altered"),
        ("run.json", lambda data: data.replace(b'"format": 3', b'"format": 4'), "newer"),
        ("policy.safetensors", lambda data: data[:-8], "policy.safetensors: .*cut off"),
        ("policy.safetensors", lambda data: data[:-1] + b"\x01", "policy.safetensors: .*altered"),
        ("checkpoint.npz", lambda data: data[:-100], "checkpoint.npz: .*cut off"),
        (
            "checkpoint.npz",
            lambda data: data[:300] + bytes(20) + data[320:],
            "checkpoint.npz: .*altered",
        ),
    ],
)
def test_a_spoilt_file_is_named(run, name, spoil, message):
    (run.path / name).write_bytes(spoil((run.path / name).read_bytes()))
    with pytest.raises(parqour.InputError, match=message):
        parqour.resume(run.path, steps=1)


def test_another_runs_checkpoint_is_refused(run):
    other = parqour.train("cliff", pictures=False)
    shutil.copy(other.path / "checkpoint.npz", run.path)
    with pytest.raises(parqour.InputError, match="another run's"):
        parqour.resume(run.path, steps=1)


@pytest.mark.parametrize("world", ["cliff", "river-run"])
def test_a_policy_that_does_not_fit_says_so(run, world):
    with pytest.raises(parqour.InputError, match="does not fit"):
        parqour.grade(world, run)


def test_a_stored_env_id_cannot_name_a_module(cli, monkeypatch):
    Path("planted.py").write_text("open('ran', 'w')")
    monkeypatch.syspath_prepend(".")
    run = parqour.train("gym:Taxi-v4", steps=10, out="run", pictures=False)
    keys = folder.read_manifest(run.path)
    keys["world"]["id"] = "planted:Taxi-v4"
    folder.write_manifest(run.path, keys)
    assert (cli("grade", "run").status, Path("ran").exists()) == (2, False)


def test_tensorboard_logs_the_metrics():
    parqour.train("pitfall-grid", tensorboard=True, out="run", pictures=False)
    (events,) = Path("run/tensorboard").iterdir()
    assert b"train/return" in events.read_bytes()


def test_a_table_is_not_graded_on_another_map_with_as_many_states():
    run = parqour.train(course(".S./#../..."), pictures=False)
    assert parqour.grade(course(".S./#../...", blocks={"pole": {"reward": -9}}), run).regret == 0
    with pytest.raises(parqour.InputError, match="does not fit"):
        parqour.grade(course(".S./..#/..."), run)


def test_a_run_of_format_1_keeps_the_rules_that_it_was_trained_with():
    keys = {"map": "..G\n###\nS. .", "wind": [0, 2, 0], "legend": {"#": {"reward": -2}}}
    run = parqour.train(parqour.load("windy", keys), steps=10, out="run", pictures=False)
    manifest = folder.read_manifest(run.path)
    del manifest["id"]
    manifest["world"]["map"] = "..G \n# ##\nS. ."
    folder.write_manifest(run.path, manifest | {"format": 1})
    solved = parqour.solve(parqour.load_run("run").world)
    # Right, and then right again and over the wall. Bumping it first costs the floor's -1.
    assert (solved.optimum, solved.q[6, 2]) == (99, 98)


def test_a_course_run_of_format_1_keeps_its_time_limit_and_its_network():
    run = parqour.load_run(
        shutil.copytree(FIXTURES[0].parents[1] / "format-2/strided-network", "run")
    )
    manifest = folder.read_manifest(run.path)
    manifest["settings"]["network"] = "plain"
    folder.write_manifest(run.path, manifest | {"format": 1})
    stored = parqour.load_run("run")
    assert stored.kind.time_limit == 3 * 40 < run.kind.time_limit
    seen = [run.make_env().reset()[0]]
    assert stored.policy(seen) == run.policy(seen)


def test_a_folder_with_only_a_file_browsers_litter_is_empty():
    Path("run").mkdir()
    Path("run/.DS_Store").write_bytes(b"\0")
    assert parqour.train("cliff", out="run", pictures=False).grade.value == -13


def test_more_training_removes_the_report_that_it_outdates(cli):
    cli("train", "cliff", "--steps", 5, "--out", "run")
    assert "report.html" not in cli("resume", "run", "--steps", 5, "--no-pictures").out
    assert not [*Path("run").glob("*.png"), *Path("run").glob("re*")]


def test_a_run_records_its_device_and_can_be_moved_to_the_cpu(cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("torch.cuda.is_available", lambda: True)
        run = parqour.train("first-course", steps=16, out="run", pictures=False, **SMALL_DQN)
    manifest = folder.read_manifest(run.path)
    assert manifest["device"] == "cpu"
    manifest["settings"]["device"] = "mps"
    folder.write_manifest(run.path, manifest)
    monkeypatch.setattr("torch.mps.is_available", lambda: False)
    assert "--device cpu" in cli("resume", "run", "--steps", 8).err
    assert cli("resume", "run", "--steps", 8, "--device", "cpu", "--no-pictures").status == 0


def test_a_stored_grade_of_format_1_is_not_said_to_be_within_the_time_limit():
    (path,) = (path for path in FIXTURES if path.match("format-1/gym-table"))
    page = parqour.report(shutil.copytree(path, "copy")).read_text()
    assert "may ignore the time limit" in page
    assert "return within the time limit" not in page


def test_a_stored_course_keeps_checkpoints_that_were_passed_by_standing_south_of_them():
    world = parqour.load(INPUTS / "northward.toml").model_dump(mode="json")
    stored = migrated({"format": 1, "world": world, "settings": {}})["world"]
    assert play(from_keys(stored), "wait")[0] == [-1 + 50 + 50]


def test_an_older_network_carries_on_with_todays_loop_and_says_so():
    stored = shutil.copytree(FIXTURES[0].parents[1] / "format-2/course-network", "run")
    with pytest.warns(UserWarning, match="today's DQN"):
        parqour.resume(stored, steps=300, pictures=False)
    again = parqour.resume(stored, steps=10, pictures=False)
    assert (again.steps, again.settings.retired["mirror"]) == (190 + 310, True)
