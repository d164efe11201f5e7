"""Missions give the answer that their authors meant, and every one of them trains."""

import pickle
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import INPUTS, block, bridge, cuboid, mission, touch

import parqour
from parqour.worlds.mission.rules.state import MOVE, TURN
from parqour.worlds.registry import kind_of

MISSIONS = INPUTS / "missions"
ONCE = 'reward="7" oneshot="true"'


def saved(xml):
    Path("mission.xml").write_text(xml, encoding="utf-8")
    return "mission.xml"


@pytest.mark.parametrize(
    ("name", "optimum", "remark"),
    [
        ("needs_jump", 47, "the actions also jump"),
        ("gap_two_commands", 48, "jumpsouth 1;movesouth 1"),
        ("spawning_at_noon", 47, "no mobs spawn here"),
        ("off_centre", -99, "x = 0.5"),
    ],
)
def test_remarks_reach_solve_and_train(cli, name, optimum, remark):
    solved = cli("solve", MISSIONS / f"{name}.xml", "--json").json
    trained = cli("train", MISSIONS / f"{name}.xml", "--no-pictures", "--json").out
    assert solved["optimum"] == optimum
    assert remark in " ".join(solved["notes"])
    assert remark in trained


def test_a_door_that_a_plate_opens_is_passed():
    assert parqour.solve(MISSIONS / "door.xml").optimum == 47


def test_an_action_can_be_several_commands():
    world = parqour.load(MISSIONS / "gap_two_commands.xml", {"actions": ["jumpsouth; south"]})
    assert parqour.solve(world).route == ["jumpsouth 1;movesouth 1"]


def test_a_sliding_floor_costs_only_its_phases():
    solved = parqour.solve(MISSIONS / "sliding_strip.xml")
    assert (solved.optimum, len(solved.route)) == (50 - 41, 41)


def test_a_mission_that_only_teleports_moves_by_teleport():
    pays = touch(("gold_block", 10, "onceOnly"), quit_on=["gold_block"])
    pays += '<RewardForSendingCommand reward="-1"/>'
    xml = mission(block("gold_block", 2, 3, 3), pays, moves="<AbsoluteMovementCommands/>")
    assert parqour.solve(saved(xml)).optimum == 10 - 5


def test_a_continuous_mission_is_an_env_and_has_no_table():
    env = gymnasium.make("parqour/World-v0", world=saved(bridge()))
    check_env(env.unwrapped, skip_render_check=True)
    env.reset()
    steps = [env.step(0) for _ in range(6)]  # 5.5 blocks at 4.3 a second, and 5 ticks to a step.
    assert [step[1:3] for step in steps[-2:]] == [(0, False), (100, True)]
    with pytest.raises(parqour.InputError, match=r"continuous.*parqour train"):
        parqour.solve("mission.xml")


def test_a_batch_plays_as_single_envs_do():
    keys = {"id": "parqour/World-v0", "world": saved(bridge())}
    batch, single = gymnasium.make_vec(num_envs=3, **keys), gymnasium.make(**keys)
    batch.reset(), single.reset()
    for actions in np.random.default_rng(0).integers(7, size=(200, 3)):
        seen, reward, *ends, _ = single.step(actions[1])
        theirs = batch.step(actions)
        assert (theirs[0][1] == (single.reset()[0] if any(ends) else seen)).all()
        assert theirs[1][1] == reward


def test_the_dqn_learns_a_bridge_that_turns():
    run = parqour.train(saved(bridge(turn=3)), steps=800_000, pictures=False)
    assert (run.settings.agent, run.grade.finish_rate, run.grade.score) == ("dqn", 1, 100)


def by_seed(seed):
    pays = touch(("gold_block", 10, "onceOnly"), quit_on=["gold_block"])
    pays += '<RewardForSendingCommand reward="-1"/>'
    way = np.random.default_rng(seed).choice([-2, 2])
    limit = '<ServerQuitFromTimeUp timeLimitMs="500"/>'
    return mission(cuboid("gold_block", way, 3, -1, way, 3, 1), pays, server=limit)


def test_a_function_of_a_seed_is_a_generated_world():
    assert parqour.solve(by_seed, layout=5).optimum == 8
    run = parqour.train(by_seed, steps=12_000, pictures=False)
    assert (run.grade.starts, run.grade.score) == (100, 8)  # It must look, to know which way.
    assert parqour.grade(by_seed, parqour.load_run(run.path, env=by_seed)).score == 8


