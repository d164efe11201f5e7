"""The settings of the planner."""

from typing import Literal

from parqour.agents.settings import Count, Settings, TrainLayouts, about, per_world
from parqour.envs.layouts import EpisodeOptions


class PlannerSettings(Settings):
    agent: Literal["planner"] = about("planner", "The learner.")
    memory: Count = about(100_000, "Hops that the model is fitted to; its mistakes come first.")
    round_episodes: int = about(
        512, "The most episodes between one fit of the model and the next.", ge=1, le=65_536
    )
    round_layouts: int = per_world(
        "32, or fewer on a large course", "Layouts that a round's episodes share.", ge=1, le=65_536
    )
    until_settled: bool = per_world(
        "on with no budget", "Stop once the model has long foreseen every step.", default=False
    )
    train_layouts: TrainLayouts = None

    @property
    def episode_options(self) -> EpisodeOptions:
        return EpisodeOptions(self.layout, self.train_layouts, trails=True)
