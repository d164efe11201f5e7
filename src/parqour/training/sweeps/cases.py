"""What a sweep will run. A design is plain data, so that it can be stored and sent to a worker."""

import math
from collections.abc import Mapping, Sequence, Sized
from itertools import product
from typing import Any

import gymnasium
import numpy as np

from parqour.agents.registry import choose_settings, family_of, stored_settings
from parqour.agents.settings import Settings
from parqour.agents.tabular.own_rule import Rule
from parqour.errors import InputError, blame
from parqour.worlds.catalog import load
from parqour.worlds.mission.schema import GENERATORS
from parqour.worlds.registry import kind_of
from parqour.worlds.schema import Model, World, user_keys

WORLD = "world."
MAX_RUNS = 1_000_000
QUICK_SEEDS = 25  # A job holds this many runs if each is over in moments.


class Case(Model):
    """One combination of the varied values."""

    values: dict[str, Any]
    changes: dict[str, Any]  # To the world.
    dynamics: dict[str, Any]  # Those of the changes that alter what happens.
    settings: dict[str, Any]
    sees: str  # What its learner is shown, in words.
    compiled: bool  # Whether it trains without the interpreter, so that threads can share it out.

    @property
    def label(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self.values.items())


class Job(Model):
    name: str
    world: dict[str, Any]  # Unvaried.
    case: Case
    seeds: tuple[int, ...]
    env_spec: Any = None  # A worker has not imported whatever registered the user's env.
    generator: Any = None  # Nor has it the function that makes the user's missions.


class Design(Model):
    world: dict[str, Any]
    cases: tuple[Case, ...]
    seeds: int

    @property
    def has_own_code(self) -> bool:
        return any(stored_settings(case.settings).own_code for case in self.cases)

    def jobs(self, index: int) -> list[Job]:
        case = self.cases[index]
        settings = case.settings
        brief = settings.get("until_settled") or (settings["steps"] or 0) < 10**7
        size = QUICK_SEEDS if case.compiled and brief else 1
        seeds = range(settings["seed"], settings["seed"] + self.seeds)
        return [
            Job(
                name=f"{index}-{first}",
                world=self.world,
                case=case,
                env_spec=gymnasium.registry.get(case.changes.get("id", self.world.get("id", ""))),
                generator=GENERATORS.get(self.world.get("generator") or ""),
                seeds=tuple(seeds[first : first + size]),
            )
            for first in range(0, self.seeds, size)
        ]


def make_design(
    world: World, vary: Mapping[str, Sequence[Any]], seeds: int, named: Mapping[str, Any]
) -> Design:
    if "seed" in vary:
        raise InputError("seed: every setting gets many seeds already. Say how many with seeds.")
    for name, listed in vary.items():
        if isinstance(listed, str) or not (isinstance(listed, Sized) and len(listed)):
            raise InputError(f"{name}: list the values to try, as in {name}=0.1,0.5.")
        if named.get(name.replace("-", "_")) is not None:
            raise InputError(f"{name}: it is both varied and fixed. Leave one out.")
        if name.split(".")[0] in user_keys(type(world)) and name not in Settings.model_fields:
            raise InputError(f"{name}: this is a key of the world. Write {WORLD}{name}.")
    if not 1 <= seeds * math.prod(map(len, vary.values())) <= MAX_RUNS:
        raise InputError(f"seeds: a sweep has from 1 to {MAX_RUNS:,} runs in all.")
    vary = {name: [*map(_plain, listed)] for name, listed in vary.items()}
    unvaried, cases = kind_of(world), []
    dynamic = {
        key
        for name, listed in vary.items()
        if (key := name.removeprefix(WORLD)) != name
        and any(unvaried.alters_dynamics(key, value) for value in listed)
    }
    for combination in product(*vary.values()):
        values = dict(zip(vary, combination, strict=True))
        changes = {
            name.removeprefix(WORLD): v for name, v in values.items() if name.startswith(WORLD)
        }
        own = {
            name.replace("-", "_"): v for name, v in values.items() if not name.startswith(WORLD)
        }
        with blame(", ".join(f"{name}={value}" for name, value in values.items()) or "sweep"):
            settings = choose_settings(kind := kind_of(load(world, changes)), {**named, **own})
        family = family_of(settings.agent)
        cases.append(
            Case(
                values=values,
                changes=changes,
                dynamics={key: value for key, value in changes.items() if key in dynamic},
                settings=dict(settings),
                sees=family.sees(kind, settings),
                compiled=family.is_compiled_on(kind, settings),
            )
        )
    first_of = {case.settings["agent"]: case.label for case in reversed(cases)}
    if len(first_of) > 1 and "agent" not in vary:
        learners = ", and ".join(f"{agent} at {label}" for agent, label in first_of.items())
        raise InputError(
            f"the default learner is {learners}, so the sweep would compare learners too. "
            "Name one for all with --agent."
        )
    return Design(world=world.model_dump(mode="json"), cases=tuple(cases), seeds=seeds)


def _plain(value: Any) -> Any:
    """Return a value that JSON can hold. A function goes by its name."""
    if callable(value):
        return Rule.of(value)
    return value.item() if isinstance(value, np.generic) else value
