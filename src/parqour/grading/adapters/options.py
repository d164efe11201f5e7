"""What a user can say about an agent, in place of what Parqour would infer."""

from typing import Any, Literal

from pydantic import Field, field_validator

from parqour.envs.answers import Returns
from parqour.worlds.schema import Model, validate


class Reading(Model):
    """None leaves an option to be inferred."""

    returns: Returns | None = Field(
        default=None, description="What the agent's answers, or the table's rows, are."
    )
    scale: Literal[1, 255] | None = Field(
        default=None, description="Planes and pictures reach it as floats from 0 to this."
    )
    masks: bool | None = Field(
        default=None, description="Whether it chooses only among the actions that the env permits."
    )
    reset: bool | None = Field(default=None, description="Whether its reset() begins each episode.")
    # False, or the VecNormalize that it was trained under.
    normalize: Any = Field(
        default=None,
        description="Turn it off to say that a model did not learn under VecNormalize.",
    )

    @field_validator("normalize")
    @classmethod
    def _has_statistics(cls, given: Any) -> Any:
        if given is not None and given is not False and not hasattr(given, "normalize_obs"):
            raise ValueError("give the VecNormalize that the agent was trained under, or False.")
        return given


class Agent:
    """Any agent, with options that say how to read it: `Agent(module, scale=255)`."""

    def __init__(self, agent: Any, **options: Any) -> None:
        if isinstance(agent, Agent):  # Its own options come first.
            agent, options = agent.agent, options | agent.options
        self.agent: Any = agent
        self.options: dict[str, Any] = {k: v for k, v in options.items() if v is not None}
        self.reading = validate(Reading, self.options)
