"""All that makes a course's rewards easier to learn from, as one wrapper for any learner."""

from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from parqour._util.arrays import Floats
from parqour.errors import InputError
from parqour.worlds.course.env import CourseSlots
from parqour.worlds.course.schema import Course
from parqour.worlds.course.several import JoinedSlots


def step_cost(course: Course) -> float:
    """Return the unit of costs: a command's, or where that is free a 250th of the finish."""
    return abs(course.command_reward) or abs(course.all_blocks["finish"].reward) / 250 or 1.0


def bounded(cost: Floats, horizon: float) -> tuple[Floats, Floats]:
    """Return the reward -H (1 - e^(-c / H)) and the discount e^(-c / H) for each cost c >= 0.

    The discounted sum of such rewards is -H (1 - e^(-C / H)), where C is the sum of the costs. So
    it ranks routes just as C does, and never falls below -H (the Kruzhkov transform). A discount by
    time bounds it too, but makes it pay to put off a cost that cannot be avoided.
    """
    discount = np.exp(-cost / horizon)
    return -horizon * (1 - discount), discount


class TrainingAids(VectorWrapper):
    """Replaces the rewards of a course's `make_vec` with what each step lost against a clear run.

    `info["true_reward"]` has the course's own. `info["discount"]` is a factor on the learner's
    gamma for each step, which a learner may ignore. The numbers are in units of `step_cost`.

    Args:
        failure_cost: What a failure costs. Its true cost depends on how much course is left.
        revisit_cost: The cost for each doubling of a cell's visits, where the view shows them.
        horizon: H in `bounded`.
        progress_discount: The discount for each cell gained on the finish. Values then depend on
            what is in view, and not on how much of the course is left.
    """

    def __init__(
        self,
        env: VectorEnv,
        failure_cost: float = 250.0,
        revisit_cost: float = 2.0,
        horizon: float = 400.0,
        progress_discount: float = 0.95,
    ) -> None:
        super().__init__(env)
        if not isinstance(
            slots := getattr(env.unwrapped, "slots", None), CourseSlots | JoinedSlots
        ):
            raise InputError("the training aids are for a course's gymnasium.make_vec.")
        slots.measure_progress()
        self.slots, self.unit = slots, step_cost(slots.factory.course)
        self.failure_cost, self.revisit_cost = failure_cost, revisit_cost
        self.horizon, self.progress_discount = horizon, progress_discount

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, reward, terminated, truncated, info = self.env.step(actions)
        shaping, acted = info.pop("shaping"), info.pop("_shaping")
        failed = terminated & ~info["is_success"]
        cost = np.where(failed, self.failure_cost, -(reward + shaping) / self.unit)
        cost += self.revisit_cost * np.log2(np.maximum(info.get("visits", 1), 1.0)) * ~terminated
        loss, discount = bounded(np.maximum(cost, 0), self.horizon)
        aided = self.unit * (loss - np.minimum(cost, 0)) * acted
        # A step back undoes the discount of a step on. A fall counts as one step.
        discount *= self.progress_discount ** np.maximum(info["progress"], -1.0)
        for key, values in (("true_reward", reward), ("discount", discount)):
            info[key], info[f"_{key}"] = values, acted
        return observations, aided, terminated, truncated, info
