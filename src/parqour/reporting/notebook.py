"""Results as Jupyter shows them."""

from collections.abc import Callable, Mapping
from functools import singledispatch
from pathlib import Path
from typing import Any

import numpy as np

from parqour._util.formatting import counted, number
from parqour.errors import NoMapError
from parqour.grading.adapters.agents import OPTIMAL
from parqour.grading.marking import Marks
from parqour.grading.races import League
from parqour.grading.ranking import Ranking
from parqour.reporting import tables, words
from parqour.reporting.advice import advice
from parqour.reporting.page import TEMPLATES, embedded, run_pictures
from parqour.reporting.q_map import write_q_map, write_v_map
from parqour.reporting.style import AGENT, BEST, Picture, figure_at
from parqour.reporting.tables import Sheet
from parqour.reporting.top_down import write_findings
from parqour.reporting.world_pictures import world_figure, write_agent_picture
from parqour.runs.run import Run
from parqour.solver.check import Checked
from parqour.solver.metrics import Grade
from parqour.solver.solve import Solved
from parqour.solver.sweeps import Swept
from parqour.training.bench import Scores
from parqour.training.sweeps.results import Sweep
from parqour.worlds.registry import kind_of
from parqour.worlds.schema import World

MOST_ROWS = 60  # Of a world's key.
_RUN_PICTURES = {"curves.png": "Training curves", "q.png": "Q-values", "routes.png": "Routes"}


def _card(
    title: str, verdict: str, sheet: Sheet, pictures: Mapping[str, Picture | Path] | None = None
) -> str:
    sources = {
        about: embedded(one.read_bytes() if isinstance(one, Path) else one._repr_png_(), ".png")
        for about, one in (pictures or {}).items()
    }
    template = TEMPLATES.get_template("notebook.html")
    return template.render(title=title, verdict=verdict, sheet=sheet, pictures=sources)


@singledispatch
def html_of(result: object) -> str:
    raise TypeError(f"a {type(result).__name__} has no display")


def _drawn(about: str, draw: Callable[..., Picture], *details: Any) -> dict[str, Picture]:
    """Return a picture by its title, or none if the world has no map."""
    try:
        return {about: draw(*details)}
    except NoMapError:
        return {}


@html_of.register(World)
def _world(world: World) -> str:
    listed = kind_of(world).listing()
    pictures = _drawn("The map", world_figure, world)
    return _card(world.heading, listed.summary, Sheet(listed.key[:MOST_ROWS], (), (1,)), pictures)


@html_of.register
def _solved(solved: Solved) -> str:
    rows = [
        ("Optimum", number(solved.optimum), f"at gamma {solved.gamma:g}"),
        ("States", f"{solved.states:,}", counted(len(solved.mdp.starts), "start")),
        ("Best route", counted(len(solved.route), "step"), words.route(solved.route)),
    ]
    world = solved.world.model_copy(update={"gamma": solved.gamma})
    title = "Q* and a best policy" if solved.kind.pictures.as_grid() else "a best route"
    pictures = _drawn(title, write_agent_picture, world, OPTIMAL, None, solved.layout, title)
    return _card(
        solved.world.heading, "The exact optimum", Sheet(rows, (), (1,), solved.notes), pictures
    )


@html_of.register
def _swept(swept: Swept) -> str:
    kind, about = kind_of(swept.world), f"Value iteration after {counted(swept.sweeps, 'sweep')}"
    rows = [("Change", number(swept.change), "the most that a value moved in the last sweep")]
    pictures = {"State values": write_v_map(kind, swept, None)} if kind.pictures.as_grid() else {}
    return _card(swept.world.heading, about, Sheet(rows * bool(swept.sweeps), (), (1,)), pictures)


def _grade_sheet(grade: Grade, world: World, notes: list[str]) -> Sheet:
    header = ("", "unseen", "seen", "") if grade.seen else ()
    return Sheet(words.grade_rows(grade, world), header, (1, 2) if grade.seen else (1,), notes)


@html_of.register
def _grade(grade: Grade) -> str:
    world, table = grade.subject.world, grade.subject.table
    notes = [*grade.notes, *words.symptoms(grade)]
    if world is None:
        return _card(
            "Grade", "", Sheet([(k, str(v)) for k, v in grade if isinstance(v, float)], notes=notes)
        )
    pictures = {}
    if table is not None and (kind := kind_of(world)).pictures.as_grid():
        pictures["Q-values"] = write_q_map(kind, table, None)
    elif len(regrets := grade.regrets or {}) > 1 and any(regrets.values()):
        pictures["Regrets"] = _regrets(np.array([*regrets.values()]), kind_of(world).layouts.unit)
    return _card(
        world.heading, words.verdict(grade, world), _grade_sheet(grade, world, notes), pictures
    )


