"""A Malmo mission. Its observation is the number of a state, where a table of them fits."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from parqour.arrays import Floats, Ints
from parqour.envs.base import Slots
from parqour.envs.mission import SEEDS, MissionSlots
from parqour.envs.untracked import UntrackedSlots
from parqour.episodes.policy import Adapter, Policy
from parqour.errors import InputError
from parqour.kinds.base import Listing, QAxes, Shot, StateLabels, WorldKind
from parqour.mdps.mdp import Mdp
from parqour.mdps.routes import Walker, follow
from parqour.missions.actions import declares_goal, setup_of, time_limit
from parqour.missions.pictures import describe_mission, mission_top_down
from parqour.missions.tabulating.mdp import completed, mission_mdp, reaches_goal
from parqour.sim.layouts import VALIDATION
from parqour.videos import Video
from parqour.worlds.course import CourseOptions
from parqour.worlds.mission import Mission, MissionView
from parqour.worlds.reading import World

GRADED, VALIDATED = range(100), VALIDATION[:20]  # The seeds of a function's missions.
TOGETHER = 16  # Training envs that share each of those.


class MissionKind(WorldKind[Mission]):
    has_map = True

    def completed(self) -> World:
        return completed(self.world)

    @property
    def sampled_layouts(self) -> Sequence[int]:
        return GRADED if self.world.generator else ()

    def fixed_to(self, layout: int | None) -> tuple[WorldKind[Any], int | None]:
        if self.world.generator is None:
            return self, layout
        return MissionKind(self.world.in_layout(layout)), None

    @cached_property
    def has_mdp(self) -> bool:
        world = self.world
        if world.observation == "state":
            if world.view.visits:
                raise InputError("view.visits needs observation=grid, and not a state's number.")
            return bool(mission_mdp(world))  # Or it says why not.
        return (
            not (world.generator or world.observation or world.view.visits)
            and reaches_goal(world) is not None
        )

    def _build_mdp(self, layout: int) -> Mdp:
        return mission_mdp(self.world.in_layout(layout)).mdp

    def labels(self, layout: int | None = None) -> StateLabels:
        mdp, (_, positions, corner) = self.mdp(layout), mission_mdp(self.world.in_layout(layout))
        cells = positions[:, [2, 0]] - corner
        return StateLabels(mdp, lambda s: "(x={}, y={}, z={})".format(*positions[s]), cells)

    def coordinates(self, layout: int | None = None) -> dict[str, Ints]:
        """`visit` counts the states in one block, which differ in heading, time or rewards."""
        positions = mission_mdp(self.world.in_layout(layout)).positions
        blocks = np.unique(positions, axis=0, return_inverse=True)[1].ravel()
        order, visits = blocks.argsort(kind="stable"), np.zeros(len(blocks), int)
        visits[order] = np.arange(len(blocks)) - blocks[order].searchsorted(blocks[order])
        return dict(zip("xyz", positions.T, strict=True)) | {"visit": visits}

    def action_names(self, state: int | None = None) -> list[str]:
        return list(self.world.actions)

    def notes(self) -> list[str]:
        world, setup = self.world, setup_of(self.world)
        notes, actions = list(setup.notes), ", ".join(world.actions)
        if world.widened and "jump" in actions:
            notes.append(f"Walking reaches no goal, so the actions also jump: {actions}.")
        if declares_goal(setup) and reaches_goal(world) is False:
            notes.append(f"No goal can be reached with the actions {actions}.")
        return notes

    def advice(self, fault: str, states: Ints, fix: str) -> str:
        if fault != "unreachable-goal":
            return fix
        stuck = [note for note in setup_of(self.world).notes if "cell's centre" in note]
        actions = ",".join(self.world.actions)
        return (
            stuck[0]
            if stuck
            else f"{fix} Or name more commands with --actions, which are now: {actions}."
        )

    @property
    def time_limit(self) -> int:
        return time_limit(self.world)[0]

    @property
    def stated_rewards(self) -> Floats:
        return setup_of(self.world).packed().each["amount"]

    def slots(self, count: int, **options: Any) -> Slots:
        if not self.has_mdp:
            return MissionSlots(self.world, count, **options)
        if self.mdp().untracked is not None:
            return UntrackedSlots(self.mdp(), count, **options)
        return super().slots(count, **options)

    def training_slots(self, count: int, options: CourseOptions) -> Slots:
        if self.has_mdp:  # Every learner gets the MDP's rewards, which depend on the state alone.
            return super().slots(count)
        layouts = SEEDS if options.layout is None else [options.layout]
        return self.slots(
            count,
            layouts=layouts,
            reuse=options.reuse,
            together=TOGETHER,
            exploring_starts=options.exploring_starts,
        )

    def validation_scores(
        self, policy: Policy, options: CourseOptions, most: int
    ) -> list[float] | None:
        if self.has_mdp:
            return None
        layouts = (
            ()
            if not self.world.generator
            else VALIDATED
            if options.layout is None
            else [options.layout]
        )
        with self.player(policy, len(layouts) or 1) as player:
            episodes = [*player.play(layouts or [0], layouts)]
        return [*np.mean([(one.score, one.finished) for one in episodes], axis=0), np.nan, np.nan]

    def with_visits(self) -> "MissionKind":
        return MissionKind(self.world.model_copy(update={"view": MissionView(visits=True)}))

    def hosting(self, home: World) -> tuple[World, None]:
        assert isinstance(home, Mission)
        return self.world.model_copy(update={"view": home.view}), None

    def q_axes(self, layout: int | None = None) -> QAxes:
        if not self.has_mdp:
            self.mdp()  # Says why, if no table fits.
            raise InputError(
                f"{self.world.name}: it is seen as a grid, which no Q-table fits. Use the DQN."
            )
        return super().q_axes(layout)

    def listing(self, layout: int | None = None) -> Listing:
        return Listing(*describe_mission(self.world.in_layout(layout)))

    def top_down(self, layout: int | None = None) -> Floats:
        return mission_top_down(self.world.in_layout(layout))

    def frames(self, policies: Mapping[str, Policy | Floats], optimal: Ints, shot: Shot) -> Video:
        from parqour.videos.mission import LONGEST, Story, mission_video, story_of

        world = self.world.in_layout(shot.layout)

        def walked(walker: Walker) -> Story:
            actions = iter(follow(self.mdp(), walker, 0, longest=LONGEST).actions)
            return story_of(world, lambda _: next(actions, None))

        def played(policy: Any) -> Story:
            if isinstance(policy, Adapter):
                policy.reset()
            return story_of(world, lambda seen: int(policy(seen)[0]))

        if not self.has_mdp:
            return mission_video(
                world, {k: played(p) for k, p in policies.items()}, None, *shot[2:]
            )
        best, exact = walked(optimal), not self.mdp().slack
        stories = {name: walked(self.walker(policy)) for name, policy in policies.items()}
        ghost = best if stories and exact else None
        return mission_video(
            world, stories or {"Optimal" if exact else "Best known": best}, ghost, *shot[2:]
        )
