"""A table world from `(P, R)` arrays, or from a `P` dictionary as Gymnasium's envs publish it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from parqour.errors import InputError
from parqour.worlds.gym.mdp import goals_among
from parqour.worlds.listed.schema import MAX_ACTIONS, MAX_STATES

if TYPE_CHECKING:
    from scipy.sparse import coo_array

MAX_OUTCOMES = 500_000
Ways: TypeAlias = list[tuple[float, int, float, bool]]  # Chance, next state, reward, terminated.
Lists: TypeAlias = list[list[Ways]]  # By state and action.
_SHAPES = "[actions, states, states] or [states, actions, states]"


def transition_keys(given: Any) -> dict[str, Any] | None:
    """Return the keys `P` and perhaps `R`, if that is what was given."""
    if isinstance(given, Mapping):
        return {"P": given} if given and all(isinstance(s, Integral) for s in given) else None
    with suppress(LookupError, TypeError, ValueError):
        if isinstance(given, tuple | list) and len(given) == 2 and np.ndim(given[0][0]) == 2:
            return {"P": given[0], "R": given[1]}
    return None


def listed_from_transitions(keys: Mapping[str, Any]) -> dict[str, Any]:
    """Replace the keys `P`, `R` and `first_axis` with a table's `states`, named by number."""
    keys = dict(keys)
    if isinstance(chances := keys.pop("P"), Mapping):
        lists = _from_dictionary(chances)
    elif "R" not in keys:
        raise InputError("R: this key is missing. An array P needs its rewards.")
    else:
        lists = _from_arrays(chances, keys.pop("R"), keys.pop("first_axis", None))
    # Arrays have no flag for it, so a terminal state is one that holds the agent and pays nothing.
    absorbing = {
        state
        for state, actions in enumerate(lists)
        if all(after == state and not paid for ways in actions for _, after, paid, _ in ways)
    }
    goals = _goals(lists, absorbing)

    def outcome(chance: float, after: int, paid: float, ends: bool) -> dict[str, Any]:
        how = "goal" if (after, paid, True) in goals else "fail"
        ending = {"ends": how} if ends or after in absorbing else {}
        return {"chance": chance, "to": str(after), "reward": paid} | ending

    states = {
        str(state): {
            str(action): {"outcomes": [outcome(*way) for way in ways]}
            for action, ways in enumerate(actions)
        }
        for state, actions in enumerate(lists)
    }
    return {"kind": "table"} | keys | {"states": states}


def _goals(lists: Lists, absorbing: set[int]) -> set[tuple[int, float, bool]]:
    """`P` also lists moves out of terminal states, which say nothing of what a goal is."""
    steps = [{way[1:] for ways in actions for way in ways} for actions in lists]
    terminal = absorbing | {after for own in steps for after, _, ends in own if ends}
    terminal -= {n for own in steps for n, _, ends in own if not ends and n not in absorbing}
    taken = {
        (after, reward, ends or after in absorbing)
        for state, own in enumerate(steps)
        if state not in terminal
        for after, reward, ends in own
    }
    return goals_among(taken)[0]


def _from_dictionary(table: Mapping[Any, Any]) -> Lists:
    lists: Lists = []
    for state, actions in enumerate(_in_order(table, "P")):
        lists.append([])
        for action, outcomes in enumerate(_in_order(actions, f"P[{state}]")):
            merged: dict[tuple[int, float, bool], float] = defaultdict(float)
            try:
                for chance, after, reward, ends in outcomes:
                    if after not in table:
                        raise ValueError
                    merged[int(after), float(reward), bool(ends)] += float(chance)
            except (TypeError, ValueError):
                raise InputError(
                    f"P[{state}][{action}] should list (chance, next state, reward, terminated), "
                    f"with states from 0 to {len(table) - 1:,}; it is {outcomes!r:.60}."
                ) from None
            lists[-1].append([(chance, *way) for way, chance in merged.items() if chance])
            _check_chances(lists[-1][-1], f"P[{state}][{action}]")
    outcomes = sum(len(ways) for actions in lists for ways in actions)
    _check_size(len(lists), max(map(len, lists), default=0), outcomes)
    return lists


def _in_order(numbered: Any, name: str) -> list[Any]:
    if isinstance(numbered, list | tuple):
        return list(numbered)
    if not isinstance(numbered, Mapping) or set(numbered) != set(range(len(numbered))):
        raise InputError(f"{name}: its keys should be the numbers from 0, with none left out.")
    return [numbered[number] for number in range(len(numbered))]


