"""Copying a user's function with all that it can change, so that calling the copy leaves no trace.

`copy.deepcopy` shares functions, classes and modules. But a rule may count visits in a global, a
closure, a default argument or an attribute of a class, so the user's own are copied too.
"""

import dis
import gc
import inspect
import random
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from types import BuiltinMethodType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

MOST_OBJECTS = 200_000
_INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_CONSTANTS = (bool, int, float, complex, str, bytes, type(None), np.generic)
_MADE_BY_TYPE = ("__dict__", "__weakref__", "__dataclass_fields__", "_abc_impl")


class Copy(NamedTuple):
    function: Any
    has_memory: bool  # Whether it can keep anything from one call to the next.


def private_copy(function: Any) -> Copy:
    """Raises whatever `deepcopy` does where something, such as an open file, cannot be copied."""
    code = getattr(function, "func", function)  # Of a `partial`.
    owner = code if isinstance(code, FunctionType) else type(getattr(code, "__self__", code))
    if not _is_the_users(owner):
        raise TypeError("installed code is never copied")
    memo: dict[Any, Any] = {}
    spaces: dict[int, dict[str, Any]] = {}  # Each module's globals -> their copy.
    own, has_memory = list[Any](), False
    for one in _all_reached(function):
        if _is_shared(one):
            memo[id(one)] = one
            if isinstance(one, FunctionType) and not _is_shared(inspect.unwrap(one)):
                raise TypeError("a library's decorator would go on calling the original")
        elif isinstance(one, BuiltinMethodType):  # Such as a list's `append`.
            raise TypeError("deepcopy would leave this method bound to its owner")
        elif isinstance(one, FunctionType | type | ModuleType | CellType):
            own.append(one)
            has_memory |= isinstance(one, type | ModuleType) or _rebinds(one)
        else:
            has_memory |= not isinstance(one, (*_CONSTANTS, tuple, frozenset))
    # All are made empty first, as they may refer to each other.
    own.sort(key=lambda one: (isinstance(one, FunctionType), len(getattr(one, "__mro__", ()))))
    for one in own:
        memo[id(one)] = _empty(one, memo, spaces)
    for one in own:
        _fill(one, memo)
    return Copy(deepcopy(function, memo), has_memory)


def _is_shared(one: Any) -> bool:
    """Whether it is a library's code. The caller must seed and restore the global generators."""
    if isinstance(one, BuiltinMethodType | MethodType):
        owner = one.__self__
        generators = random.random.__self__, np.random.random.__self__  # type: ignore[attr-defined]
        return any(owner is shared for shared in (None, *generators)) or _is_shared(owner)
    if isinstance(one, np.ufunc | type(np.max)):
        return True
    return isinstance(one, FunctionType | type | ModuleType) and not _is_the_users(one)


def _is_the_users(one: FunctionType | type | ModuleType) -> bool:
    if isinstance(one, FunctionType):
        return not one.__code__.co_filename.startswith((*_INSTALLED, "<frozen"))
    module = one if isinstance(one, ModuleType) else sys.modules.get(one.__module__)
    if module is None or module.__name__ == "__main__":
        return True
    file = getattr(module, "__file__", None)
    return bool(
        file and not file.startswith(_INSTALLED) and not module.__name__.startswith("parqour")
    )


def _all_reached(root: Any) -> list[Any]:
    found, waiting = {}, [root]
    while waiting:
        if id(one := waiting.pop()) not in found:
            found[id(one)] = one
            waiting += _parts(one)
            if len(found) > MOST_OBJECTS:
                raise MemoryError("it holds too much to copy")
    return [*found.values()]


def _parts(one: Any) -> list[Any]:
    if isinstance(one, _CONSTANTS) or _is_shared(one):
        return []
    if isinstance(one, FunctionType | type | ModuleType):
        parts = [*_attributes(one).values(), *getattr(one, "__bases__", ())]
        if isinstance(one, FunctionType):
            parts += [*_globals(one).values(), *(one.__closure__ or ()), one.__defaults__]
            parts += (one.__kwdefaults__ or {}).values()
        return parts
    if isinstance(one, np.random.Generator | np.random.RandomState):
        return []
    return gc.get_referents(one)


def _attributes(one: Any) -> dict[str, Any]:
    left_out = ("__builtins__", "__loader__", "__spec__", *_MADE_BY_TYPE)
    return {name: value for name, value in vars(one).items() if name not in left_out}


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _globals(function: FunctionType) -> dict[str, Any]:
    names = {name for code in _codes(function.__code__) for name in code.co_names}
    return {name: function.__globals__[name] for name in names & function.__globals__.keys()}


def _rebinds(one: Any) -> bool:
    """Whether it is a function that assigns to a global, a closure's variable or an attribute."""
    if not isinstance(one, FunctionType):
        return False
    steps = (step for code in _codes(one.__code__) for step in dis.get_instructions(code))
    return any(step.opname in ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR") for step in steps)


def _empty(one: Any, memo: dict[Any, Any], spaces: dict[int, dict[str, Any]]) -> Any:
    if isinstance(one, CellType):
        return CellType()
    if isinstance(one, type):
        return type(one)(one.__name__, tuple(memo[id(base)] for base in one.__bases__), {})
    if isinstance(one, ModuleType):
        spaces[id(vars(one))] = vars(module := ModuleType(one.__name__))
        return module
    cells = tuple(memo[id(cell)] for cell in one.__closure__ or ())
    return FunctionType(one.__code__, spaces.setdefault(id(one.__globals__), {}), closure=cells)


def _fill(one: Any, memo: dict[Any, Any]) -> None:
    copy = memo[id(one)]
    if isinstance(one, CellType):
        with suppress(ValueError):  # It is empty.
            copy.cell_contents = deepcopy(one.cell_contents, memo)
        return
    for name, value in _attributes(one).items():
        if isinstance(value, staticmethod | classmethod):
            value = type(value)(deepcopy(value.__func__, memo))
        elif isinstance(value, property):
            value = property(*deepcopy((value.fget, value.fset), memo))
        else:
            value = deepcopy(value, memo)
        setattr(copy, name, value)
    if isinstance(one, FunctionType):
        copy.__globals__.update(deepcopy(_globals(one), memo))
        copy.__defaults__ = deepcopy(one.__defaults__, memo)
        copy.__kwdefaults__ = deepcopy(one.__kwdefaults__, memo)
