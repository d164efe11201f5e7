"""Why a run went poorly, as far as its own record shows, and a command that is worth trying."""

import shlex

import numpy as np

from parqour._util.formatting import percent
from parqour.agents.registry import choose_settings, family_of
from parqour.errors import InputError
from parqour.reporting.words import lacks_only_a_clock
from parqour.runs.run import Run
from parqour.solver.metrics import TOO_SLOW
from parqour.worlds.builtin import BUILTINS
from parqour.worlds.catalog import load

WELL_FINISHED = 0.9
LARGE_REGRET = 0.1  # Of the optimum's size.


def advice(run: Run, world_name: str | None = None) -> list[str]:
    """Return a likely cause and a command, or nothing after a healthy run.

    `world_name` is the world as the user typed it, with any flags that change it.
    """
    if run.settings.other_worlds:  # The command that it suggests would train on one.
        return []
    if run.settings.own_code or not _went_poorly(run):  # Such a run has a diagnosis.
        return []
    known = run.world.name in BUILTINS and run.world == load(run.world.name) and run.world.name
    cause, command = _diagnosis(run, world_name or known or "WORLD")
    return [f"{cause} Try: parqour {command}"]


def _went_poorly(run: Run) -> bool:
    grade = run.grade
    if lacks_only_a_clock(grade):
        return False
    if grade.finish_rate == 0:
        return True
    if grade.regret is not None and grade.optimum is not None:
        if not grade.regret:
            return False
        if grade.regret > LARGE_REGRET * abs(grade.optimum):
            return True
        if not run.kind.layouts.numbered:  # With chance, the best policy may often fail too.
            return False
    if grade.score is not None and (threshold := run.kind.reward_threshold) is not None:
        return grade.score < threshold - 2 * LARGE_REGRET * abs(threshold)
    return grade.finish_rate is not None and grade.finish_rate < WELL_FINISHED


def _diagnosis(run: Run, world: str) -> tuple[str, str]:
    settings, grade = run.settings, run.grade
    named: dict[str, object] = {"agent": settings.agent, "layout": settings.layout}
    named["runners"] = grade.runners
    flags = "".join(f" --{key} {value}" for key, value in named.items() if value is not None)
    usual, retrain = choose_settings(run.kind, named), f"train {world}{flags}"
    more = f"resume {shlex.quote(str(run.path))} --steps {max(run.steps, 1000)}"
    if grade.seen and (grade.seen.finish_rate or 0) >= WELL_FINISHED:
        return "It has learned its few training layouts, and not the course.", retrain
    if settings.preset:
        return f"The {settings.preset} preset is a textbook's recipe, and learns slowly.", retrain
    if settings.gamma < 0.95 * usual.gamma:
        return f"A discount of {settings.gamma:g} hides rewards that are far off.", retrain
    if changed := _changed_settings(run, named):
        return f"The likely cause is its own {', '.join(changed)}.", retrain
    if (settings.steps, settings.episodes) != (usual.steps, usual.episodes) and run.steps < (
        usual.steps or np.inf
    ):
        never = ", and never reached a goal" * (
            run.record.first_finish is None and grade.finish_rate is not None
        )
        return f"It trained for only {run.steps:,} steps{never}.", retrain

    cause = "It had not finished learning."
    if grade.finish_rate is not None and run.record.first_finish is None:
        cause = "Exploring never reached a goal, so there was none to learn from."
    elif (grade.truncation_rate or 0) > 1 - WELL_FINISHED:
        cause = (
            f"It gets stuck: the time limit cuts off {percent(grade.truncation_rate)} of episodes."
        )
    if settings.agent != "planner" and not grade.runners and _suits(run, "planner"):
        return f"{cause} The planner sees the whole course.", f"train {world} --agent planner"
    if run.record.first_finish is None and grade.optimum is not None:
        return f"{cause} The rewards or the time limit may be at fault.", f"check {world}"
    if grade.regret == 0 or TOO_SLOW in grade.notes:  # There is nothing left for it to learn.
        cause = "Each of its actions is a best one, so the rewards or the time limit are at fault."
        return cause, f"check {world}"
    if family_of(settings.agent).keeps_best(settings):  # Its learning rate has run down.
        return cause, f"{retrain} --steps {3 * run.steps}"
    return cause, more


def _changed_settings(run: Run, named: dict[str, object]) -> list[str]:
    """Return the settings that differ from the defaults for a run of its length."""
    settings = run.settings.model_dump()
    budget = {key: settings[key] for key in ("steps", "episodes")}
    harmless = {"seed", "checkpoint_seconds", "tensorboard", "device", "layouts", *budget}
    first = {"steps": settings.get("schedule_steps", settings["steps"])}  # Before any resume.
    differences = (
        [
            key
            for key, value in choose_settings(run.kind, given)
            if settings[key] != value and key not in harmless
        ]
        for given in (named, named | budget, named | first)
    )
    return min(differences, key=len)[:4]


def _suits(run: Run, agent: str) -> bool:
    try:
        choose_settings(run.kind, {"agent": agent})
    except InputError:
        return False
    return True