def _regrets(regrets: np.ndarray, unit: str) -> Picture:
    with figure_at(None, 7, 2.6) as figure:
        axes, ranks = figure.subplots(), np.arange(len(regrets) + 1)
        axes.stairs(np.sort(regrets)[::-1], ranks, fill=True, color=AGENT)
        axes.axhline(0, color=BEST, lw=1.5)
        axes.set(title="Regret", xlabel=f"{unit}, worst first", xlim=(0, len(regrets)))
    return figure


@html_of.register
def _run(run: Run) -> str:
    if run.record.grade is None:
        return _card(run.world.heading, f"This run is {run.record.status}.", Sheet([]))
    stored = {about: run.path / name for name, about in _RUN_PICTURES.items()}
    pictures: dict[str, Picture | Path] = {k: path for k, path in stored.items() if path.is_file()}
    if not pictures:
        writers = run_pictures(run)[1]
        for name in filter(writers.__contains__, _RUN_PICTURES):
            pictures |= _drawn(_RUN_PICTURES[name], writers[name], None)
    verdict = f"{words.verdict(run.grade, run.world)} {words.effort(run)}"
    sheet = _grade_sheet(
        run.grade,
        run.world,
        [*words.by_course(run.grade, run.world), *words.run_notes(run), *advice(run)],
    )
    return _card(run.world.heading, verdict, sheet, pictures)


@html_of.register
def _checked(checked: Checked) -> str:
    world, rows = checked.subject.world, [(one.kind, one.message) for one in checked.findings]
    pictures = (
        _drawn("The cells concerned", write_findings, world, checked, None)
        if rows and world
        else {}
    )
    verdict = f"{counted(len(rows), 'finding')}." if rows else "No findings."
    return _card(
        world.heading if world else "Check", verdict, Sheet(rows, notes=checked.notes), pictures
    )


@html_of.register
def _sweep(sweep: Sweep) -> str:
    world, files = sweep.design.world, {"Curves": "curves.png", "Seen and unseen": "gap.png"}
    verdict = f"Means over {counted(sweep.design.seeds, 'seed')}, with 95% intervals."
    sheet = tables.sweep_sheet(sweep.rows)
    sheet = sheet._replace(notes=[*sheet.notes, *sweep.failures[:10]])
    return _card(
        world["title"] or world["name"],
        verdict,
        sheet,
        {about: path for about, name in files.items() if (path := sweep.path / name).is_file()},
    )


@html_of.register
def _league(league: League) -> str:
    rows = {one.entry: (one.place, one.place_interval) for one in league}
    return _card(
        "League table", "", tables.league_sheet(league), {"Places": _intervals(rows, "Mean place")}
    )


@html_of.register
def _ranking(ranking: Ranking) -> str:
    rows = {row["agent"]: (row["behind"], row["behind_interval"]) for row in ranking.rows}
    pictures = {"Differences": _intervals(rows, "Return behind the best")}
    return _card(ranking.world.heading, "", tables.ranking_sheet(ranking), pictures)


def _intervals(rows: Mapping[str, tuple[float, tuple[float, float] | None]], title: str) -> Picture:
    with figure_at(None, 7, 0.9 + 0.3 * len(rows)) as figure:
        axes = figure.subplots()
        for place, (mean, bounds) in enumerate(rows.values()):
            axes.plot(bounds or (mean, mean), (place, place), color=AGENT, lw=5, alpha=0.35)
            axes.plot(mean, place, "o", color=AGENT)
        axes.set_yticks(range(len(rows)), [name[-40:] for name in rows])
        axes.set(title=f"{title}, with its 95% interval", ylim=(len(rows) - 0.5, -0.5))
        axes.grid(axis="x", alpha=0.2)
    return figure


@html_of.register
def _marks(marks: Marks) -> str:
    return _card(
        marks.world.heading, counted(len(marks.grades), "submission"), tables.marks_sheet(marks)
    )


@html_of.register
def _scores(scores: Scores) -> str:
    return _card(scores.agent, "", tables.bench_sheet(scores))
