"""The arguments that several commands share, and the flags that are made from the settings."""

import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer

from parqour._util.user_code import names_code
from parqour.agents.registry import FAMILIES, agents
from parqour.agents.settings import Settings, default_in_words
from parqour.errors import InputError
from parqour.grading.adapters.options import Reading
from parqour.worlds.gym.schema import import_envs
from parqour.worlds.reading import read_value
from parqour.worlds.schema import World

AGENTS = "Run folders, .onnx files, FILE.py:NAME for any Python agent, optimal or random."
WorldName = Annotated[
    str,
    typer.Argument(
        metavar="WORLD",
        help="A built-in's name, a .toml, .txt, .csv or Malmo .xml file, or gym:ID.",
    ),
]
RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")]
Json = Annotated[bool, typer.Option("--json", help="Write one JSON object to stdout.")]
Layout = Annotated[int | None, typer.Option(min=0, help="A generated course's numbered layout.")]
Layouts = Annotated[
    str | None, typer.Option(metavar="A:B", help="Grade on layouts A to B - 1. B alone means 0:B.")
]
Episodes = Annotated[int | None, typer.Option(help="How many to play, if a grade must be sampled.")]
OtherWorld = Annotated[
    str | None,
    typer.Option("--world", metavar="WORLD", help="The agent's world. A run's own by default."),
]
Changes = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Override a key of the world, such as section.1.density=0.3.",
    ),
]
Actions = Annotated[
    str | None,
    typer.Option(
        metavar="A,B,...", help="The actions of a mission or a course, in place of its own."
    ),
]
Camera = Annotated[
    Literal["chase", "first-person", "overhead", "overview"],
    typer.Option(help="Where a course is seen from."),
]
Imports = Annotated[
    list[str] | None,
    typer.Option(
        "--import",
        metavar="MODULE",
        callback=lambda modules: [*map(import_envs, modules or ())],
        help="First import the module that registers the run's Gymnasium env.",
    ),
]


def open_world(name: str | World, changes: list[str] | None, actions: str | None = None) -> World:
    from parqour.worlds.catalog import load

    keys = {
        key: read_value(value) for key, value in (split(pair, "--set") for pair in changes or ())
    }
    if actions is not None:
        keys["actions"] = [action.strip() for action in actions.split(",") if action.strip()]
    return load(name, keys)


def layout_range(text: str | None) -> range | None:
    if text is not None and re.fullmatch(r"\s*\d{1,18}\s*", text):
        text = f"0:{text}"
    layouts = None if text is None else range(*two_numbers(text, ":", "--layouts", "0:100"))
    if layouts is not None and not layouts:
        raise InputError("there are no layouts to grade. In A:B, B must be greater than A.")
    return layouts


def world_for(
    agent: str, name: str | None, changes: list[str] | None, actions: str | None = None
) -> World:
    """Return the world that is named, or else a run's own."""
    from parqour.runs.run import is_run_folder, load_run

    if (
        name is None
        and not is_run_folder(agent)
        and (Path(agent).exists() or names_code(agent) or Path(agent).suffix)
    ):
        raise InputError(f"{agent}: say which world this agent is for, with --world.")
    return open_world(name or load_run(agent).world, changes, actions)


def split(pair: str, flag: str) -> tuple[str, str]:
    key, equals, value = pair.partition("=")
    if not (equals and key.strip()):
        raise InputError(f"{flag} {pair}: write it as NAME=VALUE.")
    return key.strip(), value.strip()


def two_numbers(text: str, between: str, flag: str, example: str) -> tuple[int, int]:
    if not (
        match := re.fullmatch(
            rf"\(?\s*(-?\d{{1,18}})\s*{between}\s*(-?\d{{1,18}})\s*\)?", text.strip()
        )
    ):
        raise InputError(f"{flag} {text}: write two whole numbers, as in {example}.")
    return int(match[1]), int(match[2])


def with_setting_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command that takes `**settings` one flag for each setting. Unset ones are None."""
    flags: dict[str, inspect.Parameter] = {}
    helps: dict[str, str] = {}
    panels = {Settings: "Settings"} | {one.settings: f"{one.title} settings" for one in FAMILIES}
    presets = {preset for one in FAMILIES for preset in one.presets}
    registered = {"agent": tuple(agents()), "preset": tuple(sorted(presets))}
    for model, panel in panels.items():
        for name, field in model.model_fields.items():
            if field.description is None:  # Only a stored run has it.
                continue
            kind, choices = _plain_type(field.annotation)
            # Choices go in the help, as a wide column of them would cut flags' names short.
            listed = ", ".join(registered.get(name, choices))
            about = f"{field.description} One of: {listed}." if listed else f"{field.description}"
            metavar = "NAME" if listed else None
            if default := default_in_words(field):
                about = f"{about} Default: {default}."
            option = typer.Option(help=about, metavar=metavar, rich_help_panel=panel)
            flag = inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
            if name in flags and name not in Settings.model_fields and about not in helps[name]:
                option.help = about = f"{helps[name]} {panel.split()[0]}: {about}"
                del flags[name]  # Two families share the flag, and each says what it means.
            helps.setdefault(name, about)
            flags.setdefault(name, flag.replace(annotation=Annotated[kind | None, option]))
    return _with_flags(command, flags)


def with_reading_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command that takes `**options` one flag for each way to read an agent."""
    flags = {}
    for name, field in Reading.model_fields.items():
        kind, choices = (bool, ()) if field.annotation is Any else _plain_type(field.annotation)
        listed = f" One of: {', '.join(map(str, choices))}." * bool(choices)
        option = typer.Option(
            help=f"{field.description}{listed}", rich_help_panel="How to read the agent"
        )
        kind = type(choices[0]) if choices else kind
        flags[name] = inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, option],
        )
    return _with_flags(command, flags)


def _with_flags(
    command: Callable[..., None], flags: dict[str, inspect.Parameter]
) -> Callable[..., None]:
    own = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
    command.__signature__ = inspect.Signature([*own, *flags.values()])  # type: ignore[attr-defined]
    command.__annotations__ = {p.name: p.annotation for p in (*own, *flags.values())}
    return command


def _plain_type(annotation: Any) -> tuple[Any, tuple[str, ...]]:
    """Return the type that a flag parses, and its choices. The settings model does the checking."""
    if get_origin(annotation) is Literal:
        return str, tuple(choice for choice in get_args(annotation) if choice != "own")
    return _plain_type(get_args(annotation)[0]) if get_args(annotation) else (annotation, ())
