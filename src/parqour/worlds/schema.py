"""What every validated model shares, and how a failed validation is put into words."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationError,
    model_validator,
)

from parqour._util.displayed import Displayed
from parqour.errors import InputError, blame, unknown

MISPLACED = "this key belongs at the top of the file, above the first [heading]. Move it."
# Raised when a fix changes what a world means. A stored run keeps the number that it was trained
# under, and so its meaning. Release 0.2.0 and those before it have 2.
RULES_VERSION = 3
STORED_KEY = "rules_version"  # No user sets it, so no message offers it.


def _plain_word(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def printable(text: str) -> str:
    """Blank control characters, which a terminal would obey and XML cannot hold."""
    return re.sub("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", " ", text)


Line = Annotated[str, Field(max_length=200), AfterValidator(printable)]
ANY_CASE = BeforeValidator(_plain_word)
Word = Annotated[str, ANY_CASE]
Termination = Annotated[Literal["goal", "fail"], ANY_CASE]
Reward = Annotated[float, Field(ge=-1e12, le=1e12, allow_inf_nan=False)]
Noise = Annotated[float, Field(ge=0, le=1e12)]  # The standard deviation of a normal draw.
Share = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]
Character = Annotated[str, Field(pattern=r"^\S$")]


class Model(BaseModel):
    """A model that refuses unknown keys and cannot be changed."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class _Switch(Model):
    value: bool


class World(Model, Displayed):
    """The keys that every kind of world has."""

    if TYPE_CHECKING:
        kind: str  # Each kind declares its own.

    name: Line = "world"
    title: Line | None = None
    gamma: Share = 1.0
    max_steps: Annotated[int, Field(ge=1, le=10**9)] | None = None
    rules_version: Annotated[int, Field(ge=-1, le=RULES_VERSION, repr=False)] = RULES_VERSION

    # The keys by which older files choose a rule from before version 2, with the value that does
    # so. Each takes its own bit from that version: the first takes 1, and the second 2.
    old_switches: ClassVar[dict[str, bool]] = {}

    @model_validator(mode="before")
    @classmethod
    def _fold_old_switches(cls, keys: dict[str, Any]) -> dict[str, Any]:
        keys, version = dict(keys), keys.get(STORED_KEY, RULES_VERSION)
        bits = was = max(0, 2 - version) if isinstance(version, int) else 0
        for place, (name, old) in enumerate(cls.old_switches.items()):
            if name in keys:
                with blame(name):
                    is_old = validate(_Switch, {"value": keys.pop(name)}).value == old
                bits = bits & ~(1 << place) | is_old << place
        return keys if bits == was else keys | {STORED_KEY: 2 - bits}

    def has_old_rule(self, switch: str) -> bool:
        return bool(max(0, 2 - self.rules_version) >> [*self.old_switches].index(switch) & 1)

    @property
    def heading(self) -> str:
        return self.title or self.name

    @property
    def names_gamma(self) -> bool:
        """Whether its gamma is somebody's choice, and not only a default."""
        return True


@dataclass
class Subject:
    """What a result is about, for its picture. It makes no two results unequal."""

    world: Any = field(default=None, compare=False)
    table: Any = field(default=None, compare=False)


class Result(Model, Displayed):
    _subject: Subject = PrivateAttr(default_factory=Subject)

    @property
    def subject(self) -> Subject:
        return self._subject

    def about(self, world: World, table: object = None) -> Self:
        self._subject = Subject(world, table)
        return self


AnyModel = TypeVar("AnyModel", bound=BaseModel)


def validate(model: type[AnyModel], data: Mapping[str, Any]) -> AnyModel:
    """Build `model` from `data`, or raise an InputError about the first fault."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        # A misspelt key also makes the right one missing; the misspelling is the useful news.
        fault = min(error.errors(), key=lambda fault: not _is_bad_key(fault))
        raise InputError(_describe(model, fault)) from None


def user_keys(model: type[BaseModel]) -> list[str]:
    return [key for key in model.model_fields if key != STORED_KEY]


def _is_bad_key(fault: Mapping[str, Any]) -> bool:
    return fault["type"] == "extra_forbidden" or "[key]" in fault["loc"]


def _describe(model: type[BaseModel], fault: Mapping[str, Any]) -> str:
    place = [part for part in fault["loc"] if part != "[key]"]
    match fault["type"]:
        case _ if _is_bad_key(fault) and place[-1] in user_keys(model):
            problem = MISPLACED
        case "tuple_type" if isinstance(fault["input"], dict):
            problem = f"should be a list. Write its heading as [[{place[-1]}]]."
        case "extra_forbidden":
            key = place.pop()
            problem = unknown("key", str(key), user_keys(_model_at(model, place)))
        case "missing":
            problem = "this key is missing. Add it."
        case "value_error":
            problem = str(fault["ctx"]["error"])
        case "string_pattern_mismatch" if fault["ctx"]["pattern"] == r"^\S$":
            problem = f"should be a single character, not {fault['input']!r}."
        case "string_pattern_mismatch" if place[-1] == "colour":
            problem = f'write a colour like "#ffcc00", not {fault["input"]!r:.60}.'
        case _:
            rule = fault["msg"].removeprefix("Input ")
            problem = f"{rule[0].lower()}{rule[1:]}; it is {fault['input']!r:.60}."
    # Lists count from 1, as they do in `--set section.1.density=0.3`.
    key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in place)
    return f"{key}: {problem}" if key else problem


def _model_at(model: type[BaseModel], place: list[Any]) -> type[BaseModel]:
    for part in place:
        if part in model.model_fields:
            model = next(_models_in(model.model_fields[part].annotation), model)
    return model


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    for argument in get_args(annotation):
        yield from _models_in(argument)
    if not get_args(annotation) and hasattr(annotation, "model_fields"):
        yield annotation
