"""From the page's text to a world, within the playground's limits."""

from collections.abc import Mapping
from typing import Any

import gymnasium

from parqour.errors import InputError
from parqour.worlds.catalog import from_keys
from parqour.worlds.reading import read_toml
from parqour.worlds.registry import kind_named
from parqour.worlds.schema import World, printable

MAX_CHARACTERS = 200_000
MAX_CELLS = 20_000
ELSEWHERE = "The other commands, such as `parqour train`, take far larger worlds."


def world_of(text: str, name: str) -> World:
    keys = {"name": printable(name)[:200]} | read_toml(text)
    check_runs_no_code(keys)
    return from_keys(keys)


def check_length(text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"This world is too large for the playground, which edits up to {MAX_CHARACTERS:,} "
            f"characters. {ELSEWHERE}"
        )


def check_cells(cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(
            f"This world is too large for the playground. It has {cells:,} cells, and the limit "
            f"is {MAX_CELLS:,}. {ELSEWHERE}"
        )


def check_runs_no_code(keys: Mapping[str, Any]) -> None:
    """To make an env is to run its code, and its options can name files or open a window."""
    if kind_named(keys) != "gym":
        return
    specs = gymnasium.registry.values()
    toys = [one for one in specs if str(one.entry_point).startswith("gymnasium.envs.toy_text.")]
    if not any(keys.get("id") in (toy.id, toy.name) for toy in toys):
        raise InputError(
            "id: the playground runs no code that a world names, so it opens only these envs: "
            f"{', '.join(toy.id for toy in toys)}."
        )
    if "render_mode" in str(keys.get("options")):
        raise InputError("options: the playground draws the env itself. Leave render_mode out.")
