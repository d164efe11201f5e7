"""Carrying on a stored run's network with today's training loop."""

import warnings

from parqour._util.serialisation import Tree, fill
from parqour.agents.dqn.learner import DqnLearner
from parqour.errors import IncompleteWarning

CARRIES_ON = (
    "This run is from an older Parqour. It keeps its network, and carries on with today's DQN, "
    "from an empty replay memory."
)


class CarriedOnLearner(DqnLearner):
    def restore(self, snapshot: Tree) -> None:
        if "episodes" in snapshot:  # Today's loop wrote it.
            super().restore(snapshot)
            return
        warnings.warn(CARRIES_ON, IncompleteWarning, stacklevel=2)
        self.start_from(snapshot.get("averaged") or snapshot["online"])
        fill({"rows": self.history.rows, "tally": self.history.tally}, snapshot)
        self.steps = self.learned_until = int(snapshot["steps"])
