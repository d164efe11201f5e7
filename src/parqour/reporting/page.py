"""An agent's pictures, and the one page that holds them all."""

import base64
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from heapq import nlargest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader

from parqour._util.files import check_output, write_output
from parqour._util.formatting import number
from parqour.errors import IncompleteWarning, InputError, NoMapError, describe
from parqour.grading.adapters.agents import AdaptedAgent, AgentLike, adapt_agent, name_of
from parqour.grading.grade import checked_layouts, grade_adapted, policy_of, table_for
from parqour.grading.mistakes import Comparison, compare
from parqour.grading.model_errors import ModelCheck, check_model
from parqour.reporting import words
from parqour.reporting.advice import advice
from parqour.reporting.curves import write_curves
from parqour.reporting.model_maps import write_model_maps
from parqour.reporting.q_map import write_q_map
from parqour.reporting.routes import write_routes
from parqour.reporting.video_output import save
from parqour.reporting.watching import video_of, video_on
from parqour.runs import folder
from parqour.runs.run import Run
from parqour.solver.metrics import Grade
from parqour.solver.solution import Solution
from parqour.worlds.course.pictures.painter import SIZE
from parqour.worlds.pictures import Shot
from parqour.worlds.schema import World

SHOWN = 4  # Layouts or starts in each comparison.
REPLAY = "replay.mp4"
PAGES = (".html", ".htm", "")
Writers = dict[str, Callable[[Any], Any]]  # By file name, each given its path or None.
TEMPLATES = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)


def write_report(run: Run, out: Path | None = None) -> Path:
    """Write the pictures into the run's folder, and the report there too unless `out` is given."""
    if out is not None:
        check_output(out, "a report", PAGES)
    with folder.locked(run.path):
        worst, writers = run_pictures(run)
        if run.grade.steps is not None:
            writers[REPLAY] = lambda path: save(video_of(run), path)
        return _write_page(
            out or run.path / folder.REPORT,
            run.world,
            run.grade,
            writers,
            run.path,
            [*words.by_course(run.grade, run.world), *words.run_notes(run), *advice(run)],
            worst=worst,
            effort=words.effort(run),
            settings=_settings(run),
            versions=run.record.versions,
        )


def write_agent_report(
    world: World, agent: AgentLike, layouts: Sequence[int] | None, out: Path
) -> Path:
    """Grade anybody's agent, and write the one page alone."""
    check_output(out, "a report", PAGES)
    layouts = checked_layouts(layouts)
    adapted = adapt_agent(agent, world, layout := layouts[0] if layouts else None)
    graded, (kind, policy) = grade_adapted(adapted, layouts), policy_of(adapted, layout)
    if policy is None:
        raise InputError("the optimal runner has no report. Try `parqour solve`.")
    worst, writers = _policy_pictures(adapted, graded, (layouts or range(SHOWN))[:SHOWN])
    if graded.steps is not None:
        shot = Shot(layout, None, "chase", SIZE)
        writers[REPLAY] = lambda path: save(video_on(kind, {"Agent": policy}, shot), path)
    notes = [*graded.notes, *words.symptoms(graded)]
    with TemporaryDirectory() as scratch:
        about = {
            "worst": worst,
            "effort": f"The agent is {name_of(agent)}. Read as: {graded.read_as}",
        }
        return _write_page(out, world, graded, writers, Path(scratch), notes, **about)


