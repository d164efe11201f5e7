"""Races, both cores, video frames and Malmo scripts."""

import json
import time
from concurrent.futures import ProcessPoolExecutor

import gymnasium
import numpy as np
from measuring import one_core, report, seconds

import parqour
from parqour.malmo import malmo_python as malmo
from parqour.malmo.scripts import standing_in
from parqour.reporting.watching import video_of
from parqour.worlds.mission.exporting.course import export

ENVS, SEEDS = 1024, range(9)


def course_rate(seed, world="river-run", runners=1, rounds=1500):
    """Random actions, with observations and new layouts. Runners who wait are not counted."""
    envs = gymnasium.make_vec("parqour/World-v0", ENVS, world=world, runners=runners)
    envs.reset(seed=seed)
    actions = np.random.default_rng(seed).integers(envs.single_action_space.n, size=(rounds, ENVS))
    envs.step(actions[0])
    counts = []
    taken = seconds(
        lambda: counts.extend(np.count_nonzero(envs.step(row)[4]["_collisions"]) for row in actions)
    )
    return sum(counts) / taken


def script_speed_up(seed, episodes=50):
    """A script that starts a mission for each episode, reads a grid and sleeps 0.1 s a step."""
    world = parqour.load(
        "first-course", {"view": {"ahead": 2, "behind": 2, "side": 2}, "max_steps": 10}
    )
    xml, random = export(world).xml, np.random.default_rng(seed)

    def script():
        for _ in range(episodes):
            host = malmo.AgentHost()
            host.startMission(malmo.MissionSpec(xml, True), malmo.MissionRecordSpec())
            while (state := host.getWorldState()).is_mission_running:
                json.loads(state.observations[-1].text)
                host.sendCommand(("movesouth 1", "movewest 1", "moveeast 1")[random.integers(3)])
                time.sleep(0.1)

    real = time.perf_counter
    with standing_in(seed) as clock:
        began = real()
        script()
        return clock.slept / (real() - began)


def mission_start(seed):
    xml = export(parqour.load("river-run"), seed).xml
    with standing_in(seed):
        host = malmo.AgentHost()
        return seconds(
            lambda: (
                host.startMission(malmo.MissionSpec(xml, True), malmo.MissionRecordSpec()),
                host.getWorldState(),
            )
        )


def frame_rate(seed):
    video = video_of("gauntlet", layout=seed)
    next(video)
    frames = []
    taken = seconds(lambda: frames.extend(1 for _ in video))
    return len(frames) / taken


if __name__ == "__main__":
    course_rate(0, rounds=200), course_rate(0, runners=8, rounds=200), script_speed_up(0, 1)
    rates = []
    with ProcessPoolExecutor(2) as pool:
        list(pool.map(course_rate, range(2)))
        for seed in SEEDS:
            with one_core():
                single = [course_rate(seed), course_rate(seed, runners=8)]
            rates.append([*single, sum(pool.map(course_rate, (seed, seed + 100)))])
    solo, race, both = np.transpose(rates)
    report("river-run with an env on each of two cores, times one", both / solo)
    report("Races of 8, share of the solo rate", race / solo)
    with one_core():
        report("A video of gauntlet at 640 x 360", [*map(frame_rate, range(3))], "frames/s")
        report(
            "A Malmo script, times faster than its sleeps",
            [*map(script_speed_up, range(3))],
            form=",.0f",
        )
        report(
            "Starting river-run as a mission", [1000 * mission_start(seed) for seed in SEEDS], "ms"
        )
