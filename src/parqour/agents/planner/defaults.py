"""What the planner sees, and the settings that it takes from a course's size."""

import numpy as np

from parqour.agents.settings import BUDGETS, Values
from parqour.errors import InputError
from parqour.worlds.course.kind import CourseKind
from parqour.worlds.course.schema import as_course
from parqour.worlds.kind import WorldKind

VIEW = {"whole": True, "blocks": True, "future": "all"}
STEPS, EPISODES = 2_000_000, 30_000  # Whichever comes first; fewer on a large course.
STATES_IN_A_ROUND = 640_000  # Planning takes time in proportion to them.


def observed(kind: WorldKind) -> CourseKind:
    """Return a course as the planner sees it."""
    course = as_course(kind.world, "use the planner")
    if course.observation != "planes":
        raise InputError("the planner needs a course that is seen as planes. Use --agent dqn.")
    seen = CourseKind(course.viewed(**VIEW, phase=course.rules_version >= 3, visits=False))
    if not seen.factory.is_plain:
        rules = {"stumble": course.stumble, "hidden": len(seen.factory.rules.changes.options)}
        key = next((key for key, used in rules.items() if used), "becomes")
        raise InputError(
            f"{course.name} uses `{key}`, and the planner models neither chance nor change. "
            "Use --agent dqn."
        )
    _ = seen.planes  # It is refused now if it is too large.
    return seen


def planner_defaults(kind: WorldKind, given: Values) -> Values:
    seen = observed(kind)
    course, planes = seen.world, seen.planes
    # A runner that can turn back can be in a cell with any later count of checkpoints too.
    copies = (1 + len(seen.factory.rules.checkpoints.latest)) / 2 if course.goes_north else 1
    states = planes.rows * planes.columns * planes.steps * copies
    layouts = int(np.clip(STATES_IN_A_ROUND / states, 2, 32))
    alike = not kind.layouts.vary(given.get("layout"))
    share = 0.25 if alike else np.clip(layouts / 24, 0.25, 1)
    steps, episodes = int(share * STEPS), int(share * EPISODES)
    start = given.get("epsilon", 0.3)
    epsilon = {"epsilon": start, "epsilon_end": start, "epsilon_decay": 1.0}
    if "epsilon_end" in given:  # It gets there after a fifth of the run.
        ratio = max(given["epsilon_end"], 1e-3) / max(start, 1e-3)
        epsilon["epsilon_decay"] = min(1.0, ratio) ** (5 / given.get("steps", steps))
    elif "epsilon_decay" in given:
        epsilon["epsilon_end"] = 0.0
    budget = {"steps": steps, "episodes": episodes, "until_settled": True}
    if BUDGETS & given.keys():
        budget = {"until_settled": False}
    return {"gamma": kind.world.gamma, "round_layouts": 1 if alike else layouts} | budget | epsilon
