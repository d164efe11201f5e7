"""Anybody's agent is graded, watched, raced and compared as it is."""

import runpy
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from helpers import course, grid

import parqour

LEFT, RIGHT, UP, DOWN = range(4)
CORRIDOR, STRAIGHT = grid("S.G"), course("S/./.", actions=["wait", "south"])
TABLE = np.array([[0.0, 5, 0, 0]] * 3)


class Patient:
    """It waits twice, and then goes on."""

    def reset(self):
        self.waited = 0

    def act(self, observation):
        self.waited += 1
        return int(self.waited > 2)


@pytest.mark.parametrize(
    "agent",
    [
        lambda state: RIGHT,
        lambda state: {0: RIGHT, 1: RIGHT}[state],
        lambda state: TABLE[state].argmax(),
        lambda states: TABLE[states].argmax(axis=1),
        lambda states: TABLE[states],
        lambda state: TABLE[state] / TABLE[state].sum(),
        lambda states: torch.tensor(TABLE, requires_grad=True)[states],
        torch.nn.Embedding.from_pretrained(torch.tensor(TABLE)),
        np.full(3, RIGHT),
    ],
)
def test_each_form_of_agent_is_graded_exactly(agent):
    assert parqour.grade(CORRIDOR, agent).value == 99


def test_a_module_gets_one_hot_states_if_it_needs_them_and_keeps_its_mode():
    module = torch.nn.Sequential(torch.nn.Linear(3, 4, bias=False), torch.nn.Dropout(0.9))
    module[0].weight.data = torch.tensor(TABLE.T, dtype=torch.float32)
    assert parqour.grade(CORRIDOR, module).value == 99
    assert module.training


@pytest.mark.parametrize("top", [1, 255])
def test_a_module_gets_planes_on_the_scale_that_it_plays_best_on(top):
    class Picky(torch.nn.Module):
        def forward(self, planes):
            right = (planes.flatten(1).amax(1) == top).float()
            return torch.stack([1 - right, 2 * right], 1)

    grade = parqour.grade(STRAIGHT, Picky())
    assert grade.regret == 0
    assert f"0 to {top}" in grade.read_as


def test_probabilities_are_graded_exactly():
    # Each of the two steps takes 4 tries on average.
    long = parqour.load(STRAIGHT, {"max_steps": 1000})
    grade = parqour.grade(long, lambda views: np.tile([0.75, 0.25], (len(views), 1)))
    assert (grade.regret, grade.steps, grade.score) == (pytest.approx(6), pytest.approx(8), None)
    # One try: the goal's 100 with a chance of 1 in 4, and else -1.
    assert parqour.grade(grid("SG", max_steps=1), "random").value == pytest.approx(24.25)


def test_probabilities_on_a_course_with_movers_agree_with_real_episodes():
    def policy(views):
        weights = 1 + (views.sum(axis=(1, 2, 3), dtype=int)[:, None] + np.arange(actions)) % 3
        weights[:, 0] += 6
        return weights / weights.sum(axis=1, keepdims=True)

    world = parqour.load("gauntlet", {"max_steps": 30})
    actions, random = len(world.actions), np.random.default_rng(0)
    envs = gymnasium.make_vec("parqour/World-v0", 600, world=world, layouts=[3])
    views, returns = envs.reset(seed=0)[0], np.zeros(600)
    for _ in range(30):
        views, rewards, *_ = envs.step((policy(views).cumsum(1) < random.random((600, 1))).sum(1))
        returns += rewards
    value = parqour.grade(world, policy, layout=3).value
    assert abs(value - returns.mean()) < 4 * returns.std() / 600**0.5


def test_an_agent_with_memory_is_reset_for_each_episode_and_each_runner():
    grade = parqour.grade(STRAIGHT, Patient())
    assert (grade.value, grade.regrets) == (None, {0: 2})
    wide = course("..S../...../...../...../...../.....", actions=["wait", "south"])
    (standing,) = parqour.race(wide, [Patient()], runners=2, races=3)
    assert (standing.finish_rate, standing.time_lost) == (1, 2)


