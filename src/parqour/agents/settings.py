"""Every setting of a run. The flags, their checks and the stored settings all come from here."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from parqour.worlds.course import MAX_RUNNERS
from parqour.worlds.schema import ANY_CASE, Model, Share, validate

TabularAgent = Literal["q", "sarsa", "expected-sarsa", "double-q", "q-lambda", "dyna-q"]
Count = Annotated[int, Field(ge=1, le=10**15)]
Positive = Annotated[float, Field(gt=0)]
Fraction = Annotated[float, Field(gt=0, le=1)]


def about(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


class Settings(Model):
    """What all learners have. Defaults here are stand-ins until the world has been looked at."""

    preset: Literal["classic"] | None = about(None, "A well-known recipe.")
    seed: int = about(0, "One seed gives one run.", ge=0, lt=2**63)
    steps: Count | None = about(None, "Train for just this many steps.")
    episodes: Count | None = about(None, "Train for just this many episodes.")
    layout: int | None = about(None, "Train and grade on this one layout.", ge=0, lt=2**63 - 1)
    checkpoint_seconds: float = about(20.0, "Time between checkpoints. It changes no result.", ge=0)
    tensorboard: bool = about(False, "Log the metrics for TensorBoard as training goes.")
    gamma: Share = about(0.99, "The learner's discount. The grade uses the world's own.")
    epsilon: Share = about(0.1, "Chance of a random action. Constant if it is given alone.")
    epsilon_end: Share = about(0.0, "Where epsilon stops falling.")
    epsilon_decay: Fraction = about(0.99, "Epsilon's factor for each episode (DQN: each step).")


class TabularSettings(Settings):
    agent: TabularAgent = about("q", "The learner.")
    alpha: Fraction = about(1.0, "Learning rate. Constant if it is given alone.")
    alpha_end: Share = about(0.0, "Where alpha stops falling.")
    alpha_decay: Fraction = about(1.0, "Alpha's factor for each episode.")
    alpha_halving: float = about(0.0, "Visits to a pair that halve its alpha; 0 is never.", ge=0)
    gamma_end: Share = about(1.0, "Where gamma stops rising.")
    gamma_decay: Fraction = about(1.0, "Factor on 1 - gamma for each episode.")
    initial_q: float = about(0.0, "The value that fills the table at first.", ge=-1e300, le=1e300)
    goal_bonus: float = about(
        0.0, "Added at a goal, inside the learner, to break ties with loops.", ge=0
    )
    trace_decay: Share = about(0.9, "q-lambda's lambda: how far back a TD error reaches.")
    planning: int = about(10, "dyna-q's remembered steps for each real one.", ge=0, le=10_000)
    ties: Annotated[Literal["first", "random"], ANY_CASE] = about(
        "first", "Which of equal actions to take while training."
    )
    until_settled: bool = about(False, "Stop once an episode from every start changes nothing.")


class DqnSettings(Settings):
    agent: Literal["dqn"] = about("dqn", "The learner.")
    learning_rate: Positive = about(2e-3, "Adam's step size. Constant if it is given alone.")
    learning_rate_end: float = about(1e-4, "What it falls to, in a straight line.", ge=0)
    schedule_steps: Count = about(1, "Steps over which the learning rate falls.")
    persistence: float = about(0.0, "Chance that a random action is taken again.", ge=0, lt=1)
    envs: int = about(64, "Episodes played side by side.", ge=1, le=65_536)
    replay: Count = about(50_000, "Transitions that the replay memory holds.")
    batch: int = about(128, "Transitions in each update.", ge=1, le=65_536)
    warmup: int = about(2_000, "Steps before the first update.", ge=0)
    update_every: Count = about(64, "Steps for each update.")
    target_every: Count = about(3_200, "Steps between copies to the target network.")
    double: bool = about(True, "Double Q-learning: one network chooses, the other values.")
    duelling: bool = about(True, "Separate heads for a state's value and each action's advantage.")
    n_step: int = about(3, "Rewards summed before bootstrapping.", ge=1, le=100)
    prioritised: bool = about(False, "Replay transitions with larger TD errors more often.")
    network: Literal["lookahead", "plain", "own"] = about(
        "plain", "lookahead plans along a course; plain is convolutional for pictures."
    )
    head_share: Fraction = about(1.0, "Factor on the dense head, beside the look-ahead.")
    hidden: int = about(128, "Width of the dense layers.", ge=1, le=8_192)
    shaping: bool = about(False, "Spread a course's prizes over its length, inside the learner.")
    reward_scale: Positive = about(1.0, "Factor on rewards, inside the learner.")
    device: Annotated[Literal["auto", "cpu", "cuda", "mps"], ANY_CASE] = about(
        "auto", "Where the network runs; auto is the CPU, or any GPU for your own module."
    )
    threads: int = about(1, "PyTorch's threads. A small network is fastest on one.", ge=1, le=256)
    train_layouts: int | None = about(None, "Train on only this many layouts.", ge=1, le=10**15)
    runners: int = about(1, "Race this many runners, who share one network.", ge=1, le=MAX_RUNNERS)
    keep_best: bool = about(True, "Keep the policy that scored best in training, not the last.")


FAMILIES: dict[str, type[TabularSettings] | type[DqnSettings]] = {
    **dict.fromkeys(get_args(TabularAgent), TabularSettings),
    "dqn": DqnSettings,
}

PRESETS: dict[type[Settings], dict[str, Any]] = {
    TabularSettings: {
        "alpha": 0.4,
        "gamma": 0.98,
        "epsilon": 0.01,
        "episodes": 500,
        "initial_q": 0.0,
        "ties": "first",
    },
    DqnSettings: {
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
    },
}


def stored_settings(keys: dict[str, Any]) -> TabularSettings | DqnSettings:
    return validate(FAMILIES.get(str(keys.get("agent")), DqnSettings), keys)


def schedule_for(given: Settings, name: str, default: dict[str, float]) -> dict[str, float]:
    """Return a schedule's `_end` and `_decay`, where `default` holds the three for the world.

    A value that is given alone stays constant; an end or a decay sets it moving.
    """
    named = given.model_fields_set
    end, decay = f"{name}_end", f"{name}_decay"
    if name in named and end not in named and decay not in named:
        return {end: getattr(given, name), decay: 1.0}
    if end in named and default[decay] == 1:
        return default | {decay: 0.99}
    return default
