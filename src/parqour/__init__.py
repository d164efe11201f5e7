"""Q-learning on grid worlds and 3-D obstacle courses, graded against the exact optimum."""

from typing import TYPE_CHECKING, Any

from parqour.envs import register as _register
from parqour.errors import InputError

if TYPE_CHECKING:
    from parqour.api import (
        Agent,
        TrainingAids,
        bench,
        check,
        compare,
        dataset,
        export,
        grade,
        load,
        load_run,
        mark,
        race,
        race_env,
        report,
        resume,
        show,
        solve,
        sweep,
        train,
        watch,
    )

__all__ = [
    "Agent",
    "InputError",
    "TrainingAids",
    "bench",
    "check",
    "compare",
    "dataset",
    "export",
    "grade",
    "load",
    "load_run",
    "mark",
    "race",
    "race_env",
    "report",
    "resume",
    "show",
    "solve",
    "sweep",
    "train",
    "watch",
]

_register()


def __getattr__(name: str) -> Any:
    """Import the engine only when it is first used, so that `parqour --help` is quick."""
    if name == "__version__":
        from importlib.metadata import version

        return version("parqour")
    if name not in __all__:
        raise AttributeError(f"module 'parqour' has no attribute {name!r}")
    from parqour import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
