"""A world whose file lists its states and actions by name."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator

from parqour.errors import InputError, unknown
from parqour.worlds.schema import ANY_CASE, Model, Noise, Reward, Termination, WorldModel


class Choice(Model):
    """An action: its reward, and the state that it leads to or how it terminates.

    Either of those can be a table of chances, and then all the chances sum to 1.
    """

    reward: Reward = 0.0
    noise: Noise = 0.0
    to: str | dict[str, float] | None = None
    ends: Termination | dict[Termination, float] | None = None
    copies: Annotated[int, Field(ge=1, le=100)] = 1

    @field_validator("to", "ends", mode="wrap")
    @classmethod
    def _in_plain_words(cls, given: Any, check: Callable[[Any], Any], info: ValidationInfo) -> Any:
        try:
            return check(given)
        except ValidationError:
            one, many = {
                "to": ("a state's name", "{ cool = 0.5, warm = 0.5 }"),
                "ends": ('"goal" or "fail"', "{ goal = 0.1, fail = 0.2 }"),
            }[str(info.field_name)]
            raise InputError(
                f"should be {one}, or chances as in {many}; it is {given!r:.60}."
            ) from None

    @property
    def ways(self) -> list[tuple[float, str | None, str | None]]:
        """Each outcome's chance, its next state and its termination."""
        to, ends = (
            {one: 1.0} if isinstance(one, str) else one or {} for one in (self.to, self.ends)
        )
        onward: list[tuple[float, str | None, str | None]] = [(p, s, None) for s, p in to.items()]
        return onward + [(chance, None, how) for how, chance in ends.items()]

    @model_validator(mode="after")
    def _leads_somewhere(self) -> Self:
        chances = [chance for chance, _, _ in self.ways]
        if not chances or (isinstance(self.to, str) and isinstance(self.ends, str)):
            raise InputError('give it either a state to go `to`, or ends = "goal" or "fail".')
        if min(chances) < 0:
            raise InputError(f"a chance cannot be {min(chances):g}.")
        if abs(sum(chances) - 1) > 1e-6:
            raise InputError(
                f"its chances sum to {sum(chances):g}. Make those in `to` and `ends` sum to 1."
            )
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
                for _, to, _ in choice.ways:
                    if to is not None and to not in self.states:
                        problem = unknown("state", to, self.states)
                        raise InputError(f"states.{state}.{name}.to: {problem}")
        ends = any(choice.ends for state in self.states.values() for choice in state.values())
        if self.gamma == 1 and not ends:
            raise InputError("no action ends an episode. Give one `ends`, or set gamma below 1.")
        return self
