"""The settings of the DQN."""

import os
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from parqour.agents.settings import (
    Count,
    Positive,
    Settings,
    TrainLayouts,
    about,
    per_world,
)
from parqour.envs.layouts import EpisodeOptions
from parqour.worlds.course.schema import MAX_RUNNERS
from parqour.worlds.schema import ANY_CASE, Share

LAYOUT_REUSE = 4  # Episodes for each layout that is drawn, as drawing one takes many steps' time.
OVERLAP_FROM = 256
Chance = Annotated[float, Field(ge=0, lt=1)]


def _as_text(run: Any) -> Any:
    """A run or a path stands for its folder's name."""
    path = getattr(run, "path", run)
    return os.fspath(path) if isinstance(path, os.PathLike) else path


class DqnSettings(Settings):
    agent: Literal["dqn"] = about("dqn", "The learner.")
    network: Literal["plain", "own"] = about("plain", "Convolutions and dense layers.")
    hidden: int = per_world(
        "192 on a course, else 128", "Width of the dense layers.", ge=1, le=8_192
    )
    duelling: bool = per_world(
        "off on a course, else on",
        "Separate heads for a state's value and each action's advantage.",
    )
    visits: bool = per_world(
        "on for the built-in network, on a course or in a mission with no MDP",
        "Also see how often this episode has been in each cell.",
    )

    optimiser: Annotated[Literal["adam", "muon"], ANY_CASE] = about(
        "muon", "muon orthogonalises each step of the hidden layers."
    )
    loss: Annotated[Literal["huber", "relative"], ANY_CASE] = per_world(
        "relative with shaping, else huber", "relative divides each error's loss by the size of Q."
    )
    learning_rate: Positive = per_world(
        "0.002 on a course, else 0.0006", "The step size. Constant if it is given alone."
    )
    learning_rate_end: float = per_world("0", "What it falls to, linearly.", ge=0)
    schedule_steps: Count = per_world(
        "the run's steps", "Steps over which the learning rate falls."
    )

    envs: int = per_world(
        "1,024 on a course, 256 in a mission, else 32; fewer in a short run",
        "Episodes played side by side.",
        ge=1,
        le=65_536,
    )
    persistence: Chance = per_world(
        "0 on a course, 0.8 in a mission, else 0.95",
        "Chance that a random action is taken again. The same in all envs if it is given alone.",
    )
    persistence_end: Chance = per_world(
        "0.8 in a mission, else 0", "What it falls to, from the first env to the last."
    )
    replay: Count = per_world("the steps of 64 updates, up to 16,384", "Transitions that are kept.")
    batch: int = per_world(
        "384 on a course, 256 in a mission, else 128",
        "Transitions in each update.",
        ge=1,
        le=65_536,
    )
    warmup: int = per_world(
        "1,000, or a tenth of a short run", "Steps before the first update.", ge=0
    )
    update_every: Count = per_world(
        "1,024 on a course, 256 in a mission, else 64; fewer in a short run",
        "Steps for each update.",
    )

    target_every: int = per_world(
        "0, or 50 updates' steps with double",
        "Steps between copies to the target network. With 0 there is none, and targets use the "
        "values that were stored in acting.",
        ge=0,
    )
    double: bool = per_world(
        "on with a target network",
        "Double Q-learning: the online network chooses, and the target network values.",
    )
    n_step: int = per_world(
        "4 on a course, else 32", "The most rewards summed before bootstrapping.", ge=1, le=100
    )
    trace_decay: Share = per_world(
        "0.35 on a course, else 0.9", "Lambda, in the return over those."
    )
    gap_widening: float = per_world(
        "0 on a course, else 0.5",
        "Advantage learning: a worse action's target is lowered by this share of its gap.",
        ge=0,
        lt=1,
    )
    reward_scale: Positive = per_world(
        "from the world's rewards", "Factor on rewards, inside the learner."
    )
    shaping: bool = per_world("on for a course", "Learn from the rewards of TrainingAids.")

    train_layouts: TrainLayouts = None
    exploring_starts: float = per_world(
        "0.5 on a course and in a mission with no MDP, else 0",
        "The share of envs that start from states which the agent has seldom reached.",
        ge=0,
        lt=1,
    )
    runners: int = about(1, "Race this many runners, who share one network.", ge=1, le=MAX_RUNNERS)
    keep_best: bool = about(True, "Keep the policy that scored best in validation, not the last.")
    stop_at: float | None = per_world(
        "the env's reward_threshold, if no budget is given",
        "Stop once validation has scored this twice running.",
    )
    device: Annotated[Literal["auto", "cpu", "cuda", "mps"], ANY_CASE] = about(
        "auto", "Where the network runs; auto is the CPU, or any GPU for your own module."
    )
    init_from: Annotated[str, BeforeValidator(_as_text)] | None = about(
        None, "Start from the weights of this run folder's network."
    )
    other_courses: tuple[dict[str, Any], ...] = ()  # The keys of those that it trains on too.
    retired: dict[str, Any] = {}  # Those of a run that an older release stored. See `legacy`.

    @property
    def earlier_run(self) -> str | None:
        return self.init_from

    @property
    def other_worlds(self) -> tuple[dict[str, Any], ...]:
        return self.other_courses

    @property
    def overlap(self) -> bool:
        """Whether there is enough work to act on one core while learning on another."""
        return self.envs >= OVERLAP_FROM and self.network != "own"

    @property
    def episode_options(self) -> EpisodeOptions:
        episodes = self.layout, self.train_layouts, self.runners, self.shaping, LAYOUT_REUSE
        return EpisodeOptions(*episodes, exploring_starts=self.exploring_starts)


# The DQN of Mnih et al. (2015), at a size for small worlds.
CLASSIC = {
    "steps": 10_000,
    "envs": 1,
    "replay": 10_000,
    "batch": 128,
    "warmup": 500,
    "update_every": 1,
    "hidden": 128,
    "optimiser": "adam",
    "loss": "huber",
    "learning_rate": 1e-4,
    "gamma": 0.9,
    "target_every": 10,
    "epsilon": 1.0,
    "epsilon_decay": 0.999,
    "epsilon_end": 0.1,
    "persistence": 0.0,
    "double": False,
    "duelling": False,
    "n_step": 1,
    "trace_decay": 1.0,
    "gap_widening": 0.0,
    "visits": False,
    "shaping": False,
    "exploring_starts": 0.0,
    "reward_scale": 1.0,
    "keep_best": False,
    "stop_at": None,
}
