"""From a world and settings to a learner."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from parqour.agents.settings import DqnSettings, TabularSettings
from parqour.agents.tabular.learner import CompiledLearner, TabularLearner
from parqour.agents.tabular.stepping import SteppingLearner
from parqour.catalog import has_table, table_of
from parqour.envs.making import make_vector_env
from parqour.runs.keeper import Keeper, make_judge
from parqour.runs.policies import Agent
from parqour.sim.layouts import training_layouts
from parqour.worlds.course import Course
from parqour.worlds.gym import GymWorld
from parqour.worlds.reading import World


@contextmanager
def kept_learner(
    world: World, settings: TabularSettings | DqnSettings, own_network: Any = None
) -> Iterator[Keeper]:
    """Yield a new learner, inside the Keeper that watches it."""
    if isinstance(settings, TabularSettings):
        with closing(tabular_learner(world, settings)) as learner:
            yield Keeper(learner, None, False)
        return

    import torch

    from parqour.agents.dqn.learner import DqnLearner
    from parqour.agents.dqn.network import build_network, q_values

    options: dict[str, Any] = {}
    if isinstance(world, Course):
        layouts = training_layouts(settings.layout, settings.train_layouts)
        options = {"layouts": layouts, "runners": settings.runners, "shaping": settings.shaping}
    threads = torch.get_num_threads()
    with make_vector_env(world, settings.envs, **options) as env:
        actions = int(env.single_action_space.n)  # type: ignore[attr-defined]
        network = build_network(world, env.single_observation_space, actions, settings, own_network)
        judge = make_judge(world, settings, Agent.live(world, settings, partial(q_values, network)))
        torch.set_num_threads(settings.threads)
        try:
            dqn = DqnLearner(env, network, settings, planes_first=isinstance(world, Course))
            yield Keeper(dqn, judge, settings.keep_best)
        finally:
            torch.set_num_threads(threads)


def tabular_learner(world: World, settings: TabularSettings) -> TabularLearner:
    if isinstance(world, GymWorld) and not has_table(world):
        return SteppingLearner(world, settings)
    return CompiledLearner(table_of(world, settings.layout), settings)
