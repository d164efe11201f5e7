"""A run's pictures, and the one page that holds them all."""

import base64
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader

from parqour.catalog import has_table, is_generated, table_of
from parqour.exact.grade import WRONG_STORED
from parqour.exact.solver import Solution
from parqour.files import write_text
from parqour.runs import folder
from parqour.runs.grading import grade
from parqour.runs.mistakes import Comparison, compare
from parqour.runs.run import Run
from parqour.views import words
from parqour.views.curves import write_curves
from parqour.views.films import film_of
from parqour.views.plans import has_plan
from parqour.views.q_map import write_q_map
from parqour.views.routes import write_routes
from parqour.views.video import save
from parqour.worlds.course import Course
from parqour.worlds.grid import Grid

SHOWN = 4  # Layouts or starts in each comparison.
_PAGES = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)


def write_report(run: Run, out: Path | None = None) -> Path:
    """Write the pictures into the run's folder, and the report there too unless `out` is given."""
    world, graded = run.world, run.grade
    with folder.locked(run.path):
        write_curves(run, _optimal_return(run), run.path / "curves.png")
        pictures, worst = _write_policy_pictures(run)
        if filmed := has_plan(world) and graded.steps is not None:
            save(film_of(run), run.path / "replay.mp4")
        page = _PAGES.get_template("report.html").render(
            title=world.heading,
            verdict=words.verdict(graded, world),
            effort=words.effort(run),
            rows=words.grade_rows(graded, world),
            seen=graded.seen is not None,
            notes=words.run_notes(run),
            curves=_embedded(run.path / "curves.png"),
            pictures={name: _embedded(run.path / f"{name}.png") for name in pictures},
            replay=_embedded(run.path / "replay.mp4") if filmed else None,
            race=bool(graded.runners),
            worst=worst,
            number=words.number,
            settings=_settings(run),
            versions=run.record.versions,
        )
        write_text(out := out or run.path / "report.html", page)
    return out


def _optimal_return(run: Run) -> float | None:
    world = run.world
    if not has_table(world) or run.grade.optimum is None:
        return None
    if is_generated(world) and run.settings.layout is None:
        if world.gamma == 1:
            return (run.grade.seen or run.grade).optimum
        returns = [Solution(table_of(world, layout)).episode_return() for layout in range(50)]
        return float(np.mean(np.array(returns, float)))
    return Solution(table_of(world, run.settings.layout)).episode_return()


def _write_policy_pictures(run: Run) -> tuple[list[str], list[Comparison]]:
    """Return the names of the pictures written, and how the worst starts or layouts went."""
    if not has_table(run.world) or run.grade.steps is None:
        return [], []
    world, policy = run.agent().moved_to(None)
    wrong, layout = run.grade.wrong[:SHOWN], run.settings.layout
    if isinstance(world, Course):
        first = range(SHOWN) if world.generated and layout is None else [layout or 0]
        routes = compare(world, policy, first, ())
        worst = compare(world, policy, wrong, ()) if wrong else []
        write_routes(
            world,
            routes,
            run.path / "routes.png",
            "routes, running alone" if run.grade.runners else "routes",
        )
        if not (worst and len(first) > 1):
            return ["routes"], worst
        write_routes(world, worst, run.path / "worst.png", "the layouts that went worst")
        return ["routes", "worst"], worst
    compared = compare(world, policy, None, wrong)
    worst = compared if wrong else []
    if isinstance(world, Grid):
        # A stored grade lists only the worst of the wrong cells.
        whole = grade(world, policy) if len(run.grade.wrong) == WRONG_STORED else run.grade
        for name in ("q", "q-scaled"):
            write_q_map(world, run.q, whole, run.path / f"{name}.png", scale=name != "q")
        return ["q", "q-scaled"], worst
    if not has_plan(world):
        return [], worst
    write_routes(world, compared, run.path / "routes.png", "route")
    return ["routes"], worst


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
