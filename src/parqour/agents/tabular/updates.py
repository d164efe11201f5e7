"""The tabular algorithms, one function each. Each learns from one transition.

All six algorithms return whether they changed a value.
"""

from parqour._util.arrays import Floats
from parqour._util.compiled import inlined, kernel
from parqour._util.rng import roll
from parqour.agents.tabular.action_selection import greedy, greedy_at_random
from parqour.agents.tabular.memory import TabularMemory, Transition

FAINT = 1e-6  # A trace weaker than this is dropped.


@inlined
def td_update(
    value: float, reward: float, discount: float, next_value: float, alpha: float
) -> float:
    """Return Q + alpha * delta, where the TD error delta = r + discount * V(s') - Q.

    V(s') is zero after termination, but not at a time limit.
    """
    target = reward + discount * next_value
    # This form gives the target to the last bit at alpha 1, however large Q was.
    return target + (1 - alpha) * (value - target)


@inlined
def q_learning(q: Floats, step: Transition, best_next: int, alpha: float, gamma: float) -> bool:
    """Q(s, a) += alpha [r + gamma max_a' Q(s', a') - Q(s, a)] (Watkins, 1989).

    `q` is [states, actions], and `best_next` is argmax_a' Q(s', a').
    """
    next_value = 0.0 if step.terminated else q[step.next_state, best_next]
    return _move_towards(q, step, next_value, alpha, gamma)


@inlined
def sarsa(q: Floats, step: Transition, next_action: int, alpha: float, gamma: float) -> bool:
    """Q(s, a) += alpha [r + gamma Q(s', a') - Q(s, a)] (Rummery and Niranjan, 1994)."""
    next_value = 0.0 if step.terminated else q[step.next_state, next_action]
    return _move_towards(q, step, next_value, alpha, gamma)


@inlined
def expected_sarsa(
    q: Floats, step: Transition, choices: int, epsilon: float, alpha: float, gamma: float
) -> bool:
    """Learn from (1 - epsilon) max Q(s', .) + epsilon mean Q(s', .) (van Seijen et al., 2009)."""
    next_value = 0.0 if step.terminated else expected_value(q, step.next_state, choices, epsilon)
    return _move_towards(q, step, next_value, alpha, gamma)


@inlined
def expected_value(q: Floats, state: int, choices: int, epsilon: float) -> float:
    total = 0.0
    for action in range(choices):
        total += q[state, action]
    return (1 - epsilon) * greedy(q, state, choices)[1] + epsilon * total / choices


@inlined
def double_q(
    memory: TabularMemory, step: Transition, choices: int, alpha: float, gamma: float
) -> bool:
    """Update table A or B, towards r + gamma B(s', argmax_a' A(s', a')) (van Hasselt, 2010)."""
    twin, next_value = twin_and_value(memory, step, choices)
    mine, other = memory.twins[twin], memory.twins[1 - twin]
    changed = _move_towards(mine, step, next_value, alpha, gamma)
    pair = step.state, step.action
    memory.q[pair] = (mine[pair] + other[pair]) / 2
    return changed


@inlined
def twin_and_value(memory: TabularMemory, step: Transition, choices: int) -> tuple[int, float]:
    """Draw the table that is to learn. Return it, and the other's value of its best next action."""
    twin = int(roll(memory.random) < 0.5)
    if step.terminated:
        return twin, 0.0
    best = greedy_at_random(memory.twins[twin], step.next_state, choices, memory.random)
    return twin, memory.twins[1 - twin, step.next_state, best]


@inlined
def q_lambda(
    memory: TabularMemory,
    step: Transition,
    choices: int,
    trace_decay: float,
    alpha: float,
    gamma: float,
) -> bool:
    """Q-learning, whose change also reaches earlier pairs by a replacing trace (Watkins, 1989)."""
    q, before = memory.q, memory.q[step.state, step.action]
    if before < greedy(q, step.state, memory.choices[step.state])[1]:
        memory.used[0] = 0  # A trace stops at an action that is not greedy.
    changed = q_learning(q, step, greedy(q, step.next_state, choices)[0], alpha, gamma)
    change = q[step.state, step.action] - before
    _spread_back(memory, step.state * q.shape[1] + step.action, change, gamma * trace_decay)
    return changed


@inlined
def dyna_q(
    memory: TabularMemory, step: Transition, choices: int, planning: int, alpha: float, gamma: float
) -> bool:
    """Q-learning on the real step, and then on `planning` remembered ones (Sutton, 1990)."""
    q = memory.q
    changed = q_learning(q, step, greedy(q, step.next_state, choices)[0], alpha, gamma)
    _remember(memory, step)
    for _ in range(planning):
        past = _recall(memory)
        best_next = greedy(q, past.next_state, memory.choices[past.next_state])[0]
        changed |= q_learning(q, past, best_next, alpha, gamma)
    return changed


@inlined
def _move_towards(
    q: Floats, step: Transition, next_value: float, alpha: float, gamma: float
) -> bool:
    before = q[step.state, step.action]
    after = q[step.state, step.action] = td_update(before, step.reward, gamma, next_value, alpha)
    return after != before


@kernel
def _spread_back(memory: TabularMemory, pair: int, change: float, fading: float) -> None:
    """Add `change` * fading^age to each earlier pair on the trail, and put `pair` at its head.

    A pair that comes again has its trace replaced. `fading` is gamma lambda.
    """
    q, trail, trace, kept = memory.q, memory.trail, 1.0, 1
    newer, trail[0] = trail[0], pair
    for age in range(1, min(memory.used[0] + 1, len(trail))):
        trace *= fading
        if trace < FAINT:
            break
        trail[age], newer = (-1 if newer == pair else newer), trail[age]
        if trail[age] >= 0:
            q[divmod(trail[age], q.shape[1])] += change * trace
        kept += 1
    memory.used[0] = kept


@inlined
def _remember(memory: TabularMemory, step: Transition) -> None:
    tried, model, place = memory.tried[step.state], memory.model[step.state], 0
    if tried == 0:
        memory.known[memory.used[0]] = step.state
        memory.used[0] += 1
    while place < tried and model[place].action != step.action:
        place += 1
    memory.tried[step.state] = max(tried, place + 1)
    entry = model[place]
    entry.action, entry.reward = step.action, step.reward
    entry.after, entry.goes_on = step.next_state, not step.terminated


@inlined
def _recall(memory: TabularMemory) -> Transition:
    """Return what last followed a random tried action in a random visited state."""
    state = memory.known[int(roll(memory.random) * memory.used[0])]
    entry = memory.model[state, int(roll(memory.random) * memory.tried[state])]
    return Transition(state, entry.action, entry.reward, entry.after, not entry.goes_on)
