"""Saying how far some work has got."""

from collections.abc import Callable
from datetime import timedelta
from math import isnan
from time import perf_counter
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from parqour.agents.learner import Learner
    from parqour.training.monitors import Monitor

# Takes the share that is done, if it is known, and what to say.
Show: TypeAlias = Callable[[float | None, str], None]
GETTING_READY = "Getting ready"


def with_time_left(show: Show) -> Show:
    first: tuple[float, float] | None = None

    def timed(share: float | None, text: str) -> None:
        nonlocal first
        if share is not None:
            since, then = first = first or (perf_counter(), share)
            seconds = (1 - share) * (perf_counter() - since) / (share - then or 1)
            left = timedelta(seconds=round(seconds)) if share > then else "?"
            text = f"{share:4.0%}  {text}  {left} left"
        show(share, text)

    return timed


def training_monitor(show: Show) -> "Monitor":
    from parqour.agents.history import RETURN

    first: tuple[float, int] | None = None

    def monitor(doing: str, learner: "Learner") -> None:
        nonlocal first
        if doing != "training":
            show(None, "Grading, and drawing the report")
            return
        since, then = first = first or (perf_counter(), learner.steps)
        settings, history = learner.settings, learner.history
        budgets = ((learner.steps, settings.steps), (history.episodes, settings.episodes))
        share = max(done / budget for done, budget in budgets if budget)
        recent, speed = (
            history.recent(RETURN),
            (learner.steps - then) / (perf_counter() - since + 1e-9),
        )
        rate = f"{speed / 1e6:.0f}M" if speed > 1e6 else f"{speed:,.0f}"
        text = (
            f"return {'-' if isnan(recent) else f'{recent:.4g}'}  epsilon "
            f"{learner.epsilon:.2f}  {rate} steps/s"
        )
        show(None if getattr(settings, "until_settled", False) else share, text)

    return monitor
