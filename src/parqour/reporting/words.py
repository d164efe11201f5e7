"""A grade in plain words, for the terminal and the report."""

from itertools import groupby

from parqour._util.formatting import counted, interval, number, percent
from parqour.agents.registry import what_it_sees
from parqour.runs.run import Run
from parqour.solver.metrics import TOO_SLOW, Grade
from parqour.solver.solution import NEEDS_CLOCK
from parqour.worlds.registry import kind_of
from parqour.worlds.schema import World

_MEANINGS = {
    "optimum": ("Optimum", "the best possible return{objective}"),
    "value": ("Value", "the policy's expected return, computed exactly"),
    "regret": ("Regret", "optimum - value"),
    "score": ("Score", "the mean return of sampled episodes"),
    "optimal_rate": ("Optimal", "{unit} played with no regret"),
    "finish_rate": ("Finished", "reach a goal within the time limit"),
    "shortest_rate": ("Shortest", "reach a goal in the fewest steps"),
    "place": ("Place", "the mean, among copies of itself"),
    "time_lost": ("Time lost", "steps beyond the solo optimum"),
    "steps": ("Steps", "per episode"),
    "collisions": ("Collisions", "per episode"),
    "q_error": ("Q error", "the largest, against Q*, in the states that can be reached"),
    "truncation_rate": ("Cut off", "episodes that run into the time limit"),
}
STRETCHES = 60  # Of a route, that are spelt out.
OFTEN = 0.01  # A policy that is cut off as often as this is never called perfect.


def _is_from_format_1(grade: Grade) -> bool:
    """Such a grade is kept as it was given, and has no truncation rate."""
    return grade.value is not None and grade.truncation_rate is None


def lacks_only_a_clock(grade: Grade) -> bool:
    """Whether it falls short, yet equals the best policy found that sees the state alone."""
    before, after = NEEDS_CLOCK.split("{:.6g}")
    found = [one[len(before) : -len(after)] for one in grade.notes if one.startswith(before)]
    if not (found and grade.regret and grade.value is not None):
        return False
    return float(f"{grade.value:.6g}") >= float(found[0])


def grade_rows(grade: Grade, world: World) -> list[tuple[str, ...]]:
    """Return a label, the figure (and then that on seen layouts, if any) and its meaning."""
    rows = []
    objective = f", discounted by {world.gamma:g}" if world.gamma < 1 else ""
    if world.gamma == 1 and not _is_from_format_1(grade):
        objective = " within the time limit"
    meanings = dict(_MEANINGS)
    if lacks_only_a_clock(grade):  # No table is known to score above 0% there.
        del meanings["optimal_rate"]
        meanings["regret"] = ("Regret", "optimum - value: what a clock would add")
    for key, (label, meaning) in meanings.items():
        form = percent if key.endswith("_rate") else number
        figures = [form(getattr(one, key)) for one in (grade, grade.seen) if one]
        if bounds := getattr(grade, f"{key}_bounds", None):
            figures, meaning = [interval(bounds)], "proven bounds"
        elif getattr(grade, key) is None or (
            key == "truncation_rate" and not grade.truncation_rate
        ):
            continue
        if bounds := getattr(grade, f"{key}_interval", None):
            meaning += f"; 95% interval {interval(bounds, shares=key.endswith('_rate'))}"
        rows.append(
            (label, *figures, meaning.format(unit=kind_of(world).layouts.unit, objective=objective))
        )
    return rows


def verdict(grade: Grade, world: World) -> str:
    """Sum a grade up in a sentence or two."""
    if grade.runners:
        return (
            f"In {grade.starts:,} races of {grade.runners}, "
            f"{percent(grade.finish_rate)} of runners finish."
        )
    if grade.score is not None:
        best = "" if grade.optimum is None else f" The best possible is {number(grade.optimum)}."
        return f"It scores {number(grade.score)} on average over {grade.starts:,} episodes.{best}"
    finishes = (
        f" It finishes {percent(grade.finish_rate)} of the time."
        if grade.finish_rate is not None
        else ""
    )
    if grade.optimal_rate is None:
        return f"There is no exact regret for it.{finishes}"
    if lacks_only_a_clock(grade):
        fault = ", but its values show a fault" if grade.diagnosis else ""
        return (
            f"It plays as well as the best Q-table that the solver found{fault}.{finishes} "
            f"The last {number(grade.regret)} of the optimum needs a clock."
        )
    count, unit = grade.starts, kind_of(world).layouts.unit
    if grade.optimal_rate == 1:
        where = (
            "" if count == 1 else f" {'on' if unit == 'layouts' else 'from'} all {count:,} {unit}"
        )
        finishes *= percent(grade.finish_rate) != "100%"
        if (grade.truncation_rate or 0) < OFTEN:
            if grade.diagnosis:
                return f"It plays optimally{where}, but its values show a fault.{finishes}"
            return f"Perfect: it plays optimally{where}.{finishes}"
        unlimited = " if there is no time limit" if world.gamma < 1 else ""
        cut = f"the limit cuts off {percent(grade.truncation_rate)} of its episodes"
        return f"It plays optimally{where}{unlimited}, but {cut}.{finishes}"
    short = f"{number(grade.regret)} short of the best possible {number(grade.optimum)}"
    if count == 1:
        return f"It is not optimal: it falls {short}.{finishes}"
    share = f"{percent(grade.optimal_rate)} of {count:,} {unit}"
    return f"It is optimal for {share}, and on average falls {short}.{finishes}"


def route(actions: list[str]) -> str:
    runs = [(action, len(list(group))) for action, group in groupby(actions)]
    stretches = [
        action if count == 1 else f"({action}) x{count}" if ";" in action else f"{action} x{count}"
        for action, count in runs[:STRETCHES]
    ]
    return ", ".join(stretches) + (", ..." if len(runs) > STRETCHES else "")


def effort(run: Run) -> str:
    seconds = f"{run.seconds:.3g}" if run.seconds < 100 else f"{run.seconds:,.0f}"
    kept = run.record.policy_steps["final"]
    return (
        f"{run.settings.own_code or run.settings.agent} trained for {counted(run.steps, 'step')} "
        f"({counted(run.episodes, 'episode')}) in {seconds} s, with seed {run.settings.seed}. "
        f"It saw {what_it_sees(run.kind, run.settings)}."
    ) + (f" It keeps its best policy, from step {kept:,}." if kept != run.steps else "")


def by_course(grade: Grade, world: World) -> list[str]:
    """Sum up the grade on each course of a run that trained on several."""
    return [f"{name}: {verdict(one, world)}" for name, one in (grade.courses or {}).items()]


def symptoms(grade: Grade) -> list[str]:
    return [f"{symptom.kind}: {symptom.message}" for symptom in grade.diagnosis or ()]


def run_notes(run: Run) -> list[str]:
    notes = [*run.kind.notes(), *run.grade.notes, *symptoms(run.grade)]
    if lacks_only_a_clock(run.grade):
        notes = [note for note in notes if note != TOO_SLOW]
    if run.world.gamma == 1 and _is_from_format_1(run.grade):
        notes.append("This stored grade may ignore the time limit. `parqour grade` allows for it.")
    return notes
