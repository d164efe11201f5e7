"""Observations with their Q*, for imitation and offline learning."""

from collections.abc import Sequence
from math import prod
from typing import Literal

import numpy as np

from parqour._util.arrays import Ints
from parqour._util.threads import in_threads
from parqour.envs.layouts import TRAINING
from parqour.errors import InputError
from parqour.mdp.mdp import Mdp
from parqour.mdp.reachability import reachable
from parqour.solver.answering_envs import best_q
from parqour.solver.solution import Solution
from parqour.worlds.kind import WorldKind
from parqour.worlds.registry import kind_of
from parqour.worlds.schema import World

MAX_BYTES = 4 * 10**9
DEFAULT_LAYOUTS = TRAINING[:20]
States = Literal["all", "route"] | int


def dataset(
    world: World, layouts: Sequence[int] | None, states: States, seed: int
) -> dict[str, np.ndarray]:
    kind = kind_of(world)
    kind.layouts.check(layouts)
    if not (states in ("all", "route") or (isinstance(states, int) and states > 0)):
        raise InputError('states: should be "all", "route" or how many to draw from each layout.')
    numbers: Sequence[int | None] = (
        layouts or kind.layouts.several(DEFAULT_LAYOUTS) or kind.layouts.one(None) or (None,)
    )
    kind.encoding.observer(numbers[0])  # It says why, if states cannot be observed.
    space, parts = kind.encoding.observations.space, list[dict[str, np.ndarray]]()
    each, rows = prod(space.shape or ()) + 40 * (1 + len(kind.action_names())), 0
    for part in in_threads(lambda one: _solved(kind_of(world), one, states, seed), numbers):
        if "next_row" in part:
            part["next_row"] = np.where(part["next_row"] < 0, -1, part["next_row"] + rows)
        parts.append(part)
        rows += len(part["state"])
        if (size := each * rows * len(numbers) / len(parts)) > MAX_BYTES:
            raise InputError(
                f"this dataset would take about {size / 1e9:,.0f} GB, and the limit is "
                f'{MAX_BYTES // 10**9}. Name fewer layouts, or pass states="route" or states=200.'
            )
    arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    arrays["actions"] += kind.encoding.first_action
    observations = np.empty((rows, *(space.shape or ())), space.dtype)
    places = np.split(
        observations, np.cumsum([len(part["state"]) for part in parts[:-1]], dtype=int)
    )

    def observe(index: int) -> None:
        places[index][:] = kind_of(world).encoding.observer(numbers[index])(parts[index]["state"])

    list(in_threads(observe, range(len(parts))))
    return {"observations": observations} | arrays


def _solved(
    kind: WorldKind, layout: int | None, states: States, seed: int
) -> dict[str, np.ndarray]:
    mdp = kind.mdp(layout)
    q, policy = best_q(mdp), Solution(mdp).unlimited
    chosen = _chosen(mdp, policy, states, np.random.default_rng([seed, layout or 0]))
    arrays = {"q": q, "v": q.max(axis=1), "actions": policy}
    arrays |= {"rewards": mdp.rewards, "terminated": mdp.expect(~mdp.goes_on)}
    arrays |= {"state": np.arange(mdp.states)} | kind.coordinates(layout)
    if layout is not None:
        arrays["layout"] = np.full(mdp.states, layout)
    if mdp.deterministic:
        row_of = np.full(mdp.states, -1)
        row_of[chosen] = np.arange(len(chosen))
        after = np.where(mdp.goes_on, row_of[mdp.outcomes.next_state], -1)
        arrays["next_row"] = np.where(mdp.available, mdp.expect(after), -1).astype(int)
        arrays["terminated"] = arrays["terminated"] > 0
    return {name: array[chosen] for name, array in arrays.items()}


def _chosen(mdp: Mdp, policy: Ints, states: States, random: np.random.Generator) -> Ints:
    allowed = np.eye(mdp.actions, dtype=bool)[policy] if states == "route" else mdp.available
    found = np.flatnonzero(reachable(mdp, mdp.starts, allowed) & (mdp.choices > 0))
    if isinstance(states, int) and states < len(found):
        return np.sort(random.choice(found, states, replace=False))
    return found
