"""A tabular learner: its memory, and the generator that drives the compiled loop."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from parqour._util.arrays import Ints, Weights
from parqour._util.rng import seeded
from parqour._util.serialisation import Tree, fill
from parqour.agents.history import History
from parqour.agents.tabular.loop import Task, learn, learn_q_with_four_actions
from parqour.agents.tabular.memory import (
    BETWEEN_EPISODES,
    CURSOR,
    DOUBLE_Q,
    DYNA_Q,
    MODEL,
    OWN,
    OWN_ON_POLICY,
    Q_LAMBDA,
    TRAIL,
    Q,
    Recipe,
    TabularMemory,
)
from parqour.agents.tabular.own_rule import Callback, Rule
from parqour.agents.tabular.settings import TabularAgent, TabularSettings
from parqour.mdp.mdp import Mdp

ENDLESS = 2**62
NO_ACTION = -1e300
MAX_STRIDE = 5_000_000  # Steps between yields: a few hundredths of a second.


class TabularLearner(ABC):
    """Each state has `choices[state]` of the `actions`, and episodes have so many `starts`."""

    device, loss = "cpu", np.nan
    stride: int  # The most steps between yields.

    def __init__(self, choices: Ints, actions: int, starts: int, settings: TabularSettings) -> None:
        self.settings, self.history = settings, History()
        method = get_args(TabularAgent).index(settings.agent)
        q = np.where(np.arange(actions) < choices[:, None], settings.initial_q, 0.0)
        self._callback = None if settings.update is None else Callback(settings.update, q)
        if isinstance(settings.update, Rule):
            method = OWN_ON_POLICY if settings.update.on_policy else OWN
            # The rule sees whole rows, so an action that a state lacks must never be the largest.
            q[(np.arange(actions) >= choices[:, None]) & (choices[:, None] > 0)] = NO_ACTION
        chosen: dict[str, Any] = dict(
            settings, method=method, random_ties=settings.ties == "random"
        )
        chosen["rule"] = self._callback.address if self._callback else 0
        self.recipe = Recipe(**{name: chosen[name] for name in Recipe._fields})
        cursor = np.zeros(1, CURSOR)
        cursor["state"], cursor["era"] = BETWEEN_EPISODES, 1
        for name in ("alpha", "gamma", "epsilon"):
            cursor[name] = chosen[name]
        modelled = len(q) * (method == DYNA_Q)
        self.memory = TabularMemory(
            q=q,
            choices=choices.copy(),
            leaders=np.zeros(len(q), np.uint8),
            visits=np.zeros(q.shape),
            calm_in=np.zeros(starts, np.int64),
            cursor=cursor,
            random=seeded(settings.seed),
            rows=self.history.rows,
            tally=self.history.tally,
            twins=np.stack([q, q]) if method == DOUBLE_Q else np.zeros((0, 0, 0)),
            trail=np.zeros(TRAIL * (method == Q_LAMBDA), np.int64),
            model=np.zeros((modelled, actions), MODEL),
            tried=np.zeros(modelled, np.int32),
            known=np.zeros(modelled, np.int32),
            used=np.zeros(1, np.int64),
        )

    @abstractmethod
    def train_until(self, step: int, episode: int) -> None:
        """Train until either count is reached."""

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
            stride = min(max(self.steps // 2, first_stride), self.stride)
            self.train_until(min(last_step, self.steps + stride), last_episode)
            if self._callback is not None:
                self._callback.check()
            yield

    def _settled(self) -> bool:
        settled_starts = self.memory.cursor["settled_starts"][0]
        return self.settings.until_settled and settled_starts == len(self.memory.calm_in)

    def weights(self) -> Weights:
        return {"q": self.memory.q.copy()}

    def snapshot(self) -> Tree:
        return self._arrays()

    def restore(self, snapshot: Tree) -> None:
        fill(self._arrays(), snapshot)

    def _arrays(self) -> dict[str, NDArray[np.generic]]:
        return {name: array for name, array in self.memory._asdict().items() if name != "choices"}


class CompiledLearner(TabularLearner):
    """Draws its steps from an MDP, inside the compiled loop."""

    keeps_leaders = True  # Whether only that loop changes the table, and so can track its argmax.

    def __init__(self, mdp: Mdp, settings: TabularSettings) -> None:
        super().__init__(mdp.choices, mdp.actions, len(mdp.starts), settings)
        # Unsigned indices spare each look-up the test for one that counts from the end.
        unsigned = {
            name: getattr(mdp.outcomes, name).view(np.uint32) for name in ("first", "next_state")
        }
        outcomes, method = mdp.outcomes._replace(**unsigned), self.recipe.method
        if bonus := settings.goal_bonus:
            outcomes = outcomes._replace(reward=outcomes.reward + bonus * mdp.reaches_goal)
        self.task = Task(outcomes, mdp.starts, np.cumsum(mdp.start_chances), mdp.max_steps)
        common = method == Q and mdp.actions == 4 and not (mdp.choices % 4).any()
        self._learn = learn_q_with_four_actions if common and self.keeps_leaders else learn
        slowness = {DYNA_Q: 1 + settings.planning, Q_LAMBDA: 20, OWN: 500, OWN_ON_POLICY: 500}
        self.stride = MAX_STRIDE // slowness.get(method, 1)
        self.train_until(0, 0)  # Compiles before any clock starts.

    def train_until(self, step: int, episode: int) -> None:
        self._learn(self.task, self.recipe, self.memory, step, episode)
