"""Planning for a time limit, with no clock.

Nothing is left to chance, so a layout has one best route from its start, and each state on that
route has its own time. The planner works that route out wherever it finds itself. So its policy
stays a function of the observation.
"""

import numpy as np

from parqour._util.arrays import Bools, Floats, Ints
from parqour._util.compiled import compiled
from parqour.agents.planner.model import DynamicsModel
from parqour.agents.planner.objective import Objective
from parqour.agents.planner.planning import Plan, plan
from parqour.agents.planner.scene import STAGE, Scene, start_of
from parqour.mdp.value_iteration import HASTE
from parqour.worlds.course.rules.state import NONE

MAX_CHOICES = 200_000_000  # States x steps, of a byte each. So long a limit is taken to be none.


def plan_in_time(
    model: DynamicsModel,
    scene: Scene,
    state: tuple[int, ...],
    objective: Objective,
    allowed: Bools | None = None,
) -> Plan:
    """Plan from `state`, with actions that keep to the time limit in an episode from the start."""
    start = start_of(scene)
    if not objective.timed or NONE in start:
        return plan(model, scene, np.array([state]), objective, allowed)
    roots = np.array([*dict.fromkeys([state, start])])
    made, first = plan(model, scene, roots, objective, allowed), len(roots) - 1
    graph, steps = made.graph, objective.horizon
    if len(graph.keys) * steps > MAX_CHOICES:
        return made
    problem = graph.next_state, graph.reward, objective.gamma, steps, first
    collected, ends = _follow(*problem, made.actions)
    is_best = ends and np.isclose(collected, made.values[first])
    if is_best and collected >= _most_if_cut_off(made, objective):
        return made
    # A best route that comes back to a state cannot be followed without a clock. Its first actions
    # there stay in the loop, and its last ones leave the loop out.
    options = [made.actions, *_timed_actions(*problem, made.actions)]
    return made._replace(actions=max(options, key=lambda actions: _follow(*problem, actions)))


def _most_if_cut_off(made: Plan, objective: Objective) -> float:
    """Return a bound on the return of an episode that never ends.

    Checkpoints pay once, so they are counted apart from what each step can give.
    """
    graph, gamma, steps = made.graph, objective.gamma, objective.horizon
    to_come = objective.to_come[graph.states[:, STAGE]]
    own = graph.reward + gamma * to_come[graph.next_state.clip(0)] - to_come[:, None]
    weight = steps if gamma == 1 else (1 - gamma**steps) / (1 - gamma)
    each = own.max(where=graph.next_state >= 0, initial=-np.inf)
    return float(weight * each + objective.to_come[0] - min(0, to_come.min()))


@compiled
def _follow(
    next_state: Ints, reward: Floats, gamma: float, steps: int, state: int, actions: Ints
) -> tuple[float, bool]:
    """Return what a policy collects from `state` within `steps`, and whether it ends by then."""
    total, discount = 0.0, 1.0
    for _ in range(steps):
        total, discount = total + discount * reward[state, actions[state]], discount * gamma
        state = next_state[state, actions[state]]
        if state < 0:
            break
    return total, state < 0


@compiled
def _timed_actions(
    next_state: Ints, reward: Floats, gamma: float, steps: int, start: int, untimed: Ints
) -> tuple[Ints, Ints]:
    """Solve V_0 = 0, V_{h+1}(s) = max_a r(s, a) + gamma V_h(s') by backward induction.

    Return two policies, [states]: with the first action that the best route from `start` takes
    in each state, and with the last. Off that route both are `untimed`.
    """
    states, count = reward.shape
    gamma *= 1 - HASTE  # With steps to spare, it gains first and idles last, in a loop that lasts.
    values, later, choices = np.zeros(states), np.zeros(states), np.zeros((steps, states), np.int8)
    for step in range(steps - 1, -1, -1):
        values, later = later, values
        for state in range(states):
            best = -np.inf
            for action in range(count):
                after = next_state[state, action]
                q = reward[state, action] + (gamma * later[after] - HASTE if after >= 0 else 0.0)
                if q > best:
                    best, choices[step, state] = q, action
            values[state] = best
    firsts, lasts, visited, state = (
        untimed.copy(),
        untimed.copy(),
        np.zeros(states, np.bool_),
        start,
    )
    for step in range(steps):
        lasts[state] = choices[step, state]
        if not visited[state]:
            firsts[state], visited[state] = lasts[state], True
        state = next_state[state, lasts[state]]
        if state < 0:
            break
    return firsts, lasts
