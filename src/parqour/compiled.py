"""Decorators that compile a function with Numba, and cache it where it cannot go stale."""

import hashlib
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
from llvmlite.ir import FunctionType
from numba.core.caching import FunctionCache
from numba.core.compiler import Compiler
from numba.extending import intrinsic
from platformdirs import user_cache_path

from parqour.linking import with_callee

Function = TypeVar("Function", bound=Callable[..., Any])
# One element of a structured array, whose fields compiled code reads as attributes.
Record: TypeAlias = Any

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(r"^from (parqour[\w.]*) import", re.MULTILINE)


@cache
def source_hash(module: str) -> str:
    """Hash a module's source together with that of every Parqour module it imports from.

    Numba's own cache checks only the file of the outermost function, so it would miss a change
    to a callee or a constant in another file.
    """
    path = _PACKAGE.joinpath(*module.split(".")[1:])
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    source = path.read_text(encoding="utf-8")
    imported = "".join(source_hash(name) for name in _IMPORT.findall(source))
    return hashlib.sha256((source + imported).encode()).hexdigest()[:16]


def cache_root() -> Path:
    return Path(numba.config.CACHE_DIR or user_cache_path("parqour"))


class _Cache(FunctionCache):
    """A cache only saves time, so one that is damaged or full must stop nothing."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Reading a damaged pickle can raise anything.
            self._discard()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except Exception:
            self._discard()
            _warn(
                f"Parqour cannot save compiled code in {cache_root()}, so it will compile again "
                "next time. Make room there, or set NUMBA_CACHE_DIR to another folder."
            )

    def _discard(self) -> None:
        """Remove the index with the code, or it could point at the code for other types."""
        with suppress(OSError):
            for file in list(Path(self.cache_path).iterdir()):
                if file.name.startswith(f"{self._impl.filename_base}."):
                    file.unlink(missing_ok=True)


class _Announced(Compiler):
    def __init__(self, *details: Any) -> None:
        _warn("Parqour is compiling part of its engine for this machine, which it does only once.")
        super().__init__(*details)


@cache
def _warn(message: str) -> None:
    """Say each message once."""
    logging.getLogger("parqour").warning(message)


def _compile(function: Function, **options: Any) -> Function:
    chosen = numba.config.CACHE_DIR
    folder = source_hash(function.__module__) + ("-checked" if numba.config.BOUNDSCHECK else "")
    # Numba reads this when a function is decorated; restoring it leaves other packages alone.
    numba.config.CACHE_DIR = place = str(cache_root() / folder)
    try:
        options |= {"nogil": True, "error_model": "numpy"}
        entry = numba.njit(no_cfunc_wrapper=True, pipeline_class=_Announced, **options)(function)
        # Where `place` cannot be written, Numba raises, or picks a folder that has no hash.
        with suppress(RuntimeError):
            if Path((saved := _Cache(function)).cache_path).is_relative_to(place):
                entry._cache = saved
        return cast(
            Function, entry if "inline" in options else with_callee(entry, function, **options)
        )
    finally:
        numba.config.CACHE_DIR = chosen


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
