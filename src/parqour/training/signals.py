"""Putting off Ctrl-C and SIGTERM until there is a whole state to save."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class Interrupted(KeyboardInterrupt):
    """Training was stopped, and its folder can be resumed."""

    def __init__(self, path: Path, number: int = signal.SIGINT) -> None:
        super().__init__(f"stopped and saved; parqour.resume({str(path)!r}) carries on")
        self.path, self.number = path, number


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Yield a list of the signals that have come. A second one interrupts at once."""
    received: list[int] = []

    def note(number: int, _: object) -> None:
        if received:
            raise KeyboardInterrupt
        received.append(number)

    in_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main else ()
    before = {number: signal.signal(number, note) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
