"""A run's pictures, and the one page that holds them all."""

import base64
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader

from parqour.errors import IncompleteWarning, InputError, describe
from parqour.evaluation.grading import grade_policy
from parqour.evaluation.mistakes import Comparison, compare
from parqour.evaluation.model_errors import ModelCheck, check_model
from parqour.exact.metrics import WRONG_STORED
from parqour.exact.solver import Solution
from parqour.files import write_text
from parqour.formatting import number
from parqour.outputs import check_output
from parqour.runs import folder
from parqour.runs.run import Run
from parqour.views import words
from parqour.views.advice import advice
from parqour.views.curves import write_curves
from parqour.views.model_maps import write_model_maps
from parqour.views.q_map import write_q_map
from parqour.views.routes import write_routes
from parqour.views.video_output import save
from parqour.views.watching import video_of
from parqour.worlds.grid import Grid

SHOWN = 4  # Layouts or starts in each comparison.
_PAGES = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)


def write_report(run: Run, out: Path | None = None) -> Path:
    """Write the pictures into the run's folder, and the report there too unless `out` is given.

    A picture that cannot be made is left out, and one IncompleteWarning names all such.
    """
    world, graded = run.world, run.grade
    if out is not None:
        check_output(out, "a report", (".html", ".htm", ""))
    with folder.locked(run.path):
        worst, writers = _policy_pictures(run)
        writers["curves.png"] = partial(write_curves, run, _optimal_return(run))
        if run.kind.has_map and graded.steps is not None:
            writers["replay.mp4"] = lambda path: save(video_of(run), path)
        pictures, missing = {}, {}
        for name, write in writers.items():
            try:
                (run.path / name).unlink(missing_ok=True)
                write(run.path / name)
                pictures[Path(name).stem] = _embedded(run.path / name)
            except (InputError, OSError) as error:
                missing[name] = describe(error)
        lacks = [f"The report lacks {', '.join(missing)}. {why}" for why in missing.values()][:1]
        page = _PAGES.get_template("report.html").render(
            title=world.heading,
            verdict=words.verdict(graded, world),
            effort=words.effort(run),
            rows=words.grade_rows(graded, world),
            seen=graded.seen is not None,
            notes=words.run_notes(run) + advice(run) + lacks,
            pictures=pictures,
            race=bool(graded.runners),
            worst=worst,
            number=number,
            settings=_settings(run),
            versions=run.record.versions,
        )
        write_text(out := out or run.path / folder.REPORT, page)
    for line in lacks:
        warnings.warn(line, IncompleteWarning, stacklevel=3)
    return out


def _optimal_return(run: Run) -> float | None:
    kind, world = run.kind, run.world
    if not kind.has_mdp or run.grade.optimum is None:
        return None
    if kind.generated and run.settings.layout is None:
        if world.gamma == 1:
            return (run.grade.seen or run.grade).optimum
        returns = [Solution(kind.mdp(layout)).episode_return() for layout in range(50)]
        return float(np.mean(np.array(returns, float)))
    return Solution(kind.mdp(run.settings.layout)).episode_return()


def _policy_pictures(run: Run) -> tuple[list[Comparison], dict[str, Callable[[Path], None]]]:
    """Return how the worst starts or layouts went, and a writer for each picture of the policy."""
    if not run.kind.has_mdp or run.grade.steps is None:
        return [], {}
    trained, world = run.agent(), run.world
    kind, policy = trained.moved_to(None)
    wrong, layout = run.grade.wrong[:SHOWN], run.settings.layout
    if kind.has_layouts:
        first = range(SHOWN) if kind.generated and layout is None else [layout or 0]
        worst = compare(kind, policy, wrong, ()) if wrong else []
        title = "routes, running alone" if run.grade.runners else "routes"
        shown = {"routes.png": (title, compare(kind, policy, first, ()))}
        if worst and len(first) > 1:
            shown["worst.png"] = ("the layouts that went worst", worst)
        writers: dict[str, Callable[[Path], None]] = {
            name: partial(write_routes, world, *one) for name, one in shown.items()
        }
        if checks := _model_checks(run, wrong[0] if wrong else first[0]):
            writers["model.png"] = partial(write_model_maps, world, checks)
        return worst, writers
    compared = compare(kind, policy, None, wrong)
    worst = compared if wrong else []
    if isinstance(world, Grid) and trained.has_q_values:
        # A stored grade lists only the worst of the wrong cells.
        whole = grade_policy(kind, policy) if len(run.grade.wrong) == WRONG_STORED else run.grade
        write = partial(write_q_map, world, run.q, whole)
        return worst, {"q.png": write, "q-scaled.png": partial(write, scale=True)}
    routes = partial(write_routes, world, "route", compared)
    return worst, {"routes.png": routes} if kind.has_map else {}


def _model_checks(run: Run, layout: int) -> dict[str, ModelCheck]:
    checks = {}
    for stage in ("early", "final"):
        if check := check_model(run.agent(stage), layout):
            checks[f"at step {run.record.policy_steps[stage]:,}"] = check
    return checks


def _settings(run: Run) -> list[tuple[str, Any, str | None]]:
    fields = type(run.settings).model_fields
    return [
        (name, f"{value:.10g}" if isinstance(value, float) else value, fields[name].description)
        for name, value in run.settings
        if value is not None
    ]


def _embedded(path: Path) -> str:
    kind = "video/mp4" if path.suffix == ".mp4" else "image/png"
    return f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
