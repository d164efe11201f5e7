"""A tabular learner: its memory, and the generator that drives the compiled loop."""

from collections.abc import Iterator
from typing import Any, get_args

import numpy as np

from parqour.agents.history import History
from parqour.agents.settings import TabularAgent, TabularSettings
from parqour.agents.tabular.loop import (
    BETWEEN_EPISODES,
    CURSOR,
    Memory,
    Recipe,
    Task,
    learn,
    learn_q_with_four_actions,
)
from parqour.agents.tabular.methods import DYNA_Q, Q_LAMBDA, Q, make_extras
from parqour.sim.dice import seeded
from parqour.states import Tree, fill
from parqour.tables.mdp import Mdp

ENDLESS = 2**62
MAX_STRIDE = 5_000_000  # Steps between yields: a few hundredths of a second.


class TabularLearner:
    def __init__(self, mdp: Mdp, settings: TabularSettings) -> None:
        self.settings, self.history = settings, History()
        cumulative = np.cumsum(mdp.start_chances)
        # Unsigned indices spare each look-up the test for one that counts from the end.
        unsigned = {
            name: getattr(mdp.outcomes, name).view(np.uint32) for name in ("first", "next_state")
        }
        self.task = Task(
            mdp.outcomes._replace(**unsigned), mdp.choices, mdp.starts, cumulative, mdp.max_steps
        )
        method = get_args(TabularAgent).index(settings.agent)
        chosen: dict[str, Any] = dict(
            settings, method=method, random_ties=settings.ties == "random"
        )
        self.recipe = Recipe(**{name: chosen[name] for name in Recipe._fields})
        cursor = np.zeros(1, CURSOR)
        cursor["state"], cursor["era"] = BETWEEN_EPISODES, 1
        for name in ("alpha", "gamma", "epsilon"):
            cursor[name] = chosen[name]
        q = np.where(mdp.available, settings.initial_q, 0.0)
        self.memory = Memory(
            q=q,
            leaders=np.zeros(mdp.states, np.uint8),
            visits=np.zeros(mdp.available.shape),
            calm_in=np.zeros(len(mdp.starts), np.int64),
            cursor=cursor,
            random=seeded(settings.seed),
            rows=self.history.rows,
            tally=self.history.tally,
            extras=make_extras(method, q),
        )
        common = method == Q and mdp.actions == 4 and not (mdp.choices % 4).any()
        self._learn = learn_q_with_four_actions if common else learn
        self._stride = MAX_STRIDE // {DYNA_Q: 1 + settings.planning, Q_LAMBDA: 20}.get(method, 1)
        self._learn(self.task, self.recipe, self.memory, 0, 0)  # Compiles before any clock starts.

    @property
    def steps(self) -> int:
        return int(self.memory.cursor["steps"][0])

    @property
    def epsilon(self) -> float:
        return float(self.memory.cursor["epsilon"][0])

    @property
    def diverged(self) -> bool:
        return not np.isfinite(self.memory.q).all()

    def run(self, first_stride: int = 200) -> Iterator[None]:
        """Short strides at first let a short run's early policies be seen."""
        last_step, last_episode = self.settings.steps or ENDLESS, self.settings.episodes or ENDLESS
        while (
            self.steps < last_step and self.history.episodes < last_episode and not self._settled()
        ):
            stride = min(max(self.steps // 2, first_stride), self._stride)
            pause = min(last_step, self.steps + stride)
            self._learn(self.task, self.recipe, self.memory, pause, last_episode)
            yield

    def _settled(self) -> bool:
        settled_starts = self.memory.cursor["settled_starts"][0]
        return self.settings.until_settled and settled_starts == len(self.task.starts)

    def weights(self) -> dict[str, np.ndarray]:
        return {"q": self.memory.q.copy()}

    def snapshot(self) -> Tree:
        arrays = self.memory._asdict()
        return arrays.pop("extras")._asdict() | arrays

    def restore(self, snapshot: Tree) -> None:
        fill(self.snapshot(), snapshot)
