"""The settings of the DQN."""

from typing import Annotated, Literal

from parqour.agents.settings import Count, Fraction, Positive, Settings, about, per_world
from parqour.worlds.course import MAX_RUNNERS, CourseOptions
from parqour.worlds.schema import ANY_CASE


class DqnSettings(Settings):
    agent: Literal["dqn"] = about("dqn", "The learner.")
    learning_rate: Positive = per_world(
        "0.002 on a course, else 0.001", "Adam's step size. Constant if it is given alone."
    )
    learning_rate_end: float = per_world(
        "0.0001; 0.00002 on a course with jumps, movers or no look-ahead",
        "What it falls to, linearly.",
        ge=0,
    )
    schedule_steps: Count = per_world(
        "the run's steps", "Steps over which the learning rate falls."
    )
    persistence: float = per_world(
        "0; 0.5 on a course with jumps, movers or no look-ahead",
        "Chance that a random action is taken again.",
        ge=0,
        lt=1,
    )
    envs: int = per_world(
        "64, or fewer in a short run or with no MDP",
        "Episodes played side by side.",
        ge=1,
        le=65_536,
    )
    replay: Count = about(50_000, "Transitions that the replay memory holds.")
    batch: int = about(128, "Transitions in each update.", ge=1, le=65_536)
    warmup: int = per_world(
        "1,000, or a tenth of a short run", "Steps before the first update.", ge=0
    )
    update_every: Count = per_world(
        "64, or the default envs if fewer; 8 with no MDP", "Steps for each update."
    )
    target_every: Count = per_world(
        "1,000 to 3,200, or a hundredth of a short run",
        "Steps between copies to the target network.",
    )
    double: bool = about(True, "Double Q-learning: one network chooses, the other values.")
    duelling: bool = about(True, "Separate heads for a state's value and each action's advantage.")
    n_step: int = about(3, "Rewards summed before bootstrapping.", ge=1, le=100)
    prioritised: bool = about(False, "Replay transitions with larger TD errors more often.")
    network: Literal["lookahead", "plain", "own"] = per_world(
        "lookahead on a course, else plain",
        "lookahead plans along a course; plain is convolutional for pictures.",
    )
    head_share: Fraction = per_world(
        "0.3 with the look-ahead on a walking course, else 1",
        "Factor on the dense head, beside the look-ahead.",
    )
    hidden: int = about(128, "Width of the dense layers.", ge=1, le=8_192)
    shaping: bool = per_world(
        "on for a course", "Spread a course's large rewards over its length, inside the learner."
    )
    reward_scale: Positive = per_world(
        "from the world's rewards", "Factor on rewards, inside the learner."
    )
    device: Annotated[Literal["auto", "cpu", "cuda", "mps"], ANY_CASE] = about(
        "auto", "Where the network runs; auto is the CPU, or any GPU for your own module."
    )
    threads: int = about(1, "PyTorch's threads. A small network is fastest on one.", ge=1, le=256)
    train_layouts: int | None = about(None, "Train on only this many layouts.", ge=1, le=10**15)
    runners: int = about(1, "Race this many runners, who share one network.", ge=1, le=MAX_RUNNERS)
    keep_best: bool = about(True, "Keep the policy that scored best in validation, not the last.")

    @property
    def course_options(self) -> CourseOptions:
        return CourseOptions(self.layout, self.train_layouts, self.runners, self.shaping)


CLASSIC = {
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
