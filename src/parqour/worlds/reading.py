"""From a world's file to its keys."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from parqour.errors import InputError
from parqour.worlds.grid.importing import read_moving_ai, read_rewards
from parqour.worlds.grid.schema import DEFAULT_LEGEND
from parqour.worlds.overrides import check_user_keys
from parqour.worlds.schema import printable

SUFFIXES = (".toml", ".txt", ".csv", ".map", ".xml")
MAX_FILE_BYTES = 20_000_000
_MAP_MARKS = dict.fromkeys(map(ord, DEFAULT_LEGEND))


def read_keys(path: Path) -> dict[str, Any]:
    """Return the keys of a world in a file of any of the SUFFIXES."""
    name, suffix = printable(path.stem), path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(
            "a world file ends in .toml, in .txt for a bare map, in .csv for rewards, in .map for "
            "a MovingAI map, or in .xml for a Malmo mission. Rename it."
        )
    if suffix == ".csv":
        _check_size(path)
        return {"name": name, "rewards": read_rewards(path)}
    text = read_text(path)
    if suffix == ".toml":
        return {"name": name} | read_toml(text)
    if suffix == ".map":
        return {"name": name, "rewards": read_moving_ai(text)}
    if suffix == ".xml":
        return {"name": name, "kind": "mission", "xml": text}
    return {"name": name, "map": _without_comments(text)}


def read_text(path: Path) -> str:
    _check_size(path)
    encoding = _xml_encoding(path.read_bytes()) if path.suffix.lower() == ".xml" else "UTF-8"
    try:
        return path.read_text(encoding=encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError):
        raise InputError(f"the file is not {encoding} text. Save it as UTF-8.") from None


def read_toml(text: str) -> dict[str, Any]:
    try:
        check_user_keys(keys := tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"this is not valid TOML: {error}. Fix that line.") from None
    except RecursionError:
        raise InputError("its lists or tables are nested too deeply.") from None
    return keys


def _check_size(path: Path) -> None:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"the file is over the limit of {MAX_FILE_BYTES // 10**6} MB.")


def _xml_encoding(data: bytes) -> str:
    """Return what the declaration names, or else what the first bytes show, as XML's rules say."""
    if data.startswith("<?xml".encode("cp037")):  # EBCDIC
        data = data[:200].decode("cp037").encode()
    declared = re.match(rb"""\s*<\?xml[^>]*encoding\s*=\s*["'](?!(?i:utf))([\w.:-]+)""", data)
    return declared[1].decode() if declared else json.detect_encoding(data).upper()


def _without_comments(text: str) -> str:
    """Blank the comments above and below a bare map, so that its lines keep their numbers."""
    lines = text.splitlines()
    rows = [number for number, line in enumerate(lines) if line.strip() and not _is_wordy(line)]
    if not rows:
        return ""
    for number in (*range(rows[0]), *range(rows[-1] + 1, len(lines))):
        if not _is_shaped_like(lines[number], lines[rows[0]]):
            lines[number] = ""
    return "\n".join(lines)


def _is_shaped_like(line: str, row: str) -> bool:
    """Such a line is more likely a row with unknown characters than a comment."""
    mine, theirs = ([len(word) for word in text.split()] for text in (line, row))
    as_wide = sum(mine) == sum(theirs) or len(line.rstrip()) == len(row.rstrip())
    spaced_out = len(mine) > 2 and max(mine) == max(theirs) == 1
    has_words = any(map(str.isalnum, line))
    return (
        mine == theirs
        or (as_wide and line.rstrip().endswith("#"))
        or (spaced_out and not has_words)
    )


def _is_wordy(line: str) -> bool:
    """A comment starts with "#", as a row with a wall does, but is mostly what no map holds."""
    marks = "".join(line.split())
    strangers = len(marks.translate(_MAP_MARKS))
    return marks.startswith("#") and strangers > max(1, len(marks.strip("#")) / 2)


def read_value(text: str) -> Any:
    """Read a value typed on a command line: TOML if it is, and otherwise the text itself."""
    text = text.lower() if text.lower() in ("true", "false") else text
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text
