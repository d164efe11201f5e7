"""Choosing what a video shows."""

from collections.abc import Mapping

import numpy as np

from parqour.arrays import Floats
from parqour.catalog import WorldLike, load
from parqour.draw.course import CAMERAS, SIZE
from parqour.entrants.entrant import AgentLike, entrant, loaded
from parqour.episodes.course import observing
from parqour.episodes.policy import Policy
from parqour.errors import InputError, unknown
from parqour.evaluation.grading import policy_of
from parqour.exact.solver import Solution
from parqour.kinds import kind_of
from parqour.kinds.base import Shot, WorldKind
from parqour.runs.run import STAGES, Run
from parqour.videos import Video
from parqour.videos.course import race_video
from parqour.worlds.own_envs import takes_arguments
from parqour.worlds.reading import World


def video_of(
    subject: AgentLike | WorldLike,
    world: WorldLike | None = None,
    layout: int | None = None,
    start: tuple[int, int] | None = None,
    camera: str = "chase",
    stages: bool = False,
    size: tuple[int, int] | None = None,
) -> Video:
    """Show a run, or any agent on a `world`, beside the optimal policy; or a world's alone."""
    if camera not in CAMERAS:
        raise InputError(unknown("camera", camera, CAMERAS))
    subject = loaded(subject)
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
    elif stages:
        raise InputError("stages are those of a run. Name a run folder, or leave them out.")
    elif world is None:
        if hasattr(subject, "predict") or takes_arguments(subject):
            raise InputError("say which world this agent is for, with world=.")
        kind = kind_of(load(subject))
    else:
        kind, playing = policy_of(entrant(subject, load(world), layout), layout)
        policies = {} if playing is None else {"Agent": playing}
    return video_on(kind, policies, Shot(layout, start, camera, size))


def video_on(kind: WorldKind[World], policies: Mapping[str, Policy | Floats], shot: Shot) -> Video:
    kind.check_layout(shot.layout)
    if not kind.has_map:
        raise InputError(f"{kind.world.name}: this world has no map, so there is no video of it.")
    if not policies:
        kind, layout = kind.fixed_to(shot.layout)
        shot = shot._replace(layout=layout)
    if not (kind.has_mdp or policies):
        raise InputError(
            f"{kind.world.name}: it has no exact optimum to show. Train an agent, and watch that."
        )
    optimal = Solution(kind.mdp(shot.layout)).best_stationary if kind.has_mdp else np.zeros(0, int)
    return kind.frames(policies, optimal, shot)
