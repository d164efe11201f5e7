"""The settings of the DQN."""

from typing import Annotated, Literal

from parqour.agents.settings import (
    Count,
    Fraction,
    Positive,
    Settings,
    TrainLayouts,
    about,
    per_world,
)
from parqour.worlds.course import MAX_RUNNERS, CourseOptions
from parqour.worlds.schema import ANY_CASE, Share

QUICK = "with the plain network on a course, and in an env with no MDP"


class DqnSettings(Settings):
    agent: Literal["dqn"] = about("dqn", "The learner.")
    network: Literal["plain", "strided", "lookahead", "own"] = about(
        "plain",
        "plain is convolutions and dense layers; strided reads a course as a picture; lookahead "
        "has a planner for walking built in.",
    )
    hidden: int = per_world(
        "128; 64 in an env with no MDP", "Width of the dense layers.", ge=1, le=8_192
    )
    duelling: bool = about(True, "Separate heads for a state's value and each action's advantage.")
    head_share: Fraction = per_world(
        "0.3 with the look-ahead on a walking course, else 1",
        "Factor on the dense head, beside the look-ahead.",
    )
    rescale: bool = about(True, "Bring each bounded number of a flat observation to one range.")

    mirror: bool = per_world(
        "on with the plain network, on a course with nothing drawn",
        "The policy takes the mean of Q for a view and for its mirror image.",
    )

    optimiser: Annotated[Literal["adam", "muon"], ANY_CASE] = per_world(
        f"muon {QUICK}, else adam", "muon orthogonalises each step of the hidden layers."
    )
    learning_rate: Positive = per_world(
        "0.002 on a course, 0.001 with an MDP, else 0.0006",
        "The step size. Constant if it is given alone.",
    )
    learning_rate_end: float = per_world("0 to 0.0001", "What it falls to, linearly.", ge=0)
    schedule_steps: Count = per_world(
        "the run's steps", "Steps over which the learning rate falls."
    )
    averaging: Fraction = per_world(
        f"0.03 to 0.05 {QUICK}, else 1",
        "The policy is a running mean of the weights, which each update moves by this share.",
    )

    envs: int = per_world(
        "32 to 1,024, or fewer in a short run", "Episodes played side by side.", ge=1, le=65_536
    )
    persistence: float = per_world(
        "0 on a grid or a walking course, else 0.5 to 0.8",
        "Chance that a random action is taken again.",
        ge=0,
        lt=1,
    )
    replay: Count = per_world("50,000, or 32 to 64 updates' steps", "Transitions that are kept.")
    prioritised: bool = about(False, "Replay transitions with larger TD errors more often.")
    batch: int = per_world("128 to 512", "Transitions in each update.", ge=1, le=65_536)
    warmup: int = per_world(
        "1,000, or a tenth of a short run", "Steps before the first update.", ge=0
    )
    update_every: Count = per_world(
        "64 to 1,024, or fewer in a short run", "Steps for each update."
    )

    target_every: int = per_world(
        f"0 {QUICK}, else 1,000 to 3,200",
        "Steps between copies to the target network. With 0 there is none, and targets use the "
        "values that were stored in acting.",
        ge=0,
    )
    double: bool = about(True, "Double Q-learning: one network chooses, the target one values.")
    n_step: int = per_world(
        f"8 to 32 {QUICK}, else 3", "The most rewards summed before bootstrapping.", ge=1, le=100
    )
    trace_decay: Share = per_world(
        f"0.8 to 0.9 {QUICK}, else 1", "Lambda, in the return over those."
    )
    trace_decay_end: Share = per_world(
        "0.3 to 0.65 with the plain network on a course, else constant",
        "What lambda comes to, after a quarter of the run.",
    )
    gap_widening: float = per_world(
        "0.5 in an env with no MDP, else 0",
        "Advantage learning: a worse action's target is lowered by this share of its gap.",
        ge=0,
        lt=1,
    )
    worst_reward: float | None = per_world(
        "60 commands' cost where a course can be failed; a tenth of a mission's goal, or more",
        "Lower rewards are clipped to this inside the learner, and at first to a third of it.",
    )
    reward_scale: Positive = per_world(
        "from the world's rewards", "Factor on rewards, inside the learner."
    )
    shaping: bool = per_world(
        "on for a course", "Spread a course's large rewards over its length, inside the learner."
    )
    row_discount: Fraction = per_world(
        "0.88 with the plain network on a course, else 1",
        "With shaping, a discount for each row gained. Standing still is not discounted.",
    )
    row_discount_end: Fraction = per_world(
        "0.94 to 0.97 with the plain network on a course, else constant",
        "What it comes to, after half of the run.",
    )
    progress_bonus: float = per_world(
        "two commands' cost where a course can be failed, else 0",
        "With shaping, a reward for each row gained, which fades out by the middle of the run.",
        ge=0,
    )

    train_layouts: TrainLayouts = None
    layout_reuse: int = per_world(
        "8 to 32 with movers, whose layouts are slow to draw, else 1",
        "Training episodes for each layout that is drawn.",
        ge=1,
    )
    exploring_starts: float = per_world(
        "0.5 in a mission with no MDP, else 0",
        "There, the share of envs that start from places which the agent has seldom reached.",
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
    threads: int = about(1, "PyTorch's threads. A small network is fastest on one.", ge=1, le=256)
    overlap: bool = per_world(
        "on with 256 envs or more", "Act on one core while learning on another, an update behind."
    )

    @property
    def course_options(self) -> CourseOptions:
        return CourseOptions(
            self.layout,
            self.train_layouts,
            self.runners,
            self.shaping,
            self.layout_reuse,
            exploring_starts=self.exploring_starts,
        )


# What the settings that go beyond a DQN with a target network and Adam are when they do nothing.
SIMPLE = {
    "optimiser": "adam",
    "averaging": 1.0,
    "mirror": False,
    "gap_widening": 0.0,
    "trace_decay": 1.0,
    "trace_decay_end": 1.0,
    "worst_reward": None,
    "row_discount": 1.0,
    "row_discount_end": 1.0,
    "progress_bonus": 0.0,
    "layout_reuse": 1,
    "exploring_starts": 0.0,
    "stop_at": None,
    "overlap": False,
}
CLASSIC = SIMPLE | {
    "envs": 1,
    "replay": 10_000,
    "batch": 128,
    "warmup": 500,
    "update_every": 1,
    "learning_rate": 1e-4,
    "gamma": 0.9,
    "target_every": 10,
    "epsilon": 1.0,
    "epsilon_decay": 0.999,
    "epsilon_end": 0.1,
    "persistence": 0.0,
    "steps": 10_000,
    "double": False,
    "duelling": False,
    "n_step": 1,
    "prioritised": False,
    "network": "plain",
    "shaping": False,
    "reward_scale": 1.0,
    "keep_best": False,
}
