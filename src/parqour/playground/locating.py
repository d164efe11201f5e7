"""Finding the line of the text that an error's message is about."""

import re
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Table

_MARKER = "the-fault-is-here"


def line_of(text: str, message: str) -> int | None:
    """Return the line's number, from 1. Messages begin with their place, as in "legend.G: ..."."""
    if "not valid TOML" in message:
        stated = re.search(r"at line (\d+)", message)
        return int(stated[1]) if stated else len(text.splitlines())
    message = re.sub(r"^section (\d+) \(.*?\)", r"section.\1", message)
    places = re.match(r"(\S+: )*", message)[0]  # type: ignore[index]
    path = [part for place in places.split(": ") for part in re.findall(r"[^.]+", place)]
    if stranger := re.match(r"unknown (key|type) '(.*?)'", message[len(places) :]):
        path.append(stranger[2] if stranger[1] == "key" else "type")
    row = re.search(r"line (\d+) of the map", message)
    if "the map" in message:
        path.append("map")
    with suppress(TOMLKitError):
        if (first := _first_line(text, path)) is not None:
            starts_below = text.splitlines()[first - 1].rstrip().endswith(('"""', "'''", "["))
            return first + (int(row[1]) - 1 + starts_below if row else 0)
    return None


def _first_line(text: str, path: list[str]) -> int | None:
    """Follow `path` as far as the text has it, mark that place, and see where the mark is."""
    place: Any = (document := tomlkit.parse(text))
    holder: Any = None
    for part in path:
        key: Any = int(part) - 1 if isinstance(place, list) and part.isdecimal() else part
        keys = range(len(place)) if isinstance(place, list) else place
        if not (isinstance(place, list | dict) and key in keys):
            break
        holder, name, place = place, key, place[key]
    if holder is None:
        return None
    if isinstance(place, Table | AoT):
        (place[0] if isinstance(place, AoT) else place).comment(_MARKER)
    else:
        holder[name] = _MARKER
    before, found, _ = tomlkit.dumps(document).partition(_MARKER)
    return before.count("\n") + 1 if found else None
