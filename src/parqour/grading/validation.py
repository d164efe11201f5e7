"""Scoring a policy during training. It uses neither the solver nor the grading layouts."""

import numpy as np

from parqour.agents.family import Validation
from parqour.agents.policy import TrainedPolicy
from parqour.agents.registry import family_of
from parqour.agents.settings import Settings
from parqour.solver.chain import Chain
from parqour.worlds.schema import World

COLUMNS = ("return", "finish_rate", "seen_return", "seen_finish_rate")


def validate_policy(
    trained: TrainedPolicy, settings: Settings, world: World | None = None
) -> list[float]:
    """Return COLUMNS: what its episodes collect, in its own world or in another."""
    kind, policy = trained.moved_to(world)
    function = policy if callable(policy) else trained
    most = (family_of(settings.agent).validation(settings) or Validation(1)).episodes
    if (
        scores := kind.play.validation_scores(function, settings.episode_options, most)
    ) is not None:
        return scores
    mdp = kind.mdp()
    chain = Chain(mdp, kind.play.actions_of(policy))
    amounts = chain.chosen(mdp.rewards, mdp.expect(mdp.reaches_goal))
    totals = (chain.total_within(amounts, g, mdp.max_steps, mdp.starts) for g in (mdp.gamma, 1.0))
    discounted, plain = (mdp.start_chances @ total for total in totals)
    return [discounted[0], plain[1] if mdp.has_goal else np.nan, np.nan, np.nan]