def test_an_agent_that_fails_gets_one_message():
    with pytest.raises(parqour.InputError, match=r"fails on a batch.*ZeroDivision"):
        parqour.grade(CORRIDOR, lambda state: 1 // 0)
    with pytest.raises(parqour.InputError, match="no action 9"):
        parqour.grade(CORRIDOR, lambda state: 9)


def test_a_grade_gives_each_regret_and_intervals_over_layouts():
    assert parqour.grade(grid("..G"), [UP, RIGHT, 0]).regrets == {0: 199, 1: 0}
    grade = parqour.grade("river-run", "optimal", layouts=range(5, 15))
    assert grade.regrets == dict.fromkeys(range(5, 15), 0)
    assert grade.optimal_rate_interval == (pytest.approx(0.7225, abs=1e-4), 1)  # Wilson, 10 of 10


def test_a_paired_interval_ignores_how_layouts_differ(cli):
    Path("mine.py").write_text("south = lambda view: 0\n")
    printed = cli(
        "compare",
        "river-run",
        "mine.py:south",
        "optimal",
        "mine.py:south",
        "--layouts",
        "0:30",
        "--json",
    )
    best, worse, _ = printed.json["rows"]
    assert [row["rank"] for row in printed.json["rows"]] == [1, 2, 2]
    assert (best["agent"], worse["behind"]) == ("optimal", pytest.approx(worse["regret"]))
    assert worse["behind_interval"] == pytest.approx(worse["regret_interval"])
    assert worse["behind_interval"][0] < worse["behind"]
    assert printed.json["pairs"][-1]["interval"] == [0, 0]


@pytest.mark.parametrize("world", [CORRIDOR, STRAIGHT])
def test_any_agent_gets_a_report_and_a_video(world):
    page = parqour.report(Patient(), "page.html", world=world).read_text()
    assert "The agent is Patient" in page
    assert "video/mp4" in page
    assert sorted(path.name for path in Path().iterdir()) == ["page.html"]


def test_the_sb3_recipe_trains_and_its_model_is_graded_as_it_is():
    train = runpy.run_path(Path(__file__).parents[2] / "examples/sb3_ppo.py")["train"]
    models = []
    scores = parqour.bench(
        train=lambda world: models.append(train(world, steps=4096)) or models[0],
        courses=["river-run"],
        layouts=range(5),
    )
    by_hand = parqour.grade(
        "river-run", lambda seen: models[0].predict(seen, deterministic=True), layouts=range(5)
    )
    assert (scores.suite, scores.rows[0]["value"]) == ("part of suite 1", by_hand.value)
    with pytest.raises(parqour.InputError, match="does not fit"):
        parqour.grade("gauntlet", models[0])


@pytest.mark.parametrize(
    ("version", "sums"),
    [(1, [1358, 1667, 1267, 1262, 1506]), (2, [880.903, 762.0, 1145.0, 1158.0, 1646.088])],
)
def test_the_suites_are_fixed(version, sums):
    scores = parqour.bench("optimal", suite=version, layouts=[0, 499, 999])
    assert [3 * row["optimum"] for row in scores.rows] == pytest.approx(sums, abs=1e-3)


@pytest.mark.parametrize("world", ["river-run", "cliff", "gym:CartPole-v1"])
def test_an_exported_network_gives_the_runs_q_values(world, cli, monkeypatch):
    import onnxruntime

    monkeypatch.setattr("parqour.worlds.course.kind.DEFAULT_GRADING", range(3))
    run = parqour.train(world, agent="dqn", steps=600, pictures=False)
    assert cli("export", run.path, "--out", "policy.onnx").status == 0
    seen = np.array([run.make_env().reset(seed=seed)[0] for seed in range(5)])
    q = pytest.approx(run.q_values(seen), rel=1e-3, abs=1e-3)
    assert onnxruntime.InferenceSession("policy.onnx").run(None, {"observations": seen})[0] == q
    assert run.network(torch.as_tensor(seen)).detach().numpy() == q
    assert b".py" not in Path("policy.onnx").read_bytes()
    for agent in ("policy.onnx", run.network):
        again = parqour.grade(world, agent)
        assert (again.value, again.score) == (run.grade.value, run.grade.score)
