"""Grading a trained agent in the way that suits how it was trained."""

from collections.abc import Sequence

from parqour.agents.settings import DqnSettings
from parqour.catalog import check_layout, is_generated
from parqour.exact.grade import Grade
from parqour.runs.grading import checked_layouts, grade
from parqour.runs.policies import Agent
from parqour.runs.races import grade_race
from parqour.sim.layouts import DEFAULT_GRADING, training_layouts
from parqour.worlds.course import Course
from parqour.worlds.reading import World


def assess(agent: Agent, world: World | None = None, layouts: Sequence[int] | None = None) -> Grade:
    settings, at_home = agent.settings, world is None and layouts is None
    layouts = checked_layouts(layouts)
    check_layout(world or agent.world, layouts)
    world, policy = agent.moved_to(world, layouts[0] if layouts else None)
    if layouts is None and settings.layout is not None and is_generated(world):
        layouts = [settings.layout]
    if not (isinstance(settings, DqnSettings) and isinstance(world, Course) and callable(policy)):
        return grade(world, policy, layouts)

    def on(layouts: Sequence[int] | None) -> Grade:
        if settings.runners == 1:
            return grade(world, policy, layouts)
        return grade_race(world, policy, settings.runners, layouts or DEFAULT_GRADING)

    if not (settings.train_layouts and at_home):
        return on(layouts)
    seen = training_layouts(None, settings.train_layouts)[: len(DEFAULT_GRADING)]
    return on(layouts).model_copy(update={"seen": on(seen)})
