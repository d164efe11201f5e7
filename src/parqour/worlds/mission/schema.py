"""A Malmo mission as a world. `reading` works out what its XML means."""

from collections.abc import Callable
from typing import Annotated, Any, Literal
from uuid import uuid4

from pydantic import Field

from parqour._util.entropy import seeded_entropy
from parqour.errors import InputError
from parqour.worlds.schema import ANY_CASE, Model, Word, World

Generator = Callable[[int], str]
GENERATORS: dict[str, Generator] = {}  # Those that this process has been given, by id.


class MissionView(Model):
    visits: bool = False  # Whether the grid is followed by the visits to the blocks close by.


class Mission(World):
    kind: Literal["mission"] = "mission"
    xml: str
    # Each is a command, such as "movesouth" or "turn -1", or several with ";" between them.
    actions: Annotated[tuple[Word, ...], Field(max_length=32)] = ()
    widened: bool = False  # Whether the default actions had jumps added, to reach a goal.
    ticks: Annotated[int, Field(ge=1, le=100)] = 5  # For which an action's keys are held.
    # By default it is the state's number, if a table of the states fits.
    observation: Annotated[Literal["state", "grid"], ANY_CASE] | None = None
    view: MissionView = MissionView()
    seed: Annotated[int, Field(ge=0, lt=2**48)] = 0  # Stands in where the mission says "random".
    generator: str | None = None  # The id of a function that makes its layouts. `xml` is layout 0.

    # By the old rules, a fall takes none of the time limit, and each block is a cube or nothing.
    old_switches = {"falls_take_time": False, "plain_blocks": True}

    def in_layout(self, layout: int | None) -> "Mission":
        if self.generator is None:
            return self
        if layout and self.generator not in GENERATORS:
            raise InputError(
                "this run's missions came from a function, and a run folder holds no code. Pass "
                "it again, as in parqour.load_run(path, env=function)."
            )
        xml = _xml_of(GENERATORS[self.generator], layout) if layout else self.xml
        return self.model_copy(update={"xml": xml, "generator": None, "seed": layout or 0})


def generated_keys(function: Generator) -> dict[str, Any]:
    """Return the keys of the world whose layouts are a function's missions, by seed."""
    keys = {"kind": "mission", "xml": _xml_of(function, 0), "generator": uuid4().hex[:12]}
    GENERATORS[keys["generator"]] = function
    return keys | {"name": getattr(function, "__name__", "missions").strip("<>")}


def _xml_of(function: Generator, seed: int) -> str:
    with seeded_entropy(seed):  # So that one which ignores its seed still repeats.
        made: Any = function(seed)
    xml = made.getAsXML(False) if hasattr(made, "getAsXML") else made
    if not isinstance(xml, str):
        raise InputError(
            f"a function of a seed should return a mission's XML, and not a {type(xml).__name__}."
        )
    return xml
