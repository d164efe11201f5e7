"""Running a Malmo script against the stand-in. Only this process ever sees it as `MalmoPython`."""

import os
import re
import runpy
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

from parqour.errors import InputError
from parqour.malmo import malmo_python, malmoutils
from parqour.malmo.clock import Clock, virtual_time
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
    except Refusal as refusal:
        raise InputError(re.sub("^line ", "its mission's XML, line ", str(refusal))) from None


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
            runpy.run_path(str(script), run_name="__main__")
        finally:
            for name in modules:
                sys.modules.pop(name, None)
