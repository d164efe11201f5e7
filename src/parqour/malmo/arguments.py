"""Malmo's argument parser, which every AgentHost is."""

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise RuntimeError(message)


class ArgumentParser:
    def __init__(self, title: str = "") -> None:
        self._parser = _Parser(description=title, add_help=False, conflict_handler="resolve")
        self._values: dict[str, Any] = {}

    def _add(self, name: str, description: str, **options: Any) -> None:
        long, _, short = name.partition(",")
        flags = [f"--{long}", *[f"-{short}"] * bool(short)]
        self._parser.add_argument(*flags, dest=long, help=description.replace("%", "%%"), **options)
        self._values[long] = options["default"]

    def addOptionalFlag(self, name: str, description: str) -> None:
        self._add(name, description, action="store_true", default=None)

    def addOptionalIntArgument(self, name: str, description: str, default: int) -> None:
        self._add(name, description, type=int, default=default)

    def addOptionalFloatArgument(self, name: str, description: str, default: float) -> None:
        self._add(name, description, type=float, default=default)

    def addOptionalStringArgument(self, name: str, description: str, default: str) -> None:
        self._add(name, description, default=default)

    def parse(self, argv: Sequence[str]) -> None:
        """`argv` starts with the program's name. Malmo passes over words that are no options."""
        values, rest = self._parser.parse_known_args(argv[1:])
        if strangers := [word for word in rest if word.startswith("-")]:
            raise RuntimeError(f"unrecognised option '{strangers[0]}'")
        self._values = vars(values)

    def getUsage(self) -> str:
        return self._parser.format_help()

    def receivedArgument(self, name: str) -> bool:
        return self._values.get(name) is not None

    def _value(self, name: str) -> Any:
        if not self.receivedArgument(name):
            raise RuntimeError(f"there is no argument {name!r}")
        return self._values[name]

    getIntArgument = getFloatArgument = getStringArgument = _value
