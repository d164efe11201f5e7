"""The agent's route beside the best one."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.lines import Line2D

from parqour.evaluation.mistakes import Comparison
from parqour.kinds import kind_of
from parqour.views.style import AGENT, INK, figure_at
from parqour.views.top_down import draw_top_down
from parqour.worlds.reading import World


def write_routes(world: World, title: str, comparisons: Sequence[Comparison], path: Path) -> None:
    plans = [kind_of(world).top_down(comparison.layout) for comparison in comparisons]
    rows, columns = plans[0].shape[:2]
    width = max(6, min(11, 2.75 * len(plans)))
    height = np.clip(width / max(2, len(plans)) * rows / columns, 1.5, 6.5) + 1.3
    with figure_at(path, width, float(height)) as figure:
        figure.suptitle(f"{world.heading}: {title}", x=0.01, ha="left")
        panels = figure.subplots(1, len(plans), squeeze=False)[0]
        for axes, plan, one in zip(panels, plans, comparisons, strict=True):
            route, best_route = np.asarray(one.route), np.asarray(one.best_route)
            draw_top_down(axes, 0.3 + 0.7 * plan, ticks=False)
            axes.plot(*(best_route.T[::-1] + 0.16), color=INK, lw=1.5, ls=(0, (2.5, 1.2)))
            axes.plot(*(route.T[::-1] - 0.16), color=AGENT, lw=2.2, solid_joinstyle="round")
            if one.slip is not None:
                axes.plot(*route[one.slip, ::-1], "X", color=AGENT, mec="white", ms=11)
            verdict = (
                ""
                if np.isnan(one.regret)
                else f"regret {one.regret:.3g}"
                if one.regret
                else "optimal"
            )
            name = "" if one.layout is None else f"Layout {one.layout}"
            parts = (name, verdict if one.finished else "no finish")
            axes.set_title(": ".join(filter(None, parts)), size=10)
        keys = [Line2D([], [], color=AGENT, lw=2.2), Line2D([], [], color=INK, ls=(0, (2.5, 1.2)))]
        keys.append(Line2D([], [], color=AGENT, marker="X", ls="", ms=8))
        names = ["the agent", "a best route", "its costliest step"]
        figure.legend(keys, names, loc="outside lower center", ncols=3)
