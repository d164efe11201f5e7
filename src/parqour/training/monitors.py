"""Those who follow a run as it goes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import numpy as np

from parqour.agents import history
from parqour.agents.learner import Learner

# Called now and then with what is being done, "training" or "grading", and the learner.
Monitor: TypeAlias = Callable[[str, Learner], None]


class StopTraining(Exception):
    """A monitor raises this to end training now. The run is then saved and graded as usual."""


_SCALARS = {
    "return": history.RETURN,
    "steps": history.LENGTH,
    "finish_rate": history.FINISHED,
    "collisions": history.COLLISIONS,
}


@contextmanager
def tensorboard(path: Path, first_step: int) -> Iterator[Monitor]:
    """Log under `path`, in place of whatever a killed run logged after `first_step`."""
    from tensorboardX import SummaryWriter

    def log(_: str, learner: Learner) -> None:
        figures = {name: learner.history.recent(column) for name, column in _SCALARS.items()}
        figures |= {"epsilon": learner.epsilon, "loss": learner.loss}
        for name, figure in figures.items():
            if np.isfinite(figure):
                writer.add_scalar(f"train/{name}", figure, learner.steps)

    with SummaryWriter(str(path.resolve()), purge_step=first_step, flush_secs=5) as writer:
        yield log
