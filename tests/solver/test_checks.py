from pathlib import Path

import pytest
from helpers import grid

import parqour
from parqour.worlds.builtin import BUILTINS

PIT = {"reward": -2, "ends": "fail"}
PLAIN_GOAL = {"ends": "goal"}


def only_finding(world):
    (finding,) = parqour.check(world).findings
    return finding


@pytest.mark.parametrize("name", [*BUILTINS, "gym:Taxi-v4", "gym:FrozenLake-v1"])
def test_the_built_in_worlds_have_no_findings(name):
    assert parqour.check(name).findings == ()


def test_a_walled_off_goal():
    finding = only_finding(grid("S.##.G"))
    assert (finding.kind, finding.cells) == ("unreachable-goal", ((0, 0),))
    assert "2 cell(s) between (0,1) and (0,4)" in finding.message


def test_a_rewarding_loop_and_the_number_that_fixes_it():
    finding = only_finding(grid("S+G", legend={"+": {"reward": 3}}))
    assert (finding.kind, finding.cells) == ("reward-loop", ((0, 1),))
    assert "reward by 3. The loop's reward comes from legend.+.reward." in finding.message


def test_a_loop_that_beats_the_goal_under_a_discount():
    # Staying is worth 20 / (1 - 0.9) = 200, and the goal only 100.
    finding = only_finding(grid("S+G", gamma=0.9, legend={"+": {"reward": 20}}))
    assert finding.kind == "reward-loop"
    assert "reward by 10, or raise the goal's by 100" in finding.message


def test_idling_for_free_beats_a_goal_that_costs():
    world = grid("S.G", floor_reward=0, legend={"G": {"reward": -1, "ends": "goal"}})
    assert only_finding(world).kind == "reward-loop"


def test_a_loop_that_nobody_can_reach_is_harmless():
    assert not parqour.check(grid("SG#+", legend={"+": {"reward": 3}})).findings


def test_quitting_and_the_number_that_fixes_it():
    # The goal is five steps away, so the pit must cost 5 and not 2.
    finding = only_finding(grid("XS....G", legend={"X": PIT, "G": PLAIN_GOAL}))
    assert (finding.kind, finding.cells) == ("quitting-pays", ((0, 1),))
    assert "by more than 3." in finding.message
    assert not parqour.check(
        grid("XS....G", legend={"X": PIT | {"reward": -5}, "G": PLAIN_GOAL})
    ).findings


def test_a_route_that_does_not_fit():
    finding = only_finding(grid("S....G", max_steps=4))
    assert finding.kind == "time-limit"
    assert "max_steps to 5" in finding.message


def test_a_detour_is_a_note_and_no_finding():
    checked = parqour.check(grid("S~G/...", legend={"~": {"reward": -9}}))
    assert (checked.findings, "not the shortest" in checked.notes[0]) == ((), True)


def test_a_reward_for_going_forward_rewards_walking_into_a_pole():
    example = Path(__file__).parents[2] / "examples/river-run-forward.toml"
    assert only_finding(example).kind == "reward-loop"


def test_train_says_when_the_learners_discount_changes_the_best_route(cli):
    # At 0.5, a goal of 100 after three steps of -1 is worth less than one of 30 at once.
    Path("w.toml").write_text('map = "gS...G"\n[legend]\ng = { reward = 30, ends = "goal" }')
    assert (
        "changes which route is best" in cli("train", "w.toml", "--gamma", 0.5, "--no-pictures").out
    )
    assert "discount" not in cli("train", "w.toml", "--no-pictures").out


def test_the_command_exits_with_1_and_draws_the_cells(cli):
    Path("w.txt").write_text("S#G")
    printed = cli("check", "w.txt", "--json", "--out", "w.png")
    assert (printed.status, printed.json["findings"][0]["kind"]) == (1, "unreachable-goal")
    assert Path("w.png").read_bytes().startswith(b"\x89PNG")
    assert cli("check", "cliff").status == 0
