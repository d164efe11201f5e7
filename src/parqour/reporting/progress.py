"""Saying how far some work has got, and showing progress and videos in a notebook's cell."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from html import escape
from math import isnan
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import TYPE_CHECKING, TypeAlias

from parqour._util.displayed import in_notebook
from parqour.render.video import Video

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


REFRESH_SECONDS = 0.2


@contextmanager
def progress_in_place(title: str) -> Iterator[Show]:
    """Outside a notebook it shows nothing."""
    if not in_notebook():
        yield lambda share, text: None
        return
    from IPython.display import HTML, display

    shown = 0.0

    def line(share: float | None, text: str) -> object:
        value = "" if share is None else f' value="{share:.3f}"'
        return HTML(f"<progress{value}></progress> <code>{escape(text)}</code>")

    def show(share: float | None, text: str) -> None:
        nonlocal shown
        if share is None or perf_counter() > shown + REFRESH_SECONDS:
            shown = perf_counter()
            handle.update(line(share, text))

    handle = display(line(None, title), display_id=True)
    try:
        yield with_time_left(show)
    finally:
        handle.update(HTML(""))


def play_inline(video: Video) -> None:
    from IPython.display import HTML, display

    from parqour.reporting.page import embedded
    from parqour.reporting.video_output import save

    with TemporaryDirectory() as scratch:
        save(video, path := Path(scratch, "video.mp4"))
        source = embedded(path.read_bytes(), path.suffix)
    options = 'style="max-width: 100%; border-radius: .5rem" controls autoplay loop muted'
    display(HTML(f'<video src="{source}" {options} playsinline></video>'))
