"""From what the user handed over to a policy on a world."""

import sys
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from parqour._util.arrays import Floats
from parqour._util.user_code import load_code, names_code
from parqour.agents.policy import TrainedPolicy
from parqour.agents.registry import what_it_sees
from parqour.agents.settings import Settings
from parqour.envs.policy import Policy
from parqour.errors import InputError
from parqour.grading.adapters.functions import (
    Read,
    from_function,
    from_module,
    from_network,
    from_sb3,
    method_of,
)
from parqour.grading.adapters.networks import OnnxNetwork
from parqour.grading.adapters.options import Agent, Reading
from parqour.grading.adapters.sb3_models import is_sb3
from parqour.grading.adapters.table_files import read_table
from parqour.runs.run import Run, is_run_folder, load_run, run_of
from parqour.worlds.kind import WorldKind
from parqour.worlds.registry import kind_of
from parqour.worlds.schema import World

# A run or its folder; a table or its file; a function, a module or a model; FILE.py:NAME;
# "optimal" or "random".
AgentLike: TypeAlias = Any
OPTIMAL, RANDOM = "optimal", "random"


class AdaptedAgent(NamedTuple):
    """An agent on one world. It has a `policy` or a `table`, or else it is the solver's."""

    kind: WorldKind  # The world as the agent observes it.
    policy: Policy | Floats | None = None  # Only a run's own may be a Q-table.
    table: object = None  # Somebody's, in whatever form.
    fixed: bool = True  # Whether it is known to be a fixed map of the observation.
    run: Run | None = None
    read_as: str = ""  # What it is, and what it is given. Its answers show the rest.
    reading: Reading = Reading()


def name_of(agent: AgentLike) -> str:
    agent = Agent(agent).agent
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


def adapt_agent(agent: AgentLike, world: World, layout: int | None = None) -> AdaptedAgent:
    """A Q-table is for the one `layout`, on a course."""
    told = Agent(agent)
    told = Agent(loaded(told.agent), **told.options)  # The code that is named may give options too.
    agent, reading, kind = told.agent, told.reading, kind_of(world)
    if isinstance(run := run_of(agent) or agent, Run):
        return _from_run(run, agent, world, layout, reading)
    if isinstance(agent, str) and agent == OPTIMAL:
        return AdaptedAgent(kind, read_as="The solver's best policy")
    if isinstance(agent, str) and agent == RANDOM:
        uniform = kind.play.adapt(_uniform(len(kind.action_names())), masks=reading.masks)
        return AdaptedAgent(kind, uniform, read_as="A uniformly random policy")
    if isinstance(agent, str | PathLike):
        if not (path := Path(agent).expanduser()).is_file():
            raise InputError("there is no such file or run folder.")
        if path.suffix.lower() != ".onnx":
            table = read_table(path, lambda: kind.encoding.q_axes(layout))
            return AdaptedAgent(kind, table=table, reading=reading)
        network = OnnxNetwork(path, kind.encoding.observations, len(kind.action_names()))
        kind = _with_visits(kind, network)
        read = from_network(network, "An ONNX network", kind, reading)
    elif (found := _from_object(agent, kind := _with_visits(kind, agent), reading)) is None:
        return AdaptedAgent(kind, table=agent, reading=reading)
    else:
        read = found
    return AdaptedAgent(kind, read.policy, fixed=read.fixed, read_as=read.words, reading=reading)


def _with_visits(kind: WorldKind, network: Any) -> WorldKind:
    """A run's network, or its ONNX file, says if it learned with that plane."""
    return kind.encoding.with_visits() if getattr(network, "needs_visits", False) is True else kind


def _from_object(agent: Any, kind: WorldKind, reading: Reading) -> Read | None:
    owner, torch = getattr(agent, "__self__", agent), sys.modules.get("torch")
    name = None if owner is agent else agent.__name__
    if is_sb3(owner) and name in (None, "predict"):
        return from_sb3(owner, kind, reading)
    if torch and isinstance(owner, torch.nn.Module):
        return from_module(owner, name, kind, reading)
    if isinstance(agent, type):
        raise InputError(f"{agent.__name__} is a class. Pass one of its objects.")
    function = agent if callable(agent) else getattr(agent, method_of(agent) or "", None)
    return (
        None
        if function is None
        else from_function(function, agent if name is None else owner, kind, reading)
    )


def _from_run(
    run: Run, agent: Any, world: World, layout: int | None, reading: Reading
) -> AdaptedAgent:
    words = read_as_of(trained := run.agent(), run.settings)
    if agent is not run and not run.has_own_view:
        adapted = AdaptedAgent(kind_of(world), agent, read_as=words)
    else:
        adapted = AdaptedAgent(*trained.moved_to(world, layout), run=run, read_as=words)
    if reading.masks is False and adapted.kind.play.sample.masks is not None:
        plain = adapted.kind.play.adapt(run.q_values, returns="values", masks=False)
        return AdaptedAgent(adapted.kind, plain, read_as=f"A run of {run.settings.agent}")
    return adapted


def read_as_of(trained: TrainedPolicy, settings: Settings) -> str:
    sees = what_it_sees(trained.kind, settings)
    return f"The greedy policy of a run of {settings.own_code or settings.agent}, which sees {sees}"


def _uniform(actions: int) -> Callable[..., Floats]:
    def uniform(batch: Sequence[object], action_mask: Floats | None = None) -> Floats:
        permitted = np.ones((len(batch), actions)) if action_mask is None else action_mask
        return permitted / permitted.sum(axis=1, keepdims=True)

    return uniform
