"""One network on several courses, a run's weights to start from, and grading on fewer layouts."""

import numpy as np
import pytest
from helpers import course

import parqour

QUICK = {"agent": "dqn", "pictures": False}
WALKING = course(".S./.../...", name="walking", actions=["west", "south"])
LEAPING = course(".S./.../LLL/.../...", name="leaping", actions=["leap", "south", "east"])


@pytest.fixture(autouse=True)
def _brief_validation(monkeypatch):
    monkeypatch.setattr("parqour.agents.dqn.VALIDATION_EPISODES", 4)


def test_one_network_learns_two_courses_with_different_actions():
    run = parqour.train([WALKING, LEAPING], steps=6000, **QUICK)
    assert {name: one.finish_rate for name, one in run.grade.courses.items()} == {
        "walking": 1,
        "leaping": 1,
    }
    stored = parqour.load_run(run.path)
    assert stored.q_values([stored.make_env().reset()[0]]).shape == (1, 2)
    assert parqour.grade(LEAPING, stored).value == run.grade.courses["leaping"].value


def test_such_a_run_resumes_exactly_on_courses_with_secrets():
    named = QUICK | {"layouts": range(2), "schedule_steps": 1280, "envs": 8, "update_every": 16}
    named |= {"epsilon": 0.3, "warmup": 100, "keep_best": False}
    whole, part = (parqour.train(["tip-toe", "crumble"], steps=n, **named) for n in (1280, 640))
    resumed = parqour.resume(part.path, steps=640, pictures=False)
    for name, weights in whole.agent().weights.items():
        assert np.array_equal(weights, resumed.agent().weights[name])


def test_the_command_grades_each_course_on_the_layouts_that_are_named(cli):
    words = ["train", "river-run", "coin-run", "--steps", 300, "--layouts", "2:5", "--json"]
    courses = cli(*words, "--no-pictures").json["grade"]["courses"]
    assert {name: [*one["regrets"]] for name, one in courses.items()} == {
        "river-run": ["2", "3", "4"],
        "coin-run": ["2", "3", "4"],
    }
    assert "only the DQN" in cli(*words, "--agent", "planner").err


def test_a_run_starts_from_anothers_q_values_though_its_course_has_more_to_it():
    first = parqour.train(WALKING, steps=500, **QUICK)
    icy = course(".S./.../...", ".i./...", actions=["jump", "south", "west"])
    second = parqour.train(icy, steps=10, warmup=99, init_from=first, **QUICK)
    seen = [first.make_env().reset()[0]]
    assert second.q_values(seen)[0, [2, 1]] == pytest.approx(first.q_values(seen)[0], abs=1e-4)
    first.path.rename("moved")
    assert parqour.resume(second.path, steps=10, pictures=False).steps == 20


@pytest.mark.parametrize(
    ("earlier", "message"), [({"agent": "q"}, "no network"), ({"hidden": 8}, "does not fit")]
)
def test_a_run_that_does_not_fit_is_refused_and_leaves_no_folder(earlier, message, tmp_path):
    first = parqour.train(WALKING, steps=50, **QUICK | earlier)
    with pytest.raises(parqour.InputError, match=f"init_from: .*{message}"):
        parqour.train(WALKING, steps=50, init_from=first.path, out="second", **QUICK)
    assert not (tmp_path / "second").exists()


def test_a_sweep_over_train_layouts_gives_the_gap():
    vary = {"train_layouts": [1, 3]}
    sweep = parqour.sweep("river-run", vary, seeds=1, jobs=1, steps=300, layouts=range(4))
    for row, (trial,) in zip(sweep.rows, sweep.trials, strict=True):
        assert trial.grade.starts == 4
        assert row["gap"] == pytest.approx(trial.grade.seen.value - trial.grade.value)
    assert "gap" in (sweep.path / "table.csv").read_text()
    assert (sweep.path / "gap.png").is_file()
