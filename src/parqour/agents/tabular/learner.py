"""A tabular learner: its memory, and the generator that drives the compiled loop."""

from collections.abc import Iterator

import numpy as np

from parqour.agents.history import History
from parqour.agents.settings import TabularSettings
from parqour.agents.tabular.loop import BETWEEN_EPISODES, CURSOR, Memory, Recipe, Task, learn
from parqour.sim.dice import seeded
from parqour.tables.mdp import Mdp

ENDLESS = 2**62
MAX_STRIDE = 5_000_000  # Steps between yields: a few hundredths of a second.


class TabularLearner:
    def __init__(self, mdp: Mdp, settings: TabularSettings) -> None:
        self.settings, self.history = settings, History()
        cumulative = np.cumsum(mdp.start_chances)
        self.task = Task(mdp.outcomes, mdp.choices, mdp.starts, cumulative, mdp.max_steps)
        chosen = dict(settings) | {"random_ties": settings.ties == "random"}
        self.recipe = Recipe(**{name: chosen[name] for name in Recipe._fields})
        cursor = np.zeros(1, CURSOR)
        cursor["state"], cursor["era"] = BETWEEN_EPISODES, 1
        for name in ("alpha", "gamma", "epsilon"):
            cursor[name] = chosen[name]
        self.memory = Memory(
            q=np.where(mdp.available, settings.initial_q, 0.0),
            visits=np.zeros(mdp.available.shape),
            calm_in=np.zeros(len(mdp.starts), np.int64),
            cursor=cursor,
            random=seeded(settings.seed),
            rows=self.history.rows,
            tally=self.history.tally,
        )
        learn(self.task, self.recipe, self.memory, 0, 0)  # Compiles it before any clock starts.

    @property
    def steps(self) -> int:
        return int(self.memory.cursor["steps"][0])

    @property
    def epsilon(self) -> float:
        return float(self.memory.cursor["epsilon"][0])

    def run(self) -> Iterator[None]:
        last_step, last_episode = self.settings.steps or ENDLESS, self.settings.episodes or ENDLESS
        settled = False
        while not settled and self.steps < last_step and self.history.episodes < last_episode:
            # Short strides at first let a short run's early policies be seen.
            pause = min(last_step, self.steps + min(max(self.steps // 2, 200), MAX_STRIDE))
            settled = learn(self.task, self.recipe, self.memory, pause, last_episode)
            yield

    def weights(self) -> dict[str, np.ndarray]:
        return {"q": self.memory.q.copy()}
