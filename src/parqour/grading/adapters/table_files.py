"""The files in which people hand in a Q-table or a policy. None is ever executed or unpickled."""

import json
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from parqour._util.sheets import read_sheet
from parqour.errors import InputError
from parqour.grading.adapters.table_sheets import table_in
from parqour.worlds.encoding import QAxes

SUFFIXES = (".npy", ".npz", ".csv", ".tsv", ".txt", ".json")
BYTES_EACH, BYTES_BESIDE = 400, 2_000_000  # For each of a table's entries, and for all else.
_NAMES = ("q", "qtable", "qvalues", "table", "policy", "pi", "actions")
_SAVE = "Save the table with numpy.save('q.npy', array), or as CSV or JSON."
_PICKLES = (".pkl", ".pickle", ".p", ".joblib")
# It has no quote or sign that sh, PowerShell or cmd.exe would read in its own way.
_CONVERT = (
    'python -c "import {imports}json, numpy; q = numpy.asarray({load}).tolist(); '
    "plain = lambda t: {{str(k): plain(v) for k, v in t.items()}} if isinstance(t, dict) else "
    "numpy.asarray(t).tolist(); json.dump(plain(q), open('{stem}.json', 'x'))\""
)
_CODE = "If you trust it, load it in a Python file and name that, as in my.py:agent."
_REFUSED = {
    **dict.fromkeys(
        (".pt", ".pth", ".zip"), f"a saved model holds pickles, so it is not opened. {_CODE}"
    ),
    ".py": "code is run only when the agent in it is named, as in my.py:agent.",
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "this is a workbook. Save its sheet as CSV."),
}


def read_table(path: Path, find_axes: Callable[[], QAxes]) -> Any:
    """Return an array or a dictionary for `as_table`."""
    suffix = path.suffix.lower()
    if not path.stat().st_size:
        raise InputError("the file is empty.")
    if suffix in _PICKLES or _begins_as_a_pickle(path):
        raise _pickle_refused(path)
    if suffix not in SUFFIXES:
        raise InputError(_REFUSED.get(suffix, f"this is no run folder, nor a Q-table. {_SAVE}"))
    axes = find_axes()
    most = BYTES_BESIDE + BYTES_EACH * axes.states * axes.actions
    _check_size(path.stat().st_size, most)
    if suffix in (".npy", ".npz"):
        return _read_arrays(path, most)
    if suffix != ".json":
        return table_in(read_sheet(path), axes)
    try:
        return _from_json(json.loads(path.read_bytes()), axes)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is not valid JSON: {error}.") from None


def _begins_as_a_pickle(path: Path) -> bool:
    with path.open("rb") as stream:
        return path.suffix.lower() not in _REFUSED and bool(
            re.match(b"\x80[\2-\5]", stream.read(2))
        )


def _pickle_refused(path: Path, array: str | None = None) -> InputError:
    """The names are a student's text, so only plain ones go into a command."""
    is_plain = re.fullmatch(r"[\w .()-]+", path.name)
    file = path if is_plain else Path("q" + re.sub(r"[^\w.]", "", path.suffix))
    imports, load = "", f"numpy.load('{file.name}', allow_pickle=True)"
    if path.suffix.lower() == ".joblib":
        imports, load = "joblib, ", f"joblib.load('{file.name}')"
    if array is not None:
        load += f"['{array if array.isidentifier() else 'q'}']"
    line = _CONVERT.format(imports=imports, load=load, stem=file.stem)
    rename = "" if is_plain else f"rename it {file.name} and "
    return InputError(
        "this is a pickle, which could run any code as it is read, so it is never opened. Its "
        f"author, or anybody who trusts it, can {rename}convert it in its folder with: {line}"
    )


def _check_size(size: int, most: int) -> None:
    if size > most:
        raise InputError(f"it holds {size / 1e6:,.0f} MB, far more than a table for this world.")


def _read_arrays(path: Path, most: int) -> np.ndarray:
    name = None
    try:
        with path.open("rb") as stream:
            if not zipfile.is_zipfile(stream):
                return np.array(np.lib.format.open_memmap(path, "r"))
            stream.seek(0)
            with np.load(stream, allow_pickle=False) as archive:
                _check_size(sum(member.file_size for member in archive.zip.infolist()), most)
                return np.asarray(archive[name := _table_among(archive.files)])
    except InputError:
        raise
    except (ValueError, EOFError, MemoryError, TokenError, zipfile.BadZipFile, zlib.error) as error:
        if "bject" in str(error):  # NumPy pickles an array of objects, such as a dictionary.
            raise _pickle_refused(path, name) from None
        raise InputError(f"this is no .npy array of numbers. {_SAVE}") from None


def _table_among(names: list[str]) -> str:
    if len(names) == 1:
        return names[0]
    if (name := _known_among(names)) is None:
        raise InputError(f"it holds {', '.join(names) or 'nothing':.100}. Call the table q.")
    return name


def _known_among(names: list[str]) -> str | None:
    plain = {re.sub(r"[\W_]", "", name.lower()): name for name in names}
    return next((plain[name] for name in _NAMES if name in plain), None)


def _from_json(value: Any, axes: QAxes) -> Any:
    if isinstance(value, dict):
        if not value.keys() & set(axes.state_names) and (name := _known_among([*value])):
            return _from_json(value[name], axes)
        return {_key(key, axes): entry for key, entry in value.items() if entry is not None}
    if isinstance(value, list) and value and all(isinstance(row, dict) for row in value):
        return dict(enumerate(value))
    if not isinstance(value, list):
        raise InputError("it should hold a list or a dictionary.")
    try:
        return np.array(value, float)  # This reads null as NaN.
    except (ValueError, TypeError):
        return value


def _key(text: str, axes: QAxes) -> Any:
    """JSON's keys are text, so "(1, 2)", "1,2" and "((1, 2), 'up')" all stand for tuples."""
    if text in axes.state_names:
        return text
    words = re.findall(r"-?\d+|[a-z][\w-]*", re.sub(r"np\.\w+\(|np\.", "", text), re.IGNORECASE)
    truths = {"true": 1, "false": 0}
    parts = [
        int(word)
        if word[-1].isdigit() and not word[0].isalpha()
        else truths.get(word.lower().strip("_"), word)
        for word in words
    ]
    return parts[0] if len(parts) == 1 else tuple(parts)
