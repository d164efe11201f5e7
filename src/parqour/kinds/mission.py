"""A Malmo mission. Its observation is the number of a state that the search found."""

from collections.abc import Mapping

import numpy as np

from parqour.arrays import Floats, Ints
from parqour.episodes.policy import Policy
from parqour.kinds.base import Listing, Shot, StateLabels, WorldKind
from parqour.mdps.mdp import Mdp
from parqour.missions.pictures import describe_mission, mission_top_down
from parqour.missions.tabulating.mdp import completed, mission_mdp, setup_of
from parqour.videos import Video
from parqour.worlds.mission import Mission
from parqour.worlds.reading import World


class MissionKind(WorldKind[Mission]):
    has_map = True

    def completed(self) -> World:
        return completed(self.world)

    def _build_mdp(self, layout: int) -> Mdp:
        return mission_mdp(self.world).mdp

    def labels(self, layout: int | None = None) -> StateLabels:
        mdp, (_, positions, corner) = self.mdp(layout), mission_mdp(self.world)
        cells = positions[:, [2, 0]] - corner
        return StateLabels(mdp, lambda s: "(x={}, y={}, z={})".format(*positions[s]), cells)

    def coordinates(self, layout: int | None = None) -> dict[str, Ints]:
        """`visit` counts the states in one block, which differ in heading, time or rewards."""
        positions = mission_mdp(self.world).positions
        blocks = np.unique(positions, axis=0, return_inverse=True)[1].ravel()
        order, visits = blocks.argsort(kind="stable"), np.zeros(len(blocks), int)
        visits[order] = np.arange(len(blocks)) - blocks[order].searchsorted(blocks[order])
        return dict(zip("xyz", positions.T, strict=True)) | {"visit": visits}

    def action_names(self, state: int | None = None) -> list[str]:
        return list(self.world.actions)

    def notes(self) -> list[str]:
        return [note for note in setup_of(self.world).notes if "simulated" in note]

    def advice(self, fault: str, states: Ints, fix: str) -> str:
        if fault != "unreachable-goal":
            return fix
        actions = ",".join(self.world.actions)
        return f"{fix} Or name more commands with --actions, which are now: {actions}."

    def listing(self, layout: int | None = None) -> Listing:
        return Listing(*describe_mission(self.world))

    def top_down(self, layout: int | None = None) -> Floats:
        return mission_top_down(self.world)

    def frames(self, policies: Mapping[str, Policy | Floats], optimal: Ints, shot: Shot) -> Video:
        from parqour.videos.mission import mission_video

        actions = {name: self.walker(policy) for name, policy in policies.items()}
        return mission_video(self.world, self.mdp(), actions, optimal, shot.camera, shot.size)
