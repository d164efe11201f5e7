"""Running a Malmo script against the stand-in. Only this process ever sees it as `MalmoPython`."""

import os
import re
import runpy
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

from parqour.errors import InputError
from parqour.malmo import malmo_python, malmoutils
from parqour.malmo.clock import CLOCK, Clock, virtual_time
from parqour.malmo.host import AgentHost
from parqour.malmo.messages import Refusal


@contextmanager
def standing_in(seed: int | None = None) -> Iterator[Clock]:
    """Start a new world on virtual time, and turn a Refusal back into the error that it was."""
    AgentHost.last_setup = None
    AgentHost.seeds.seed(seed)
    try:
        with virtual_time() as clock:
            yield clock
            clock.raise_any_refusal()  # The script may have caught it.
    except Refusal as refusal:
        raise InputError(re.sub("^line ", "its mission's XML, line ", str(refusal))) from None


@contextmanager
def _with_its_threads() -> Iterator[None]:
    """Wait for the threads that a script starts, and let a refusal in any of them end it."""

    def interrupted(*details: Any) -> None:
        CLOCK.raise_any_refusal()
        signal.default_int_handler(*details)

    def report(failure: Any) -> None:
        if not isinstance(failure.exc_value, Refusal):
            usual(failure)

    before, usual = set(threading.enumerate()), threading.excepthook
    handler = signal.signal(signal.SIGINT, interrupted)
    try:
        with patch.object(threading, "excepthook", report):
            try:
                yield
            finally:
                for thread in set(threading.enumerate()) - before:
                    if not thread.daemon and (CLOCK.refusal or sys.exception() is None):
                        thread.join(1 if CLOCK.refusal else None)
                CLOCK.raise_any_refusal()
    finally:
        signal.signal(signal.SIGINT, handler)


def run_script(script: Path, arguments: Sequence[str]) -> None:
    """Run a script as `python` would. Call it while `standing_in`."""
    package = ModuleType("malmo")
    vars(package).update(__path__=[], MalmoPython=malmo_python, malmoutils=malmoutils)
    modules = {"MalmoPython": malmo_python, "malmo": package, "malmo.MalmoPython": malmo_python}
    modules["malmo.malmoutils"] = malmoutils
    # Some samples will not start without this, though nothing here reads the schemas.
    os.environ.setdefault("MALMO_XSD_PATH", str(script.resolve().parent))
    with patch.multiple(
        sys, argv=[str(script), *arguments], path=[str(script.resolve().parent), *sys.path]
    ):
        if find_spec("malmoutils") is None:
            modules["malmoutils"] = malmoutils
        sys.modules.update(modules)
        try:
            with _with_its_threads():
                runpy.run_path(str(script), run_name="__main__")
        finally:
            for write in list(CLOCK.unwritten):
                write()
            for name in modules:
                sys.modules.pop(name, None)
