"""A Q-learner as tutorials write one: send, sleep, and read the last observation, unguarded."""

import json
import random
import sys
import time
from collections import defaultdict
from pathlib import Path

import MalmoPython

ACTIONS = ["movenorth 1", "movesouth 1", "movewest 1", "moveeast 1"]
EPISODES = 60


def cell(world_state):
    seen = json.loads(world_state.observations[-1].text)
    return seen["XPos"], seen["ZPos"]


random.seed(0)
host, q = MalmoPython.AgentHost(), defaultdict(lambda: [0.0] * len(ACTIONS))
mission = MalmoPython.MissionSpec(Path(sys.argv[1]).read_text(encoding="utf-8"), True)
for episode in range(EPISODES):
    host.startMission(mission, MalmoPython.MissionRecordSpec())
    world_state, total = host.getWorldState(), 0
    while not world_state.observations:
        time.sleep(0.1)
        world_state = host.getWorldState()
    state, epsilon = cell(world_state), 0.1 * (episode < EPISODES - 1)
    while world_state.is_mission_running:
        explores = random.random() < epsilon
        action = random.randrange(len(ACTIONS)) if explores else q[state].index(max(q[state]))
        host.sendCommand(ACTIONS[action])
        time.sleep(0.2)
        world_state = host.getWorldState()
        reward, after = sum(one.getValue() for one in world_state.rewards), cell(world_state)
        target = reward + max(q[after]) * world_state.is_mission_running
        q[state][action] += 0.5 * (target - q[state][action])
        state, total = after, total + reward
    print(total)
