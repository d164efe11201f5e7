"""The grade of a policy that has no exact value, from real episodes."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from parqour._util.intervals import interval_of
from parqour._util.threads import in_threads
from parqour.envs.player import Episode
from parqour.envs.policy import Policy
from parqour.mdp.mdp import TooManyStatesError
from parqour.solver.course_optima import Optima
from parqour.solver.metrics import Grade
from parqour.solver.solution import BOUNDED, Solution
from parqour.worlds.course.episodes import batches_of
from parqour.worlds.course.kind import CourseKind
from parqour.worlds.kind import WorldKind

FEWEST_EPISODES, MOST_EPISODES = 100, 1_000_000
# By default, play so many episodes; but past FEWEST_EPISODES, begin none after so many steps.
EFFORT, EFFORT_WITH_MDP = (10_000, 20_000), (1_000, 200_000)
FEWEST = (FEWEST_EPISODES, EFFORT[1])


def beside_optimum(kind: WorldKind, layouts: Sequence[int] | None, sampled: Grade) -> Grade:
    """Add the optimum, and on a course how far each layout's sampled episodes fell short of it."""

    try:
        if isinstance(kind, CourseKind):
            batches = batches_of(kind.world, layouts or [0])
            optima = np.concatenate([Optima(batch).values() for batch in batches])
        else:
            solved = in_threads(lambda one: Solution(kind.mdp(one)).optimum, layouts or (None,))
            optima = np.array([*solved], float)
    except TooManyStatesError:
        return beside_bounds(kind, layouts, sampled)
    if np.isnan(optima).any():
        return sampled
    known: dict[str, object] = {"optimum": float(optima.mean())}
    if layouts:
        short = optima - np.reshape(sampled.scores or (), (-1, len(layouts))).mean(axis=0)
        known["regrets"] = dict(zip(layouts, short.tolist(), strict=True))
        known["regret_interval"] = interval_of(short)
        sampled = sampled.with_notes("Each layout's regret is that of its sampled episodes.")
    return sampled.model_copy(update=known)


def beside_bounds(kind: WorldKind, layouts: Sequence[int] | None, grade: Grade) -> Grade:
    """Add proven bounds on the optimum of a world that has too many states, if it has any."""

    def bounds(layout: int | None) -> tuple[float | None, float | None]:
        solution = Solution(kind.bounding_mdp(layout))
        return solution.bounds or (solution.optimum, solution.optimum)

    try:
        low, high = np.array([*in_threads(bounds, layouts or (None,))], float).mean(axis=0)
    except TooManyStatesError as error:
        return grade if grade.score is None else grade.with_notes(f"There is no optimum: {error}")
    if np.isnan(low + high):
        return grade
    grade = grade.with_notes(BOUNDED.format("cells that change", low, high))
    return grade.model_copy(update={"optimum_bounds": (float(low), float(high))})


def sampled_grade(
    kind: WorldKind,
    policy: Policy,
    layouts: Sequence[int],
    why: str,
    effort: tuple[int, int],
    count: int | None = None,
    together: bool = False,
) -> Grade:
    """Play `count` episodes, or as many as are cheap. Each layout gets as many as any other."""
    most, budget = effort
    most, fewest = count or most, count or FEWEST_EPISODES
    layouts, envs = layouts[:count], min(fewest, FEWEST_EPISODES) if together else 1
    rounds = max(1, len(layouts))  # So that play stops only between whole rounds of the layouts.
    stride, episodes = -(-envs // rounds) * rounds, list[Episode]()
    with kind.play.player(policy, envs) as player:
        seeds = range(-(-most // len(layouts)) * len(layouts) if layouts else most)
        played, steps = player.play(seeds, layouts), 0
        while len(episodes) < (most if steps < budget else fewest):
            episodes += islice(played, stride)
            steps += sum(episode.steps for episode in episodes[-stride:])
    scores, lengths, truncated, finished, collisions = np.array(episodes, float).T
    return Grade(
        score=scores.mean(),
        score_interval=interval_of(scores),
        finish_rate=None if np.isnan(finished).all() else np.nan_to_num(finished).mean(),
        steps=lengths.mean(),
        collisions=None if np.isnan(collisions).any() else collisions.mean(),
        truncation_rate=truncated.mean(),
        starts=len(episodes),
        scores=tuple(scores.tolist()),
        notes=(f"{why} The score is the mean return of {len(episodes):,} sampled episodes.",),
    )
