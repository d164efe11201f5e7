"""Progress and videos in a notebook's cell."""

from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from parqour.displayed import in_notebook
from parqour.videos import Video
from parqour.views.progress import Show, with_time_left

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

    from parqour.views.report import embedded
    from parqour.views.video_output import save

    with TemporaryDirectory() as scratch:
        save(video, path := Path(scratch, "video.mp4"))
        source = embedded(path.read_bytes(), path.suffix)
    options = 'style="max-width: 100%; border-radius: .5rem" controls autoplay loop muted'
    display(HTML(f'<video src="{source}" {options} playsinline></video>'))
