"""The settings that all learners have. Flags, checks and stored settings all come from these."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, TypeAlias

from pydantic import Field, create_model
from pydantic.fields import FieldInfo

from parqour.agents.schedules import exponential_schedule
from parqour.envs.layouts import EpisodeOptions
from parqour.worlds.schema import Model, Share, validate

Count = Annotated[int, Field(ge=1, le=10**15)]
Positive = Annotated[float, Field(gt=0)]
Fraction = Annotated[float, Field(gt=0, le=1)]
TrainLayouts = Annotated[Count | None, Field(description="Train on only this many layouts.")]
Numbers = Annotated[
    tuple[Annotated[int, Field(ge=0, lt=2**63)], ...], Field(min_length=1, max_length=10**6)
]
Values: TypeAlias = Mapping[str, Any]  # Some settings, by name.
BUDGETS = frozenset(("steps", "episodes"))  # Either one, if given, replaces both defaults.


def about(default: object, description: str, **limits: Any) -> Any:
    """Declare a setting whose default is the same in every world."""
    return Field(default, description=description, **limits)


def per_world(rule: str, description: str, **limits: Any) -> Any:
    """Declare a setting whose default the learner's family chooses, by the `rule` in words."""
    return Field(description=description, json_schema_extra={"rule": rule}, **limits)


def default_in_words(field: FieldInfo) -> str | None:
    if isinstance(field.json_schema_extra, dict):
        return str(field.json_schema_extra["rule"])
    if isinstance(field.default, bool):
        return "on" if field.default else "off"
    return None if field.default is None else str(field.default)


class Settings(Model):
    agent: str = per_world(
        "q where a Q-table fits; planner on a generated course, unless its view is narrowed; "
        "else dqn",
        "The learner.",
    )
    preset: str | None = about(None, "A well-known recipe.")
    seed: int = about(0, "One seed gives one run.", ge=0, lt=2**63)
    steps: Count | None = about(None, "Train for just this many steps.")
    episodes: Count | None = about(None, "Train for just this many episodes.")
    layout: int | None = about(None, "Train and grade on this one layout.", ge=0, lt=2**63 - 1)
    layouts: Numbers | None = None  # Those to grade on, in place of the world's own.
    checkpoint_seconds: float = about(20.0, "Time between checkpoints. It changes no result.", ge=0)
    tensorboard: bool = about(False, "Log the metrics for TensorBoard as training goes.")
    gamma: Share = per_world(
        "just under the world's; planner: the world's; DQN: 0.997 on a course, else 0.99",
        "The learner's discount. The grade uses the world's own.",
    )
    epsilon: Share = per_world(
        "0.1 for q and dyna-q with no chance, 0.02 for the SARSAs, else 0.4; planner: 0.3; "
        "DQN: 0.2 on a course, else 0.5",
        "Chance of a random action. Constant if it is given alone.",
    )
    epsilon_end: Share = per_world(
        "0 for q and dyna-q with no chance, else constant; DQN: 0.03",
        "Where epsilon stops falling.",
    )
    epsilon_decay: Fraction = per_world(
        "0.99 where epsilon falls, else 1; DQN: over half of the run",
        "Epsilon's factor for each episode (planner and DQN: each step).",
    )

    @property
    def own_code(self) -> str | None:
        """The name of any function of the user's that it trains with."""
        return None

    @property
    def earlier_run(self) -> str | None:
        """The folder of any run whose weights it starts from."""
        return None

    @property
    def other_worlds(self) -> tuple[dict[str, Any], ...]:
        """The keys of any that it trains on beside the run's own."""
        return ()

    def epsilon_after(self, steps: int) -> float:
        return exponential_schedule(self.epsilon, self.epsilon_end, self.epsilon_decay, steps)

    @property
    def episode_options(self) -> EpisodeOptions:
        return EpisodeOptions(self.layout)


def checked_values(model: type[Settings], named: Values) -> dict[str, Any]:
    """Check some of a model's settings, and return just those."""
    checked = validate(_all_optional(model), named)
    return {name: value for name, value in checked if name in checked.model_fields_set}


@cache
def _all_optional(model: type[Settings]) -> type[Model]:
    fields: dict[str, Any] = {
        name: (field.rebuild_annotation(), None) for name, field in model.model_fields.items()
    }
    return create_model(model.__name__, __base__=Model, **fields)


def schedule_for(given: Values, name: str, default: dict[str, float]) -> dict[str, float]:
    """Return a schedule's `_end` and `_decay`, where `default` is the world's schedule.

    A value that is given alone stays constant; an end or a decay sets it moving.
    """
    end, decay = f"{name}_end", f"{name}_decay"
    if name in given and end not in given and decay not in given:
        return {end: given[name], decay: 1.0}
    if end in given and default[decay] == 1:
        return default | {decay: 0.99}
    return default
