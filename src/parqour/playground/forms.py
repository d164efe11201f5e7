"""The controls for a world's keys. They follow the text even while it is no valid world."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json

from parqour.errors import InputError
from parqour.playground.editing import maps_in
from parqour.worlds.course.blocks import DEFAULT_BLOCKS, Block
from parqour.worlds.course.layouts.registry import SECTION_TYPES
from parqour.worlds.course.schema import DEFAULT_ACTIONS, Course, Section
from parqour.worlds.grid.schema import DEFAULT_LEGEND, Cell, Grid
from parqour.worlds.reading import read_toml
from parqour.worlds.registry import kind_named

Keys = Mapping[str, Any]
LABELS = {
    "floor_reward": "Each step",
    "bump_reward": "A blocked step",
    "command_reward": "Each move",
    "fall_reward": "A fall",
    "moves": "Actions",
    "slip": "Chance of a slip",
    "stumble": "Chance of a stumble",
    "gamma": "Discount, γ",  # noqa: RUF001
    "max_steps": "Time limit",
}
REWARDED_BLOCKS = ("finish", "pole", "hurdle", "water", "lava")


def outline_of(text: str) -> dict[str, Any] | None:
    """Return the maps that can be painted and the fields that can be set, if the text parses."""
    try:
        keys = read_toml(text)
        maps = [{"section": index, "rows": rows} for index, rows in maps_in(keys).items()]
        controls = {"grid": _grid_controls, "course": _course_controls}.get(kind_named(keys))
        return {"maps": maps} | (controls(keys) if controls else {})
    except (InputError, TypeError, AttributeError):  # The stage will say what is wrong.
        return None


def _grid_controls(keys: Keys) -> dict[str, Any]:
    drawn, legend = "".join(maps_in(keys).get(None, ())), keys.get("legend", {})
    rewards = _fields(Grid, keys, ["floor_reward", "bump_reward"])
    for mark in dict.fromkeys([*DEFAULT_LEGEND, *legend]):
        usual = DEFAULT_LEGEND.get(mark, Cell()).reward
        if mark in drawn and (mark in legend or usual is not None):
            field = _fields(Cell, legend.get(mark, {}), ["reward"], ["legend", mark])[0]
            rewards.append(field | {"label": f"Entering {mark}", "default": _typed(usual)})
    rules = _fields(Grid, keys, ["moves", "slip", "edges", "start", "gamma", "max_steps"])
    return {"rewards": rewards, "rules": rules}


def _course_controls(keys: Keys) -> dict[str, Any]:
    blocks = keys.get("blocks", {})
    rewards = _fields(Course, keys, ["command_reward", "fall_reward"])
    for name in dict.fromkeys([*REWARDED_BLOCKS, *blocks]):
        field = _fields(Block, blocks.get(name, {}), ["reward"], ["blocks", name])[0]
        usual = DEFAULT_BLOCKS.get(name, Block()).reward
        rewards.append(field | {"label": name.capitalize(), "default": _typed(usual)})
    chosen = keys.get("actions", Course.model_fields["actions"].default)
    plain = [name for name in DEFAULT_ACTIONS if "-" not in name]
    return {
        "rewards": rewards,
        "rules": _fields(Course, keys, ["width", "stumble", "gamma", "max_steps"]),
        "actions": {
            "chosen": chosen,
            "all": [*dict.fromkeys([*plain, *keys.get("action", ()), *chosen])],
        },
        "sections": [_section(*pair) for pair in enumerate(keys.get("section", ()))],
        "types": {name: one.summary for name, one in sorted(SECTION_TYPES.items())},
    }


def _section(index: int, keys: Keys) -> dict[str, Any]:
    name = Section.model_construct(type=str(keys.get("type")).strip().lower()).type_name
    if name not in SECTION_TYPES:
        return {"type": name, "fields": []}
    model = SECTION_TYPES[name].keys
    names = [key for key in model.model_fields if key not in ("map", "movers", "random")]
    return {"type": name, "fields": _fields(model, keys, names, ["section", index])}


def _fields(
    model: type[BaseModel], keys: Keys, names: Sequence[str], path: Sequence[int | str] = ()
) -> list[dict[str, Any]]:
    fields = []
    for name in names:
        schema = _properties(model)[name]
        form = schema.get("anyOf", [schema])[0]
        is_share = form.get("type") == "number" and (form.get("le") or form.get("maximum")) == 1
        fields.append(
            {
                "label": LABELS.get(name, name.replace("_", " ").capitalize()),
                "path": [*path, name],
                "value": _typed(keys.get(name)),
                "default": _typed(schema.get("default")),
                "choices": ["true", "false"] if form.get("type") == "boolean" else form.get("enum"),
                "step": 0.05 if is_share else 1,
            }
        )
    return fields


@cache
def _properties(model: type[BaseModel]) -> dict[str, Any]:
    return model.model_json_schema()["properties"]


def _typed(value: object) -> str:
    """Return a value as a person would type it."""
    if value is None or isinstance(value, str):
        return value or ""
    return to_json(value).decode().removesuffix(".0")
