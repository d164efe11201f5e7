"""Decorators that compile a function with Numba, and cache it where it cannot go stale."""

import hashlib
import logging
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
from llvmlite.ir import FunctionType
from numba.core import event
from numba.extending import intrinsic
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])
# One element of a structured array, whose fields compiled code reads as attributes.
Record: TypeAlias = Any

NEWEST_TRIED = (0, 68)  # A later Numba is used through its public interface alone.
_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from (parqour[\w.]*) import (\w*)", re.MULTILINE)


@cache
def source_hash(module: str) -> str:
    """Hash a module's source together with that of every Parqour module it imports from.

    Numba's own cache checks only the file of the outermost function, so it would miss a change
    to a callee or a constant in another file.
    """
    source = _file_of(module).read_text(encoding="utf-8")
    imported = "".join(
        source_hash(inner if _file_of(inner := f"{parent}.{name}").is_file() and name else parent)
        for parent, name in _IMPORT.findall(source)
    )
    return hashlib.sha256((source + imported).encode()).hexdigest()[:16]


def _file_of(module: str) -> Path:
    path = _PACKAGE.joinpath(*module.split(".")[1:])
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def cache_root() -> Path:
    return Path(numba.config.CACHE_DIR or user_cache_path("parqour"))


class _Announcer(event.Listener):
    def on_start(self, compiling: event.Event) -> None:
        if compiling.data["dispatcher"].py_func.__module__.startswith("parqour."):
            _warn(
                "Parqour is compiling part of its engine for this machine, which it does only once."
            )

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())


@cache
def _warn(message: str) -> None:
    """Say each message once."""
    logging.getLogger("parqour").warning(message)


def _warn_unsaved() -> None:
    _warn(
        f"Parqour cannot save compiled code in {cache_root()}, so it will compile again next time. "
        "Make room there, or set NUMBA_CACHE_DIR to another folder."
    )


def _compile(function: Function, **options: Any) -> Function:
    chosen = numba.config.CACHE_DIR
    folder = source_hash(function.__module__) + ("-checked" if numba.config.BOUNDSCHECK else "")
    # Numba reads this when a function is decorated; restoring it leaves other packages alone.
    numba.config.CACHE_DIR = str(place := cache_root() / folder)
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        if numba.version_info.short > NEWEST_TRIED:
            return cast(Function, numba.njit(cache=_is_writable(place), **options)(function))
        from parqour._util.numba_internals import cache_in, with_callee

        entry = numba.njit(no_cfunc_wrapper=True, **options)(function)
        cache_in(place, entry, _warn_unsaved)
        return cast(
            Function, entry if "inline" in options else with_callee(entry, function, **options)
        )
    finally:
        numba.config.CACHE_DIR = chosen


def _is_writable(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return os.access(folder, os.W_OK)


def compiled(function: Function) -> Function:
    """Compile a function that may allocate arrays."""
    return _compile(function, _nrt=True)


def kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, which spares it all reference counting."""
    return _compile(function, _nrt=False)


def inlined(function: Function) -> Function:
    """Compile a small kernel into its callers, so that no tuple of arrays is copied to call it.

    One that returns an array counts no reference to it, so only a kernel may call such a one.
    """
    return _compile(function, _nrt=False, forceinline=True)


def expanded(function: Function) -> Function:
    """Paste a function into its callers before they are typed. It can return views and records."""
    return _compile(function, _nrt=False, inline="always")


@intrinsic
def call_back(typing: Any, address: Any, arguments: Any) -> Any:
    """In compiled code, call the C function at `address` with a tuple, and return its int64.

    Unlike a ctypes function, an address can be a field of a tuple, and lets its caller be cached.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = [builder.extract_value(values[1], index) for index in range(len(arguments))]
        kind = FunctionType(values[0].type, [part.type for part in parts])
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), parts)

    return numba.int64(address, arguments), generate
