"""Curves of how training went."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, PercentFormatter

from parqour.agents.registry import family_of
from parqour.reporting.style import AGENT, BEST, FAINT, INK, SEEN, Picture, figure_at
from parqour.runs.run import Run

_TITLES = {
    "return": "Total reward per episode",
    "steps": "Steps per episode",
    "finish_rate": "Episodes that finish",
    "collisions": "Collisions per episode",
}


def smooth(values: np.ndarray, reach: int) -> np.ndarray:
    """Return, at each value, the straight line that best fits the nearest 2 * reach + 1.

    This is Savitzky and Golay's filter (1964), of order 1.
    In the middle that is their mean. At an end, a mean would pull a rising curve flat.
    """
    if not reach:
        return values
    width = 2 * reach + 1
    sums, places = np.cumsum(np.append(0, values)), np.arange(width)
    first, last = (
        np.polyval(np.polyfit(places, end, 1), places) for end in (values[:width], values[-width:])
    )
    means = (sums[width:] - sums[:-width]) / width
    return np.concatenate([first[:reach], means, last[-reach:]]).clip(values.min(), values.max())


def write_curves(run: Run, optimal_return: float | None, path: Path | None) -> Picture:
    """`optimal_return` is what optimal play collects in an episode, undiscounted like the curve."""
    metrics, family = run.metrics, family_of(run.settings.agent)
    names = [n for n in family.curves if n != "finish_rate" or run.grade.finish_rate is not None]
    clock, count = family.clock, len(names) + bool(run.evaluations)
    # A learner that was not validated explores to the end, and its greedy curve is the one to read.
    leads = bool(run.evaluations) and family.validation(run.settings) is None
    with figure_at(path, 11, 6.4 if count > 3 else 3.8) as figure:
        figure.suptitle(f"{run.world.heading}: training", x=0.01, ha="left")
        panels = list(figure.subplots(*((2, 3) if count > 3 else (1, count)), squeeze=False).flat)
        if leads:
            _draw_greedy_value(panels.pop(0), run)
            count -= 1
        for name, axes in zip(names, panels, strict=False):
            # Of episodes side by side, the quick finishers end first, which flatters a short run.
            if name == "finish_rate" and (scores := run.evaluations):
                _draw_metric(axes, name, scores["step"], scores[name], "step")
                axes.set(title="The greedy policy's finish rate", ylim=(-0.03, 1.03))
                continue
            _draw_metric(axes, name, metrics[clock], metrics[name], clock)
            axes.set_title((_TITLES | {"loss": family.loss_title})[name])
            if leads and name == "return":
                axes.set_title("Total reward while exploring")
            if run.record.first_finish and name == "return" and (leads or not run.evaluations):
                label = f"first finish: episode {run.record.first_finish[0]:,}"
                axes.axvline(
                    run.record.first_finish[clock == "step"], color=INK, ls=":", lw=1.2, label=label
                )
        if optimal_return is not None and names[0] == "return":
            label = f"optimum within the time limit: {optimal_return:,.4g}"
            if (gamma := run.world.gamma) < 1:
                label = (
                    f"optimal play, undiscounted: {optimal_return:,.4g}\n"
                    f"(the optimum, discounted by {gamma:g}, is {run.grade.optimum:,.4g})"
                )
            panels[0].axhline(optimal_return, color=BEST, ls="--", lw=1.4, label=label)
        if panels[0].get_legend_handles_labels()[0]:
            panels[0].legend(loc="best", fontsize=9)
        if run.evaluations and not leads:
            _draw_evaluations(panels[len(names)], run)
        for axes in panels[:count] if family.log_clock else ():
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        for axes in panels[count:]:
            axes.remove()
    return figure


def _draw_metric(axes: Axes, name: str, x: np.ndarray, y: np.ndarray, clock: str) -> None:
    x, y = x[np.isfinite(y)], y[np.isfinite(y)]
    axes.plot(x, y, color=AGENT, alpha=0.2, lw=0.7)
    reach = 0 if name == "loss" and (y == 0).any() else len(y) // 40  # Zeros have no logarithm.
    axes.plot(x, smooth(y, reach), color=AGENT, lw=1.8, marker=("o" if len(y) < 3 else ""))
    axes.set(xlabel=clock)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.2)
    if name == "finish_rate":
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    if name == "loss" and (y > 0).any():
        if (y == 0).any():
            axes.set_yscale(
                "symlog", linthresh=10 ** np.floor(np.log10(y[y > 0].min())), linscale=0.5
            )
        else:
            axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")
    if not len(y):
        axes.text(0.5, 0.5, "no episode ended", ha="center", color=FAINT, transform=axes.transAxes)


def _draw_evaluations(axes: Axes, run: Run) -> None:
    scores, kept = run.evaluations, run.record.policy_steps["final"]
    both = np.isfinite(scores["seen_return"]).any()
    axes.plot(
        scores["step"], scores["return"], "o-", color=AGENT, ms=4, label=("unseen" if both else "")
    )
    if both:
        axes.plot(scores["step"], scores["seen_return"], "o-", color=SEEN, ms=4, label="seen")
    chosen = scores["step"] == kept
    axes.plot(scores["step"][chosen], scores["return"][chosen], "*", color=INK, ms=13, label="kept")
    axes.set(title="The greedy policy's return", xlabel="step")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.2)
    axes.legend(loc="best")


def _draw_greedy_value(axes: Axes, run: Run) -> None:
    steps, values = run.evaluations["step"], run.evaluations["return"]
    axes.plot(steps, values, "o-", color=AGENT, ms=4, label=f"at the end: {values[-1]:,.4g}")
    if (optimum := run.grade.optimum) is not None:
        axes.axhline(optimum, color=BEST, ls="--", lw=1.4, label=f"optimum: {optimum:,.4g}")
    axes.set(title="The greedy policy's return", xlabel="step")
    if steps[-1] > 30 * steps[0]:
        axes.set_xscale("log")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.2)
    axes.legend(loc="best", fontsize=9)
