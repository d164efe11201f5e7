import csv
import signal
from pathlib import Path

import pytest
from helpers import wait_until

import parqour
from parqour.training.sweeps import worker

CLASSIC = {"preset": "classic"}


def test_each_run_is_what_train_would_give():
    sweep = parqour.sweep("pitfall-grid", {"alpha": [0.2, 0.9]}, seeds=3, out="s", **CLASSIC)
    runs = list(csv.DictReader(Path("s/runs.csv").read_text().splitlines()))
    alone = parqour.train("pitfall-grid", alpha=0.9, seed=2, pictures=False, **CLASSIC).grade
    assert [(run["alpha"], run["seed"]) for run in runs][-2:] == [("0.9", "1"), ("0.9", "2")]
    assert float(runs[-1]["regret"]) == alone.regret
    assert sweep.trials[1][2].greedy_curve[-1][1] == pytest.approx(alone.value)
    low, high = sweep.rows[1]["regret_interval"]
    assert low < sweep.rows[1]["regret"] < high


def test_varied_rewards_are_graded_on_the_unvaried_world():
    rows = parqour.sweep("pitfall-grid", {"world.legend.X.reward": [-100, 1000]}, seeds=2).rows
    assert rows[0]["optimum"] == rows[1]["optimum"] == pytest.approx(84.892797401)
    assert (rows[0]["regret"], rows[1]["regret"] > 100) == (0, True)


def test_a_failed_run_loses_no_other_and_is_tried_again(monkeypatch):
    sound = worker._compiled_trial
    with monkeypatch.context() as patch:
        patch.setattr(
            worker,
            "_compiled_trial",
            lambda *given: 1 / 0 if given[-1].seed == 1 else sound(*given),
        )
        broken = parqour.sweep("cliff", {}, seeds=3, out="s")
    assert (broken.rows[0]["runs"], broken.rows[0]["failed"]) == (2, 1)
    assert "seed 1: ZeroDivisionError" in broken.failures[0]
    assert parqour.sweep("cliff", {}, seeds=3, out="s").rows[0]["runs"] == 3


def test_an_interrupted_sweep_carries_on(spawn, cli):
    words = [
        "sweep",
        "frozen-lake",
        "--vary",
        "epsilon=0.1,0.3",
        "--seeds",
        4,
        "--steps",
        10**7,
        "--json",
    ]
    process = spawn(*words, "--out", "s")
    wait_until(lambda: any(Path("s/parts").glob("[0-9]*.json")), process)
    process.send_signal(signal.SIGTERM)
    assert "carries on" in process.communicate()[1]
    done = {part: part.stat().st_mtime_ns for part in Path("s/parts").glob("[0-9]*.json")}
    assert len(done) < 8
    assert cli(*words, "--out", "s").json["rows"] == cli(*words, "--out", "whole").json["rows"]
    assert done == {part: part.stat().st_mtime_ns for part in done}


def test_another_sweeps_folder_is_left_alone():
    parqour.sweep("cliff", {}, seeds=1, out="s")
    with pytest.raises(parqour.InputError, match="different sweep"):
        parqour.sweep("cliff", {}, seeds=2, out="s")


def test_networks_sweep_too():
    sweep = parqour.sweep(
        "first-course", {"world.blocks.water.reward": [-5]}, seeds=1, agent="dqn", steps=1500
    )
    assert (sweep.rows[0]["optimum"], sweep.rows[0]["training_steps"]) == (340, 1500)


def test_varied_dynamics_are_graded_as_they_were_learned_with_the_unvaried_rewards(cli):
    vary = ["--vary", "world.slip=0,0.4", "--vary", "world.floor_reward=-0.04,-1"]
    words = ["sweep", "four-by-three", *vary, "--seeds", 1, "--steps", 1000]
    own = [
        parqour.solve(parqour.load("four-by-three", {"slip": s})).optimum for s in (0, 0, 0.4, 0.4)
    ]
    assert [row["optimum"] for row in cli(*words, "--json").json["rows"]] == own
    assert cli(*words).out.count("its own dynamics") == 4
