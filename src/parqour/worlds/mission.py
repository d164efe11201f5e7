"""A Malmo mission as a world. `missions` reads what its XML means."""

from typing import Annotated, Literal

from pydantic import Field

from parqour.worlds.schema import Word, WorldModel


class Mission(WorldModel):
    kind: Literal["mission"] = "mission"
    xml: str
    # Commands, such as "movesouth" or "turn -1". By default, the compass moves that it permits.
    actions: Annotated[tuple[Word, ...], Field(max_length=32)] = ()
    seed: Annotated[int, Field(ge=0, lt=2**48)] = 0  # Stands in where the mission says "random".
    falls_take_time: bool = True  # If not, the time limit is only a number of actions.
