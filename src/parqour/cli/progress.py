"""The progress bar, on stderr."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from math import isnan
from time import perf_counter
from typing import TYPE_CHECKING

from rich.progress import BarColumn, Progress, TextColumn

from parqour.cli.printing import err, say

if TYPE_CHECKING:
    from parqour.agents.learner import Learner
    from parqour.training.monitors import Monitor

LOG_SECONDS = 10  # Between lines, where stderr is not a terminal.


@contextmanager
def bar(title: str) -> Iterator[Callable[[float | None, str], None]]:
    """Yield a function that takes the share that is done, if it is known, and what to say."""
    columns = (BarColumn(bar_width=14), TextColumn("{task.description}", markup=False))
    first: tuple[float, float] | None = None
    logged = perf_counter()

    def show(share: float | None, text: str) -> None:
        nonlocal first, logged
        now = perf_counter()
        if share is not None:
            since, then = first = first or (now, share)
            left = (
                timedelta(seconds=round((1 - share) * (now - since) / (share - then)))
                if share > then
                else "?"
            )
            text = f"{share:4.0%}  {text}  {left} left"
        progress.update(task, completed=share or 0, description=text)
        if share is None:
            progress.reset(task, start=False, description=text)
        else:
            progress.start_task(task)
        if not err.is_terminal and now > logged + LOG_SECONDS:
            logged = now
            say(text, console=err)

    with Progress(
        *columns, console=err, transient=True, disable=not err.is_terminal, refresh_per_second=4
    ) as progress:
        task = progress.add_task(title, total=1, start=False)
        yield show


@contextmanager
def training_bar() -> Iterator["Monitor"]:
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

    with bar("Getting ready (the first run also compiles)") as show:
        yield monitor
