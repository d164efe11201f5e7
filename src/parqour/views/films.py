"""Choosing what to film."""

import numpy as np

from parqour.catalog import WorldLike, check_layout, load, table_of
from parqour.draw.course import CAMERAS, SIZE
from parqour.errors import InputError, unknown
from parqour.exact.solver import Solution
from parqour.runs.contests import driver_for
from parqour.runs.grading import actions_in
from parqour.runs.races import Entry
from parqour.runs.rollouts import Policy
from parqour.runs.run import STAGES, Run, is_run_folder, load_run
from parqour.tables.paths import paths_to
from parqour.views.course_films import race_film, solo_film
from parqour.views.grid_films import grid_film
from parqour.views.video import Film
from parqour.worlds.course import Course
from parqour.worlds.grid import Grid
from parqour.worlds.mission import Mission


def film_of(
    subject: Run | WorldLike,
    world: WorldLike | None = None,
    layout: int | None = None,
    start: tuple[int, int] | None = None,
    camera: str = "chase",
    stages: bool = False,
    size: tuple[int, int] | None = None,
) -> Film:
    """Film a run's policy beside the optimal one, or a world's optimal policy alone."""
    if camera not in CAMERAS:
        raise InputError(unknown("camera", camera, CAMERAS))
    subject = load_run(subject) if is_run_folder(subject) else subject  # type: ignore[arg-type]
    size = size or ((426, 360) if stages else SIZE)
    policies: dict[str, Policy | np.ndarray] = {}
    if isinstance(subject, Run):
        for stage in (*STAGES, "final")[0 if stages else -1 :]:
            scene, policy = subject.agent(stage).moved_to(
                None if world is None else load(world), layout
            )
            name = f"{stage.title()}, step {subject.record.policy_steps[stage]:,}"
            policies[name if stages else "Agent"] = policy
        layout = subject.settings.layout if layout is None and isinstance(scene, Course) else layout
    elif stages or world is not None:
        raise InputError(f"{subject}: stages and another world are for a run, and this is a world.")
    else:
        scene = load(subject)
    check_layout(scene, layout)

    if isinstance(scene, Course):
        drivers = {
            name: driver_for(scene, layout or 0, policy) for name, policy in policies.items()
        }
        runners = getattr(getattr(subject, "settings", None), "runners", 1)
        if runners > 1 and not stages:
            return race_film(
                scene, layout or 0, [Entry("agent", drivers["Agent"])], runners, camera, size
            )
        return solo_film(scene, layout or 0, drivers, camera, size)
    if not isinstance(scene, Grid | Mission):
        raise InputError(f"{scene.name}: this world has no map, so it cannot be filmed.")
    mdp = table_of(scene)
    solution, tables = (
        Solution(mdp),
        {name: actions_in(scene, mdp, policy) for name, policy in policies.items()},
    )
    if isinstance(scene, Mission):
        from parqour.views.mission_films import mission_film

        return mission_film(scene, solution, tables, camera, size)
    if start is None:
        farthest = mdp.starts[paths_to(mdp, mdp.reaches_goal).steps[mdp.starts].argmax()]
        return grid_film(scene, solution, tables, int(farthest))
    cell = start[0] * scene.shape[1] + start[1]
    if not (0 <= start[1] < scene.shape[1] and 0 <= cell < mdp.states and mdp.choices[cell]):
        raise InputError("start: {},{} is not an open cell. Both count from 0.".format(*start))
    return grid_film(scene, solution, tables, cell)
