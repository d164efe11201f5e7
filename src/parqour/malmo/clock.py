"""Virtual time: a script's sleeps move its mission on, and take no time themselves."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from unittest.mock import patch

_real_time = time.time


@dataclass
class Clock:
    slept: float = 0.0
    # Totals over all missions, for the closing summary.
    missions: int = 0
    commands: int = 0
    ticks: int = 0
    sleepers: list[Callable[[float], None]] = field(default_factory=list)  # The running missions.
    lock: Any = field(default_factory=threading.RLock)

    def sleep(self, seconds: float) -> None:
        if seconds < 0:
            raise ValueError("sleep length must be non-negative")
        with self.lock:
            self.slept += seconds
            for sleeper in list(self.sleepers):
                sleeper(seconds)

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
