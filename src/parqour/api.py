"""The functions that `import parqour` offers. Each command is one of these, and some printing."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from numpy.typing import ArrayLike

from parqour.agents.choosing import choose_settings
from parqour.catalog import WorldLike, as_course, load
from parqour.errors import IncompleteWarning, InputError, describe
from parqour.exact.grade import Grade
from parqour.runs import checking, grading, training
from parqour.runs.assessing import assess
from parqour.runs.entries import EntryLike, line_up
from parqour.runs.monitors import Monitor
from parqour.runs.races import Standing, league
from parqour.runs.rollouts import Policy
from parqour.runs.run import Run, load_run
from parqour.runs.solving import Solved

if TYPE_CHECKING:
    from parqour.envs.race import RaceEnv
    from parqour.runs.sweeps.results import Sweep

__all__ = ["load", "load_run"]
Place: TypeAlias = str | PathLike[str]


def solve(world: WorldLike, *, layout: int | None = None, gamma: float | None = None) -> Solved:
    """Return the exact `optimum`, with `q`, `v`, `policy` and the best `route`."""
    return Solved(load(world), layout, gamma)


def check(world: WorldLike, *, layout: int | None = None) -> checking.Checked:
    """Return the `findings` and `notes` on a world's rewards and map."""
    return checking.check(load(world), layout)


def train(
    world: WorldLike,
    *,
    out: Place | None = None,
    network: Any = None,
    pictures: bool = True,
    monitors: Sequence[Monitor] = (),
    **settings: Any,
) -> Run:
    """Train, grade and write a run folder. Every flag of `parqour train` is a keyword here.

    `network` is a built-in network's name, or your own `torch.nn.Module`.
    """
    world, own = load(world), None if isinstance(network, str) else network
    chosen = choose_settings(world, settings | {"network": network if own is None else "own"})
    run = training.train(world, chosen, _path(out), own, monitors)
    if pictures:
        with _optional("report"):
            report(run)
    return run


def resume(
    run: Place,
    *,
    steps: int | None = None,
    device: str | None = None,
    network: Any = None,
    pictures: bool = True,
    monitors: Sequence[Monitor] = (),
) -> Run:
    """Carry on an interrupted run, or train any run for `steps` more steps."""
    resumed = training.resume(Path(run).expanduser(), steps, device, network, monitors)
    if pictures:
        with _optional("report"):
            report(resumed)
    return resumed


def grade(
    world: WorldLike,
    policy: Policy | ArrayLike | Run,
    *,
    layouts: Sequence[int] | None = None,
    layout: int | None = None,
) -> Grade:
    """Grade a function from a batch of observations to actions, a Q-table or a Run."""
    layouts = layouts if layout is None else [layout]
    if isinstance(policy, Run):
        return assess(policy.agent(), load(world), layouts)
    is_ours = isinstance(getattr(policy, "__self__", None), Run)
    return grading.grade(load(world), policy, layouts, fixed=is_ours)


def report(run: Run | Place, out: Place | None = None) -> Path:
    """Write a run's pictures and `report.html`, and return the report's path."""
    from parqour.views.report import write_report

    return write_report(run if isinstance(run, Run) else load_run(run), _path(out))


def watch(subject: Run | WorldLike, out: Place | None = None, **options: Any) -> None:
    """Film a run, or a world's optimal runner, to a `.mp4` or `.gif` or else in a window.

    The options are `world`, `layout`, `start`, `camera`, `stages` and `size`.
    """
    from parqour.views.films import film_of
    from parqour.views.video import present

    present(lambda: film_of(subject, **options), _path(out))


def sweep(
    world: WorldLike,
    vary: Mapping[str, Sequence[Any]],
    *,
    seeds: int = 10,
    out: Place | None = None,
    jobs: int | None = None,
    ray: str | None = None,
    progress: Any = None,
    **settings: Any,
) -> "Sweep":
    """Train every combination in `vary` on `seeds` seeds, and grade each run."""
    from parqour.runs.sweeps.plan import make_plan
    from parqour.runs.sweeps.running import run_sweep
    from parqour.views.sweep_curves import write_sweep_curves

    plan = make_plan(load(world), vary, seeds, settings)
    done = run_sweep(plan, _path(out), jobs, ray, progress)
    with _optional("picture"):
        write_sweep_curves(done)
    return done


def race(
    world: WorldLike,
    entries: Sequence[EntryLike],
    *,
    runners: int = 8,
    races: int = 200,
    seed: int = 0,
) -> list[Standing]:
    """Race runs, policies, "optimal" or "random" on layouts from 0 up. Return the league table."""
    course, lined_up = line_up(as_course(load(world), "race"), entries, seed)
    return league(course, lined_up, runners, range(races), seed)


def race_env(world: WorldLike, runners: int = 8, **options: Any) -> "RaceEnv":
    """Return a PettingZoo ParallelEnv."""
    from parqour.envs.race import RaceEnv

    return RaceEnv(as_course(load(world), "race"), runners, **options)


@contextmanager
def _optional(what: str) -> Iterator[None]:
    """The results are stored by now, so a failure to draw them must not keep them back."""
    try:
        yield
    except (InputError, OSError) as error:
        warnings.warn(f"There is no {what}. {describe(error)}", IncompleteWarning, stacklevel=4)


def _path(place: Place | None) -> Path | None:
    return None if place is None else Path(place).expanduser()
