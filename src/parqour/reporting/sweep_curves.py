"""A sweep's curves, with bootstrap intervals over seeds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, NullFormatter

from parqour._util.formatting import counted, number
from parqour._util.intervals import mean_interval
from parqour.reporting.style import INK, figure_at
from parqour.training.sweeps.results import Sweep
from parqour.training.sweeps.worker import Trial

MOST_CURVES = 8  # With more settings, each varied name gets a row, averaged over the others.


def write_sweep_curves(sweep: Sweep) -> None:
    cases = sweep.design.cases
    rows = [{case.label or "defaults": [index] for index, case in enumerate(cases)}]
    if len(cases) > MOST_CURVES and len(cases[0].values) > 1:
        rows = [_groups(sweep, name) for name in cases[0].values]
    # Returns made of different rewards cannot share an axis.
    column = 2 if any(case.changes for case in cases) else 1
    optima = [row["optimum"] for row in sweep.rows]
    shared = all(row["graded_on"] != "varied" for row in sweep.rows)
    with figure_at(sweep.path / "curves.png", 11, 0.4 + 3.5 * len(rows)) as figure:
        world = sweep.design.world
        title = (
            f"{world['title'] or world['name']}: means and 95% "
            f"intervals over {counted(sweep.design.seeds, 'seed')}"
        )
        figure.suptitle(title, x=0.01, ha="left")
        for groups, (left, right) in zip(
            rows, figure.subplots(len(rows), 2, squeeze=False), strict=True
        ):
            trials = {
                label: [sweep.trials[i] for i in indices] for label, indices in groups.items()
            }
            _draw(left, trials, "greedy_curve", 1)
            _draw(right, trials, "episode_curve", column)
            gamma = f"at gamma {world['gamma']:g}"
            if shared and (known := [optimum for optimum in optima if optimum is not None]):
                label = f"optimum {gamma}: {number(known[0])}"
                left.axhline(known[0], color=INK, ls="--", lw=1, label=label)
            for line in [] if shared else left.get_lines():
                own = np.array([optima[index] for index in groups[line.get_gid()]], float).mean()
                if np.isfinite(own):
                    line.set_label(f"{line.get_label()} (dashed: optimum {number(own)})")
                    left.axhline(own, color=line.get_color(), ls="--", lw=1)
            where = "" if shared else ", on its own dynamics"
            left.set(title=f"The greedy policy's value{where}", xlabel="step")
            right.set(
                title=f"{'Steps' if column == 2 else 'Total reward'} per training episode",
                xlabel="episode",
            )
            if left.get_legend_handles_labels()[0]:
                left.legend(loc="best", fontsize=9, ncols=1 + len(groups) // 10)


def _groups(sweep: Sweep, name: str) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for index, case in enumerate(sweep.design.cases):
        groups.setdefault(f"{name}={case.values[name]}", []).append(index)
    return groups


def _draw(axes: Axes, groups: dict[str, list[list[Trial]]], curve: str, column: int) -> None:
    palette = colormaps["tab10" if len(groups) <= 10 else "viridis"].resampled(max(10, len(groups)))
    for index, (label, cases) in enumerate(groups.items()):
        by_seed = [[np.array(getattr(t, curve)) for t in seed] for seed in zip(*cases, strict=True)]
        by_seed = [curves for curves in by_seed if all(map(len, curves))]
        if not by_seed:
            continue
        x = _grid([one for curves in by_seed for one in curves], geometric=curve == "greedy_curve")
        # A run that has ended keeps its last value.
        samples = np.array(
            [
                np.mean([np.interp(x, c[:, 0], c[:, column]) for c in curves], 0)
                for curves in by_seed
            ]
        )
        axes.plot(
            x,
            samples.mean(axis=0),
            color=palette(index),
            label=label[:60],
            gid=label,
            marker=("o" if x[0] == x[-1] else ""),
        )
        axes.fill_between(x, *mean_interval(samples, 500), color=palette(index), alpha=0.2, lw=0)
    if curve == "greedy_curve" and axes.lines and axes.dataLim.x1 > 100 * axes.dataLim.x0:
        axes.set_xscale("log")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.2)


def _grid(curves: Sequence[np.ndarray], geometric: bool) -> np.ndarray:
    first, last = min(curve[0, 0] for curve in curves), max(curve[-1, 0] for curve in curves)
    return (np.geomspace if geometric else np.linspace)(first, last, 50)


def write_gap(sweep: Sweep) -> None:
    """Plot the return on seen and on unseen layouts, and their gap, by the layouts trained on."""
    groups: dict[str, dict[int, dict[str, Any]]] = {}
    for case, row in zip(sweep.design.cases, sweep.rows, strict=True):
        if row["gap"] is not None:
            varied = {key.replace("-", "_"): value for key, value in case.values.items()}
            rest = (f"{key}={value}" for key, value in varied.items() if key != "train_layouts")
            groups.setdefault(", ".join(rest), {})[case.settings["train_layouts"]] = row
    with figure_at(sweep.path / "gap.png", 11, 3.9) as figure:
        left, right = figure.subplots(1, 2)
        for index, (label, rows) in enumerate(groups.items()):
            counts = sorted(rows)
            for axes, key, style in (
                (left, "seen", "--"),
                (left, "unseen", "-"),
                (right, "gap", "-"),
            ):
                means, colour = (
                    [rows[count][key] for count in counts],
                    f"C{(2 * index + (key == 'seen')) % 10}",
                )
                bounds = [rows[n][f"{key}_interval"] or (rows[n][key],) * 2 for n in counts]
                name = ", ".join(filter(None, (key, label)))
                axes.plot(counts, means, f"o{style}", color=colour, label=name)
                axes.fill_between(counts, *np.transpose(bounds), color=colour, alpha=0.15, lw=0)
        right.axhline(0, color=INK, lw=1)
        for axes, title in ((left, "Mean return"), (right, "The gap: seen - unseen")):
            axes.set(title=title, xlabel="layouts trained on", xscale="log")
            ticks = sorted({count for rows in groups.values() for count in rows})
            axes.set_xticks(ticks, map("{:,}".format, ticks))
            axes.minorticks_off()
        if groups:
            left.legend(fontsize=9)
