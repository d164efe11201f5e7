"""The functions that `import parqour` offers. Each command is one of these, and some printing."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from numpy.typing import ArrayLike

from parqour.agents.registry import choose_settings
from parqour.analysis import findings
from parqour.analysis.optimum import Solved
from parqour.catalog import WorldLike, load
from parqour.episodes.policy import Policy
from parqour.errors import IncompleteWarning, InputError, describe
from parqour.evaluation.grading import grade_policy, grade_trained
from parqour.exact.metrics import Grade
from parqour.kinds import kind_of
from parqour.races.entries import EntryLike, line_up
from parqour.races.league import Standing, league
from parqour.runs.run import Run, load_run, run_of
from parqour.training import session
from parqour.training.monitors import Monitor

if TYPE_CHECKING:
    from torch.nn import Module

    from parqour.envs.race import RaceEnv
    from parqour.sweeps.results import Sweep

__all__ = ["load", "load_run"]
Place: TypeAlias = str | PathLike[str]


def solve(world: WorldLike, *, layout: int | None = None, gamma: float | None = None) -> Solved:
    """Return the exact `optimum`, with `q`, `v`, `policy` and the best `route`."""
    return Solved(load(world), layout, gamma)


def check(world: WorldLike, *, layout: int | None = None) -> findings.Checked:
    """Return the `findings` and `notes` on a world's rewards and map."""
    return findings.check(load(world), layout)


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

    `network` is a built-in network's name, or your own `torch.nn.Module`.
    """
    kind, own = kind_of(load(world)), None if isinstance(network, str) else network
    chosen = choose_settings(kind, settings | {"network": network if own is None else "own"})
    run = session.train(kind, chosen, _path(out), own, monitors)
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
    pictures: bool = True,
    monitors: Sequence[Monitor] = (),
) -> Run:
    """Carry on an interrupted run, or train any run for `steps` more steps."""
    resumed = session.resume(Path(run).expanduser(), steps, device, network, monitors)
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
        return grade_trained(policy.agent(), policy.settings, load(world), layouts)
    kind, run = kind_of(load(world)), run_of(policy)
    if run is not None and run.has_own_view:
        kind, policy = run.agent().moved_to(kind.world)
    return grade_policy(kind, policy, layouts, fixed=run is not None)


def report(run: Run | Place, out: Place | None = None) -> Path:
    """Write a run's pictures and `report.html`, and return the report's path."""
    from parqour.views.report import write_report

    return write_report(run if isinstance(run, Run) else load_run(run), _path(out))


def watch(subject: Run | WorldLike, out: Place | None = None, **options: Any) -> None:
    """Show a run, or a world's optimal runner, in a `.mp4` or `.gif` or else in a window.

    The options are `world`, `layout`, `start`, `camera`, `stages` and `size`.
    """
    from parqour.views.video_output import present
    from parqour.views.watching import video_of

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
    from parqour.sweeps.cases import make_design
    from parqour.sweeps.running import run_sweep
    from parqour.views.sweep_curves import write_sweep_curves

    design = make_design(load(world), vary, seeds, settings)
    done = run_sweep(design, _path(out), jobs, ray, progress)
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
    course = kind_of(load(world)).as_course("race")
    return league(course, line_up(course, entries, seed), runners, range(races), seed)


def race_env(world: WorldLike, runners: int = 8, **options: Any) -> "RaceEnv":
    """Return a PettingZoo ParallelEnv."""
    from parqour.envs.race import RaceEnv

    return RaceEnv(kind_of(load(world)).as_course("race"), runners, **options)


@contextmanager
def _optional(what: str) -> Iterator[None]:
    """The results are stored by now, so a failure to draw them must not keep them back."""
    try:
        yield
    except (InputError, OSError) as error:
        warnings.warn(f"There is no {what}. {describe(error)}", IncompleteWarning, stacklevel=4)


def _path(place: Place | None) -> Path | None:
    return None if place is None else Path(place).expanduser()
