"""The functions that `import parqour` offers. Each command is one of these, and some printing."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from parqour._util.displayed import in_notebook
from parqour.agents.registry import choose_settings, trained_beside
from parqour.errors import IncompleteWarning, InputError, describe
from parqour.grading import marking
from parqour.grading.adapters.agents import AgentLike
from parqour.grading.adapters.options import Agent
from parqour.grading.grade import checked_layouts, grade_agent
from parqour.grading.races import League, league, line_up
from parqour.grading.ranking import Ranking, rank
from parqour.reporting.progress import (
    GETTING_READY,
    Show,
    play_inline,
    progress_in_place,
    training_monitor,
)
from parqour.runs.exporting import export_onnx
from parqour.runs.folder import REPORT
from parqour.runs.run import Run, load_run
from parqour.solver import check as findings
from parqour.solver import datasets
from parqour.solver.metrics import Grade
from parqour.solver.solve import Solved
from parqour.solver.sweeps import Swept
from parqour.training import session
from parqour.training.bench import Scores, run_bench
from parqour.training.monitors import Monitor
from parqour.worlds.catalog import WorldLike, load, load_several
from parqour.worlds.course.aids import TrainingAids
from parqour.worlds.course.schema import as_course
from parqour.worlds.gym.own_envs import EnvLike
from parqour.worlds.listed.importing import transition_keys
from parqour.worlds.registry import kind_of
from parqour.worlds.schema import World

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from torch.nn import Module

    from parqour.training.sweeps.results import Sweep
    from parqour.worlds.course.race_env import RaceEnv

__all__ = ["Agent", "TrainingAids", "load", "load_run"]
Place: TypeAlias = str | PathLike[str]


@overload
def solve(
    world: WorldLike, *, layout: int | None = None, gamma: float | None = None, sweeps: None = None
) -> Solved: ...
@overload
def solve(
    world: WorldLike, *, layout: int | None = None, gamma: float | None = None, sweeps: int
) -> Swept: ...
def solve(
    world: WorldLike,
    *,
    layout: int | None = None,
    gamma: float | None = None,
    sweeps: int | None = None,
) -> Solved | Swept:
    """Return the exact `optimum`, with `q`, `v`, `policy` and the best `route`.

    Given `sweeps`, return the `v`, `q` and `policy` after so many sweeps of value iteration.
    """
    # Arrays have no gamma of their own, and may have no terminal state either.
    loaded = load(world, {"gamma": gamma} if gamma is not None and transition_keys(world) else None)
    if gamma is not None and not 0 <= gamma <= 1:
        raise InputError(f"gamma: should be from 0 to 1; it is {gamma}.")
    return Solved(loaded, layout, gamma) if sweeps is None else Swept(loaded, sweeps, layout, gamma)


def check(world: WorldLike, *, layout: int | None = None) -> findings.Checked:
    """Return the `findings` and `notes` on a world's rewards and map."""
    return findings.check(load(world), layout)


def show(
    world: WorldLike,
    q: AgentLike = None,
    *,
    v: ArrayLike | Solved | Swept | None = None,
    layout: int | None = None,
    camera: str = "overview",
    out: Place | None = None,
) -> "Figure":
    """Return a Matplotlib figure of a world; or, given a Q-table or any agent, of it there.

    On a grid, `v` draws a value for each cell, with arrows for the actions that it favours.
    """
    from parqour.reporting.q_map import write_v_map
    from parqour.reporting.world_pictures import world_figure, write_agent_picture

    if v is not None:
        if q is not None:
            raise InputError("give either an agent or v, and not both.")
        return write_v_map(kind_of(load(world)), v, _path(out))
    if q is None:
        return world_figure(load(world), layout, camera, _path(out))
    return write_agent_picture(load(world), q, _path(out), layout)


