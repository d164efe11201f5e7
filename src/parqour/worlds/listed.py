"""A world whose file lists its states and actions by name."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from parqour.errors import InputError, unknown
from parqour.worlds.schema import ANY_CASE, Model, Noise, Reward, Termination, WorldModel


class Choice(Model):
    """An action: its reward, and the state that it leads to or how it terminates."""

    reward: Reward = 0.0
    noise: Noise = 0.0
    to: str | None = None
    ends: Termination | None = None
    copies: Annotated[int, Field(ge=1, le=100)] = 1

    @model_validator(mode="after")
    def _leads_somewhere(self) -> Self:
        if (self.to is None) == (self.ends is None):
            raise InputError('give it either a state to go `to`, or ends = "goal" or "fail".')
        return self


class Listed(WorldModel):
    """Episodes start in the first state."""

    kind: Annotated[Literal["table"], ANY_CASE] = "table"
    states: Annotated[
        dict[str, Annotated[dict[str, Choice], Field(min_length=1, max_length=100)]],
        Field(min_length=1, max_length=10_000),
    ]

    def choices(self, state: str) -> list[tuple[str, Choice]]:
        return [pair for pair in self.states[state].items() for _ in range(pair[1].copies)]

    @model_validator(mode="after")
    def _is_playable(self) -> Self:
        for state, choices in self.states.items():
            if len(self.choices(state)) > 100:
                raise InputError(f"states.{state}: a state can have 100 actions at most.")
            for name, choice in choices.items():
                if choice.to is not None and choice.to not in self.states:
                    problem = unknown("state", choice.to, self.states)
                    raise InputError(f"states.{state}.{name}.to: {problem}")
        ends = any(choice.ends for state in self.states.values() for choice in state.values())
        if self.gamma == 1 and not ends:
            raise InputError("no action ends an episode. Give one `ends`, or set gamma below 1.")
        return self
