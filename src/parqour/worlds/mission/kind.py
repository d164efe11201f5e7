"""A Malmo mission. Its observation is the number of a state, where a table of them fits."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from parqour._util.arrays import Floats, Ints
from parqour.envs.base import Slots
from parqour.envs.layouts import VALIDATION, EpisodeOptions, Layouts
from parqour.envs.mdp import MdpSlots
from parqour.envs.policy import Adapter, Policy
from parqour.envs.spaces import Batchable
from parqour.errors import InputError
from parqour.mdp.mdp import Mdp
from parqour.mdp.routes import StatePolicy, follow
from parqour.render.video import Video
from parqour.worlds.encoding import Encoding, QAxes
from parqour.worlds.kind import Listing, StateLabels, WorldKind
from parqour.worlds.mission.actions import declares_goal, setup_of, time_limit
from parqour.worlds.mission.env import SEEDS, MissionSlots
from parqour.worlds.mission.mdp.building import completed, mission_mdp, reaches_goal
from parqour.worlds.mission.pictures import describe_mission, mission_top_down
from parqour.worlds.mission.schema import Mission, MissionView
from parqour.worlds.mission.untracked_env import UntrackedSlots
from parqour.worlds.pictures import Pictures, Shot, Solver
from parqour.worlds.play import Play
from parqour.worlds.schema import World
from parqour.worlds.transfer import Transfer

GRADED, VALIDATED = range(100), VALIDATION[:20]  # The seeds of a function's missions.
TOGETHER = 16  # Training envs that share each of those.


class MissionEncoding(Encoding):
    kind: "MissionKind"
    world: Mission

    def with_visits(self) -> "MissionKind":
        return MissionKind(self.world.model_copy(update={"view": MissionView(visits=True)}))

    def q_axes(self, layout: int | None = None) -> QAxes:
        self._need_states("it is seen as a grid, which no Q-table fits. Use the DQN.")
        return super().q_axes(layout)

    def observer(self, layout: int | None = None) -> Callable[[Ints], Batchable]:
        self._need_states(
            "its observation is a grid, which has no Q*. For one mission's table, use solve."
        )
        return super().observer(layout)

    def _need_states(self, message: str) -> None:
        if not self.kind.has_mdp:
            self.kind.mdp()  # Says why, if no table fits.
            raise InputError(f"{self.world.name}: {message}")


class MissionPlay(Play):
    kind: "MissionKind"
    world: Mission

    def training_slots(self, count: int, options: EpisodeOptions) -> Slots:
        if self.kind.has_mdp:
            # Every learner gets the MDP's rewards, which depend on the state alone.
            return MdpSlots(self.kind.mdp(), count)
        layouts = SEEDS if options.layout is None else [options.layout]
        return self.kind.slots(
            count,
            layouts=layouts,
            reuse=options.reuse,
            together=TOGETHER,
            exploring_starts=options.exploring_starts,
        )

    def validation_scores(
        self, policy: Policy, options: EpisodeOptions, most: int
    ) -> list[float] | None:
        if self.kind.has_mdp:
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


class MissionTransfer(Transfer):
    kind: "MissionKind"
    world: Mission

    def hosting(self, home: World) -> tuple[World, None]:
        assert isinstance(home, Mission)
        return self.world.model_copy(update={"view": home.view}), None


class MissionPictures(Pictures):
    kind: "MissionKind"
    world: Mission

    def top_down(self, layout: int | None = None) -> Floats:
        return mission_top_down(self.world.in_layout(layout))

    def frames(self, policies: Mapping[str, Policy | Floats], optimal: Solver, shot: Shot) -> Video:
        from parqour.worlds.mission.video import LONGEST, Story, mission_video, story_of

        world = self.world.in_layout(shot.layout)
        if self.world.generator and not policies:
            return MissionKind(world).pictures.frames({}, optimal, shot._replace(layout=None))
        if not (self.kind.has_mdp or policies):
            raise InputError(
                f"{world.name}: it has no exact optimum to show. Train an agent, and watch that."
            )

        def walked(state_policy: StatePolicy) -> Story:
            actions = iter(follow(self.kind.mdp(), state_policy, 0, longest=LONGEST).actions)
            return story_of(world, lambda _: next(actions, None))

        def played(policy: Any) -> Story:
            if isinstance(policy, Adapter):
                policy.reset()
            return story_of(world, lambda seen: int(policy(seen)[0]))

        if not self.kind.has_mdp:
            return mission_video(
                world, {k: played(p) for k, p in policies.items()}, None, *shot[2:]
            )
        best, exact = walked(optimal(self.kind.mdp(shot.layout))), not self.kind.mdp().slack
        stories = {
            name: walked(self.kind.play.state_policy(policy)) for name, policy in policies.items()
        }
        ghost = best if stories and exact else None
        return mission_video(
            world, stories or {"Optimal" if exact else "Best known": best}, ghost, *shot[2:]
        )


class MissionKind(WorldKind):
    world: Mission
    model = Mission
    encoding = cached_property(MissionEncoding)
    play = cached_property(MissionPlay)
    transfer = cached_property(MissionTransfer)
    pictures = cached_property(MissionPictures)

    def completed(self) -> World:
        return completed(self.world)

    @property
    def layouts(self) -> Layouts:
        """Seen as states, a function's missions are played as the first of them."""
        numbered = self.world.generator is not None
        differ = numbered and self.world.observation != "state"
        return Layouts(numbered, differ, GRADED if differ else None)

    def fixed_to(self, layout: int | None) -> tuple[WorldKind, int | None]:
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

    def listing(self, layout: int | None = None) -> Listing:
        return Listing(*describe_mission(self.world.in_layout(layout)))