def _from_arrays(given: Any, paid: Any, first_axis: object) -> Lists:
    chances, rewards = _as_array(given, "P"), _as_array(paid, "R")
    by_action = _begins_with_actions(
        chances, first_axis or ("action" if _is_sparse(given) else None)
    )
    states, actions = chances.shape[2], chances.shape[0 if by_action else 1]
    if rewards.shape not in (chances.shape, (states, actions), (states,)):
        raise InputError(
            f"R: its shape should be {[states, actions]} for [states, actions], {[states]}, or "
            f"P's own, {list(chances.shape)}; it is {list(rewards.shape)}."
        )
    _check_size(states, actions, chances.nnz)
    if rewards.ndim < 3:
        rewards = np.broadcast_to(rewards.toarray().reshape(states, -1), (states, actions))
    else:
        rewards = dict(zip(_places(rewards), rewards.data.tolist(), strict=True))
    lists: Lists = [[[] for _ in range(actions)] for _ in range(states)]
    for place, chance in zip(_places(chances), chances.data.tolist(), strict=True):
        state, action = place[1::-1] if by_action else place[:2]
        reward = rewards.get(place, 0.0) if isinstance(rewards, dict) else rewards[state, action]
        lists[state][action].append((chance, place[2], float(reward), False))
    for state, action in np.ndindex(states, actions):
        _check_chances(lists[state][action], f"P, for action {action} in state {state}")
    return lists


def _places(array: "coo_array") -> Iterator[tuple[int, ...]]:
    return zip(*(axis.tolist() for axis in array.coords), strict=True)


def _begins_with_actions(chances: "coo_array", first_axis: object) -> bool:
    if first_axis not in (None, "action", "state"):
        raise InputError(f'first_axis: should be "action" or "state"; it is {first_axis!r:.40}.')
    shape = chances.shape
    fits = [
        name
        for name, axis in (("action", 1), ("state", 0))
        if len(shape) == 3 and shape[axis] == shape[2] > 0 and first_axis in (None, name)
    ]
    if not fits:
        named = f', and first_axis is "{first_axis}"' if first_axis else ""
        raise InputError(f"P: its shape should be {_SHAPES}; it is {list(shape)}{named}.")
    if len(fits) > 1:
        raise InputError(
            f"P: it has as many actions as states, so it could be {_SHAPES}. Say which, as in "
            'load((P, R), {"first_axis": "action"}), or "state".'
        )
    return fits == ["action"]


def _is_sparse(given: Any) -> bool:
    """pymdptoolbox takes a sparse matrix for each action."""
    is_list = isinstance(given, list | tuple) or getattr(given, "dtype", None) == np.dtype(object)
    return is_list and any(hasattr(matrix, "toarray") for matrix in given)


def _as_array(given: Any, name: str) -> "coo_array":
    from scipy.sparse import coo_array, issparse, vstack  # It is slow to import.

    try:
        if _is_sparse(given):
            matrices = [coo_array(matrix, dtype=float) for matrix in given]
            (shape,) = {matrix.shape for matrix in matrices}
            array = coo_array(vstack(matrices)).reshape(len(matrices), *shape)
        else:
            dense = given.toarray() if issparse(given) else given
            array = coo_array(np.array(list(dense), float))
    except (TypeError, ValueError):
        raise InputError(f"{name}: this is no array of numbers.") from None
    array.eliminate_zeros()
    if not np.isfinite(array.data).all():
        raise InputError(f"{name}: it holds NaN or infinity. Give finite numbers.")
    return array


def _check_chances(ways: Ways, place: str) -> None:
    if (least := min((way[0] for way in ways), default=0)) < 0:
        raise InputError(f"{place}: a chance cannot be {least:g}.")
    if not abs((total := sum(way[0] for way in ways)) - 1) <= 1e-6:
        raise InputError(
            f"{place}: the chances sum to {total:.8g}. Make them sum to 1; a terminal state leads "
            "to itself, with reward 0."
        )


def _check_size(states: int, actions: int, outcomes: int) -> None:
    if states > MAX_STATES or actions > MAX_ACTIONS or outcomes > MAX_OUTCOMES:
        raise InputError(
            f"P: the limits are {MAX_STATES:,} states, {MAX_ACTIONS} actions and {MAX_OUTCOMES:,} "
            f"outcomes, and it has {states:,}, {actions:,} and {outcomes:,}."
        )
