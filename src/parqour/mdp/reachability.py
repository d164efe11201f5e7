"""Which states lead to which."""

from typing import NamedTuple

import numpy as np

from parqour._util.arrays import Bools, Ints
from parqour._util.compiled import compiled
from parqour.mdp.mdp import Mdp, Outcomes
from parqour.mdp.terminations import RUNNING

NEVER = -1


class Paths(NamedTuple):
    steps: Ints  # int32 [states]: the fewest steps to a target, with luck; or NEVER
    action: Ints  # int64 [states]: the first action on such a path
    order: Ints  # int32: the states that have a path, nearest first


def paths_to(mdp: Mdp, targets: Bools, allowed: Bools | None = None) -> Paths:
    """Search back from `targets`, bool [outcomes], through `allowed` [states, actions]."""
    allowed = mdp.available if allowed is None else allowed
    return Paths(*_search_back(mdp.outcomes, mdp.pair_of, targets, allowed))


def sure_paths_to(mdp: Mdp, targets: Bools, allowed: Bools) -> tuple[Paths, Bools]:
    """Return paths that reach `targets` with probability 1, and the pairs that keep that so."""
    while True:
        paths = paths_to(mdp, targets, allowed)
        lost = ~targets & (~mdp.goes_on | (paths.steps[mdp.outcomes.next_state] == NEVER))
        safe = allowed.copy()
        safe.flat[mdp.pair_of[lost]] = False
        if mdp.deterministic or np.array_equal(safe, allowed):
            return paths, safe
        allowed = safe


def reachable(mdp: Mdp, starts: Ints, allowed: Bools) -> Bools:
    """Return bool [states]: where `allowed` [states, actions] can lead from `starts`."""
    return _search_on(mdp.outcomes, starts.astype(np.int32), allowed)


@compiled
def _search_back(
    outcomes: Outcomes, pair_of: Ints, targets: Bools, allowed: Bools
) -> tuple[Ints, Ints, Ints]:
    states, actions = allowed.shape
    usable = allowed.reshape(-1)
    steps = np.full(states, NEVER, np.int32)
    action = np.zeros(states, np.int64)
    queue, queued = np.empty(states, np.int32), 0
    # For each state, a chain of the outcomes that arrive in it.
    head, link = np.full(states, NEVER, np.int32), np.empty(len(pair_of), np.int32)
    for outcome in range(len(pair_of)):
        pair = pair_of[outcome]
        if not usable[pair]:
            continue
        if targets[outcome]:
            if steps[pair // actions] == NEVER:
                steps[pair // actions], action[pair // actions] = 1, pair % actions
                queue[queued] = pair // actions
                queued += 1
        elif outcomes.termination[outcome] == RUNNING:
            link[outcome] = head[outcomes.next_state[outcome]]
            head[outcomes.next_state[outcome]] = outcome
    done = 0
    while done < queued:
        outcome = head[queue[done]]
        while outcome != NEVER:
            state = pair_of[outcome] // actions
            if steps[state] == NEVER:
                steps[state], action[state] = steps[queue[done]] + 1, pair_of[outcome] % actions
                queue[queued] = state
                queued += 1
            outcome = link[outcome]
        done += 1
    return steps, action, queue[:queued]


@compiled
def _search_on(outcomes: Outcomes, starts: Ints, allowed: Bools) -> Bools:
    states, actions = allowed.shape
    seen = np.zeros(states, np.bool_)
    stack, depth = np.empty(states, np.int32), len(starts)
    for index in range(depth):
        seen[starts[index]], stack[index] = True, starts[index]
    while depth:
        depth -= 1
        state = stack[depth]
        for pair in range(state * actions, (state + 1) * actions):
            if allowed[state, pair - state * actions]:
                for outcome in range(outcomes.first[pair], outcomes.first[pair + 1]):
                    after = outcomes.next_state[outcome]
                    if outcomes.termination[outcome] == RUNNING and not seen[after]:
                        seen[after], stack[depth] = True, after
                        depth += 1
    return seen
