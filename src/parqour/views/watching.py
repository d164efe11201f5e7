"""Choosing what a video shows."""

from parqour.arrays import Floats
from parqour.catalog import WorldLike, load
from parqour.draw.course import CAMERAS, SIZE
from parqour.episodes.course import observing
from parqour.episodes.policy import Policy
from parqour.errors import InputError, unknown
from parqour.exact.solver import Solution
from parqour.kinds import kind_of
from parqour.kinds.base import Shot
from parqour.runs.run import STAGES, Run, is_run_folder, load_run
from parqour.videos import Video
from parqour.videos.course import race_video


def video_of(
    subject: Run | WorldLike,
    world: WorldLike | None = None,
    layout: int | None = None,
    start: tuple[int, int] | None = None,
    camera: str = "chase",
    stages: bool = False,
    size: tuple[int, int] | None = None,
) -> Video:
    """Show a run's policy beside the optimal one, or a world's optimal policy alone."""
    if camera not in CAMERAS:
        raise InputError(unknown("camera", camera, CAMERAS))
    subject = load_run(str(subject)) if is_run_folder(subject) else subject
    size = size or ((426, 360) if stages else SIZE)
    policies: dict[str, Policy | Floats] = {}
    if isinstance(subject, Run):
        elsewhere, options = None if world is None else load(world), subject.settings.course_options
        for stage in (*STAGES, "final")[0 if stages else -1 :]:
            kind, policy = subject.agent(stage).moved_to(elsewhere, layout)
            name = f"{stage.title()}, step {subject.record.policy_steps[stage]:,}"
            policies[name if stages else "Agent"] = policy
        layout = options.layout if layout is None else layout
        if options.runners > 1 and not stages and callable(policy):
            entries = [("agent", observing(policy))]
            course = kind.as_course("race")
            return race_video(course, layout or 0, entries, options.runners, camera, size)
    elif stages or world is not None:
        raise InputError(f"{subject}: stages and another world are for a run, and this is a world.")
    else:
        kind = kind_of(load(subject))
    kind.check_layout(layout)
    if not kind.has_map:
        raise InputError(f"{kind.world.name}: this world has no map, so there is no video of it.")
    optimal = Solution(kind.mdp(layout)).best_stationary
    return kind.frames(policies, optimal, Shot(layout, start, camera, size))
