"""From what the user handed over to a policy on a world."""

import sys
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from parqour.arrays import Floats
from parqour.entrants.libraries import ModuleAgent, from_onnx, from_sb3
from parqour.entrants.table_files import read_table
from parqour.episodes.policy import Policy
from parqour.errors import InputError
from parqour.intervals import interval_of
from parqour.kinds import kind_of
from parqour.kinds.base import WorldKind
from parqour.runs.run import Run, is_run_folder, load_run, run_of
from parqour.sim.layouts import VALIDATION
from parqour.user_code import load_code, names_code
from parqour.worlds.reading import World

# A run or its folder; a table or its file; a function, a module or a model; FILE.py:NAME;
# "optimal" or "random".
AgentLike: TypeAlias = Any
OPTIMAL, RANDOM = "optimal", "random"
TRIAL_EPISODES = 30
_METHODS = ("act", "get_action", "select_action", "choose_action", "predict", "policy")


class Entrant(NamedTuple):
    """An agent on one world. It has a `policy` or a `table`, or else it is the solver's."""

    kind: WorldKind[World]  # The world as the agent observes it.
    policy: Policy | Floats | None = None  # Only a run's own may be a Q-table.
    table: object = None  # Somebody's, in whatever form.
    fixed: bool = True  # Whether it is known to be a fixed map of the observation.
    run: Run | None = None
    notes: tuple[str, ...] = ()


def name_of(agent: AgentLike) -> str:
    if isinstance(agent, str | PathLike):
        return str(agent)
    if isinstance(agent, Run):
        return str(agent.path)
    if isinstance(agent, np.ndarray | Mapping | list):
        return "table"
    return str(getattr(agent, "__name__", type(agent).__name__))


def named(agents: Mapping[str, AgentLike] | Sequence[AgentLike]) -> list[tuple[str, AgentLike]]:
    if isinstance(agents, Mapping):
        return [(str(name), agent) for name, agent in agents.items()]
    if isinstance(agents, str) or not isinstance(agents, Sequence):
        raise InputError("give the agents as a list, or as a dictionary by name.")
    return [(name_of(agent), agent) for agent in agents]


def loaded(agent: AgentLike) -> AgentLike:
    """Open a run folder or run the code that is named, which needs no world and is done once."""
    if isinstance(agent, str) and agent in (OPTIMAL, RANDOM):
        return agent
    if names_code(agent):
        return load_code(agent)
    return load_run(agent) if is_run_folder(agent) else agent


def entrant(agent: AgentLike, world: World, layout: int | None = None) -> Entrant:
    """A Q-table is for the one `layout`, on a course."""
    agent, kind = loaded(agent), kind_of(world)
    if (owner := run_of(agent)) is not None and not owner.has_own_view:
        return Entrant(kind, agent)
    if isinstance(run := owner or agent, Run):
        return Entrant(*run.agent().moved_to(world, layout), run=run)
    if isinstance(agent, str) and agent == OPTIMAL:
        return Entrant(kind)
    if isinstance(agent, str) and agent == RANDOM:
        return Entrant(kind, kind.adapt(_uniform(len(kind.action_names()))))
    if isinstance(agent, str | PathLike):
        return _from_file(Path(agent).expanduser(), kind, layout)
    if hasattr(agent, "predict") and hasattr(agent, "observation_space"):
        model = from_sb3(agent, kind.observations.space, len(kind.action_names()))
        return Entrant(kind, policy := kind.adapt(model), fixed=not policy.has_memory)
    if "torch" in sys.modules and isinstance(agent, sys.modules["torch"].nn.Module):
        return _from_module(agent, kind)
    if isinstance(agent, type):
        raise InputError(f"{agent.__name__} is a class. Pass one of its objects.")
    if not callable(agent) and (method := next((m for m in _METHODS if hasattr(agent, m)), None)):
        agent = _Method(agent, method)
    elif hasattr(getattr(agent, "__self__", None), "reset"):
        agent = _Method(agent.__self__, agent.__name__)
    if callable(agent):
        return Entrant(kind, kind.adapt(agent), fixed=False)
    return Entrant(kind, table=agent)


def _uniform(actions: int) -> Callable[..., Floats]:
    def uniform(batch: Sequence[object], action_mask: Floats | None = None) -> Floats:
        permitted = np.ones((len(batch), actions)) if action_mask is None else action_mask
        return permitted / permitted.sum(axis=1, keepdims=True)

    return uniform


class _Method:
    """An object's method that acts, with the object's `reset`."""

    def __init__(self, owner: Any, name: str) -> None:
        self.owner, self.__wrapped__ = owner, getattr(owner, name)
        if hasattr(owner, "reset"):
            self.reset = owner.reset

    def __call__(self, *given: Any, **masks: Any) -> Any:
        return self.__wrapped__(*given, **masks)


def _from_file(path: Path, kind: WorldKind[World], layout: int | None) -> Entrant:
    if not path.is_file():
        raise InputError("there is no such file or run folder.")
    if path.suffix.lower() == ".onnx":
        return Entrant(kind, kind.adapt(from_onnx(path, kind.observations)))
    return Entrant(kind, table=read_table(path, lambda: kind.q_axes(layout)))


def _from_module(module: Any, kind: WorldKind[World]) -> Entrant:
    """Some networks divide by 255 themselves, and only playing shows which."""

    def policy(scaled: bool) -> Policy:
        return kind.adapt(ModuleAgent(module, kind.observations, len(kind.action_names()), scaled))

    def scores(scaled: bool) -> Floats:
        with kind.player(policy(scaled), TRIAL_EPISODES if fixed else 1) as player:
            seeds = VALIDATION[:TRIAL_EPISODES]
            return np.array(
                [episode.score for episode in player.play(seeds, seeds if kind.has_layouts else ())]
            )

    fixed = not hasattr(module, "reset")
    if kind.observations.space.dtype != np.uint8 or getattr(module, "takes_bytes", False):
        return Entrant(kind, policy(False), fixed=fixed)
    gain = interval_of(scores(False) - scores(True))
    scaled = gain is None or gain[0] <= 0
    how = "1" if scaled else "255, on which it plays far better than on floats from 0 to 1"
    note = f"The module was given observations as floats from 0 to {how}."
    return Entrant(kind, policy(scaled), fixed=fixed, notes=(note,))