def train(
    world: WorldLike,
    *,
    out: Place | None = None,
    network: "Module | str | None" = None,
    pictures: bool = True,
    monitors: Sequence[Monitor] = (),
    **settings: Any,
) -> Run:
    """Train, grade and write a run folder. Every flag of `parqour train` is a keyword here.

    Given a list of courses, one DQN trains on them all, and `grade.courses` has a grade for each.
    `network` is a built-in network's name, or your own `torch.nn.Module`. `update` is your own
    tabular rule: update(q, state, action, reward, next_state, terminated, alpha, gamma).
    """
    with progress_in_place(GETTING_READY) as shown:
        first, *others = load_several(world)
        kind, own = kind_of(first), None if isinstance(network, str) else network
        settings |= trained_beside(others)
        chosen = choose_settings(kind, settings | {"network": network if own is None else "own"})
        run = session.train(kind, chosen, _path(out), own, [*monitors, training_monitor(shown)])
        if pictures:
            with _optional("report"):
                report(run)
    return run


def resume(
    run: Place,
    *,
    steps: int | None = None,
    device: str | None = None,
    network: "Module | None" = None,
    update: Callable[..., Any] | str | None = None,
    env: EnvLike | None = None,
    pictures: bool = True,
    monitors: Sequence[Monitor] = (),
) -> Run:
    """Carry on an interrupted run, or train any run for `steps` more steps.

    A run folder holds no code, so pass any `network`, `update` or `env` of your own again.
    """
    with progress_in_place(GETTING_READY) as shown:
        path = Path(run).expanduser() if env is None else load_run(run, network, env).path
        monitors = [*monitors, training_monitor(shown)]
        resumed = session.resume(path, steps, device, network, monitors, update)
        if pictures:
            with _optional("report"):
                report(resumed)
    return resumed


def grade(
    world: WorldLike,
    policy: AgentLike,
    *,
    layouts: Sequence[int] | None = None,
    layout: int | None = None,
    episodes: int | None = None,
    **options: Any,
) -> Grade:
    """Grade anybody's agent: a function, a module, a model, a Q-table, a run, or a file of one.

    The grade's `read_as` says how it was read. The options `returns`, `scale`, `masks`, `reset`
    and `normalize` override that. `episodes` is for a grade that must be sampled.
    """
    layouts = layouts if layout is None else [layout]
    with progress_in_place("Grading"):
        return grade_agent(load(world), Agent(policy, **options), layouts, episodes=episodes)


def mark(
    world: WorldLike,
    files: Place | Sequence[Place],
    *,
    layout: int | None = None,
    episodes: int | None = None,
    **options: Any,
) -> marking.Marks:
    """Grade and diagnose each of some submissions, or all those in a folder."""
    places = [files] if isinstance(files, str | PathLike) else files
    return marking.mark(
        load(world), places, None if layout is None else [layout], episodes, **options
    )


def compare(
    world: WorldLike,
    agents: Mapping[str, AgentLike] | Sequence[AgentLike],
    *,
    layouts: Sequence[int] | None = None,
    episodes: int | None = None,
    **options: Any,
) -> Ranking:
    """Rank agents on the same layouts. The result has `rows`, and `pairs` with paired intervals."""
    with progress_in_place("Grading"):
        return rank(load(world), agents, layouts, episodes, **options)


def bench(
    agent: AgentLike = None,
    *,
    train: Callable[[World], AgentLike] | str | None = None,
    suite: int = 1,
    courses: Sequence[str] | None = None,
    layouts: Sequence[int] | None = None,
    progress: Callable[[int, int], None] | None = None,
    **settings: Any,
) -> Scores:
    """Score an agent, a learner by its name, or a function to `train`, on a fixed suite."""
    with progress_in_place(GETTING_READY) as shown:
        return run_bench(
            agent, train, settings, courses, layouts, progress or _counting(shown, "courses"), suite
        )


