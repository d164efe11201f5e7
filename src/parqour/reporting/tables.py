"""Results as rows of text, for the terminal and for notebooks."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from parqour._util.formatting import counted, interval, number, percent
from parqour.reporting.words import lacks_only_a_clock

if TYPE_CHECKING:
    from parqour.grading.marking import Marks
    from parqour.grading.races import League
    from parqour.grading.ranking import Ranking
    from parqour.solver.metrics import Grade
    from parqour.training.bench import Scores

Row = Mapping[str, Any]
Column = Callable[[Row], str]
_WORDS = ("Interval", "95% interval", "Graded on", "Diagnosis", "Verdict")


class Sheet(NamedTuple):
    rows: Sequence[Sequence[str]]
    header: Sequence[str] = ()
    figures: Sequence[int] = ()  # The columns that are aligned right.
    notes: Sequence[str] = ()


def _sheet(
    rows: Sequence[Row],
    names: Mapping[str, Column],
    columns: Mapping[str, Column],
    notes: Sequence[str],
) -> Sheet:
    """A column with nothing in it is left out. Titles that repeat differ by their spaces."""
    kept = {title: read for title, read in columns.items() if any(read(row) != "-" for row in rows)}
    cells = [[read(row) for read in (*names.values(), *kept.values())] for row in rows]
    figures = [len(names) + n for n, title in enumerate(kept) if title.strip() not in _WORDS]
    return Sheet(cells, [*names, *map(str.strip, kept)], figures, notes)


def _of(key: str, form: Callable[[Any], str] = number) -> Column:
    return lambda row: form(row.get(key))


_GRADE = {
    "Score": _of("score"),
    "Regret": _of("regret"),
    "95% interval": _of("regret_interval", interval),
    "Optimal": _of("optimal_rate", percent),
    "Finished": _of("finish_rate", percent),
}


def _regret(row: Row) -> str:
    """A sampled score has only an estimate of its regret, which is marked as one."""
    if row["regret"] is None and row.get("score") is not None and row["optimum"] is not None:
        return f"about {number(row['optimum'] - row['score'])}"
    return number(row["regret"])


_BY_COURSE = {"Optimum": _of("optimum"), "Value": _of("value")} | _GRADE | {"Regret": _regret}


def courses_sheet(grades: Mapping[str, "Grade"]) -> Sheet:
    rows = [{"course": name} | grade.model_dump() for name, grade in grades.items()]
    return _sheet(rows, {"Course": _of("course", str)}, _BY_COURSE, ())


def marks_sheet(marks: "Marks") -> Sheet:
    rows = marks.rows
    kinds = _of("diagnosis", lambda found: ", ".join(one["kind"] for one in found) or "-")
    columns = _GRADE | {"Q error": _of("q_error"), "Diagnosis": kinds}
    notes = [f"{row['file']}: {one['message']}" for row in rows for one in row["diagnosis"]]
    for file, grade in marks.grades.items():
        if lacks_only_a_clock(grade):
            notes.append(f"{file}: it plays as well as the best Q-table that the solver found.")
        if grade.with_masks is not None:
            notes.append(f"{file}: with the env's masks it would get {number(grade.with_masks)}.")
    readings = Counter(grade.read_as for grade in marks.grades.values() if grade.read_as)
    for said, count in readings.most_common():
        files = [file for file, grade in marks.grades.items() if grade.read_as == said]
        notes.append(f"{files[0] if count == 1 else counted(count, 'file')} read as: {said}")
    return _sheet(rows, {"File": _of("file", str)}, columns, notes)


def ranking_sheet(ranking: "Ranking") -> Sheet:
    def verdict(row: Row) -> str:
        low = (row["behind_interval"] or [row["behind"]])[0]
        return "best" if row["rank"] == 1 else "worse" if low > 0 else "too close to tell"

    columns = {"Value": _of("value")} | _GRADE
    del columns["95% interval"]
    columns |= {"Behind": _of("behind"), "95% interval": _of("behind_interval", interval)}
    notes = ["Behind is how much less it collects than the best."]
    if any(pair["interval"] for pair in ranking.pairs):
        notes[0] += " Its interval is paired: both played the same layouts, or the same seeds."
    if any(grade.score is not None for grade in ranking.grades.values()):
        notes.append("A score is sampled, and a value is exact.")
    names = {"Rank": _of("rank", str), "Agent": _of("agent", str)}
    return _sheet(ranking.rows, names, columns | {"Verdict": verdict}, notes)


def bench_sheet(scores: "Scores") -> Sheet:
    seconds = _of("seconds", lambda spent: "-" if spent is None else f"{spent:,.1f} s")
    notes = [f"{row['course']}: {row['error']}" for row in scores.rows if row["error"]]
    notes += _learners([(row["course"], row) for row in scores.rows])
    notes.append(
        f"This is {scores.suite}, with {counted(len(scores.layouts), 'layout')} of each course."
    )
    return _sheet(
        scores.rows, {"Course": _of("course", str)}, _BY_COURSE | {"Training": seconds}, notes
    )


def league_sheet(league: "League") -> Sheet:
    from parqour.grading.races import NO_OPTIMUM

    columns = {
        "Place": _of("place", "{:.2f}".format),
        "95% interval": _of("place_interval", interval),
        "Wins": _of("win_rate", percent),
        "95% interval ": _of("win_rate_interval", lambda bounds: interval(bounds, shares=True)),
        "Finished": _of("finish_rate", percent),
        "Time lost": _of("time_lost"),
    }
    rows = [standing.model_dump() for standing in league]
    return _sheet(rows, {"Entry": _of("entry", str)}, columns, [NO_OPTIMUM])


def sweep_sheet(rows: Sequence[Row]) -> Sheet:
    first = "regret" if any(row["regret"] is not None for row in rows) else "score"
    own_world = any(row["graded_on"] == "varied" for row in rows)
    labels = {"varied": "its own dynamics", "unvaried": "the unvaried world"}
    columns = {"Optimum": _of("optimum"), "Value": _of("value")} if own_world else {}
    columns |= {
        first.title(): _of(first),
        "Interval": _of(f"{first}_interval", interval),
        "Optimal": _of("optimal_rate", percent),
        "Finished": _of("finish_rate", percent),
        "Seen": _of("seen"),
        "Unseen": _of("unseen"),
        "Gap": _of("gap"),
        "Interval ": _of("gap_interval", interval),
        "In training": _of("training_return"),
        "Failed": _of("failed", lambda count: str(count or "-")),
    }
    if any(name.startswith("world.") for name in rows[0]["settings"]):
        columns["Graded on"] = _of("graded_on", lambda where: labels.get(where, "-"))

    def setting(name: str) -> Column:
        return lambda row: str(row["settings"][name])

    names = {name: setting(name) for name in rows[0]["settings"]}
    labelled = [(", ".join(f"{k}={v}" for k, v in row["settings"].items()), row) for row in rows]
    return _sheet(rows, names, columns, _learners(labelled))


def _learners(labelled: Sequence[tuple[str, Row]]) -> list[str]:
    """Name each row's learner and what it saw. Rows are named only if one learner's differ."""
    seen: dict[str, dict[str, list[str]]] = {}
    for label, row in labelled:
        if row["sees"]:
            seen.setdefault(row["agent"], {}).setdefault(row["sees"], []).append(label)
    return [
        f"The learner {agent} saw {sees}" + (f" ({'; '.join(labels)})." if len(views) > 1 else ".")
        for agent, views in seen.items()
        for sees, labels in views.items()
    ]