def test_the_optimal_runner_is_graded_and_checked_on_each_of_a_functions_missions():
    def road(seed):
        pays = touch(("gold_block", 10, "onceOnly"), quit_on=["gold_block"])
        pays += '<RewardForSendingCommand reward="-1"/>'
        return mission(block("gold_block", 0, 3, 1 + seed % 3), pays)

    assert parqour.grade(road, "optimal", layouts=range(3)).value == 8
    rows = parqour.compare(road, ["optimal", lambda _: 1], layouts=range(3)).rows
    assert [(row["behind"], row["rank"]) for row in rows] == [(0, 1), (0, 1)]
    assert parqour.check(road, layout=2).is_clean
    with pytest.raises(parqour.InputError, match="use solve"):
        parqour.dataset(road)


@pytest.mark.parametrize("options", [{}, {"world": by_seed}, {"world": "river-run", "q": True}])
def test_an_env_plays_on_after_pickling(options):
    env = gymnasium.make("parqour/World-v0", **{"world": saved(bridge())} | options)
    env.reset(seed=0), env.step(0)
    again = pickle.loads(pickle.dumps(env))
    assert np.array_equal(env.step(1)[0], again.step(1)[0])


def test_a_goal_on_the_last_command_also_pays_for_running_out():
    pays = touch(("gold_block", 100, "onceOnly"), quit_on=["gold_block"])
    pays += '<AgentQuitFromReachingCommandQuota total="3" description="q"/>'
    pays += '<RewardForMissionEnd><Reward description="q" reward="-20"/></RewardForMissionEnd>'
    assert parqour.solve(saved(mission(block("gold_block", 0, 3, 3), pays))).optimum == 80


def mixed_rewards(random):
    """A walled room with a random few of the kinds of reward, so that each is also tried alone."""
    cells = iter(random.permutation([(x, z) for x in range(3) for z in range(3)][1:]).tolist())
    drawing = cuboid("glass", -1, 4, -1, 3, 6, 3) + cuboid("air", 0, 4, 0, 2, 6, 2)
    touches, handlers = [], ""
    for name in ("gold_block", "sand", "obsidian"):
        x, z = next(cells)
        drawing += block(name, x, 3, z)
        if random.random() < 0.5:
            touches.append(
                (name, random.integers(-9, 10), random.choice(["onceOnly", "oncePerBlock"]))
            )
    handlers += touch(*touches, quit_on=["gold_block"]) if touches else ""
    (x, z), (east, south) = next(cells), next(cells)
    marker = f'<Marker x="{x + 0.5}" y="4" z="{z + 0.5}" tolerance="0.4" {{}}/>'.format
    drawing += f'<DrawItem x="{east}" y="4" z="{south}" type="apple"/>'
    extras = [
        f"<RewardForReachingPosition>{marker(ONCE)}</RewardForReachingPosition>",
        f"<AgentQuitFromReachingPosition>{marker('')}</AgentQuitFromReachingPosition>",
        '<RewardForCollectingItem><Item type="apple" reward="4"/></RewardForCollectingItem>',
        '<RewardForSendingCommand reward="-1"/>',
    ]
    return mission(drawing, handlers + "".join(e for e in extras if random.random() < 0.4))


@pytest.mark.parametrize("seed", range(40))
def test_a_table_pays_what_the_ticks_do(seed):
    random = np.random.default_rng(seed)
    path = saved(mixed_rewards(random))
    envs = [
        gymnasium.make("parqour/World-v0", world=path, observation=o) for o in ("state", "grid")
    ]
    for episode in random.integers(4, size=(10, 30)):
        for env in envs:
            env.reset()
        for action in episode:
            table, ticks = (env.step(action)[1:3] for env in envs)
            assert table == ticks
            if table[1]:
                break


def test_an_action_lets_go_of_the_keys_that_the_last_one_held():
    keys = {"xml": bridge(), "kind": "mission", "actions": ["move 1", "turn 1"]}
    slots = kind_of(parqour.load(keys)).slots(1)
    slots.start(np.arange(1), {})
    held = []
    for action in (0, 1, 0):
        slots.step([action])
        held.append(slots.moment(0).body["held"][[MOVE, TURN]].tolist())
    assert held == [[1, 0], [0, 9], [1, 0]]  # A full turn is 9 degrees a tick.
