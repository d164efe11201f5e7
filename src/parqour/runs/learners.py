"""From a world and settings to a learner."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from parqour.agents.settings import DqnSettings, TabularSettings
from parqour.agents.tabular.learner import TabularLearner
from parqour.catalog import table_of
from parqour.envs.making import make_vector_env
from parqour.runs.keeper import Keeper, make_judge
from parqour.sim.layouts import training_layouts
from parqour.worlds.course import Course
from parqour.worlds.reading import World


@contextmanager
def kept_learner(
    world: World, settings: TabularSettings | DqnSettings, own_network: Any = None
) -> Iterator[Keeper]:
    """Yield a new learner, inside the Keeper that watches it."""
    if isinstance(settings, TabularSettings):
        yield Keeper(TabularLearner(table_of(world, settings.layout), settings), None, False)
        return

    import torch

    from parqour.agents.dqn.learner import DqnLearner
    from parqour.agents.dqn.network import build_network, q_values

    options: dict[str, Any] = {}
    if isinstance(world, Course):
        layouts = training_layouts(settings.layout, settings.train_layouts)
        options = {"layouts": layouts, "runners": settings.runners, "shaping": settings.shaping}
    env = make_vector_env(world, settings.envs, **options)
    actions = int(env.single_action_space.n)  # type: ignore[attr-defined]
    network = build_network(world, env.single_observation_space, actions, settings, own_network)
    judge = make_judge(world, settings, lambda seen: q_values(network, seen).argmax(axis=1))
    threads = torch.get_num_threads()
    torch.set_num_threads(settings.threads)
    try:
        yield Keeper(DqnLearner(env, network, settings), judge, settings.keep_best)
    finally:
        torch.set_num_threads(threads)
