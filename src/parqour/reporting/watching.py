"""Choosing what a video shows."""

from collections.abc import Mapping

from parqour._util.arrays import Floats
from parqour.envs.policy import Policy
from parqour.errors import InputError, unknown
from parqour.grading.adapters.agents import AgentLike, adapt_agent, loaded
from parqour.grading.grade import policy_of
from parqour.render.captions import paced
from parqour.render.video import Video
from parqour.runs.run import STAGES, Run
from parqour.solver.solution import Solution
from parqour.worlds.catalog import WorldLike, load
from parqour.worlds.course.episodes import observing
from parqour.worlds.course.pictures.painter import CAMERAS, SIZE
from parqour.worlds.course.pictures.video import race_video
from parqour.worlds.course.schema import as_course
from parqour.worlds.gym.own_envs import takes_arguments
from parqour.worlds.kind import WorldKind
from parqour.worlds.pictures import Shot
from parqour.worlds.registry import kind_of


def video_of(
    subject: AgentLike | WorldLike,
    world: WorldLike | None = None,
    layout: int | None = None,
    start: tuple[int, int] | None = None,
    camera: str = "chase",
    stages: bool = False,
    size: tuple[int, int] | None = None,
    speed: float = 1.0,
    title: str | None = None,
) -> Video:
    """Show a run, or any agent on a `world`, beside the optimal policy; or a world's alone.

    The title is the world's own unless one is given.
    """
    if camera not in CAMERAS:
        raise InputError(unknown("camera", camera, CAMERAS))
    subject = loaded(subject)
    size = size or ((426, 360) if stages else SIZE)
    policies: dict[str, Policy | Floats] = {}
    if isinstance(subject, Run):
        elsewhere, options = (
            None if world is None else load(world),
            subject.settings.episode_options,
        )
        for stage in (*STAGES, "final")[0 if stages else -1 :]:
            kind, policy = subject.agent(stage).moved_to(elsewhere, layout)
            name = f"{stage.title()}, step {subject.record.policy_steps[stage]:,}"
            policies[name if stages else "Agent"] = policy
        layout = options.layout if layout is None else layout
        if options.runners > 1 and not stages and callable(policy):
            entries = [("agent", observing(policy))]
            course = as_course(kind.world, "race")
            video = race_video(course, layout or 0, entries, options.runners, camera, size)
            return paced(video, speed, course.heading if title is None else title)
    elif stages:
        raise InputError("stages are those of a run. Name a run folder, or leave them out.")
    elif world is None:
        if hasattr(subject, "predict") or takes_arguments(subject):
            raise InputError("say which world this agent is for, with world=.")
        kind = kind_of(load(subject))
    else:
        kind, playing = policy_of(adapt_agent(subject, load(world), layout), layout)
        policies = {} if playing is None else {"Agent": playing}
    video = video_on(kind, policies, Shot(layout, start, camera, size))
    return paced(video, speed, kind.world.heading if title is None else title)


def video_on(kind: WorldKind, policies: Mapping[str, Policy | Floats], shot: Shot) -> Video:
    kind.layouts.check(shot.layout)
    return kind.pictures.frames(policies, lambda mdp: Solution(mdp).best_stationary, shot)
