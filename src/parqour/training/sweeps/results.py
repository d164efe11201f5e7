"""A finished sweep: a row for each setting, and the files that hold them."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from parqour._util.displayed import Displayed
from parqour._util.files import as_csv, check_output, write_output
from parqour._util.intervals import interval_of
from parqour.errors import IncompleteWarning, InputError
from parqour.solver.metrics import Grade
from parqour.training.sweeps.cases import Design
from parqour.training.sweeps.worker import Trial

GRADE_KEYS = (
    "optimum",
    "value",
    "regret",
    "optimal_rate",
    "finish_rate",
    "shortest_rate",
    "steps",
    "collisions",
    "score",
)
TRIAL_KEYS = ("training_steps", "training_episodes", "training_return")
WITH_INTERVALS = ("value", "regret", "optimal_rate", "finish_rate", "score", "training_return")
# The mean return on the layouts that were trained on, that on the others, and the difference.
GAP_KEYS = ("seen", "unseen", "gap")


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Displayed):
    path: Path
    design: Design
    trials: list[list[Trial]]  # For each case, in order of seed.

    @property
    def has_gap(self) -> bool:
        return any(case.settings.get("train_layouts") for case in self.design.cases)

    @property
    def _keys(self) -> tuple[str, ...]:
        return GRADE_KEYS + TRIAL_KEYS + GAP_KEYS * self.has_gap

    def _figures(self, trial: Trial) -> list[Any]:
        figures = [getattr(trial.grade, key) for key in GRADE_KEYS]
        figures += [None if trial.error else getattr(trial, key) for key in TRIAL_KEYS]
        seen, unseen = (trial.grade.seen or Grade()).mean_return, trial.grade.mean_return
        gap = None if seen is None or unseen is None else seen - unseen
        return figures + [seen, unseen, gap] * self.has_gap

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """For each setting, means over the runs that did not fail, with 95% intervals."""
        rows = []
        for case, trials in zip(self.design.cases, self.trials, strict=True):
            sound = [trial for trial in trials if trial.error is None]
            row = {"settings": case.values, "runs": len(sound), "failed": len(trials) - len(sound)}
            row |= {"agent": case.settings["agent"], "sees": case.sees}
            row["graded_on"] = sound[0].graded_on if sound else None
            samples = np.array([*map(self._figures, sound or trials[:1])], float)
            for key, values in zip(self._keys, samples.T, strict=True):
                known = not np.isnan(values).any()
                row[key] = float(values.mean()) if known else None
                if key in WITH_INTERVALS + GAP_KEYS:
                    row[f"{key}_interval"] = interval_of(values) if known else None
            rows.append(row)
        return rows

    @property
    def failures(self) -> list[str]:
        return [
            f"{case.label}, seed {trial.seed}: {trial.error}"
            for case, trials in zip(self.design.cases, self.trials, strict=True)
            for trial in trials
            if trial.error
        ]

    def write_tables(self) -> None:
        # A varied name can also be a grade's, as `steps` is.
        names = [
            f"set_{name}" if name in GRADE_KEYS else name for name in self.design.cases[0].values
        ]
        learner = [key for key in ("agent", "sees") if key not in names]
        every_run = (
            [*case.values.values(), trial.seed, *self._figures(trial), trial.graded_on, trial.error]
            + [row[key] for key in learner]
            for case, row, trials in zip(self.design.cases, self.rows, self.trials, strict=True)
            for trial in trials
        )
        header = [*names, "seed", *self._keys, "graded_on", "error", *learner]
        _write_table(self.path / "runs.csv", as_csv(header, every_run))
        flat = [_flat(row) | {key: row[key] for key in learner} for row in self.rows]
        means = (
            [*row["settings"].values(), *cells.values()]
            for row, cells in zip(self.rows, flat, strict=True)
        )
        _write_table(self.path / "table.csv", as_csv([*names, *flat[0]], means))


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for key, value in row.items():
        if key.endswith("_interval"):
            ends = zip(("low", "high"), value or (None, None), strict=True)
            cells |= {key.replace("interval", end): bound for end, bound in ends}
        elif key not in ("settings", "agent", "sees"):
            cells[key] = value
    return cells


def _write_table(path: Path, text: str) -> None:
    """The runs are stored by now, so a table that must be kept stops nothing."""
    try:
        check_output(path, "a table", (".csv",))
        write_output(path, text)
    except InputError as error:
        warnings.warn(str(error), IncompleteWarning, stacklevel=5)
