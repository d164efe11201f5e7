"""What a planner has learned: its values over a layout, and where its model is wrong."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from parqour.grading.model_errors import ModelCheck
from parqour.reporting.style import Picture, figure_at
from parqour.reporting.top_down import draw_top_down
from parqour.worlds.registry import kind_of
from parqour.worlds.schema import World

BAR: dict[str, Any] = {"location": "bottom", "shrink": 0.85, "pad": 0.02}


def write_model_maps(world: World, checks: Mapping[str, ModelCheck], path: Path | None) -> Picture:
    """`checks` are of one layout, by a name for each stage of training. The last is the final."""
    final = list(checks.values())[-1]
    plan = kind_of(world).pictures.top_down(final.layout)
    count, (rows, columns) = 2 + len(checks), plan.shape[:2]
    with figure_at(path, 11, float(np.clip(10 / count * rows / columns, 1, 6.5)) + 1.9) as figure:
        figure.suptitle(f"{world.heading}: what it learned", x=0.01, ha="left")
        course, values, *others = figure.subplots(1, count)
        _draw(course, plan, f"Layout {final.layout}", "as it starts")
        _draw(values, 0.6 + 0.4 * plan, "Its values", "at the best moment in each cell")
        # A few dead ends would otherwise take up the whole scale.
        known = final.values[np.isfinite(final.values)]
        lowest = np.quantile(known, 0.03) if len(known) else None
        shown = values.imshow(final.values, "viridis", vmin=lowest, interpolation="nearest")
        figure.colorbar(shown, ax=[course, values], label="value, without checkpoints", **BAR)
        for axes, (name, check) in zip(others, checks.items(), strict=True):
            tally = f"wrong on {check.wrong_steps:,} of {check.steps:,} steps"
            _draw(axes, 0.6 + 0.4 * plan, f"Its model {name}", tally)
            wrong = np.where(check.wrong > 0, check.wrong, np.nan)
            shown = axes.imshow(wrong, "autumn_r", vmin=0, vmax=0.5, interpolation="nearest")
        label = "steps from the cell that are predicted wrongly"
        figure.colorbar(
            shown,
            ax=others,
            label=label,
            format=PercentFormatter(1),
            aspect=40,
            extend="max",
            **BAR,
        )
    return figure


def _draw(axes: Axes, colours: np.ndarray, title: str, caption: str) -> None:
    draw_top_down(axes, colours, ticks=False)
    axes.set_anchor("N")
    axes.set_title(title, size=10, pad=17)
    axes.annotate(caption, (0, 1), (0, 4), "axes fraction", "offset points", size=9)
