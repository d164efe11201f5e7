"""Q-learning on grid worlds and 3-D obstacle courses, graded against the exact optimum."""

from typing import TYPE_CHECKING, Any

import gymnasium

from parqour._util.displayed import Displayed
from parqour.errors import InputError
from parqour.worlds.builtin import BUILTINS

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


def _register_envs() -> None:
    """Register `parqour/World-v0`, which takes `world=`, and one id for each built-in."""
    ids = {name.title().replace("-", ""): {"world": name} for name in BUILTINS}
    for name, arguments in {"World": {}, **ids}.items():
        gymnasium.register(
            f"parqour/{name}-v0",
            entry_point="parqour.env_factory:make_env",
            vector_entry_point="parqour.env_factory:make_vector_env",
            kwargs=arguments,
        )


def _html_of(result: object) -> str:
    from parqour.reporting.notebook import html_of

    return html_of(result)


_register_envs()
Displayed.html_of = _html_of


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