def dataset(
    world: WorldLike,
    *,
    layouts: Sequence[int] | None = None,
    states: datasets.States = "all",
    seed: int = 0,
) -> dict[str, np.ndarray]:
    """Return arrays by name, with a row for each state: `observations`, their Q* as `q`, and more.

    `states` is "all", those on the best "route", or how many to draw from each layout.
    """
    return datasets.dataset(load(world), checked_layouts(layouts), states, seed)


def export(run: Run | Place, out: Place) -> float:
    """Write a DQN's network as ONNX. Return how far onnxruntime's Q-values are from the run's."""
    return export_onnx(run if isinstance(run, Run) else load_run(run), Path(out).expanduser())


def report(
    run: AgentLike,
    out: Place | None = None,
    *,
    world: WorldLike | None = None,
    layouts: Sequence[int] | None = None,
) -> Path:
    """Write the `report.html` of a run, or of any agent on a `world`, and return its path."""
    from parqour.reporting.page import write_agent_report, write_report

    if world is not None:
        return write_agent_report(load(world), run, layouts, _path(out) or Path(REPORT))
    if layouts is not None or not isinstance(run, Run | str | PathLike):
        raise InputError("say which world this agent is for, with world=.")
    return write_report(run if isinstance(run, Run) else load_run(run), _path(out))


def watch(subject: AgentLike | WorldLike, out: Place | None = None, **options: Any) -> None:
    """Show a run, any agent on a `world`, or a world's optimal runner.

    It goes into a `.mp4` or a `.gif`, or else a notebook's cell or a window. The options are
    `world`, `layout`, `start`, `camera`, `stages`, `size`, `speed` and `title`.
    """
    from parqour.reporting.video_output import present
    from parqour.reporting.watching import video_of

    with progress_in_place("Drawing the video"):
        if out is None and in_notebook():
            play_inline(video_of(subject, **options))
        else:
            present(lambda: video_of(subject, **options), _path(out))


def sweep(
    world: WorldLike,
    vary: Mapping[str, Sequence[Any]],
    *,
    seeds: int = 10,
    out: Place | None = None,
    jobs: int | None = None,
    ray: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    **settings: Any,
) -> "Sweep":
    """Train every combination in `vary` on `seeds` seeds, and grade each run."""
    from parqour.reporting.sweep_curves import write_gap, write_sweep_curves
    from parqour.training.sweeps.cases import make_design
    from parqour.training.sweeps.running import run_sweep

    with progress_in_place(GETTING_READY) as shown:
        design = make_design(load(world), vary, seeds, settings)
        done = run_sweep(design, _path(out), jobs, ray, progress or _counting(shown, "runs"))
        with _optional("picture"):
            write_sweep_curves(done)
            if done.has_gap:
                write_gap(done)
    return done


def race(
    world: WorldLike,
    entries: Mapping[str, AgentLike] | Sequence[AgentLike],
    *,
    runners: int = 8,
    races: int = 200,
    seed: int = 0,
) -> League:
    """Race any agents, "optimal" or "random" on layouts from 0 up. Return the league table."""
    course = as_course(load(world), "race")
    with progress_in_place("Racing"):
        return league(course, line_up(course, entries, seed), runners, range(races), seed)


def race_env(world: WorldLike, runners: int = 8, **options: Any) -> "RaceEnv":
    """Return a PettingZoo ParallelEnv."""
    from parqour.worlds.course.race_env import RaceEnv

    return RaceEnv(as_course(load(world), "race"), runners, **options)


@contextmanager
def _optional(what: str) -> Iterator[None]:
    """The results are stored by now, so a failure to draw them must not keep them back."""
    try:
        yield
    except (InputError, OSError) as error:
        warnings.warn(f"There is no {what}. {describe(error)}", IncompleteWarning, stacklevel=4)


def _counting(shown: Show, things: str) -> Callable[[int, int], None]:
    return lambda done, total: shown(done / total, f"{done:,} of {total:,} {things}")


def _path(place: Place | None) -> Path | None:
    return None if place is None else Path(place).expanduser()
