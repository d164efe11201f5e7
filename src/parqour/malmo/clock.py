"""Virtual time: a script's sleeps move its mission on, and take no time themselves."""

import signal
import threading
import time
from _thread import interrupt_main
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NoReturn
from unittest.mock import patch
from weakref import WeakMethod

_real_time = time.time


@dataclass
class Clock:
    slept: float = 0.0
    # Totals over all missions, for the closing summary.
    missions: int = 0
    commands: int = 0
    ticks: int = 0
    # The running missions. They are held weakly, as a mission ends with its host.
    sleepers: list[WeakMethod[Callable[[float], None]]] = field(default_factory=list)
    lock: Any = field(default_factory=threading.RLock)
    unwritten: list[Callable[[], None]] = field(default_factory=list)  # Each writes a recording.
    refusal: BaseException | None = None

    def refuse(self, refusal: BaseException) -> NoReturn:
        """End the script, whichever of its threads this is."""
        first, self.refusal = self.refusal is None, self.refusal or refusal
        if first and threading.current_thread() is not threading.main_thread():
            if hasattr(signal, "pthread_kill"):  # This also wakes a main thread that is waiting.
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
            else:
                interrupt_main()
        raise self.refusal

    def raise_any_refusal(self) -> None:
        if self.refusal is not None:
            raise self.refusal

    def sleep(self, seconds: float) -> None:
        if seconds < 0:
            raise ValueError("sleep length must be non-negative")
        with self.lock:
            self.raise_any_refusal()
            self.slept += seconds
            self.sleepers = [sleeper for sleeper in self.sleepers if sleeper()]
            for sleeper in list(self.sleepers):
                if sleep := sleeper():
                    sleep(seconds)

    def now(self) -> datetime:
        return datetime.fromtimestamp(_real_time() + self.slept)


CLOCK = Clock()


@contextmanager
def virtual_time() -> Iterator[Clock]:
    """Replace `time.sleep`, and add what has been slept to the clocks that a script can read."""

    def ahead(read: Callable[[], float]) -> Callable[[], float]:
        return lambda: read() + CLOCK.slept

    vars(CLOCK).update(vars(Clock()))
    clocks: dict[str, Any] = {
        name: ahead(getattr(time, name)) for name in ("time", "monotonic", "perf_counter")
    }
    with patch.multiple(time, sleep=CLOCK.sleep, **clocks):
        yield CLOCK