def _write_page(
    out: Path,
    world: World,
    graded: Grade,
    writers: Writers,
    home: Path,
    notes: list[str],
    **more: Any,
) -> Path:
    """A picture that cannot be made is left out, and one IncompleteWarning names all such."""
    pictures, missing = {}, {}

    def make(name: str) -> None:
        try:
            (home / name).unlink(missing_ok=True)
            writers[name](home / name)
            pictures[Path(name).stem] = embedded((home / name).read_bytes(), Path(name).suffix)
        except NoMapError:
            pass  # Nothing is missing, as there is nothing to draw.
        except (InputError, OSError) as error:
            missing[name] = describe(error)

    # Matplotlib keeps to one thread, and a video spends its time in kernels and in ffmpeg.
    with ThreadPoolExecutor(1) as pool:
        videos = pool.map(make, [name for name in writers if name == REPLAY])
        for name in writers:
            if name != REPLAY:
                make(name)
        list(videos)
    lacks = [f"The report lacks {', '.join(missing)}. {why}" for why in missing.values()][:1]
    page = TEMPLATES.get_template("report.html").render(
        title=world.heading,
        verdict="On the first of its courses: " * bool(graded.courses)
        + words.verdict(graded, world),
        rows=words.grade_rows(graded, world),
        seen=graded.seen is not None,
        notes=notes + lacks,
        pictures=pictures,
        exact=graded.optimum is not None,
        race=bool(graded.runners),
        number=number,
        **more,
    )
    write_output(out, page)
    for line in lacks:
        warnings.warn(line, IncompleteWarning, stacklevel=4)
    return out


def _optimal_return(run: Run) -> float | None:
    kind, world = run.kind, run.world
    if run.grade.optimum is None:
        return None
    if kind.layouts.vary(run.settings.layout):
        if world.gamma == 1:
            return (run.grade.seen or run.grade).optimum
        returns = [Solution(kind.mdp(layout)).episode_return() for layout in range(50)]
        return float(np.mean(np.array(returns, float)))
    return Solution(kind.mdp(run.settings.layout)).episode_return()


def run_pictures(run: Run) -> tuple[list[Comparison], Writers]:
    """Return how the worst starts or layouts went, and a writer for each still picture."""
    layout, wrong = run.settings.layout, run.grade.wrong
    first = range(SHOWN) if layout is None else [layout]
    worst, writers = _policy_pictures(AdaptedAgent(*run.agent().moved_to(None)), run.grade, first)
    if writers and (checks := _model_checks(run, (wrong or first)[0])):
        writers["model.png"] = partial(write_model_maps, run.world, checks)
    return worst, {"curves.png": partial(write_curves, run, _optimal_return(run))} | writers


def _policy_pictures(
    adapted: AdaptedAgent, grade: Grade, layouts: Sequence[int]
) -> tuple[list[Comparison], Writers]:
    kind, policy = policy_of(adapted, layouts[0])
    if not kind.has_mdp or grade.steps is None or policy is None:
        return [], {}
    world, regrets = kind.world, grade.regrets or {}
    wrong = grade.wrong[:SHOWN] or [
        n
        for n in nlargest(SHOWN, regrets, regrets.__getitem__)
        if regrets[n] > 1e-9 and grade.value is None
    ]
    if kind.layouts.graded:
        first = kind.layouts.several(layouts) or [0]
        worst = compare(kind, policy, wrong, (), regrets) if wrong else []
        title = "routes, running alone" if grade.runners else "routes"
        shown = {"routes.png": (title, compare(kind, policy, first, (), regrets))}
        if worst and len(first) > 1:
            shown["worst.png"] = ("the layouts that went worst", worst)
        return worst, {name: partial(write_routes, world, *one) for name, one in shown.items()}
    compared = compare(kind, policy, None, wrong, regrets)
    worst = compared if wrong and not words.lacks_only_a_clock(grade) else []
    if kind.pictures.as_grid() is not None and grade.score is None:
        write = partial(write_q_map, kind, table := table_for(adapted))
        scaled = {"q-scaled.png": partial(write, scale=True)} if table.has_values else {}
        return worst, {"q.png": write, **scaled}
    return worst, {"routes.png": partial(write_routes, world, "route", compared)}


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
        if value not in (None, {}) and (fields[name].description or name == "retired")
    ]


def embedded(data: bytes, suffix: str) -> str:
    kind = "video/mp4" if suffix == ".mp4" else "image/png"
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"
