"""Section types. A function's parameters are its section's keys, and its docstring their help."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar, get_type_hints

from pydantic import Field, create_model

from parqour.errors import InputError, unknown
from parqour.worlds.course.layouts.ranges import Range
from parqour.worlds.course.schema import Course, Section
from parqour.worlds.schema import ANY_CASE, MISPLACED, Model, Reward, user_keys, validate

# Kinds of setting that many section types have.
Length = Annotated[int, Field(ge=3, le=10_000)]
Size = Annotated[int, Field(ge=1, le=1_000)]
Below = Annotated[Literal["water", "lava", "gap"], ANY_CASE]

Painter = TypeVar("Painter", bound=Callable[..., None])


@dataclass(frozen=True)
class SectionType:
    paint: Callable[..., None]
    keys: type[Model]

    @property
    def summary(self) -> str:
        return inspect.cleandoc(self.paint.__doc__ or "").partition("\n")[0]

    def settings(self, section: Section) -> dict[str, Any]:
        """Return the section's settings, checked and with every default filled in."""
        for key in section.settings:
            if key in user_keys(Course) and key not in self.keys.model_fields:
                raise InputError(f"{key}: {MISPLACED}")
        ranged = {key: ends for key, ends in section.settings.items() if self._is_range(key, ends)}
        low, high = (
            dict(validate(self.keys, section.settings | {k: v[end] for k, v in ranged.items()}))
            for end in (0, 1)
        )
        for key in ranged:
            if low[key] > high[key]:
                raise InputError(f"{key}: a range begins with its lower end. Swap the two.")
        del low["checkpoint"]
        return low | {key: Range(low[key], high[key]) for key in ranged}

    def _is_range(self, key: str, value: object) -> bool:
        field = self.keys.model_fields.get(key)
        is_pair = isinstance(value, list | tuple) and len(value) == 2
        return is_pair and field is not None and field.annotation in (int, float)


SECTION_TYPES: dict[str, SectionType] = {}


def section_type(paint: Painter) -> Painter:
    """Make `paint(plan, rng, **settings)` a section type, named after the function."""
    hints = get_type_hints(paint, include_extras=True)
    fields: dict[str, Any] = {
        key.name: (hints[key.name], ... if key.default is key.empty else key.default)
        for key in list(inspect.signature(paint).parameters.values())[2:]
    }
    # Listed so that a misspelling of it gets the right suggestion.
    fields["checkpoint"] = (Reward | None, None)
    keys = create_model(paint.__name__, __base__=Model, **fields)
    SECTION_TYPES[paint.__name__.replace("_", "-")] = SectionType(paint, keys)
    return paint


def type_of(section: Section) -> SectionType:
    if (name := section.type_name) not in SECTION_TYPES:
        raise InputError(unknown("type", section.type, SECTION_TYPES))
    return SECTION_TYPES[name]
