"""Ranking agents on the same layouts, with paired intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from parqour._util.arrays import Floats
from parqour._util.displayed import Displayed
from parqour._util.intervals import interval_of
from parqour.errors import InputError, blame
from parqour.grading.adapters.agents import AgentLike, adapt_agent, named
from parqour.grading.adapters.options import Agent
from parqour.grading.grade import checked_layouts, grade_adapted
from parqour.solver.metrics import Grade
from parqour.worlds.registry import kind_of
from parqour.worlds.schema import World


@dataclass(frozen=True)
class Ranking(Displayed):
    world: World
    grades: dict[str, Grade]  # By name, best first.

    @cached_property
    def pairs(self) -> list[dict[str, Any]]:
        """For each two agents, how much more the better one collects."""
        return [
            {"better": one, "worse": other} | self._gap(self.grades[one], self.grades[other])
            for one, other in combinations(self.grades, 2)
        ]

    @property
    def rows(self) -> list[dict[str, Any]]:
        """Each agent's grade, with how far it is `behind` the best."""
        level = {"difference": 0.0, "interval": None}
        gaps = [level, *self.pairs[: len(self.grades) - 1]]
        means = [*map(_mean, self.grades.values())]
        return [
            {"rank": means.index(_mean(grade)) + 1, "agent": name}
            | {"behind": gap["difference"], "behind_interval": gap["interval"]}
            | grade.model_dump()
            for (name, grade), gap in zip(self.grades.items(), gaps, strict=True)
        ]

    def _gap(self, better: Grade, worse: Grade) -> dict[str, Any]:
        """An exact difference over all of a world's starts needs no interval."""
        by_layout = bool(kind_of(self.world).layouts.differ and better.regrets and worse.regrets)
        samples = [_samples(grade, by_layout) for grade in (better, worse)]
        count = min((len(one) for one in samples if len(one) > 1), default=1)
        differences = samples[0][:count] - samples[1][:count]
        return {"difference": _mean(better) - _mean(worse), "interval": interval_of(differences)}


def _samples(grade: Grade, by_layout: bool) -> Floats:
    """What is compared in pairs: each layout, or else each seed's episode."""
    if by_layout and grade.regrets:
        return -np.array([*grade.regrets.values()])
    return np.array(grade.scores or [_mean(grade)])


def _mean(grade: Grade) -> float:
    return round(float(grade.mean_return), 9)  # type: ignore[arg-type]


def rank(
    world: World,
    agents: Mapping[str, AgentLike] | Sequence[AgentLike],
    layouts: Sequence[int] | None = None,
    episodes: int | None = None,
    **options: Any,
) -> Ranking:
    """Each plays alone, even one that was trained in races."""
    entries, layouts, grades = named(agents), checked_layouts(layouts), dict[str, Grade]()
    if len(entries) < 2:
        raise InputError("give two agents or more to compare.")
    for place, (name, agent) in enumerate(entries, start=1):
        with blame(name):
            adapted = adapt_agent(Agent(agent, **options), world, layouts[0] if layouts else None)
            grade = grade_adapted(adapted, layouts, episodes=episodes)
            if grade.value is None and grade.score is None:
                raise InputError(" ".join(["it has no value to rank.", *grade.notes]))
        grades[f"{name} #{place}" if name in grades else name] = grade
    return Ranking(world, dict(sorted(grades.items(), key=lambda pair: -_mean(pair[1]))))
