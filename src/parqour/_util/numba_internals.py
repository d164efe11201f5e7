"""Two things that need Numba's private classes, for the releases that they have been tried on.

Numba optimises each function, wraps it and turns it into machine code, and then does all that again
inside each of its callers. Here a callee is only lowered, and the outermost function does the rest
once, which shortens the first compilation. And a cache that is damaged or full stops nothing.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial, update_wrapper
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numba
from numba.core import types
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import models, register_model


class _Part(JITCodeLibrary):
    """Code that is only ever linked into other code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        """It has no machine code in which to set an environment."""
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen


class _PartCompiler(Compiler):
    def __init__(self, *details: Any) -> None:
        super().__init__(*details)
        self.state.library = _Part(self.state.targetctx.codegen(), "part")


class _Callee(types.Dispatcher):
    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        """Numba would compile it anew for each constant, and for each width of integer."""
        return super().get_call_type(context, tuple(map(_plain, args)), kws)


def _plain(kind: Any) -> Any:
    kind = types.unliteral(kind)  # type: ignore[attr-defined]
    return types.int64 if kind in (types.int8, types.int16, types.int32) else kind


register_model(_Callee)(models.OpaqueModel)


def with_callee(entry: Any, function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Return what Python calls as `entry`, and compiled code as a lighter form of `function`."""
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    part = numba.njit(pipeline_class=_PartCompiler, **wrappers, **options)(function)
    both: Any = update_wrapper(partial(entry), function)
    both._part, both._numba_type_ = part, _Callee(part)
    return both


class TolerantCache(FunctionCache):
    """A cache only saves time, so one that is damaged or full must stop nothing."""

    def __init__(self, function: Callable[..., Any], on_failure: Callable[[], None]) -> None:
        super().__init__(function)
        self.on_failure = on_failure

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
            self.on_failure()

    def _discard(self) -> None:
        """Remove the index with the code, or it could point at the code for other types."""
        with suppress(OSError):
            for file in list(Path(self.cache_path).iterdir()):
                if file.name.startswith(f"{self._impl.filename_base}."):
                    file.unlink(missing_ok=True)


def cache_in(place: Path, entry: Any, on_failure: Callable[[], None]) -> None:
    # Where `place` cannot be written, Numba raises, or picks a folder that has no hash.
    with suppress(RuntimeError):
        if Path((saved := TolerantCache(entry.py_func, on_failure)).cache_path).is_relative_to(
            place
        ):
            entry._cache = saved
