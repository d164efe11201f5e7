"""The progress bar, on stderr."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

from rich.progress import BarColumn, Progress, TextColumn

from parqour.cli.printing import err, say
from parqour.reporting.progress import Show, with_time_left

LOG_SECONDS = 10  # Between lines, where stderr is not a terminal.


@contextmanager
def bar(title: str) -> Iterator[Show]:
    columns = (BarColumn(bar_width=14), TextColumn("{task.description}", markup=False))
    logged = perf_counter()

    def show(share: float | None, text: str) -> None:
        nonlocal logged
        progress.update(task, completed=share or 0, description=text)
        if share is None:
            progress.reset(task, start=False, description=text)
        else:
            progress.start_task(task)
        if not err.is_terminal and perf_counter() > logged + LOG_SECONDS:
            logged = perf_counter()
            say(text, console=err)

    with Progress(
        *columns, console=err, transient=True, disable=not err.is_terminal, refresh_per_second=4
    ) as progress:
        task = progress.add_task(title, total=1, start=False)
        yield with_time_left(show)
