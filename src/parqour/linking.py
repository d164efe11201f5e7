"""Compiling a function that other compiled code calls, without the work that only Python needs.

Numba optimises each function, wraps it and turns it into machine code, and then does all that again
inside each of its callers. Here a callee is only lowered, and the outermost function does the rest
once. This uses Numba's private classes, which is why its version is bounded.
"""

from collections.abc import Callable
from functools import partial, update_wrapper
from types import SimpleNamespace
from typing import Any

import numba
from numba.core import types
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
