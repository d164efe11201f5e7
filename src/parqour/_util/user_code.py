"""Code that the user has named on a command line, as FILE.py:NAME or MODULE:NAME."""

import re
import runpy
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from parqour.errors import InputError, unknown

_NAMED = re.compile(r"(.+\.py|[A-Za-z_][\w.]+):([A-Za-z_]\w*)")


def names_code(text: object) -> bool:
    """A file that is called so is only a file, or a wildcard could run somebody's submission."""
    return isinstance(text, str) and bool(_NAMED.fullmatch(text)) and not Path(text).exists()


def load_code(text: str) -> Any:
    if not names_code(text):
        raise InputError(f"{text}: name the file and what to take from it, as in my.py:name.")
    source, _, name = text.rpartition(":")
    path = Path(source).expanduser()
    if source.endswith(".py") and not path.is_file():
        raise InputError(f"{source}: there is no such file.")
    sys.path.insert(0, str(path.parent.resolve()))  # As for a script, so that it finds its own.
    try:
        found = runpy.run_path(str(path)) if path.is_file() else vars(import_module(source))
    except Exception as error:
        raise InputError(f"{source}: it raised {type(error).__name__}: {error}") from error
    if name not in found:
        public = [key for key in found if not key.startswith("_")]
        raise InputError(f"{source}: {unknown('name', name, public)}")
    return found[name]
