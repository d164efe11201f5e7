"""A world whose file lists its states and actions by name."""

from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator

from parqour.errors import InputError, unknown
from parqour.worlds.schema import ANY_CASE, Model, Noise, Reward, Termination, World

MAX_STATES, MAX_ACTIONS = 10_000, 100


class Way(Model):
    """One outcome of an action. With `ends`, `to` is only the episode's last observation."""

    chance: Annotated[float, Field(ge=0)]
    reward: Reward = 0.0
    to: str | None = None
    ends: Termination | None = None


class Choice(Model):
    """An action: its reward, and the state that it leads to or how it terminates.

    Either of those can be a table of chances, and then all the chances sum to 1. Where the
    reward differs between them, `outcomes` lists each instead.
    """

    reward: Reward = 0.0
    noise: Noise = 0.0
    to: str | dict[str, float] | None = None
    ends: Termination | dict[Termination, float] | None = None
    outcomes: tuple[Way, ...] = ()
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
    def ways(self) -> tuple[Way, ...]:
        to, ends = (
            {one: 1.0} if isinstance(one, str) else one or {} for one in (self.to, self.ends)
        )
        way = partial(Way.model_construct, reward=self.reward)
        return self.outcomes or (
            *(way(chance=chance, to=state) for state, chance in to.items()),
            *(way(chance=chance, ends=how) for how, chance in ends.items()),
        )

    @model_validator(mode="after")
    def _leads_somewhere(self) -> Self:
        if self.outcomes and (self.reward or self.to or self.ends):
            raise InputError("with `outcomes`, give `reward`, `to` and `ends` in each of those.")
        chances = [way.chance for way in self.ways]
        lost = not chances or any(way.to is None and way.ends is None for way in self.outcomes)
        if lost or (isinstance(self.to, str) and isinstance(self.ends, str)):
            raise InputError('give it either a state to go `to`, or ends = "goal" or "fail".')
        if min(chances) < 0:
            raise InputError(f"a chance cannot be {min(chances):g}.")
        if abs(sum(chances) - 1) > 1e-6:
            raise InputError(
                f"its chances sum to {sum(chances):g}. Make those in `to` and `ends` sum to 1."
            )
        return self


class Listed(World):
    """Episodes start in the first state, unless `start` names another or gives their chances."""

    kind: Annotated[Literal["table"], ANY_CASE] = "table"
    states: Annotated[
        dict[str, Annotated[dict[str, Choice], Field(min_length=1, max_length=MAX_ACTIONS)]],
        Field(min_length=1, max_length=MAX_STATES),
    ]
    start: dict[str, Annotated[float, Field(ge=0)]] | None = None

    @field_validator("start", mode="before")
    @classmethod
    def _as_chances(cls, given: Any) -> Any:
        """States that came from arrays are named by their numbers."""
        if isinstance(given, str | Integral):
            return {str(given): 1.0}
        if isinstance(given, list | tuple | np.ndarray):
            given = {state: chance for state, chance in enumerate(given) if np.any(chance)}
        return {str(s): p for s, p in given.items()} if isinstance(given, dict) else given

    @property
    def start_chances(self) -> dict[str, float]:
        return self.start or {next(iter(self.states)): 1.0}

    def choices(self, state: str) -> list[tuple[str, Choice]]:
        return [pair for pair in self.states[state].items() for _ in range(pair[1].copies)]

    @model_validator(mode="after")
    def _is_playable(self) -> Self:
        for state, choices in self.states.items():
            if len(self.choices(state)) > MAX_ACTIONS:
                raise InputError(f"states.{state}: a state can have {MAX_ACTIONS} actions at most.")
            for name, choice in choices.items():
                for to in (way.to for way in choice.ways):
                    if to is not None and to not in self.states:
                        problem = unknown("state", to, self.states)
                        raise InputError(f"states.{state}.{name}.to: {problem}")
        for state in self.start or ():
            if state not in self.states:
                raise InputError(f"start: {unknown('state', state, self.states)}")
        if self.start is not None and abs(sum(self.start.values()) - 1) > 1e-6:
            raise InputError("start: name one state, or give chances that sum to 1.")
        every = (choice for state in self.states.values() for choice in state.values())
        ends = any(way.ends for choice in every for way in choice.ways)
        if self.gamma == 1 and not ends:
            raise InputError(
                "no action ends an episode. Give one `ends`, or set gamma below 1; in Python, as "
                'in load(world, {"gamma": 0.9}).'
            )
        return self
